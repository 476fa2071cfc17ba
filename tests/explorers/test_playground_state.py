"""The playground without a browser: odd tensors, its settings, and its exported code."""

import pytest

from tensor_explorer.live.session import Session
from tensor_explorer.site.stills import Stills


@pytest.mark.parametrize(
    "code",
    [
        "np.nan_to_num(np.array([-np.inf, 0, np.inf]))",
        "np.array([np.nan, 1]) + 1j",
        "np.zeros((2,) * 10).T",
        "np.zeros(2, dtype=[('a', 'i4'), ('b', 'f8')])['b']",
        "np.array(['2026-01-01'], 'datetime64[D]') + 1",
        "np.array([{}, 'x'], dtype=object)[::-1]",
        "torch.zeros(0, 3).sum(0)[0]",
        "np.ones((3, 0)) @ np.ones((0, 2))",
        "x = torch.arange(4, dtype=torch.int32)\ny = x.view(torch.uint8)\nx[1] = 7",
    ],
)
def test_every_step_is_drawn_and_restored(code):
    session = Session("playground", {"code": code})
    assert session.explorer.trace.error is None
    for number in range(1, len(session.explorer.trace.steps) + 1):
        assert session.apply({"do": "set", "settings": {"operation": str(number)}}) == {}
        session.apply({"do": "key", "block": "output", "key": "End"})
        frame = session.still_frame()
        assert Session("playground", frame["settings"]).still_frame() == frame


def test_exported_code_has_the_imports_that_the_snippet_took_for_granted(capsys):
    code = ">>> x = einsum(frames[0, :2, :5], 'h w c -> w')\n>>> print(x.shape)\n(5,)"
    exec(Session("playground", {"code": code}).explorer.program("numpy"), {})
    assert capsys.readouterr().out == "(5,)\n"


def test_a_storage_cell_that_no_element_reads_is_a_click_that_changes_nothing():
    stills = Stills()
    stills.add_preview("playground", {"code": "np.arange(4)[::2]"})
    assert {frame["settings"]["index"] for frame in stills.frames} >= {"(0,)", "(1,)"}
