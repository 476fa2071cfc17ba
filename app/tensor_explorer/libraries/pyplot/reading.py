"""Converts data to be plotted into an array.

A tensor that requires grad raises, as in matplotlib.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...traces import recorder
from ..limits import NotSimulated, announce_refusal, refusals_ignored


def read(data: Any) -> tuple[NDArray[Any], bool]:
    """Return the data as an array, and whether its values are known. If not, it holds zeros."""
    try:
        with recorder.one_step(), refusals_ignored():
            return np.asarray(data), True
    except NotSimulated as refusal:
        if not recorder.is_traced(data):
            announce_refusal(refusal)
            raise
    tensor = data._traced()[0]
    return np.broadcast_to(np.zeros((), tensor.dtype), tensor.shape), False
