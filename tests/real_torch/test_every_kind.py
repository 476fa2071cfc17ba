"""Every kind of trap in the manual fires on real PyTorch, in one of the other tests' programs."""

import pytest

from tests.analysis.effects import test_effects
from tests.reported.real import programs, verdicts
from tests.reported.score import really_checked
from tests.reported.test_reported import KINDS

PROGRAMS = programs()
ONLY_SIMULATED = {"image-channels-first", "image-clipped"}
"""The simulated `imshow` reports these, and matplotlib is not watched."""
NAMED = {
    "samples-mix": "leaks/samples-layer-norm-on-axis-0",
    "batch-lost": "leaks/samples-last-sample-for-last-step",
    "future-leak": "leaks/future-mask-upside-down",
    "padding-leak": "leaks/padding-masked-then-mean",
}
WRITTEN = {
    "backward-unread": (
        "rnn = torch.nn.GRU(4, 5, batch_first=True, bidirectional=True)\n"
        "torch.nn.Linear(10, 2)(rnn(torch.randn(3, 6, 4))[0][:, -1])"
    ),
    "batch-resized": (
        "B = 8\nx = torch.nn.Conv2d(1, 2, 3)(torch.randn(B, 1, 8, 8))\n"
        "torch.nn.Linear(32, 2)(x.view(-1, 32))"
    ),
    "shape-comment": "B, T, C = 2, 3, 4\nx = torch.randn(B, T, C)\ny = x * 2  # (B, C, T)",
    "eigenvector-row": "a = torch.randn(3, 3)\nvectors = torch.linalg.eigh(a @ a.T)[1]\nvectors[0]",
    "truncated-cast": "picture = torch.rand(8, 8, 3)\npicture.to(torch.uint8)",
    "vector-transposed": "u = torch.randn(3)\ntorch.eye(3) - u @ u.t()",
    "warning": "x = torch.arange(3)\nx.numpy() // 0",
}


def program_for(kind):
    marked = (
        x for x in test_effects.PROGRAMS if any(y == kind for _, y in test_effects.marked_in(x))
    )
    starts = (NAMED.get(kind, "?"), f"scores/{kind}", f"order/{kind}")
    named = (code for name, code in PROGRAMS.items() if name.startswith(starts))
    found = (*map(test_effects.source, marked), *named)
    # One that also has NumPy might get its trap there.
    return WRITTEN.get(kind) or next(code for code in found if "np." not in code.split("\n", 1)[1])


@pytest.mark.parametrize("kind", sorted(KINDS - ONLY_SIMULATED))
def test_a_kind_fires(kind):
    trace = really_checked(code := program_for(kind))
    assert trace.error is None, trace.error
    assert kind in {found for _, found in verdicts(trace)}, code
