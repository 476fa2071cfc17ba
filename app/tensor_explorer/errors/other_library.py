"""Explains a call that failed because it was written for the other library, NumPy or PyTorch."""

from ..traces.model import Note

TRANSPOSE = (
    "NumPy's transpose takes the new order of all axes, like PyTorch's permute. PyTorch's "
    "transpose swaps two axes, like NumPy's swapaxes."
)
REPEAT = (
    "NumPy's repeat repeats each element, like PyTorch's repeat_interleave. PyTorch's repeat "
    "repeats the whole tensor, like NumPy's tile."
)
VIEW = "NumPy's view changes only the dtype. PyTorch's also takes a shape, and never copies."
SPLIT = "A number tells NumPy's split how many pieces to make, and PyTorch's how long each is."
SQUEEZE = "Asked to squeeze an axis whose size is not 1, NumPy raises and PyTorch does nothing."

_BY_FAILED_OPERATION = {
    "transpose": TRANSPOSE,
    "repeat": REPEAT,
    "view": VIEW,
    "split": SPLIT,
    "squeeze": SQUEEZE,
}


def difference_on_failure(operation: str) -> list[Note]:
    text = _BY_FAILED_OPERATION.get(operation)
    return [Note("libraries", text)] if text else []
