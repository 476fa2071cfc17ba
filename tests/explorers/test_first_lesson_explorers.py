"""image-batch, slicing and reshape-vs-transpose, held against NumPy."""

from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from tensor_explorer.core import TensorError
from tensor_explorer.explorers import open_explorer
from tensor_explorer.explorers.playground.runs import run_code
from tensor_explorer.explorers.shared.parsing import key_text
from tensor_explorer.scene.text import plain_text

shapes = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)


def drawn(explorer, key):
    block = explorer.scene().block(key)
    return np.array([int(block.look(i).text) for i in np.ndindex(block.shape)]).reshape(block.shape)


def readout(explorer):
    return "; ".join(map(plain_text, explorer.scene().readout))


def test_stepping_visits_the_batch_in_the_order_of_its_layout():
    batch = np.arange(2 * 5 * 7 * 3).reshape(2, 5, 7, 3)
    for layout, array in {"NHWC": batch, "NCHW": batch.transpose(0, 3, 1, 2)}.items():
        settings = {"h": "5", "w": "7", "layout": layout, "index": "0 0 0 0"}
        explorer = open_explorer("image-batch", settings)
        assert (drawn(explorer, "batch") == array).all()
        assert (drawn(explorer, "order") == array.ravel()).all()
        assert (drawn(explorer, "storage") == batch.ravel()).all()
        for offset, value in enumerate(array.flat):
            assert f"] = {value}; " in (text := readout(explorer))
            assert f"logical offset {offset} = " in text and f"storage position {value} = " in text
            explorer.step(1)
        assert explorer.index == (0, 0, 0, 0)


def test_a_refused_change_changes_nothing():
    explorer = open_explorer("image-batch", {})
    before = explorer.settings()
    with pytest.raises(TensorError, match="out of range"):
        explorer.update({"layout": "NCHW", "n": "5", "index": "0, 3, 0, 0"})
    assert explorer.settings() == before


def test_the_selection_stays_inside_a_batch_that_shrinks():
    explorer = open_explorer("image-batch", {"layout": "NCHW"})
    explorer.update({"w": "1"})
    assert readout(explorer).startswith("Y[0, 1, 1, 0] = 4")


@given(shapes, st.data())
def test_slicing_draws_what_numpy_gives(shape, data):
    key = data.draw(arrays.basic_indices(shape, allow_newaxis=True, max_dims=6))
    written = f"X[{key_text(key if isinstance(key, tuple) else (key,))}]"
    explorer = open_explorer("slicing", {"shape": str(shape), "expression": written})
    result = np.arange(prod(shape)).reshape(shape)[key]
    assert np.array_equal(drawn(explorer, "result"), result)
    source = explorer.scene().block("source")
    lit = {int(look.text) for look in map(source.look, np.ndindex(shape)) if look.style == "solid"}
    assert lit == set(np.ravel(result))
    for library in ("numpy", "torch"):
        trace = run_code(explorer.program(library) + "result")
        assert trace.error is None and trace.result.tensor.array().tolist() == result.tolist()


def test_each_axis_says_what_became_of_it():
    [remark] = open_explorer("slicing", {"expression": "X[0, None, :, 0:1]"}).scene().remarks
    assert [plain_text(line).split()[:2] for line in remark.figure] == [
        ["image", "dropped"],
        ["new", "added"],
        ["row", "kept"],
        ["column", "kept"],
        ["channel", "kept"],
    ]


@given(shapes, st.data())
def test_reshape_and_transpose_are_numpys_and_differences_are_marked(shape, data):
    axes = tuple(data.draw(st.permutations(range(len(shape)))))
    explorer = open_explorer(
        "reshape-vs-transpose", {"shape": str(shape), "permutation": str(axes)}
    )
    source = np.arange(prod(shape)).reshape(shape)
    transposed = source.transpose(axes)
    reshaped = source.reshape(transposed.shape)
    assert np.array_equal(drawn(explorer, "transpose"), transposed)
    assert np.array_equal(drawn(explorer, "reshape"), reshaped)
    scene, differs = explorer.scene(), reshaped != transposed
    for index in np.ndindex(reshaped.shape):
        assert (scene.block("reshape").look(index).style == "flagged") == differs[index]
    assert f"{differs.sum()} of {source.size} elements differ" in plain_text(scene.remarks[0].text)
