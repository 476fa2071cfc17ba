"""The setting `words`, which labels the rows and columns of a grid of who sees whom."""

from itertools import pairwise

import pytest

from tensor_explorer.core import TensorError
from tensor_explorer.scene import markup
from tensor_explorer.scene.compose import compose
from tensor_explorer.scene.form_factors import FORM_FACTORS
from tensor_explorer.scene.picture import CHAR_WIDTH
from tensor_explorer.scene.svg import render_svg
from tensor_explorer.scene.text import plain_text
from tests.explorers.probing import opened, words

SENTENCE = "T = The cat sat down"


def grids(given=SENTENCE, length=4, **settings):
    code = f"B, T, C = 4, {length}, 4\nx = torch.randn(B, T, C)\ny = x.cumsum(1)"
    return opened("playground", code=code, dependence=1, words=given, **settings)


def sentence(playground):
    return plain_text(playground.scene().readout[0])


def test_only_the_named_axis_has_words_though_all_have_its_length():
    assert sentence(grids()) == "“sat” sees “cat”"
    assert sentence(grids(grid=2, cell=(0, 3))) == "“The” does not see “down”"
    assert sentence(grids(grid=1)) == "result at B=2 sees input at B=2"


def test_each_axis_has_a_line_and_a_repeated_word_its_position():
    both = grids("B = a b c d\n\nT = x = <pad> <pad>", grid=2, cell=(3, 1))
    assert sentence(both) == "“<pad>” at T=3 sees “=”"
    assert sentence(both.apply_settings({"grid": "1", "cell": "(0, 1)"})) == "“a” does not see “b”"
    assert words(opened("playground", **both.settings())) == words(both)


@pytest.mark.parametrize(("given", "length"), [(SENTENCE, 5), ("time = a b c d", 4)])
def test_words_that_fit_no_axis_leave_the_numbers(given, length):
    assert words(grids(given, length)) == words(grids("", length))


def test_after_a_stride_only_the_input_has_words():
    code = "B, C, T = 2, 2, 4\nx = torch.randn(B, C, T)\ny = F.avg_pool1d(x, 2)"
    pooled = opened("playground", code=code, dependence=1, words=SENTENCE, grid=3, cell=(1, 0))
    assert sentence(pooled) == "result at T=1 does not see “The”"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("The cat", "such as T = "),
        ("T =", "such as"),
        ("= a", "such as"),
        ("T = a\nT = b", "twice"),
    ],
)
def test_words_without_one_axis_are_refused(given, said):
    with pytest.raises(TensorError, match=said):
        grids(given)


def test_a_followed_cell_keeps_its_words():
    assert "\n“sat” sees “The”. " in words(grids(grid=2, cell=(2, 0), hop=1))


def test_words_stay_text_in_the_picture_and_for_a_screen_reader():
    scene = grids("T = <b> &amp; c d").scene()
    picture = compose(scene, FORM_FACTORS["wide"])
    spoken = markup.aria_grids_html(scene, picture)
    assert "“&amp;amp;” sees “&lt;b&gt;”" in spoken
    assert "<b>" not in spoken + render_svg(picture, "") + markup.readout_html(scene)


@pytest.mark.parametrize("form", FORM_FACTORS)
@pytest.mark.parametrize(("count", "letters"), [(2, 2), (5, 5), (4, 30), (16, 2), (16, 9)])
def test_every_word_is_drawn_twice_within_the_picture_and_clear_of_the_next(form, count, letters):
    given = [f"q{chr(97 + n)}".ljust(letters, "z") for n in range(count)]
    picture = compose(grids(f"T = {' '.join(given)}", count).scene(), FORM_FACTORS[form])
    labels = [label for label in picture.labels if label.text.startswith("q")]
    columns, rows = labels[:count], labels[count:]
    assert [label.text[:2] for label in labels] == [word[:2] for word in given] * 2
    width = len(labels[0].text) * labels[0].size * CHAR_WIDTH
    room = columns[0].size if columns[0].angle else width
    assert all(b.x - a.x > room for a, b in pairwise(columns))
    assert all(b.y - a.y > a.size for a, b in pairwise(rows))
    assert 0 <= rows[0].x - width < columns[-1].x + room / 2 <= picture.width


def test_a_long_axis_has_its_words_in_the_sentence_alone():
    playground = grids("T = " + " ".join(f"w{n}" for n in range(40)), 40, grid=2, cell=(39, 0))
    assert sentence(playground) == "“w39” sees “w0”"
    labels = {label.text for label in compose(playground.scene(), FORM_FACTORS["wide"]).labels}
    assert "39" in labels
    assert "w39" not in labels
