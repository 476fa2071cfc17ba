import re
from random import Random

import numpy as np
import pytest

from tensor_explorer.core import TensorError
from tensor_explorer.explorers.einsum.explorer import PRESETS
from tests.explorers.probing import assert_sound, drawn, opened, run_program, styled, words
from tests.explorers.probing_layers import einsum_settings, numbers_of

STATES = [einsum_settings(Random(seed)) for seed in range(200)]


def test_results_errors_and_listed_terms_are_numpys():
    listed = 0
    for settings in STATES:
        explorer = opened("einsum", **settings)
        arrays = [run_program(explorer)[0][each.name] for each in explorer.operands]
        if (ours := numbers_of(explorer)) is None:
            with pytest.raises(ValueError, match=r"operand|dimensions"):
                np.einsum(settings["pattern"], *arrays)
            continue
        theirs = np.einsum(settings["pattern"], *arrays)
        assert ours.shape == theirs.shape and (ours == theirs).all(), settings
        explorer.step(-1)
        if ours.size and "terms" not in (terms := words(explorer).splitlines()[1]):
            assert eval(terms[2:].replace("×", "*")) == theirs[explorer.index], settings
            listed += 1
    assert listed > 60


def test_spaces_change_nothing_in_a_pattern_that_numpy_accepts():
    accepted = 0
    for seed, settings in enumerate(STATES * 3):
        plain, chance = opened("einsum", **settings), Random(seed)
        if numbers_of(plain) is None:
            continue
        tokens = re.findall(r"\.\.\.|->|.", settings["pattern"])
        spaced = "".join(token + chance.choice(["", " "]) for token in tokens)
        theirs = np.einsum(spaced, *(run_program(plain)[0][x.name] for x in plain.operands))
        ours = numbers_of(opened("einsum", **settings | {"pattern": spaced}))
        assert np.array_equal(ours, theirs), spaced
        accepted += 1
    assert accepted > 300


@pytest.mark.parametrize("settings", [*PRESETS.values(), *STATES[:15]])
def test_every_state_is_sound(settings):
    assert_sound("einsum", **settings)


def test_the_factors_of_the_selected_element_stand_out():
    explorer = opened("einsum", pattern="ii,ij->j", a=(2, 2), b=(2, 3), index=(1,))
    assert styled(explorer, "a", "solid") == [(0, 0), (1, 1)]
    assert styled(explorer, "b", "solid") == [(0, 1), (1, 1)]
    explorer.pick("b", (1, 2))
    assert (explorer.index, explorer.scene().block("a").selected) == ((2,), (1, 1))


@pytest.mark.parametrize(
    "typed",
    [
        "ij,jk->ik",
        " i j , j k → i k ",
        '"ij, jk -> ik"',
        "ij,jk",
        "ij,jk->i k",
        "i j,jk",
        "row in, in col -> row col",
    ],
)
def test_a_pattern_may_be_typed_in_several_ways(typed):
    explorer = opened("einsum", pattern=typed, a=(2, 3), b=(3, 4))
    assert (drawn(explorer, "result") == drawn(opened("matmul"), "result")).all()
    assert run_program(explorer)[1] == ["(2, 4)", "38"]


def test_a_new_pattern_gets_shapes_that_fit_and_keep_the_old_sizes():
    explorer = opened("einsum", a=(5, 3), b=(3, 4)).apply_settings({"pattern": "bij,bjk->bik"})
    assert (explorer.a, explorer.b) == ((2, 5, 3), (2, 3, 4))


def test_real_sizes_list_their_terms_without_the_sums():
    text = words(opened("einsum", pattern="hqd,hkd->hqk", a=(12, 999, 64), b=(12, 999, 64)))
    assert "1×1 + 2×2" in text and "(64 terms)" in text and "(12, 999, 999)" in text


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("", "Type a pattern"),
        ("ij,jk->ii", "cannot have i twice"),
        ("ij->k", "k is on the right"),
        ("ij,jk->i l", "^l is on the right"),
        ("row in, in -> row out", "^out is on the right"),
        ("i1,j->i", "“1” has no place"),
        ("i,i,i,i->", "Up to 3 operands"),
        ("ij->i->j", "has no place"),
    ],
)
def test_a_bad_pattern_is_refused_with_its_cause(pattern, cause):
    with pytest.raises(TensorError, match=cause):
        opened("einsum", pattern=pattern)


def test_shapes_that_do_not_fit_are_drawn_and_explained():
    assert "j is 2 in B, and 3 before" in words(opened("einsum", b=(2, 4)))
    assert "A has 1 axis, but the pattern gives it 2 letters" in words(opened("einsum", a=(2,)))
