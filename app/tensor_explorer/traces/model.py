"""What a run leaves behind: plain records, for the page and the terminal."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray

from ..core import Index, Layout, Shape, Tensor
from .factors import Claim, Factors, Loan, Part
from .links import Link

Library = Literal["numpy", "torch"]
Paint = Callable[[NDArray[Any]], NDArray[Any]]
Position = tuple[int, int]
"""A line, and a column in bytes."""
Turns = Mapping[Position, int]
"""For each loop and function, by where it starts, how many turns or calls have begun so far."""
Integers = Mapping[str, tuple[int, ...]]
"""For each name in reach, the integers that it stands for: as a variable, and in `self`."""
RESHAPES = {"reshape", "reshape_as", "view", "view_as"}
FLATTENS = {"flatten", "ravel"}


class Kind(StrEnum):
    NEW = "new"
    VIEW = "view"
    COPY = "copy"
    COMPUTED = "computed"
    WRITE = "write"
    FAILED = "failed"


@dataclass(frozen=True)
class Span:
    """A stretch of the text as pasted. Lines count from 1 and characters from 0."""

    line: int
    column: int
    end_line: int
    end_column: int


class Syntax(Hashable, Protocol):
    """The syntax tree of the code that ran."""

    @property
    def variable_names(self) -> frozenset[str]:
        """Those that the code mentions anywhere."""

    def parent_of(self, node: ast.AST) -> ast.AST | None: ...

    def span_of(self, node: ast.expr | ast.stmt) -> Span:
        """All of it, where a `Site` has only its own link of a chain."""

    def text_of(self, node: ast.expr | ast.stmt) -> str:
        """All of it as it was written, on one line."""

    def comment_after(self, node: ast.expr | ast.stmt) -> tuple[Span, str] | None:
        """The comment that follows it directly, without its #."""


@dataclass(frozen=True)
class Site:
    """Where an operation was asked for.

    `is_used` says that its result goes on into an expression or a variable, and `writes_back`
    that it is part of a statement like `x[key] += 1`. `scopes` are the function that it is in and
    the loops around it there, the outermost first.
    """

    span: Span | None = None
    source: str = ""
    variables: dict[str, object] = field(default_factory=dict)
    mentioned: frozenset[str] = frozenset()
    assigned_name: str = ""
    is_used: bool = False
    writes_back: bool = False
    scopes: tuple[Scope, ...] = ()
    node: ast.expr | ast.stmt | None = None
    syntax: Syntax | None = None


@dataclass(frozen=True)
class Scope:
    """A loop, or the function of that `name`."""

    start: Position
    name: str = ""


@dataclass(frozen=True, eq=False)
class Place:
    """A spot in the code, reached by one chain of calls. A run has one object for each.

    `site` has no variables. `scopes` are the loops and calls around it, and `callers` the sites of
    those calls, both with the outermost first.
    """

    site: Site = field(default_factory=Site)
    scopes: tuple[Scope, ...] = ()
    callers: tuple[Site, ...] = ()


NOWHERE = Place()


class Clash(NamedTuple):
    """In a few words, what is wrong with an axis of a failing operation's input, or with all of it.

    `input` is its number, perhaps from the end, and `shape` makes sure that it is the one.
    """

    input: int
    shape: Shape
    axis: int | None
    text: str

    @classmethod
    def of_sizes(cls, input: int, shape: Shape, axis: int, wanted: int) -> Clash:
        return cls(input, shape, axis % len(shape), f"{shape[axis]} ≠ {wanted}")

    @classmethod
    def of_entry(cls, input: int, shape: Shape, axis: int, entry: int) -> Clash:
        return cls(input, shape, axis, f"no index {entry}")


@dataclass(frozen=True)
class Note:
    """An explanation. `figure` holds lines to show in a fixed-width font below the text.

    One on an error may know the `clashes` that caused it.
    """

    topic: Literal["why", "trap", "libraries", "simulation"]
    text: str
    figure: tuple[str, ...] = ()
    clashes: Sequence[Clash] = field(default=(), compare=False, kw_only=True)


class Description(Note):
    """What a step did, where nothing went wrong. It may answer an exercise that is still open."""


@dataclass(frozen=True)
class Edit:
    """`text` in place of a stretch of the text as pasted."""

    span: Span
    text: str


@dataclass(frozen=True)
class Astray:
    """Where a step sent the `elements` of its input of that number, and where they should be.

    `meant` joins that input to a result of `meant_shape`, as the fixed code would.
    """

    input: int
    elements: tuple[Index, ...]
    meant: Link
    meant_shape: Shape
    meant_axes: tuple[Factors, ...] = ()


@dataclass(frozen=True)
class Trap(Note):
    """A question about code that raised no error. `title` says what happened, but no remedy.

    `meant` is the code that was probably meant, and `fix` puts it in, where that is certain.
    """

    title: str = ""
    meant: str = ""
    fix: Edit | None = field(default=None, compare=False)
    astray: Astray | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Comment:
    """A list of axes, as the `text` at `span` gives it. `is_sure` rules out values."""

    text: str
    axes: tuple[tuple[Part, ...], ...]
    span: Span
    is_sure: bool


Key = tuple[int, Layout]


@dataclass(eq=False)
class Operand:
    """A tensor as it was at one step: later writes do not change `tensor`.

    Operands with the same `storage_number` (1, 2, ...) share memory. `name` is the variable that
    held it, or "" for a temporary. `byte_strides` is set only for a NumPy array that whole
    elements cannot describe, such as one with a stride of half an element; `tensor` is then a
    contiguous copy of its values. `axes` are filled in when the run has ended, and so is an
    input's `made_at`, the place of the kept step that made it.
    """

    tensor: Tensor
    library: Library
    storage_number: int
    name: str = ""
    byte_strides: tuple[int, ...] | None = None
    axes: tuple[Factors, ...] = ()
    made_at: Place = NOWHERE

    @property
    def key(self) -> Key:
        """The same for the operands that show one tensor at different steps."""
        return self.storage_number, self.tensor.layout

    @property
    def strides(self) -> tuple[int, ...]:
        """As its library reports them: bytes in NumPy, elements in PyTorch."""
        if self.byte_strides is not None:
            return self.byte_strides
        unit = self.tensor.dtype.itemsize if self.library == "numpy" else 1
        return tuple(stride * unit for stride in self.tensor.layout.strides)


@dataclass(eq=False)
class Step:
    """One operation. An operation with several results, such as split, is one step for each.

    `links[i]` joins `inputs[i]` to `output`, or is None if that is not traced. A view needs no
    links, since its elements are the very same stored ones. For a write, `inputs[0]` is the
    target before and `output` is the target after; `written` joins the cells that changed (as
    its output side) to `output` (as its input side), and is None if all did. The other cells
    keep their values with no link, so `links[0]` is None for an assignment. `aliases` are the
    other variables on the output's storage, as they were after the step. `is_used` and
    `writes_back` are as in `Site`. If the output is a picture, `paint` turns its values into RGBA.

    `number` counts all the steps of the run, from 1. A step that `is_brief` was kept without a
    look at the variables: it has no aliases, and its tensors may lack their names.

    `claims` are what the code calls its axes, and `doubted` those that contradict earlier ones.
    `integers` are None if it is brief.

    A `Kind.FAILED` step is the last of its run, and may have `clashes`. It made nothing, so its
    `output` is only a stand-in, with no axes and no values.
    """

    operation: str
    kind: Kind
    inputs: list[Operand]
    output: Operand
    links: list[Link | None]
    span: Span | None = None
    source: str = ""
    bytes_copied: int = 0
    notes: list[Note] = field(default_factory=list)
    aliases: list[Operand] = field(default_factory=list)
    written: Link | None = None
    paint: Paint | None = None
    is_used: bool = False
    writes_back: bool = False
    number: int = 0
    place: Place = NOWHERE
    turns: Turns = field(default_factory=dict)
    is_brief: bool = False
    claims: list[Claim] = field(default_factory=list)
    loans: Sequence[Loan] = ()
    doubted: Sequence[Claim] = ()
    comment: Comment | None = None
    clashes: Sequence[Clash] = ()
    integers: Integers | None = None

    @property
    def sort(self) -> Hashable:
        """The same for steps that do the same thing to the same shapes, at the same place."""
        shapes = (each.tensor.shape for each in (*self.inputs, self.output))
        return self.place, self.operation, *shapes

    @classmethod
    def at(
        cls,
        site: Site,
        operation: str,
        kind: Kind,
        inputs: list[Operand],
        output: Operand,
        links: Sequence[Link | None],
        **more: Any,
    ) -> Step:
        """Links that are left out count as None."""
        all_links = [*links, *[None] * (len(inputs) - len(links))]
        step = cls(operation, kind, inputs, output, all_links, site.span, site.source, **more)
        step.is_used, step.writes_back = site.is_used, site.writes_back
        if kind is Kind.COPY:
            step.bytes_copied = output.tensor.layout.size * output.tensor.dtype.itemsize
        return step


@dataclass(eq=False, slots=True)
class Outline:
    """A step that was not kept: where and when it ran, and the shape that it gave.

    One that `is_chained` took the result of the step before. `like` is a kept step that gave the
    same shape at the same place, and `operand` shows that one's result.
    """

    number: int
    place: Place
    turns: Turns
    operation: str
    kind: Kind
    shape: Shape
    is_chained: bool
    like: Step | None = None
    operand: Operand | None = None


@dataclass(eq=False, slots=True)
class Handed:
    """A tensor that went into a call or came out of one, `after` that many steps.

    The run's end finds the `step` that made it and an `operand` that shows it, if they were kept.
    One that was returned is also shown as it was `received`, with the caller's names for its axes.
    """

    layout: Layout
    storage_number: int | None
    after: int
    is_latest: bool
    step: Step | None = None
    operand: Operand | None = None
    received: Operand | None = None


@dataclass(eq=False, slots=True)
class Return:
    """One of the snippet's functions gave back these tensors, `after` that many steps.

    `number` counts the returns of the run. `integers` are the function's and then its caller's,
    if they were looked at.
    """

    number: int
    place: Place
    turns: Turns
    after: int
    values: list[Handed]
    integers: Sequence[Integers] = ()


@dataclass(eq=False)
class Layer:
    """A module of class `kind`. `parameters` has the size of each of its own, by identity."""

    kind: str
    name: str = ""
    parameters: Mapping[int, int] = field(default_factory=dict)
    children: Mapping[str, Layer] = field(default_factory=dict)
    is_read: bool = False


@dataclass(eq=False)
class LayerCall:
    """It made the steps of these numbers. `times` also counts later calls that were not noted."""

    layer: Layer
    parent: LayerCall | None
    steps: range
    inputs: list[Handed]
    outputs: list[Handed] = field(default_factory=list)
    has_failed: bool = False
    times: int = 1


@dataclass(frozen=True)
class Failure:
    """`type` is the real library's exception class, or NotSimulated."""

    type: str
    message: str
    line: int | None
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Skipped:
    """A line of the text as pasted that is not run. `reason` is a few words, such as "output"."""

    line: int
    reason: str


@dataclass(eq=False)
class Trace:
    """`steps` are those that were kept, in order; `step_count` counts them all.

    A step that was not kept ran at the same place as an earlier one that was, unless it is step
    `first_missed` or a later one. `last_text` shows a `last_value` that is no tensor.
    """

    steps: list[Step] = field(default_factory=list)
    step_count: int = 0
    stdout: str = ""
    error: Failure | None = None
    result: Operand | None = None
    shares_storage_with: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    namespace: dict[str, object] = field(default_factory=dict)
    last_value: object = None
    last_text: str = ""
    skipped: list[Skipped] = field(default_factory=list)
    first_missed: int | None = None
    # Whether it was stopped by the clock, or gave up values that more time would have allowed.
    wants_time: bool = False
    turns: Turns = field(default_factory=dict)
    integers: Integers = field(default_factory=dict)
    outlines: list[Outline] = field(default_factory=list)
    returns: list[Return] = field(default_factory=list)
    layer_calls: list[LayerCall] = field(default_factory=list)
    misses_layer_calls: bool = False
    named_layers: list[Layer] = field(default_factory=list)

    @property
    def failed_step(self) -> Step | None:
        """The operation that raised `error`, if one did."""
        return next((step for step in self.steps[-1:] if step.kind is Kind.FAILED), None)

    def step(self, number: int) -> Step | None:
        """The step of that number, if it was kept."""
        return next((step for step in reversed(self.steps) if step.number == number), None)
