"""A lesson's pictures fit the smallest phone without losing what they show."""

import pytest

from tensor_explorer.course.questions import make_question
from tensor_explorer.course.reading.reader import read_course
from tensor_explorer.explorers import open_explorer
from tensor_explorer.locations import LESSONS
from tensor_explorer.scene.arranging import best_arrangement
from tensor_explorer.scene.form_factors import FORM_FACTORS, phone_heights
from tensor_explorer.scene.model import Grid
from tensor_explorer.scene.style import Box

TOO_LARGE = {
    "image-batch#scramble": "colours",
    "views#explore": "cut",
    "broadcasting#videos": "cut",
    "broadcasting#practice-code": "cut",
}


@pytest.mark.parametrize("lesson", read_course(LESSONS), ids=lambda lesson: lesson.slug)
def test_a_picture_keeps_its_cells_and_digits_in_the_height_that_it_asks_for(lesson):
    width, most = FORM_FACTORS["narrow"]
    setups = {step.id: step.setup for step in lesson.steps}
    setups |= {f"exercise={x.id}": make_question(x, 0) for x in lesson.exercises if x.explorer}
    for name, setup in setups.items():
        scene = open_explorer(setup.explorer, setup.settings).scene()
        height = phone_heights(scene)["picture"]
        drawn = best_arrangement(scene, Box(width, height))
        assert drawn.size.height <= height <= most, name
        has_grids = any(isinstance(block, Grid) for row in scene.blocks for block in row)
        has_digits = drawn.style.has_digits or not has_grids
        lost = "cut" if drawn.style.grid_limit else None if has_digits else "colours"
        assert lost == TOO_LARGE.get(f"{lesson.slug}#{name}"), name
