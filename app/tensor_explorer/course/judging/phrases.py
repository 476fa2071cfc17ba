"""Takes the words off a typed answer: a label before it, a unit after it, the names of its parts.

A word is dropped only if the question shows that it cannot change the answer. Nothing here sees
the right value, so no reading is chosen because it would be right.
"""

import re

from ...core import TensorError
from ...explorers.shared.parsing import quote_text
from .wording import Wording, is_measure, singular, subscripts

_NUMBERS = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen"
    "|sixteen|seventeen|eighteen|nineteen|twenty"
)
_NUMBER_WORD = re.compile(rf"(?ai)(?<![\w-])({_NUMBERS})(?![\w-])")  # But not twenty-three.
_BEFORE_ANY_ANSWER = (
    "a an the it it's it’s i think guess maybe about exactly just only still also now so at to of "
    "be has would should will answer result value shape size index position"
)
_AFTER_ANY_ANSWER = (
    "elements values numbers entries cells items terms features inputs outputs pixels px axis axes "
    "dimensions dims matrix tensor array vector dollars euros wide tall long total in all of them "
    "come out next too"
)
_EQUALS = re.compile(
    r"(?<![!<>=])(?:[=-]+>|==?|≈|→)|(?<=\S): |(?<=[^\W\d]):"
    r"|\b(?:is|are|equals|becomes|gives|returns|has shape)\b",
    re.IGNORECASE,
)
_NEXT_PART = re.compile(r"[,;]|\band\b|(?<=[\d)]) (?=[^\W\d]\w* ?[=:])")
_NAMED_PART = re.compile(r"(?P<name>[^\W\d]\w*)(?: ?[=:] ?| is )(?P<value>.+)")
_COUNTED_PART = re.compile(r"(?P<value>.*[\d)]) (?P<name>[^\W\d]{3,})")
_BRACKETED = re.compile(r"^[(\[](.*)[)\]]$")
_PROPERTY = re.compile(r"\.(shape|size|numel|strides?|storage_offset|nbytes|item)(\(\))?$")
_WORD = r"[^\W\d_]+(?:['’]s)?"


def tidy(text: str) -> str:
    """Remove what is around a sentence: quotation marks, a full stop, a reason."""
    text = re.sub(r"(?i),? (because|since) .*|^\*\*|\*\*$", "", " ".join(text.split()))
    return re.sub(r"(?<!\d)\.$", "", text.strip("\"'“”‘’$€£?! ")).strip('"”’ ')


def _split_outside_brackets(text: str, separator: re.Pattern[str]) -> list[str]:
    pieces, start = [], 0
    for found in separator.finditer(text):
        before = text[: found.start()]
        if sum(map(before.count, "([{")) == sum(map(before.count, ")]}")):
            pieces.append(text[start : found.start()])
            start = found.end()
    return [*filter(None, map(str.strip, [*pieces, text[start:]]))]


def sides_of(text: str) -> list[str]:
    """Split `Y[1, 2] = 7 + 33 = 40`, or "the rank is 1", into the things that it calls equal."""
    return _split_outside_brackets(text, _EQUALS) or [text]


def is_quotation(side: str, wording: Wording) -> bool:
    """Whether a side of an equation only repeats what is asked for, such as `X[2]` or "row 1"."""
    return bool(re.search(r"[^\W\d]", side)) and wording.mentions(side)


def check_label(label: str, wording: Wording) -> None:
    """Raise TensorError if a label names something else than the question does."""
    bare = _PROPERTY.sub("", label)
    elements = [*subscripts(bare), *(("", n) for n in re.findall(r"[a-z]{3} (\d+)\b", bare))]
    names = re.findall(r"[^\W\d]\w*", bare)
    # An operator is allowed in a formula of letters, but not on what is asked for, as in -x.grad.
    operand = re.sub(r"^(?:[A-Za-z]{2,} )+|^\((.*)\)(?:\[.*\])?$", r"\1", bare)
    is_changed = (
        re.search(r"[-+*/@×]|\.T\b|\bnot\b", re.sub(r"\[.*?\]", "", bare))
        and any(wording.mentions(name) for name in names if name != "a")
        and not wording.mentions(operand)
    )
    if (
        is_changed
        or any(name in wording.part_names and name != "a" for name in names)
        or (len(names) == 1 and wording.is_given(names[0]))
        or not all(wording.asks_for_element(*element) for element in elements)
    ):
        raise TensorError(
            f"The question does not seem to ask for {quote_text(label)}. Read it again, and give "
            "the answer alone."
        )


def without_words(text: str, wording: Wording) -> tuple[str, list[str]]:
    """Split "a padding of two pixels" into "2", and those other words that may change its value."""
    text = _NUMBER_WORD.sub(lambda word: str(_NUMBERS.split("|").index(word[0].lower())), text)
    text = re.sub(r"(?i)^(minus|negative) ", "-", re.sub(r" (on each|per) side$", "", text))
    if wording.is_count:
        text = re.sub(r"(?i)^(none|no)\b", "0", text)
    if wording.total:
        text = re.sub(rf"(?: (?:out )?of (?:the )?| ?/ ?){wording.total}\b", "", text)
    if "percent" in wording.units:
        text = text.removesuffix("%")
    before, value, after = re.fullmatch(  # type: ignore[union-attr]
        rf"((?:(?!sqrt ){_WORD},? )*)(.*?)((?:(?:(?<=[\d)\]])| )(?!inf|nan){_WORD})*)", text
    ).groups()
    attributes = re.findall(r"\.(\w+)", wording.subject)  # The "stride" of T.stride().
    allowed = {*map(singular, (*_BEFORE_ANY_ANSWER.split(), *wording.quantity, *attributes))}
    unknown = [word for word in re.findall(_WORD, before) if singular(word) not in allowed]
    return value, unknown + [word for word in after.split() if not _is_unit(word, wording)]


def _is_unit(word: str, wording: Wording) -> bool:
    """Whether a word after a number leaves it as it is, given what the question counts."""
    unit = {"B": "byte", "cols": "column"}.get(word, singular(word))
    if unit in wording.units:
        return True
    counts_a_measure = any(map(is_measure, wording.units))
    if unit == "byte":
        return not (counts_a_measure or wording.is_position)
    # Where bytes are asked for, "4 elements" is another answer, but "4 in all" is not.
    is_other_unit = counts_a_measure and word.endswith("s")
    return not is_other_unit and unit in map(singular, _AFTER_ANY_ANSWER.split())


def parts_in_order(text: str, wording: Wording) -> list[str]:
    """The values of `C=768, T=196` or "2 rows, 3 columns" in the answer's order, or [].

    Raises TensorError if neither the question nor brackets tell that order.
    """
    parts, has_order = _named_parts(text)
    if len(parts) < 2:
        return []
    names = [re.sub(r"^(row|col)(umn)?s?$", r"\1", name.lower()) for name, _ in parts]
    asked = [name.lower() for name in wording.part_names]
    for order in (asked, [*wording.layout.lower()], ["row", "col"]):
        if sorted(names) == sorted(order) and len({*names}) == len(names):
            return [parts[names.index(name)][1] for name in order]
    if not has_order or {*names} & {*asked} or any(map(is_measure, {*names} - {"b"})):
        raise TensorError(
            "In which order do those go? Write the numbers alone, in that order, such as (4, 7)."
        )
    return [value for _, value in parts]


def _named_parts(text: str) -> tuple[list[tuple[str, str]], bool]:
    """The name and the value of each part, and whether they are written as a tuple."""

    def pieces(listed: str) -> list[str]:
        return _split_outside_brackets(_BRACKETED.sub(r"\1", listed), _NEXT_PART)

    if len(sides := sides_of(text)) == 2:  # (T, C) = (196, 768)
        names, values = map(pieces, sides)
        if len(names) == len(values) > 1 and all(map(str.isidentifier, names)):
            return [*zip(names, values, strict=True)], True
    found = [_NAMED_PART.fullmatch(each) or _COUNTED_PART.fullmatch(each) for each in pieces(text)]
    parts = [(each["name"], each["value"]) for each in found if each]
    is_tuple = bool(_BRACKETED.match(text)) and not any(map(_COUNTED_PART.fullmatch, pieces(text)))
    return parts if len(parts) == len(found) else [], is_tuple
