"""What a step says is true of the picture that it opens with, and of what its buttons show."""

import json
import re
from functools import cache
from html import unescape

import numpy as np
import pytest

from tensor_explorer.course.judging import verdicts
from tensor_explorer.course.model import Code, Exercise, Prose
from tensor_explorer.course.questions import make_question
from tensor_explorer.course.reading.reader import read_course
from tensor_explorer.explorers import open_explorer
from tensor_explorer.explorers.playground.runs import run_code
from tensor_explorer.live.session import Session
from tensor_explorer.locations import LESSONS
from tensor_explorer.running.runner import unwrap_tensors
from tests.explorers.probing import drawn, styled, words

SEEDS = range(6)
ELEMENT = re.compile(r"([A-Za-z])\[(-?\d+(?:, -?\d+)*)\]")


@cache
def steps():
    lessons = read_course(LESSONS)
    return {f"{lesson.slug}#{step.id}": step for lesson in lessons for step in lesson.steps}


def text(html):
    return " ".join(unescape(re.sub("<[^>]*>", "", html)).split())


def parts(address, kind):
    return [part for part in steps()[address].parts if isinstance(part, kind)]


def asked(address, seed=0):
    return make_question(parts(address, Exercise)[0], seed)


def prose(address):
    return "".join(part.html for part in parts(address, Prose))


def opening(address):
    setup = steps()[address].setup
    return open_explorer(setup.explorer, setup.settings)


def buttons(html):
    """The settings of each button, by its text."""
    found = re.findall(r'data-settings="([^"]*)"[^>]*>(.*?)</button>', html, re.DOTALL)
    return {text(label): json.loads(unescape(settings)) for settings, label in found}


def pressed(address, html, label):
    return opening(address).apply_settings(buttons(html)[label])


def blocks(explorer):
    return [block for row in explorer.scene().blocks for block in row]


def every_button(address):
    """Each button's text and what it shows, in the prose and in the first few questions."""
    for label, settings in buttons(prose(address)).items():
        yield label, opening(address).apply_settings(settings)
    for exercise in parts(address, Exercise):
        for seed in SEEDS if exercise.vary else [0]:
            posed = make_question(exercise, seed)
            advice = "".join(advice for _, advice in posed.mistakes)
            for label, settings in buttons(posed.ask + posed.hint + posed.why + advice).items():
                own = posed.explorer and open_explorer(posed.explorer, posed.settings)
                yield label, (own or opening(address)).apply_settings(settings)


@pytest.mark.parametrize("address", steps())
def test_a_button_that_names_a_tensor_draws_it_and_selects_its_element(address):
    for label, explorer in every_button(address):
        if not (match := ELEMENT.fullmatch(label)):
            continue
        named = {block.title.split()[0]: block for block in blocks(explorer)}
        assert match[1] in named, f"{label}: no {match[1]} is drawn"
        block, index = named[match[1]], [int(entry) for entry in match[2].split(",")]
        if len(index) == len(block.shape):
            assert block.selected == tuple(np.mod(index, block.shape)), label
        else:
            assert label in named, f"{label} is not drawn"


@pytest.mark.parametrize("address", steps())
def test_the_text_does_not_count_on_one_screen(address):
    questions = (make_question(exercise, 0) for exercise in parts(address, Exercise))
    said = text(prose(address) + "".join(each.ask + each.hint + each.why for each in questions))
    assert not re.search(r"\bbeside\b|(left|right) of the picture|-hand (grid|picture)", said)
    # The cards are the only controls that a small screen does not fold away.
    for sentence in said.split(". "):
        assert "card" in sentence or "above the picture" not in sentence


@pytest.mark.parametrize(
    "address",
    [
        address
        for address in steps()
        if any(exercise.kind == "repair" for exercise in parts(address, Exercise))
    ],
)
def test_a_repair_is_drawn_from_its_starter_on_paper_too(address):
    assert steps()[address].setup.settings["code"].strip() == asked(address).starter.strip()


def test_the_permuted_tensor_keeps_its_last_element_selected():
    address = "strides#permute"
    assert words(opening(address)).startswith("T[1, 2, 3] = 23\n")
    explorer = pressed(address, asked(address).why, "the permuted tensor")
    assert words(explorer).startswith("T[3, 1, 2] = 23\n")
    assert np.array_equal(
        drawn(explorer, "tensor"), np.arange(24).reshape(2, 3, 4).transpose(2, 0, 1)
    )


def test_slices_are_taken_from_the_whole_matrix():
    address, matrix = "strides#slices", np.arange(12).reshape(3, 4)
    for label, expected in {
        "the whole 3×4 matrix": matrix,
        "T = M[1:]": matrix[1:],
        "T = M[:, ::2]": matrix[:, ::2],
    }.items():
        assert np.array_equal(drawn(pressed(address, prose(address), label), "tensor"), expected)
    for posed in (asked(address, seed) for seed in SEEDS):
        sliced = eval(re.search(r"M\[.*\]", text(posed.ask))[0], {"M": matrix})
        assert np.array_equal(drawn(pressed(address, posed.why, "The slice"), "tensor"), sliced)
        assert text(posed.why).endswith(f"position {verdicts.expected_answer(posed)}.")


@pytest.mark.parametrize("seed", SEEDS)
def test_the_matrix_of_the_diagonal_question_does_not_read_out_the_answer(seed):
    posed = asked("strides#overlap", seed)
    [settings] = buttons(posed.ask).values()
    explorer = opening("strides#overlap").apply_settings(settings)
    assert str(verdicts.expected_answer(posed)) not in re.findall(r"\d+", words(explorer))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_picture_does_not_have_the_squeezed_shape(seed):
    address = "shapes#size-one"
    assert blocks(opening(address))[0].shape != verdicts.expected_answer(asked(address, seed))


def test_only_the_run_shows_which_index_shares():
    address = "views#indexing"
    setup = steps()[address].setup
    session = Session(setup.explorer, setup.settings)
    assert drawn(session.explorer, "output").tolist() == [1, 2, 3, 4]
    assert not re.search("sliced|view|copy", words(session.explorer))
    assert len(session.explorer.trace.steps) == 1
    session.apply({"do": "run", "settings": {"code": parts(address, Code)[0].source}})
    assert "also at sliced[0] = -1" in words(session.explorer)


def test_a_dot_marks_only_the_cells_that_a_write_changes():
    explorer = pressed("views#copies", prose("views#copies"), "t[0, 0] = -1")
    assert [styled(explorer, key, "flagged") for key in "tab"] == [[(0, 0)], [], []]


def test_axes_are_numbered_from_the_right_in_a_clash():
    explorer = pressed("broadcasting#rule", asked("broadcasting#rule").why, "(2, 3) + (2,)")
    assert "axis -1" in words(explorer)
    assert "B (1) 2" in words(explorer)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_hidden_sum_is_shown_with_the_answer(seed):
    address = "broadcasting#practice-cell"
    assert opening(address).scene().block("result") is None
    posed = asked(address, seed)
    [label] = buttons(posed.why)
    assert f"{label} = {verdicts.expected_answer(posed)}\n" in words(
        pressed(address, posed.why, label)
    )


def test_the_third_card_has_the_red_bar():
    explorer = opening("debugging#method")
    assert explorer.scene().block("output").title == "z"
    assert "warning" in [
        each.kind for each in explorer.apply_settings({"operation": "3"}).scene().remarks
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_each_question_states_its_own_losses(seed):
    posed = asked("debugging#loss", seed)
    right, wrong = (
        round(float(unwrap_tensors(run_code(f"{code}\nloss").last_value)), 2)
        for code in (posed.solution, posed.starter)
    )
    assert f"should be {right}. This code makes it {wrong}." in text(posed.ask)
    assert not re.search(r"\d", text(prose("debugging#loss")))


GRIDS = {
    "grid": ["B independent, C mixed"],
    "batch-first": ["B mixed, T independent"],
    "causal": ["T causal", "T mixed", "T causal"],
    "leak": ["T mixed", "T mixed"],
    "padding": ["T mixed", "T mixed"],
    "norms": [
        "B mixed, C independent",
        "B independent, C independent",
        "B mixed, C independent",
        "B independent, C mixed",
    ],
    "softmax": [
        "B independent, C mixed",
        "B mixed, C independent",
        "B independent, C mixed",
        "B independent, T mixed, C independent",
    ],
    "band": ["T local (3)", "T local (3)", "T local (5)", "T local (7)"],
    "checklist": ["B independent, T causal, C mixed"],
}


@pytest.mark.parametrize("step", GRIDS)
def test_a_step_and_its_buttons_show_the_grids_that_it_speaks_of(step):
    address = f"dependence#{step}"
    html = prose(address) + "".join(each.why for each in parts(address, Exercise))
    shown = [opening(address), *(pressed(address, html, label) for label in buttons(html))]
    assert [", ".join(block.title for block in blocks(each)) for each in shown] == GRIDS[step]


def test_a_padding_mask_empties_the_paddings_columns():
    address = "dependence#padding"
    [grid] = blocks(pressed(address, asked(address).why, "See it"))
    assert grid.states[:, :3].all()
    assert grid.states[:, 3:].tolist() == [[0, 0], [0, 0], [0, 0], [1, 0], [0, 1]]


def test_the_field_of_a_strided_model_is_outlined():
    address = "dependence#field"
    assert "sees x[0, 1:8, 1:8]" in words(opening(address))
    assert "sees x[0, 0:4, 0:4]" in words(pressed(address, prose(address), "the corner"))
