"""Parses an einsum pattern, and fits it to its operands' shapes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_letters

from ...core import Shape, TensorError
from ...core.errors import counted
from ..shared.parsing import MAX_NDIM, normalise_text, quote_text

NAMES = "ABC"
DOTS = "..."
Subscripts = tuple[str, ...]
"""The label of each axis of one tensor."""


@dataclass(frozen=True)
class Pattern:
    """A parsed einsum pattern. Subscripts may hold `DOTS`, and no arrow means no `output`."""

    inputs: tuple[Subscripts, ...]
    output: Subscripts | None

    @property
    def _labels(self) -> list[str]:
        return [label for labels in self.inputs for label in labels if label != DOTS]

    def __str__(self) -> str:
        gap = " " if any(len(label) > 1 for label in self._labels) else ""
        text = f",{gap}".join(map(gap.join, self.inputs))
        return text if self.output is None else f"{text}{gap}->{gap}{gap.join(self.output)}"

    @property
    def result(self) -> Subscripts:
        """The result's subscripts: without an arrow, the labels that occur once, sorted."""
        if self.output is not None:
            return self.output
        once = sorted(label for label in self._labels if self._labels.count(label) == 1)
        return (DOTS, *once) if any(DOTS in labels for labels in self.inputs) else (*once,)

    def in_letters(self) -> str:
        """The pattern with one letter for each label, as NumPy and PyTorch need it."""
        free = (letter for letter in ascii_letters if letter not in self._labels)
        letters = {x: x if len(x) == 1 else next(free) for x in dict.fromkeys(self._labels)}
        *inputs, output = (
            "".join(letters.get(label, DOTS) for label in labels)
            for labels in (*self.inputs, self.result)
        )
        return f"{','.join(inputs)}->{output}"

    def without_spaces(self) -> "Pattern":
        """The pattern as NumPy reads it, for which each word is several letters."""
        return parse_pattern(str(self).replace(" ", ""))

    def shapes_like(self, sizes: dict[str, int]) -> list[Shape]:
        """Make up shapes that fit the pattern. A label that is not in `sizes` gets a small size."""
        known = {label: sizes[label] for label in self._labels if label in sizes}
        for label in (label for label in self._labels if label not in known):
            known[label] = next((size for size in (2, 3, 4, 5) if size not in known.values()), 2)
        return [tuple(known.get(label, 2) for label in labels) for labels in self.inputs]


def parse_pattern(text: str) -> Pattern:
    """Parse letters, as in `ij,jk->ik`, or words with spaces between them, as in einops.

    NumPy ignores spaces, so a text that makes no sense as words is read as letters.
    """
    left, arrow, right = normalise_text(text).strip("\"'“”‘’").replace("→", "->").partition("->")
    texts = [each.strip() for each in (*left.split(","), right)]
    if not left.strip() and not arrow:
        raise TensorError("Type a pattern, such as ij,jk->ik.")
    if not any(" " in each.replace(DOTS, "").strip() for each in texts):
        return _read_labels(texts, bool(arrow), has_words=False)
    try:
        return _read_labels(texts, bool(arrow), has_words=True)
    except TensorError as error:
        try:
            return _read_labels(texts, bool(arrow), has_words=False)
        except TensorError:
            if {*right.split()} & {*left.replace(",", " ").split()}:  # Words were meant.
                raise error from None
            raise


def _read_labels(texts: list[str], has_arrow: bool, has_words: bool) -> Pattern:
    """Parse the subscripts of each operand, which are followed by those of the result."""
    label = r"\.\.\.|[A-Za-z]" + ("[A-Za-z0-9_]*" if has_words else "")
    for each in texts:
        if rest := re.sub(rf"{label}|\s", "", each):
            extra = f"{quote_text(rest)} has no place in it"
            raise TensorError(f"A pattern has letters, commas and one ->, so {extra}.")
    *inputs, output = (tuple(re.findall(label, each)) for each in texts)
    if len(inputs) > len(NAMES):
        raise TensorError(f"Up to {len(NAMES)} operands can be drawn, and that has {len(inputs)}.")
    pattern = Pattern(tuple(inputs), output if has_arrow else None)
    if any(
        labels.count(DOTS) > 1 or len(labels) > MAX_NDIM for labels in (*inputs, pattern.result)
    ):
        raise TensorError(f"A tensor can have up to {MAX_NDIM} letters here, and one “...”.")
    for each in (each for each in output if each != DOTS):
        if output.count(each) > 1:
            raise TensorError(f"The result cannot have {each} twice.")
        if not any(each in labels for labels in inputs):
            raise TensorError(f"{each} is on the right, so it must be in an operand too.")
    return pattern


@dataclass(frozen=True)
class Contraction:
    """A pattern fitted to shapes: its dots are expanded, and each label has a size."""

    inputs: tuple[Subscripts, ...]
    output: Subscripts
    sizes: dict[str, int]

    @classmethod
    def of(cls, pattern: Pattern, shapes: Sequence[Shape]) -> "Contraction":
        """Fit a pattern to shapes, raising TensorError where NumPy or PyTorch would raise."""
        inputs = tuple(map(_expand_dots, pattern.inputs, shapes, NAMES))
        hidden = sorted({x for labels in inputs for x in labels if x[0] == "…"}, reverse=True)
        if hidden and DOTS not in pattern.result:
            raise TensorError("Write “...” on the right too, since NumPy does not sum over it.")
        output = tuple(x for each in pattern.result for x in (hidden if each == DOTS else [each]))
        sizes: dict[str, int] = {}
        for name, labels, shape in zip(NAMES, inputs, shapes, strict=False):
            for label, size in zip(labels, shape, strict=True):
                if size != (own := shape[labels.index(label)]):
                    raise TensorError(f"In {name}, {label} has the sizes {own} and {size} at once.")
                if size != (other := sizes.get(label, 1)) and 1 not in (size, other):
                    sizes_text = f"{size} in {name}, and {other} before"
                    raise TensorError(f"A letter has one size, but {label} is {sizes_text}.")
                sizes[label] = other if size == 1 else size
        return cls(inputs, output, sizes)

    @property
    def summed(self) -> Subscripts:
        return tuple(label for label in self.sizes if label not in self.output)

    def shape(self, labels: Subscripts) -> Shape:
        return tuple(self.sizes[label] for label in labels)


def _expand_dots(labels: Subscripts, shape: Shape, name: str) -> Subscripts:
    """Replace the dots by labels that are numbered from the right, as broadcasting aligns axes."""
    letters = len(labels) - (DOTS in labels)
    if len(shape) < letters or (len(shape) > letters and DOTS not in labels):
        axes = counted(len(shape), "axis", "axes")
        raise TensorError(
            f"{name} has {axes}, but the pattern gives it {counted(letters, 'letter')}."
        )
    hidden = [f"…{number}" for number in range(len(shape) - letters, 0, -1)]
    return tuple(x for label in labels for x in (hidden if label == DOTS else [label]))
