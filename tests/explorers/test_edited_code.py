"""A button in a lesson's text acts on the learner's version of the code, or says why it cannot."""

import pytest

from tensor_explorer.live.session import Session

BACKWARD = "x = torch.arange(4.).requires_grad_()\ny = x * 7\ny.sum().backward()"


def pressed(code, tensors="x → y | x.grad", trusted=True, **changes):
    """The error of the press, if any, and the first line of the readout."""
    session, settings = Session(), {"code": code, "tensors": tensors}
    action = {"settings": settings, "trusted": trusted, "changes": changes}
    error = session.apply({"do": "lesson_button_on_edit", **action}).get("error")
    frame = session.live_frame()[2]
    assert frame["settings"]["code"] == code
    return error, frame["selection"].split(";")[0]


@pytest.mark.parametrize("tensors", ["x → y | x.grad", "x", "none"])
@pytest.mark.parametrize("shown", ["x.grad[1] = 7.", "y[2] = 14.", "x[3] = 3."])
def test_it_selects_the_tensor_that_it_names_wherever_the_edit_has_put_it(tensors, shown):
    code = BACKWARD + "\nlater = torch.zeros(9) + 1"
    assert pressed(code, tensors, show=shown.split(" = ")[0]) == (None, shown)


@pytest.mark.parametrize(
    ("code", "changes", "cause"),
    [
        ("x = torch.arange(4.)\ny = x * 7", {"show": "x.grad[1]"}, "It has no tensor x.grad."),
        ("x = torch.arange(4.)\ny = x @ x[:2]", {"show": "y[1]"}, "It fails before it makes y."),
        ("x = = 1", {"show": "x[1]"}, "It fails before it makes x."),
        ("x = torch.ones(1)", {"show": "x[1]"}, "size 1"),
        ("x = torch.ones(1)", {"operation": "5", "view": "steps"}, "only 1 step"),
    ],
)
def test_it_says_why_it_does_not_fit(code, changes, cause):
    error, _ = pressed(code, **changes)
    assert error.startswith("This button does not fit your code.") and cause in error


def test_it_does_not_run_code_that_waits_for_run():
    error, readout = pressed("import os\nx = torch.ones(2)", trusted=False, show="x[1]")
    assert "has not been run" in error and readout == "Waiting for Run"
