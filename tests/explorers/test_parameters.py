"""An explorer is an ordinary param object, whose values agree however they are set."""

import pytest

from tensor_explorer.explorers import EXPLORERS, explorer_class
from tensor_explorer.explorers.image_batch import ImageBatch
from tensor_explorer.explorers.playground import Playground
from tensor_explorer.explorers.reshape_vs_transpose import ReshapeVsTranspose
from tensor_explorer.running.runner import run
from tests.explorers.probing import words

WAYS = {
    "attribute": lambda explorer, **values: setattr(explorer, *values.popitem()),
    "param.update": lambda explorer, **values: explorer.param.update(**values),
    "text": lambda explorer, **values: explorer.update({k: str(v) for k, v in values.items()}),
}
by_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)


def watched(explorer):
    """For each call of a watcher: what it was told, and the state that it saw."""
    calls = []
    explorer.param.watch(
        lambda *events: calls.append(({e.name: (e.old, e.new) for e in events}, explorer.state())),
        list(explorer.state()),
    )
    return calls


@by_way
@pytest.mark.parametrize(
    "values",
    [
        *({"n": -5}, {"n": 2.5}, {"layout": "banana"}, {"panels": ["banana"]}),
        *({"index": (0, 9, 0, 0)}, {"index": "banana"}, {"marked": (7,)}),
    ],
    ids=str,
)
def test_a_bad_value_is_refused_unheard(way, values):
    with pytest.raises(ValueError):
        ImageBatch(**values)
    explorer = ImageBatch()
    before, calls = explorer.state(), watched(explorer)
    with pytest.raises(ValueError):
        way(explorer, **values)
    assert explorer.state() == before and calls == []


@by_way
def test_watchers_hear_once_of_a_settled_state(way):
    calls = watched(explorer := ImageBatch())
    way(explorer, layout="NCHW")
    told = {"layout": ("NHWC", "NCHW"), "index": ((0, 1, 2, 1), (0, 1, 1, 2))}
    assert calls == [(told, explorer.state())]
    assert words(explorer).startswith("Y[0, 1, 1, 2] = 16")


def test_values_that_fit_only_together_are_taken_together():
    calls = watched(explorer := ReshapeVsTranspose())
    explorer.param.update(permutation=(2, 0, -2), shape=(2, 3, 4))
    [(told, _)] = calls
    assert (told["permutation"][1], told["target"][1]) == ((2, 0, 1), (4, 2, 3))


def test_a_watcher_may_set_values():
    explorer = ImageBatch()
    explorer.param.watch(lambda event: setattr(explorer, "w", event.new), "h")
    explorer.h = 1
    assert (explorer.w, explorer.index) == (1, (0, 0, 0, 1))


@pytest.mark.parametrize("name", EXPLORERS)
def test_a_step_is_one_change_and_a_state_can_be_passed_on(name):
    calls = watched(explorer := explorer_class(name).from_settings({}))
    explorer.step(1)
    assert len(calls) == 1
    assert words(type(explorer)(**explorer.state())) == words(explorer)


def test_the_playground_shows_the_trace_that_it_is_given_and_runs_nothing(tmp_path):
    explorer = Playground(trace=run("x = np.arange(6).reshape(2, 3).T"))
    explorer.code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    assert words(explorer).startswith("x[1, 1] = 4") and not (tmp_path / "ran").exists()
    explorer.trace = run("y = torch.ones(5)")
    assert words(explorer).startswith("y[2] = 1.")
