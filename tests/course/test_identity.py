"""Exercises with formulas keep the names that earlier releases saved their marks under.

Those names hash the rendered MathML, so this fails if the converter's output changes.
"""

import json
from pathlib import Path

import pytest

from tensor_explorer.course.identity import identities
from tensor_explorer.course.reading.reader import read_lesson

FIXTURES = Path(__file__).parents[1] / "fixtures"
# The first release had no multiple choice, so it named only the first three exercises.
SAVED_NAMES = json.loads((FIXTURES / "marks-with-formulas.json").read_text("utf-8"))


@pytest.mark.parametrize("saved", SAVED_NAMES.values(), ids=SAVED_NAMES)
def test_each_saved_name_leads_to_its_exercise_alone(saved):
    present = identities(read_lesson(FIXTURES / "lesson-with-formulas.md")).values()
    for place, name in enumerate(saved):
        assert [n for n, each in enumerate(present) if name in (each.name, *each.former)] == [place]
