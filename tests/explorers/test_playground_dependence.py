"""Who sees whom in the playground: its line, its grids, a cell's way, and a receptive field."""

import numpy as np
import pytest

from tensor_explorer.core import TensorError
from tensor_explorer.live.session import Session
from tensor_explorer.running import checks
from tensor_explorer.scene.compose import compose
from tensor_explorer.scene.form_factors import FORM_FACTORS
from tensor_explorer.scene.model import LEAK, SummaryLine, TrapList
from tensor_explorer.scene.text import plain_text
from tensor_explorer.site.rendering.stills import Stills
from tests.explorers.dependence_programs import CONVOLUTIONS, DECODER, LEAKY
from tests.explorers.probing import opened, words

WIDE = FORM_FACTORS["wide"]


def checked(code, **settings):
    playground = opened("playground", code=code, **settings)
    playground.continue_checks()
    return playground


def control(scene, kind):
    return next((each for row in scene.controls for each in row if type(each) is kind), None)


def open_trap(playground):
    return playground.apply_settings(control(playground.scene(), TrapList).entries[0].settings)


def assert_reopens(playground):
    again = opened("playground", **playground.settings())
    assert again.settings() == playground.settings()
    again.continue_checks()
    assert words(again) == words(playground)


def test_the_line_has_its_room_first_and_is_filled_in_piece_by_piece():
    session = Session("playground", {"code": DECODER})
    before = session.scene()
    assert control(before, SummaryLine).status == "checking…"
    while session.explorer.is_checking:
        session.apply({"do": "continue_checks"})
    line = control(session.scene(), SummaryLine)
    assert plain_text(line.entries[0].text) == "B independent · T causal · C mixed"
    assert len(session.scene().controls) == len(before.controls)
    assert session.scene().readout == before.readout


def test_the_grids_are_a_diagonal_a_triangle_and_a_full_one():
    grids = [
        block.states for block in opened("playground", code=DECODER, dependence=1).scene().blocks[0]
    ]
    for states, expected in zip(grids, [np.eye(3), np.tri(6), np.ones((4, 4))], strict=True):
        assert np.array_equal(states, expected)


def test_a_late_trap_marks_its_line_and_opens_on_its_grid():
    playground = opened("playground", code=LEAKY)
    assert not any("trap" in line["flags"] for line in playground.details()["lines"])
    playground.continue_checks()
    assert [x["line"] for x in playground.details()["lines"] if "trap" in x["flags"]] == [13]
    scene = open_trap(playground).scene()
    assert np.array_equal(scene.block("grid2").states == LEAK, np.eye(6, k=1))
    assert playground.details()["span"]["line"] == 13
    assert_reopens(playground)
    alone = opened("playground", code=LEAKY, operation=playground.operation, trap=1)
    assert alone.scene().block("grid2").selected == (0, 1)
    assert open_trap(playground).scene().block("grid2") is None


def test_a_marked_cell_is_followed_to_its_line_and_through_the_steps():
    playground = checked(LEAKY, dependence=1)
    assert playground.details()["span"] is None
    playground.pick("grid2", (2, 3))
    assert "The leak starts on line 13" in words(playground)
    assert playground.details()["span"]["line"] == 13
    assert_reopens(playground)
    playground.hop = 1
    assert playground.scene().block("output").selected[1] == 3
    playground.hop = int([*playground.scene().controls[-1][0].options][-1])
    assert playground.scene().block("output").selected[1] == 2
    assert_reopens(playground)
    playground.show_code_at(12, 20)
    assert (playground.dependence, playground.cell, playground.hop) == (0, (), 0)


def test_a_leak_in_a_late_block_of_a_long_run_is_kept_for_its_link():
    code = LEAKY.replace("model = Decoder(C)", "model = nn.Sequential(*map(Decoder, [C] * 30))")
    code = code.replace("return self.out(weights @ v)", "return x + self.out(weights @ v) / 9")
    playground = checked(code, dependence=1)
    playground.step(0)
    cards = playground.scene().controls[-1][0]
    for _ in range(25):  # The last card leads on to the later steps.
        playground.hop = int([*cards.options][-1])
        cards = playground.scene().controls[-1][0]
    assert playground.operation > 250
    assert_reopens(playground)
    playground.dependence = 0
    assert opened("playground", **playground.settings()).operation == playground.operation


@pytest.mark.parametrize("length", [6, 40, 100])
@pytest.mark.parametrize("box", FORM_FACTORS.values())
def test_a_leak_is_marked_by_more_than_colour_and_can_be_hit_at_any_length(length, box):
    scene = checked(LEAKY.replace("3, 6, 4", f"2, {length}, 4"), dependence=1).scene()
    picture, matrix = compose(scene, box), scene.block("grid2")
    assert picture.width <= box.width and picture.curves
    marked = [x for at, x in picture.targets["grid2"].items() if matrix.states[at] == LEAK]
    assert marked
    for target in marked:
        assert picture.hit(target.x, target.y) == (matrix, target.element)


def test_what_was_not_checked_says_why_and_has_no_cells():
    playground = checked(DECODER.replace("3, 6, 4", "8, 2048, 768"), dependence=1, grid=3)
    assert "Not checked along C" in words(playground) and "“T causal” follows" in words(playground)
    assert "grid3" not in compose(playground.scene(), WIDE).targets
    playground.step(1)
    assert playground.cell == ()


def test_an_element_of_a_result_outlines_its_receptive_field():
    playground = checked(CONVOLUTIONS, map="none")
    assert playground.scene().block("seen") is None
    playground.pick("output", (0, 0, 1, 6))
    assert "sees x[0, 0, 0:5, 3:10]" in words(playground)
    picture = compose(playground.scene(), WIDE)
    outline = max((x for x in picture.rings if x.ink == "accent"), key=lambda ring: ring.width)
    corners = [
        picture.hit(
            outline.x + side * (outline.width / 2 - 1), outline.y + side * (outline.height / 2 - 1)
        )
        for side in (-1, 1)
    ]
    assert [(x.key, at) for x, at in corners] == [("seen", (0, 0, 0, 3)), ("seen", (0, 0, 4, 9))]
    assert_reopens(playground)
    playground.pick("seen", (0, 0, 8, 2))
    assert playground.index == (0, 0, 8, 2)
    playground.operation = 2
    assert [*playground.scene().block("input1").region[2]] == [*range(5, 12)]


def test_chosen_panels_and_exercises_show_nothing_of_it():
    plain = opened("playground", code=LEAKY, panels="steps, inputs")
    plain.step(1)
    assert not plain.is_checking and not plain.checks.has_dependences
    assert control(plain.scene(), SummaryLine) is None
    hidden = open_trap(checked(LEAKY)).scene().without_spoilers()
    assert control(hidden, SummaryLine) is None and hidden.block("grid2") is None
    assert "mask" not in " ".join(plain_text(remark.text) for remark in hidden.remarks)


def test_a_still_and_the_first_live_picture_agree():
    stills, session = Stills(), Session("playground", {"code": LEAKY})
    still = stills.frames[stills.add("playground", {"code": LEAKY})]
    session.viewport.still = "wide"
    session.explorer.checks.finish()  # A busy machine could take more than the second it gets.
    live = session.live_frame()[2]
    assert "T</b>" in still["controls"]
    assert (still["controls"], still["settings"]) == (live["controls"], live["settings"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dependence": 2}, "grids for 1 result"),
        ({"dependence": 1, "grid": 4}, "are 1 to 3"),
        ({"dependence": 1, "cell": "0, 6"}, "has no cell"),
        ({"dependence": 1, "cell": "3"}, "has no cell"),
        ({"dependence": 1, "cell": "3, 1", "hop": 99}, "way of this cell has"),
    ],
)
def test_a_setting_that_does_not_fit_says_why(settings, message):
    with pytest.raises(TensorError, match=message):
        opened("playground", code=DECODER, **settings)


def test_other_code_forgets_the_grids():
    playground = checked(LEAKY, dependence=1, cell="0, 1").apply_settings({"code": "np.ones(2)"})
    assert (playground.dependence, playground.cell) == (0, ())


def test_a_check_that_breaks_leaves_the_run_on_show_and_says_not_checked(monkeypatch):
    def broken(*_):
        raise MemoryError

    monkeypatch.setattr(checks, "find_dependences", broken)
    playground = checked(DECODER)
    assert not playground.is_checking
    assert control(playground.scene(), SummaryLine).status == "not checked"


def test_code_without_grids_opens_on_a_step_though_grids_were_asked_for():
    playground = opened("playground", code="x = torch.ones(2, 3)", dependence=1)
    assert playground.dependence == 0
    assert playground.scene().block("output").title == "x"


@pytest.mark.parametrize(("panels", "left_open"), [("none", 1), ("all", 0)])
def test_a_click_in_the_code_closes_only_grids_that_can_be_reopened(panels, left_open):
    playground = opened("playground", code=DECODER, dependence=1, panels=panels)
    playground.show_code_at(DECODER.count("\n"), 4)
    assert playground.dependence == left_open
