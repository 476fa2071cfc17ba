"""The names by which code and layers say what an axis is for, such as `B` for a batch."""

import re
from collections.abc import Sequence

from ...traces.factors import Factor

BATCH = re.compile(r"b|bs|bz|bsz|b_?size|mb|.*batch(_?(size|sz|dim|len))?", re.I)
TIME = re.compile(
    r"[tlsn]|time|(n_|num_)?(tokens|frames|(time)?steps)|(\w*_)?(len|length)|seq(len)?", re.I
)
HEADS = re.compile(r"nh|(n|num|self)?_?(q|kv|attention|attn)?_?heads?(_?(num|count))?", re.I)
CHANNELS = re.compile(r"c|(n_|num_|in_|out_)?channels?", re.I)
SIDE = re.compile(r"[hw]|height|width", re.I)


def has_name(axis: Sequence[Factor], role: re.Pattern[str]) -> bool:
    """Whether the code or a layer gives a whole axis such a name."""
    return len(axis) == 1 and any(map(role.fullmatch, (*axis[0].names, *axis[0].code_names)))


def has_code_name(axis: Sequence[Factor], role: re.Pattern[str]) -> bool:
    """Whether the code itself does."""
    return len(axis) == 1 and any(map(role.fullmatch, axis[0].code_names))
