"""Typed answers are right, wrong, or not judged."""

import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensor_explorer.course.judging import answers, verdicts
from tensor_explorer.course.model import Exercise
from tests.course.test_curriculum import exercise

TYPED = {
    f"{slug}/{name}": texts
    for slug, table in tomllib.loads(
        Path(__file__).with_name("typed_answers.toml").read_text("utf-8")
    ).items()
    for name, texts in table.items()
}
ASKED_ABOUT = {
    *("i=2, j=3", "Y[1, 2, 0, 2] = 26", "201", "0 1 4 5 8 9", "0, 1, 6, 7"),
    *("2 * [2, 4, 6]", "4 rows of 6"),
}
"""The right answers that are not judged, since the same form could hold a wrong one."""


def judged(question, text):
    """`question` is a lesson's exercise, or else the code of an answer."""
    is_address = "/" in question and " " not in question
    asked = exercise(question) if is_address else Exercise("any", "predict", 1, "", answer=question)
    return verdicts.judge(asked, text)


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("shapes/batch-bytes", "4,816,896 * 4"),
        ("shapes/batch-bytes", "(32*224*224*3)*4"),
        ("shapes/batch-bytes", "19,267,584 Bytes"),
        ("shapes/batch-bytes", "19 267 584"),
        ("shapes/batch-bytes", "32 x 224² × 3 · 4"),
        ("strides/fresh-strides", "(2*5, 5, 1)"),
        ("strides/diagonal", "(5,)"),
        ("strides/size-one", "Yes."),
        ("views/channels-first", "(-1, 0, 1)"),
        ("views/channels-first", "t.permute(2, 0, 1)"),
        ("image-batch/size", "1,200"),
        ("image-batch/integer-index", "8×10×3"),
        ("image-batch/range-index", "[1 8 10 3]"),
        ("image-batch/moved-index", "Y[1, 2, 0, 2]"),
        ("image-batch/moved-offset", "1*18 + 2*6 + 0*3 + 2"),
        ("debugging/head-values", "[[0 1]\n [4 5]\n [8 9]]"),
        ("np.arange(3.)", "array([0., 1., 2.], dtype=float32)"),
        ("np.arange(3.)", "tensor([0., 1., 2.], device='cuda:0', grad_fn=<AddBackward0>)"),
        ("np.array([1, -2, np.nan, -np.inf])", "[ 1. -2. nan -inf]"),
        ("np.arange(2) > 0", "[False  True]"),
        ("7 / 3", "2.333"),
        ("7 / 3", "tensor(2.3333, dtype=torch.float64)"),
        ("1234567.0", "1234567"),
    ],
)
def test_a_right_answer_passes(question, text):
    assert judged(question, text).correct is True


@pytest.mark.parametrize(
    ("question", "text", "words"),
    [
        ("image-batch/size", "", "Give an answer"),
        ("image-batch/size", "banana", "not one number"),
        ("image-batch/size", "1,2", "not one number"),
        ("image-batch/size", "1.200", "mark of thousands"),
        ("image-batch/size", "size(X)", "not one number"),
        ("image-batch/size", "9**9**9", "too large"),
        ("shapes/batch-bytes", "19.3 MB", "cannot be read"),
        ("image-batch/integer-index", "8*10*3", "one number for each axis"),
        ("image-batch/moved-index", "Y[-1, 2, 0, 2]", "stand for"),
        ("(1000, 3)", "(1,000, 3)", "one number or several"),
        ("(1200, 3)", "(1,200, 3)", "mark of thousands"),
        ("(4, 3)", "(5 -1, 3)", "a sum, or two numbers"),
        ("strides/size-one", "perhaps", "yes or no"),
        ("views/split", "veiw", "view, copy or error"),
        ("debugging/head-values", "[[0, 1], [4, 5]", "brackets"),
    ],
)
def test_an_unreadable_or_ambiguous_answer_is_not_judged(question, text, words):
    verdict = judged(question, text)
    assert verdict.correct is None
    assert words in verdict.html


@pytest.mark.parametrize(
    ("question", "text", "words"),
    [
        ("strides/fresh-strides", "(10, 5)", "That has 2 numbers, and the answer has 3."),
        ("np.ones((10, 5, 1)).shape", "(10, 5)", "An axis of size 1 is still an axis"),
        ("views/channels-first", "(-1, 1, 0)", "would be swapped"),
        ("image-batch/integer-index", "(8*10, 3)", "2 numbers"),
        ("np.arange(10000., 10003)", "[10000, 10002, 10001]", "2 of 3 elements are in the wrong"),
        ("10000.0", "10001", "10001 is too large"),
        ("image-batch/offset", "30", "the first one is 0"),
        ("image-batch/offset", "28", "28 is too small"),
        ("shapes/dot-product", "24", "24 is too large"),
        ("np.ones((2, 1, 3, 1)).shape", "(1, 2, 3)", "That has 3 numbers"),
        ("views/channels-first", "(0, 2, 1)", "(?, ?, 1)"),
        ("divmod(7, 2)", "(3, 2)", "(3, ?)"),
        ("1 < 2", "no", "once more."),
        ("7 / 3", "2.3", "too small"),
        ("7 / 3", "nan", "not the right value"),
    ],
)
def test_a_wrong_answer_gets_fitting_advice(question, text, words):
    verdict = judged(question, text)
    assert verdict.correct is False
    assert words in verdict.html


@pytest.mark.parametrize("address", TYPED)
def test_right_answers_pass_as_students_type_them(address):
    asked = exercise(address)
    found = {text: verdicts.judge(asked, text).correct for text in TYPED[address]}
    assert found == {text: None if text in ASKED_ABOUT else True for text in found}


@pytest.mark.parametrize("address", TYPED)
def test_they_do_not_pass_where_another_answer_is_right(address):
    asked = exercise(address)
    for value, _ in verdicts.known_mistakes(asked):
        if value is not None:
            other = replace(asked, answer=repr(answers.to_python_value(value)), mistakes=[])
            assert not [text for text in TYPED[address] if verdicts.judge(other, text).correct]


@pytest.mark.parametrize(
    ("address", "text", "correct"),
    [
        ("broadcasting/video-bytes", "4 × 4", None),
        ("broadcasting/video-bytes", "4 KB", None),
        ("broadcasting/video-bytes", "4 bits", None),
        ("broadcasting/square", "16 × 16", None),
        ("convolution/same-size", "2 × 2", None),
        ("convolution/same-size", "2 million", None),
        ("convolution/same-size", "2k", None),
        ("convolution/same-size", "more than 2", None),
        ("convolution/same-size", "2 or 4", None),
        ("convolution/same-size", "p != 2", None),
        ("convolution/same-size", "p >= 2", None),
        ("convolution/same-size", "2 is wrong", None),
        ("convolution/same-size", "minus two", False),
        ("convolution/same-size", "twenty-eighteen", None),
        ("debugging/first-patch", "0 1 / 6 7", None),
        ("convolution/size", "112 columns", None),
        ("convolution/size", "112 squared", None),
        ("convolution/size", "stride = 112", None),
        ("convolution/size", "(224 + 6 - 7) / 2 + 1 = 112", None),
        ("convolution/size", "112 = 111 + 2", None),
        ("convolution/span", "6 × 6", False),
        ("convolution/terms", "8 channels", None),
        ("convolution/window-sum", "Y[2, 1] = 40", None),
        ("convolution/window-sum", "X[1, 2] = 40", None),
        ("convolution/window-sum", "40 = Y[2, 1]", None),
        ("convolution/window-sum", "2 * Y[1, 2] = 40", None),
        ("convolution/window-sum", "Y[1, 2] = 41", False),
        ("views/shared-write", "t[0][0] = -1", None),
        ("shapes/squeeze", "not (2, 3)", None),
        ("shapes/squeeze", "2 columns, 3 rows", False),
        ("gradients/weighted", "-x.grad = [10, 0, -5]", None),
        ("gradients/weighted", "c=10, b=0, a=-5", False),
        ("gradients/summed", "[10 20; 10 20; 10 20]", False),
        ("attention/causal-row", "row 2 = [½, ½, 0]", None),
        ("attention/causal-row", "weights[:, 1] = [½, ½, 0]", None),
        ("attention/causal-row", "[0,5; 0,5; 0]", None),
        ("attention/patch-tokens", "C=196, T=768", False),
        ("attention/patch-tokens", "(196 features, 768 tokens)", None),
        ("image-batch/nchw-shape", "(N=2, H=3, W=2, C=3)", False),
        ("strides/slice-offset", "5 bytes", None),
        ("broadcasting/video-bytes", "4 elements", None),
        ("attention/patch-tokens", "(C, T) = (196, 768)", False),
        ("attention/patch-tokens", "(C=196, D=768)", None),
        ("attention/patch-tokens", "C = 196, 768", None),
    ],
)
def test_no_lenient_reading_makes_a_wrong_answer_right(address, text, correct):
    assert judged(address, text).correct is correct


@pytest.mark.parametrize(
    ("ask", "answer", "text", "correct"),
    [
        ("How many weights does a kernel of 5 have?", "25", "5 × 5", True),
        ("How many columns does it span?", "25", "5 × 5", None),
        ("How wide is the receptive field?", "7", "7x7", True),
        ("How many MB does it take?", "19", "19 MB", True),
        ("How many MB does it take?", "19", "19 bytes", None),
        ("It has 4 KB. How many bytes is that?", "4096", "4096 KB", None),
        ("How many million parameters are there?", "25", "25 million", True),
        ("x is (B, T, C). What is the shape of x.mT?", "(2, 5, 3)", "B=2, T=5, C=3", None),
        ("What is x.grad[0]?", "0.0", "None", None),
        ("Wie viele Zeilen bleiben?", "112", "n = 112", True),
    ],
)
def test_the_question_decides_what_words_mean(ask, answer, text, correct):
    asked = Exercise("any", "predict", 1, ask, answer=answer)
    assert verdicts.judge(asked, text).correct is correct


@given(
    st.lists(st.sampled_from([*"015TCxY=:,;|()[]½√%- ", " is ", " rows", "\n", "'"]), max_size=12)
)
def test_nonsense_gets_a_sentence(pieces):
    for answer in ("5", "(1, 5)", "[[1, 5], [0, 1]]"):
        asked = Exercise("any", "predict", 1, "What is (T, C)?", answer=answer)
        verdict = verdicts.judge(asked, "".join(pieces))
        assert verdict.correct or verdict.html.endswith((".</p>", "?</p>"))
