import time

import pytest

from tensor_explorer.running.runner import run
from tensor_explorer.traces.lineage import MAX_FOLLOWED, follow
from tests.traces.probes import sources_of_result


def followed(source, step_number, index):
    """The steps, and the lineage of an element of one step's output."""
    trace = run(source)
    assert trace.error is None
    step_number %= len(trace.steps)
    return trace.steps, follow(trace, step_number, trace.steps[step_number].output, index)


@pytest.mark.parametrize(
    ("source", "index", "expected"),
    [
        ("np.arange(6).reshape(2, 3).T.reshape(6)", [1], [3]),
        ("np.arange(6).reshape(2, 3).sum(0)", [1], [1, 4]),
        ("x = np.arange(6)\nx[[4, 4, 0]] * 2", [1], [4]),
        ("x = np.arange(3)\nx - x[:2].mean()", [2], [0, 1, 2]),
        ("x = np.arange(4)\nx[[0, 0]] = x[2:]\nx.copy()", [0], [3]),
        ("x = np.arange(4)\nx[0] = 9\nx.copy()", [0], []),
        ("x = np.arange(4)\nx[:2] += x[2:]\nx.copy()", [1], [1, 3]),
        ("x = np.arange(4)\nnp.add(x[2:], 1, out=x[:2])\nx.copy()", [1], [3]),
        ("np.arange(2).view(np.uint8)", [9], [1]),
        ("torch.from_numpy(np.arange(6)).view(2, 3).t().contiguous().numpy()", [2, 0], [2]),
        ("rearrange(np.arange(6), '(a b) -> (b a)', a=2)", [1], [3]),
    ],
)
def test_where_an_element_came_from(engine, source, index, expected):
    assert engine(sources_of_result, source, index) == [[entry] for entry in expected]


def test_a_product_shows_a_row_on_the_left_and_a_column_on_the_right():
    steps, lineage = followed("x = np.eye(2)\nx @ x", -1, (0, 1))
    left, right = steps[-1].inputs
    assert lineage.indices(left) == [(0, 0), (0, 1)]
    assert lineage.indices(right) == [(0, 1), (1, 1)]


def test_an_element_goes_on_until_it_is_overwritten():
    steps, lineage = followed("x = np.arange(3)\ny = x[::-1]\nz = np.tile(x, 2)\ny[2] = 7", 0, (0,))
    assert [lineage.indices(step.output) for step in steps] == [[(0,)], [(2,)], [(0,), (3,)], []]
    assert lineage.indices(steps[-1].inputs[0]) == [(2,)]
    assert not lineage.crossed_untraced


def test_a_write_lights_up_in_every_alias():
    source = "x = np.arange(4)\nw = np.lib.stride_tricks.sliding_window_view(x, 2)\nx[1] = 9"
    steps, lineage = followed(source, -1, (1,))
    assert sorted(lineage.indices(steps[-1].aliases[0])) == [(0, 1), (1, 0)]


@pytest.mark.parametrize("line", ["np.fft.fft(x)", "x.sort()"])
def test_says_when_the_trail_is_lost(line):
    steps, lineage = followed(f"x = np.arange(4)\n{line}", -1, (0,))
    assert lineage.indices(steps[0].output) == []
    assert lineage.crossed_untraced


def test_a_long_trace_is_followed_to_its_start_with_fewer_elements():
    steps, lineage = followed("x = np.eye(30)\nfor _ in range(99): x = x.T @ x", -1, (0, 0))
    assert len(lineage.indices(steps[-1].inputs[0])) == 30
    assert 0 < len(lineage.indices(steps[0].output)) < 30
    assert lineage.cut_short


@pytest.mark.parametrize("step_number", [0, -1])
def test_work_does_not_depend_on_size(step_number):
    source = (
        "x = torch.ones(10, 3600, 3, 1080, 1920, device='meta')\n(x - x.mean(0)).sum((1, 2, 3, 4))"
    )
    started = time.process_time()
    steps, lineage = followed(source, step_number, (0,) * (1 if step_number else 5))
    counts = [len(lineage.indices(step.output)) for step in steps]
    assert time.process_time() - started < 1
    assert min(counts) > 0
    assert max(counts) == (MAX_FOLLOWED if step_number else 10)
    assert lineage.cut_short == bool(step_number)


@pytest.mark.parametrize("selected", [0, 5, -1])
def test_a_kept_trail_answers_as_a_new_one_does(selected):
    source = """x = np.arange(400.0).reshape(20, 20)
for _ in range(3):
    x = x @ x.T / 1e6
    x[0] = x[1]
    x = x + np.sort(x)[::-1]"""

    def answer(trace, number):
        step = trace.steps[number]
        lineage = follow(trace, selected % len(trace.steps), trace.steps[selected].output, start)
        found = [lineage.indices(each) for each in (*step.inputs, step.output)]
        return found, lineage.cut_short, lineage.crossed_untraced

    trace = run(source)
    start, numbers = (1,) * len(trace.steps[selected].output.tensor.shape), range(len(trace.steps))
    fresh = [answer(run(source), number) for number in numbers]
    assert {cut_short for _, cut_short, _ in fresh} == {True, False}
    for number in (*numbers, *numbers[::-1], *numbers[::3]):
        assert answer(trace, number) == fresh[number]
