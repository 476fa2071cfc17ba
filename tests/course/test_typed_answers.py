"""Typed answers are right, wrong, or not judged."""

import pytest

from tensor_explorer.course.judging import verdicts
from tensor_explorer.course.model import Exercise
from tests.course.test_curriculum import exercise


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
        ("10000.0", "10001", "off by one"),
        ("7 / 3", "2.3", "too small"),
        ("7 / 3", "nan", "not the right value"),
    ],
)
def test_a_wrong_answer_gets_fitting_advice(question, text, words):
    verdict = judged(question, text)
    assert verdict.correct is False
    assert words in verdict.html
