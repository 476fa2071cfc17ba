from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensor_explorer.core import TensorError
from tensor_explorer.explorers.views.explorer import PRESETS
from tensor_explorer.scene.compose import compose
from tensor_explorer.scene.form_factors import FORM_FACTORS
from tests.explorers.probing import (
    any_shapes,
    assert_sound,
    drawn,
    opened,
    run_program,
    small_shapes,
    styled,
    words,
)

CALLS = [
    *(".t()", ".transpose(0, -1)", ".permute(2, 0, 1)", ".contiguous()"),
    *(".view(-1)", ".view(2, -1)", ".reshape(-1)", ".reshape(-1, 2)", ".reshape(2, -1, 2)"),
    *(".T", ".mT", ".clone()", ".flatten()"),
    *("[0]", "[1:]", "[..., ::2]", "[:, 1]", "[0,]", "[()]"),
]


def chains(*starts):
    calls = st.lists(st.sampled_from(CALLS), max_size=3).map("".join)
    return st.builds(str.__add__, st.sampled_from(starts), calls)


@given(st.sampled_from([(8,), (2, 4), (4, 6), (2, 3, 4)]), chains("t"), chains("t", "a"), st.data())
def test_values_sharing_and_writes_are_numpys(shape, a, b, data):
    explorer = opened("views", shape=shape, a=a, b=b, c="none")
    tensors = explorer.tensors()
    name = data.draw(st.sampled_from([n for n, each in tensors.items() if each.layout.size]))
    explorer.pick(name, data.draw(st.sampled_from([*np.ndindex(tensors[name].layout.shape)])))
    explorer.update({"write": "-1"})
    arrays = run_program(explorer)[0]
    for name, tensor in tensors.items():
        assert drawn(explorer, name).tolist() == arrays[name].tolist()
        assert len(styled(explorer, name, "flagged")) == np.sum(arrays[name] == -1)
        if tensor.layout.size:
            assert (tensor.owner == "t") == np.shares_memory(arrays[name], arrays["t"])


def test_a_view_that_cannot_be_says_why():
    explorer = opened("views", **PRESETS["transposed"])
    assert "b = a.view(4, 1) is an error. Axes 0 and 1 cannot merge" in words(explorer)
    assert "c is a copy. Axes 0 and 1 cannot merge" in words(explorer)


def test_each_tensor_is_joined_to_its_own_storage():
    scene = opened("views", show="c[1, 0]").scene()
    assert dict(scene.connectors) == {**dict.fromkeys("tab", "storage-t"), "c": "storage-c"}
    selected = [scene.block(key).selected for key in ("t", "b", "storage-t", "storage-c")]
    assert selected == [(1, 0), (0, 1), (2,), (1,)]


@pytest.mark.parametrize("form", FORM_FACTORS)
@pytest.mark.parametrize("preset", PRESETS)
def test_no_join_crosses_a_cell(preset, form):
    picture = compose(opened("views", **PRESETS[preset]).scene(), FORM_FACTORS[form])
    assert picture.curves or form != "wide"
    for curve, t in product(picture.curves, np.linspace(0, 1, 9)):
        weights = ((1 - t) ** 2, 2 * t * (1 - t), t**2)
        x = np.dot(weights, (curve.x0, curve.bend_x, curve.x1))
        y = np.dot(weights, (curve.y0, curve.bend_y, curve.y1))
        assert picture.hit(x, y) is None


def test_writes_replace_each_other_and_end_with_their_tensors():
    explorer = opened("views", show="t[0, 0] = 5")
    explorer.show("a[0, 0] = 6")
    explorer.show("t[0, 0] = 7")
    assert drawn(explorer, "b")[0, 0] == 7
    explorer.show("a = t.t()")
    assert drawn(explorer, "b")[0, 0] == 1


@pytest.mark.parametrize(
    ("given", "sentence"),
    [
        ({"a": "t.view("}, "cannot be read"),
        ({"a": "t.sum()"}, "knows slices and these methods"),
        ({"a": "t.transpose(0)"}, "takes 2 numbers"),
        ({"a": "t.view(8 / 2)"}, "is a float"),
        ({"a": "t.view(2x2)"}, "cannot be read"),
        ({"a": "t.view((2,), 2)"}, "not a whole number"),
        ({"a": "t[[0, 1]]"}, "makes a copy"),
        ({"a": "t" + ".t()" * 30}, "within 80 characters"),
        ({"write": "lots"}, "whole number"),
        ({"show": "t[2, 0] = 1"}, "out of range"),
        ({"c": "none", "within": "c"}, "There is no tensor"),
    ],
)
def test_a_mistake_gets_a_sentence(given, sentence):
    with pytest.raises(TensorError, match=sentence):
        opened("views", **given)


@settings(max_examples=60)
@given(small_shapes | any_shapes, chains("t"), chains("t", "a"), chains("a", "b", "z"))
def test_every_state_is_sound(shape, a, b, c):
    assert_sound("views", shape=shape, a=a, b=b, c=c)


def test_a_product_is_one_size():
    explorer = opened("views", shape=(3, 4), a="t.t().view(4*3)")
    assert "a = t.t().view(12) is an error." in words(explorer)


@pytest.mark.parametrize(
    ("chain", "owner", "strides"),
    [
        ("t.T", "t", (1, 4, 12)),
        ("t.mT", "t", (12, 1, 4)),
        ("t.clone()", "a", (12, 4, 1)),
        ("t.T.clone()", "a", (1, 4, 12)),
        ("t.permute(2, 0, 1)[::2].clone()", "a", (1, 6, 2)),
    ],
)
def test_strides_are_pytorchs(chain, owner, strides):
    made = opened("views", shape=(2, 3, 4), a=chain).tensors()["a"]
    assert (made.owner, made.layout.strides) == (owner, strides)


@pytest.mark.parametrize(
    ("before", "typed", "after"),
    [
        ("a.reshape(4, 1)", "(1, 4)", "a.reshape(1, 4)"),
        ("a.t().view(4)", "2x2", "a.t().view(2, 2)"),
        ("t.t()", "-1", "t.t().reshape(-1)"),
        ("none", "torch.Size([4])", "t.reshape(4)"),
        ("none", "(t.t())", "t.t()"),
    ],
)
def test_a_bare_shape_reshapes_the_chain(before, typed, after):
    assert opened("views", b=before).apply_settings({"b": typed}).settings()["b"] == after
