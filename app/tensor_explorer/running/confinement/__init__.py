"""Restricts untrusted code from a shared URL, which runs unasked only if it is plain tensor code.

`is_plain` checks its text beforehand, and `confine` adds the checks that only the run can make.
"""

from .allow_list import is_plain
from .runtime_checks import NOT_PLAIN, confine

__all__ = ["NOT_PLAIN", "confine", "is_plain"]
