"""The figures that the course teaches: each is computed here, and found in its lesson."""

from dataclasses import replace

import numpy as np
import pytest

from tensor_explorer.course.judging import answers, verdicts
from tensor_explorer.course.questions import make_question
from tensor_explorer.explorers.playground.runs import run_code
from tensor_explorer.running.runner import unwrap_tensors
from tests.analysis.probes import traps_of
from tests.course.figures import CLAIMS, FIGURES, SETUP, course, text_of
from tests.explorers.probing import drawn, opened, words


def exercise(address):
    slug, name = address.split("/")
    return make_question(next(each for each in course()[slug].exercises if each.id == name), 0)


def value(code):
    trace = run_code(SETUP + code)
    return (
        trace.error.type
        if trace.error
        else answers.to_python_value(unwrap_tensors(trace.last_value))
    )


def test_the_lessons_are_in_order_and_end_with_documentation():
    first_week = ["image-batch", "shapes", "strides", "views", "broadcasting", "debugging"]
    later = ["gradients", "convolution", "attention", "dependence", "puzzles"]
    assert [*course()] == [*first_week, *later]
    for lesson in course().values():
        assert "https://numpy.org/doc/" in lesson.steps[-1].parts[-1].html


@pytest.mark.parametrize(("slug", "code", "figure"), FIGURES)
def test_a_figure_in_the_text_is_true(slug, code, figure):
    assert value(code) == figure
    assert str(figure) in text_of(slug)


@pytest.mark.parametrize(
    ("slug", "said"), [(slug, said) for slug in CLAIMS for said in CLAIMS[slug]]
)
def test_a_claim_in_the_text_is_true(slug, said):
    assert value(CLAIMS[slug][said]) is True
    assert said in text_of(slug)


@pytest.mark.parametrize(
    ("address", "figure"),
    {
        "image-batch/nchw-shape": (2, 3, 2, 3),
        "image-batch/next-in-nchw": 2,
        "image-batch/keep-the-batch": (1, 2, 3, 3),
        "image-batch/misplaced": 32,
        "image-batch/size": 1200,
        "image-batch/integer-index": (8, 10, 3),
        "image-batch/range-index": (1, 8, 10, 3),
        "image-batch/moved-index": (1, 2, 0, 2),
        "image-batch/moved-offset": 32,
        "image-batch/reshaped-value": 32,
        "shapes/empty": 0,
        "shapes/rank": 1,
        "shapes/batch-bytes": 19_267_584,
        "strides/permuted-strides": (1, 12, 4),
        "strides/size-one": True,
        "views/shared-write": -1,
        "views/view-of-transpose": "error",
        "views/channels-first": (2, 0, 1),
        "views/split": "view",
        "broadcasting/clash": False,
        "broadcasting/video-bytes": 4,
        "broadcasting/square": 4 * 4,
        "gradients/picked": [2, 0, 1, 0],
        "gradients/windows": [1, 2, 3, 2, 1],
        "gradients/bias": [3, 5, 7],
        "gradients/accumulate": [4, 8, 12],
        "convolution/strided": [[10, 18], [42, 50]],
        "convolution/pooled": [[5, 7], [13, 15]],
        "convolution/size": 112,
        "convolution/window-strides": (4, 1, 4, 1),
        "convolution/table": "copy",
        "attention/causal-row": [0.5, 0.5, 0],
        "attention/score-shape": (8, 4, 10, 10),
        "attention/merge": "error",
        "dependence/moved-words": 4,
        "dependence/batch-mean": -4,
        "dependence/field-width": 17,
        "dependence/strided-field": 15,
    }.items(),
)
def test_an_exercise_computes_its_figure(address, figure):
    assert verdicts.expected_answer(exercise(address)) == figure


@pytest.mark.parametrize(
    ("name", "settings", "phrases"),
    [
        ("image-batch", {}, ["X[0, 1, 2, 1] = 16", "logical offset 16", "storage position 16"]),
        ("image-batch", {"layout": "NCHW"}, ["Y[0, 1, 1, 2] = 16", "offset 11", "position 16"]),
        ("shapes", {"shape": ()}, ["order 0, size 1."]),
        ("shapes", {"shape": (3,)}, ["order 1, size 3."]),
        ("shapes", {"shape": (2, 3)}, ["order 2", "= 6."]),
        ("shapes", {"shape": (2, 3, 3)}, ["order 3", "= 18."]),
        ("shapes", {"shape": (2, 2, 3, 3)}, ["order 4", "= 36."]),
        ("shapes", {"shape": (0, 3)}, ["no elements"]),
        ("shapes", {"matrix": [[1, 2], [2, 4]]}, ["Order 2, matrix rank 1"]),
        ("shapes", {"shape": (32, 224, 224, 3), "dtype": "float32"}, ["4,816,896", "19,267,584"]),
        ("matmul", {"a": (2, 3), "b": (3, 5)}, ["gives (2, 5)"]),
        ("strides", {"show": "permuted", "index": (1, 0, 0)}, ["Not contiguous"]),
        ("views", {"shape": (8,), "a": "t[::2].reshape(2, 2)"}, ["a is a view of t"]),
        ("broadcasting", {"show": "(10, 3600, 3, 1080, 1920) + ()"}, ["4 bytes as a", "895.8 GB"]),
        ("broadcasting", {"show": "() + (1,)"}, ["give (1,)"]),
        ("broadcasting", {"show": "(2, 3) + (3,)"}, ["one of B feeds 2"]),
    ],
)
def test_an_explorer_shows_its_figures(name, settings, phrases):
    text = words(opened(name, **settings))
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_the_next_element_follows_the_layout():
    for layout, following in {"NHWC": "X[0, 1, 2, 2] = 17", "NCHW": "Y[0, 2, 0, 0] = 2"}.items():
        explorer = opened("image-batch", layout=layout)
        explorer.step(1)
        assert words(explorer).startswith(following + "\n")


def test_a_row_is_added_to_every_row():
    assert drawn(opened("broadcasting"), "result").tolist() == [[11, 22, 33], [14, 25, 36]]


@pytest.mark.parametrize(
    ("made", "first"),
    {
        "t.view(4, 1)": -1,
        "t.reshape(4, 1)": -1,
        "torch.reshape(t, (4, 1))": -1,
        "t.contiguous()": -1,
        "t[:1]": -1,
        "t.t().reshape(4, 1)": 1,
        "t.t().contiguous().view(4, 1)": 1,
        "t[[0]]": 1,
        "t[t > 0]": 1,
        "torch.view(t, (4, 1))": "AttributeError",
        "t.reshape(3, 1)": "RuntimeError",
    }.items(),
)
def test_only_views_see_a_later_write(made, first):
    assert value(f"made = {made}\nt[0][0] = -1\nmade.flatten()[0]") == first


def test_contiguous_returns_the_same_tensor_if_it_can():
    assert value("t.contiguous() is t") is True


def test_the_scrambled_picture_is_nine_grey_tiles():
    starter = exercise("debugging/picture").starter
    picture, planes = (np.array(value(f"{starter}\n{name}")) for name in ("picture", "chw"))
    tiles = picture[..., 0].reshape(3, 32, 128)[:, :, :42]
    assert (tiles == planes[:, ::3, :126:3]).all()
    assert (picture.min(2) == picture.max(2)).mean() > 0.8


def test_the_broadcast_loss_is_as_stated():
    assert f"{value(exercise('debugging/loss').starter + '; loss'):.2f}" in text_of("debugging")


def test_permuted_stride_catches_a_starter_that_is_sometimes_right():
    asked = exercise("strides/permuted-stride")
    first, second, *_ = asked.check.splitlines()
    assert value(f"{asked.starter}\n{first}") == [12, 4, 1]
    assert f"{second} gives [12, 4, 1]" in verdicts.judge(asked, asked.starter).html


def test_no_solution_gets_a_trap():
    solved = [make_question(each, 0) for lesson in course().values() for each in lesson.exercises]
    programs = [
        f"{each.solution}\n{each.check if each.kind == 'function' else ''}"
        for each in solved
        if each.starter
    ]
    assert len(programs) >= 8
    traces = {code: run_code(code) for code in programs}
    assert [code for code, trace in traces.items() if trace.error or traps_of(trace)] == []


def test_each_silent_bug_of_the_debugging_lesson_is_flagged():
    asked = [
        make_question(each, 0) for each in course()["debugging"].exercises if each.kind == "repair"
    ]
    # The patches are cut from a counting tensor, which may be regrouped freely. A picture may not.
    starters = {
        x.id: x.starter.replace("image = torch.arange", "image = torch.rand") for x in asked
    }
    traces = {name: run_code(code) for name, code in starters.items()}
    assert len(traces) >= 3
    assert [name for name, trace in traces.items() if not (trace.error or traps_of(trace))] == []


READY_MADE = {
    "outer": "def outer(a, b): return torch.ger(a, b)",
    "differences": "differences = torch.diff",
    "mirror": "def mirror(x): return torch.fliplr(x)",
    "pick": "def pick(s, l): return s.gather(1, l[:, None])[:, 0]",
    "one-hot": "def one_hot(l, n): return torch.eye(n).long()[l]",
    "mask": "def mask(l, n): return torch.ones(n + 1, n).tril(-1).bool()[l]",
    "count": "def count(v, n): return v.bincount(minlength=n)",
    "distances": "def distances(a, b): return torch.cdist(a, b)",
    "enlarge": "def enlarge(x): return x.repeat_interleave(2, 0).repeat_interleave(2, 1)",
    "average": "def average(x, k): return torch.nn.AvgPool1d(k, 1)(x[None])[0]",
    "pool": "def pool(x): return F.max_pool2d(x[None].float(), 2)[0].long()",
    "convolve": "def convolve(x, w): return F.conv2d(x[None], w[None, None])[0]",
}


@pytest.mark.parametrize("name", [each.id for each in course()["puzzles"].exercises])
def test_a_puzzle_asks_for_what_the_ready_made_function_gives_and_rules_that_out(name):
    asked = exercise(f"puzzles/{name}")
    assert verdicts.judge(replace(asked, forbid=[]), READY_MADE[name]).correct
    assert "rules out" in verdicts.judge(asked, READY_MADE[name]).html
    assert "loops" in asked.forbid
