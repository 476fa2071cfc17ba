import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensor_explorer.core import TensorError
from tensor_explorer.explorers.shared.parsing import (
    key_text,
    parse_key,
    parse_matrix,
    parse_number,
    parse_shape,
    parse_values,
)
from tests.explorers.probing import opened


@pytest.mark.parametrize(
    "text",
    [
        *("(2,3)", "2, 3", "[2 3]", "2x3", "2×3", "2 X 3", "torch.Size([2, 3])", "(2, 3,)"),
        *(
            "shape=(2, 3)",
            "\u00a0(2,\u00a03) ",
            "（２，３）",
            "2;3",
            "02, 03",
            "(2x3)",
            "(4/2, 2 + 1)",
            "`(2, 3)`",
        ),
    ],
)
def test_shapes_as_people_type_them(text):
    assert parse_shape(text) == (2, 3)


def test_short_shapes():
    texts = ("(3,)", "3", "()", "torch.Size([])", "(0, 3)")
    assert [*map(parse_shape, texts)] == [(3,), (3,), (), (), (0, 3)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "Type whole numbers"),
        ("2.5, 3", "“2.5” is not a whole number"),
        ("2,,3", "missing"),
        ("(2, 3", "brackets"),
        ("2, −3", "-3 cannot be one"),
        ("1 " * 9, "at most 8"),
        ("(1,000, 3)", "Is “1,000” one number or several"),
        ("2 048", "one number or several"),
        ("(7/2, 3)", "“3.5” is not a whole number"),
        ("(2, (3, 4))", "around one list"),
        ("(1, 2) * 3", "two meanings"),
        ("[[[0] * 999] * 999] * 999", "too large"),
        ("reversed((3, 2))", "not a whole number"),
        ("not (2, 3)", "cannot be read"),
        ("sqrt(-4)", "not a whole number"),
        ("x.sum(1)", "not a whole number"),
        ("nan", "not a whole number"),
        ("1 // 0", "divides by zero"),
        ("(-1) ** 0.5", "not a whole number"),
        ("9**9**9**9", "too large"),
        ("10**300 * 10**300", "too large"),
        ("-" * 500 + "1", "too deeply nested"),
        ("(" * 500 + ")" * 500, "too deeply nested"),
    ],
)
def test_bad_shapes_name_the_cause(text, words):
    with pytest.raises(TensorError, match=words):
        parse_shape(text)


def test_keys_are_read_and_written_back():
    key = (0, slice(None), ..., None, slice(-3, None, -1), slice(1, 2))
    assert parse_key("X[0, :, …, np.newaxis, −3::-1, 1:2]") == ("X", key)
    assert parse_key(key_text(key)) == ("", key)


@given(st.text("X[](),:;.-*/^019 None×√½%|\0\n'", max_size=14))
def test_nonsense_is_read_or_gets_a_sentence(text):
    for parse in (parse_key, parse_shape, parse_matrix, parse_number, parse_values):
        try:
            assert isinstance(parse(text), tuple | list | int | float)
        except TensorError as error:
            assert str(error).endswith(".")


@pytest.mark.parametrize(
    ("text", "shape"),
    {
        "(32, 28*28)": (32, 784),
        "(32, 28×28)": (32, 784),
        "2*3": (6,),
        "0x3": (0, 3),
        "(2**10, 2^3, 2³)": (1024, 8, 8),
        "((224 - 3) // 2 + 1, 3)": (111, 3),
        "[2*5 5 1]": (10, 5, 1),
        "(32,224,224,3)": (32, 224, 224, 3),
        "(3,224, 224)": (3, 224, 224),
        "(np.int64(2), 1_000)": (2, 1000),
        "(32, 28 x 28)": (32, 784),
        "3 by 4": (3, 4),
        "sqrt(16)": (4,),
        "(1,) * 3": (1, 1, 1),
    }.items(),
)
def test_a_shape_holds_arithmetic(text, shape):
    assert parse_shape(text) == shape


@pytest.mark.parametrize(
    ("text", "number"),
    {
        "1½": 1.5,
        "3/½": 6,
        "2√16": 8,
        "√(9 + 16) × √4": 10,
        "2⁻¹": 0.5,
        "2(3 − 1) + 1": 5,
        "(1 + 1)(2 + 2)": 8,
        "⌊7/2⌋ + ⌈7/2⌉": 7,
        "int(7 / 2)": 3,
        "np.float32(2)": 2,
        "round(2.26, 1)": 2.3,
        "max(2, 3) * min([4, 5])": 12,
        "25%": 0.25,
        "25 % 7": 4,
        "25 % -7": -3,
    }.items(),
)
def test_mathematics_as_on_paper(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize("text", ["6/2(1 + 2)", "6 / 2√4", "1 1/2", "2^2(3)", "sum(1, 2)"])
def test_what_people_read_in_two_ways_is_refused(text):
    with pytest.raises(TensorError):
        parse_number(text)


sums = st.recursive(
    st.integers(1, 99).map(str),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner),
    max_leaves=6,
)


@given(sums)
def test_arithmetic_is_pythons(text):
    assert parse_number(text) == eval(text)
    assert parse_key(f"X[{text}]") == ("X", (eval(text),))


@pytest.mark.parametrize(
    "text", ["1 -2; 3 4", "[1 -2; 3 4]", "[[1 -2]\n [3 4]]", "[1 -2][3 4]", "[[1, -2], [3, 2*2]]"]
)
def test_matrices_as_people_type_them(text):
    assert parse_matrix(text) == ((1, -2), (3, 4))


def test_a_matrix_of_one_row_or_one_column():
    assert parse_matrix("1 2") == parse_matrix("[1, 2];") == ((1, 2),)
    assert parse_matrix("1; 2") == parse_matrix("[[1], [2]]") == ((1,), (2,))


def test_a_list_with_three_axes_is_not_a_matrix():
    with pytest.raises(TensorError, match="two axes"):
        parse_matrix("[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]")


@pytest.mark.parametrize(
    ("name", "given", "setting", "value"),
    [
        ("strides", {"storage": "1,000"}, "storage", 1000),
        ("strides", {"offset": "2*4 + 1"}, "offset", 9),
        ("strides", {"strides": "3*4 4 -1"}, "strides", (12, 4, -1)),
        ("strides", {"show": "1 1+1 -1"}, "index", (1, 2, 3)),
        ("reshape-vs-transpose", {"show": "X.reshape(2*3)"}, "target", (6,)),
        ("slicing", {"expression": "X[:4 // 2]"}, "expression", (slice(2),)),
        ("shapes", {"show": "X.sum(2 - 1)"}, "summed", 1),
        ("broadcasting", {"show": "(2, 1 + 2) + (3*1,)"}, "b", (3,)),
    ],
)
def test_every_field_does_arithmetic(name, given, setting, value):
    assert getattr(opened(name, **given), setting) == value


@pytest.mark.parametrize("setting", ["kernel", "stride", "padding", "dilation"])
@pytest.mark.parametrize("text", ["3", "3x3", "3 × 3", "(3, 3)", "3,3", "3 by 3", "1*3"])
def test_a_square_is_given_by_one_side_or_both(setting, text):
    assert getattr(opened("convolution", **{setting: text}), setting) == 3


@pytest.mark.parametrize(
    ("name", "given", "words"),
    [
        ("convolution", {"kernel": "1x3"}, "kernel is the same for rows and columns"),
        ("convolution", {"h": "4x5"}, "write 4 for the rows, and 5 for the columns"),
        ("shapes", {"matrix": "3x3"}, "is a shape"),
    ],
)
def test_two_sides_are_not_taken_for_their_product(name, given, words):
    with pytest.raises(TensorError, match=words):
        opened(name, **given)
