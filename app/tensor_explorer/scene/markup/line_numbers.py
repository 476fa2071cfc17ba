"""Marks the line numbers in a text, so that the page can hide them while no editor has the code."""

import re

_MENTION = re.compile(r"^[Ll]ine \d+(?:[:,] |$)| (?:on|in|from) line \d+")


def mark_line_numbers(html: str) -> str:
    """Wrap each mention such as "Line 3: " or " on line 3", without which the text still reads."""
    return _MENTION.sub(r'<span class="line-number">\g<0></span>', html)
