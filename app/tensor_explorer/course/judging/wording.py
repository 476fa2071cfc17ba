"""Finds in a question's own words what it asks for: a count, a length, a position or named parts.

Only English is understood. For other questions nothing is found, and answers are read strictly.
"""

import re
from html import unescape

from ...explorers.shared.parsing import normalise_text

_ASKING = r"(?i)\b(?:{})\b(?:(?!\.\s)[^?])*\?"
_MEASURE = re.compile(
    r"(kilo|mega|giga|tera|[kmgt]i?)?(bytes?|bits?|b)|(hundred|thousand|[mb]illion)s?|percent|times"
)
_PLURAL = re.compile(r"(?!(does|this)$)\w{3,}s")
_SIDES = {"row", "column"}
_SUBSCRIPT = re.compile(r"([\w.]*)((?:\[[^\[\]]*\])+|(?<=\w)\([-\d, ]+\))")


def singular(word: str) -> str:
    return word.lower().removesuffix("s")


def is_measure(word: str) -> bool:
    """Whether a word such as "KB" or "million" changes the size of the number before it."""
    return bool(_MEASURE.fullmatch(word.lower()))


def subscripts(text: str) -> list[tuple[str, str]]:
    """The name and the index of each of Y[1, 2], Y[1][2] and Y(1, 2), as ("y", "1,2")."""
    return [
        (name.lower(), re.sub(r"[][() ]", "", index.replace("][", ",")))
        for name, index in _SUBSCRIPT.findall(text)
    ]


class Wording:
    """A question as plain `text`, and its `subject`: the part from "what" or "how" to the "?"."""

    def __init__(self, html: str) -> None:
        self.text = " ".join(normalise_text(unescape(re.sub("<[^>]*>", "", html))).split())
        found = (re.findall(_ASKING.format(words), self.text) for words in ("what|how", "which"))
        self.subject: str = next(filter(None, found), [self.text])[-1]

    def _words(self, pattern: str) -> list[str]:
        """The words in the first group of a pattern that the subject starts with."""
        found = re.match(pattern, self.subject, re.IGNORECASE)
        return found[1].lower().split() if found else []

    @property
    def is_count(self) -> bool:
        return self.subject.lower().startswith("how many")

    @property
    def quantity(self) -> list[str]:
        """The words that name what is asked for, such as "logical offset"."""
        return self._words(r"(?:what|which)(?: is| are|['’]s)?(?: the| its)? (\w+(?: \w+)?)")

    @property
    def units(self) -> set[str]:
        """What the answer counts, in the singular, such as "row" or "byte"."""
        counted = self._words(r"how many (?:of \w+ \d+ )?(\w+(?: \w+)?)")
        nouns = [word for word in counted if _PLURAL.fullmatch(word) or is_measure(word)]
        nouns += [word for word in re.findall(r"\bin (\w+)", self.text) if is_measure(word)]
        if not nouns and self.is_count:  # As in "It has 224 rows. How many come out?"
            nouns = [word for word in re.findall(r"\d (\w+s)\b", self.text) if not is_measure(word)]
        return {*map(singular, nouns)}

    @property
    def total(self) -> str:
        """The 36 in "How many of its 36 elements...", or ""."""
        return "".join(self._words(r"how many of (?:\w+ )?(\d+)"))

    @property
    def is_length(self) -> bool:
        """Whether one side of something is asked for, so that `5 × 5` means 5 and not 25."""
        if self.is_count:
            return bool(self.units) and self.units <= _SIDES
        return bool(self._words(r"how (wide|tall|high)\b")) or self._is_one_of("span|width|height")

    @property
    def is_position(self) -> bool:
        """Whether the answer is a place, which is counted from 0."""
        return self._is_one_of("offset|index|position") or self.quantity[:1] == ["axis"]

    def _is_one_of(self, nouns: str) -> bool:
        return bool(
            re.fullmatch(rf"(\w+ )?({nouns})( (of|do|does|is|has))?", " ".join(self.quantity))
        )

    @property
    def part_names(self) -> list[str]:
        """The names of the answer's parts in order, as in "What is (T, C)?", or else []."""
        found = re.search(
            r"(?i:\bwhat (?:is|are)|\b(?:write|give) (?:it|them) (?:as|like)) "
            r"([(\[][][\w, ]+[)\]]|\w+(?:, \w+)*,? and \w+)[?.]",
            self.text,
        )
        return re.findall(r"(?!and\b)\b[^\W\d]\w*", found[1]) if found else []

    @property
    def layout(self) -> str:
        """The one word such as NCHW in the subject, whose letters name the answer's axes, or ""."""
        found = re.findall(r"\b[A-Z]{3,5}\b", self.subject)
        return found[0] if len(found) == 1 else ""

    def mentions(self, text: str) -> bool:
        """Whether the subject holds this very text, apart from spaces and capitals."""
        pattern = " ?".join(map(re.escape, text.replace(" ", "")))
        return bool(re.search(rf"(?<!\w){pattern}(?!\w)", self.subject, re.IGNORECASE))

    def is_given(self, name: str) -> bool:
        """Whether the question states this, as in "a stride of 2", and asks for something else."""
        stated = re.search(rf"\b{re.escape(name)} (of \d|has shape)", self.text)
        return bool(stated) and not self.mentions(name)

    def asks_for_element(self, name: str, index: str) -> bool:
        """Whether a pair from `subscripts` is what the subject names, or has its numbers."""
        if named := subscripts(self.subject):
            return any(
                index == theirs and (own.endswith(name) or name.endswith(own))
                for own, theirs in named
            )
        numbers = ",".join(re.findall(r"-?\d+", self.subject))
        return f",{index.rstrip(',:')}," in f",{numbers},"
