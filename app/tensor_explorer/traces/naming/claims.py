"""Collects claims (names that the code gives to axes) from the live variables, during a run."""

from __future__ import annotations

import ast
import weakref
from collections.abc import Sequence

from ..factors import ClaimedFactor, NameClaim
from ..model import Operand, Place, Site, Step, Trace
from ..syntax import statement_of
from ..traced import Locator
from .annotations import Dims, claims_for, parameters_at
from .layers import constructor_claims, constructor_sizes, role_claims
from .patterns import pattern_claims
from .sizes import Locate, SizeReader, WrittenSize, add_size_claims, axes_from_index
from .unpacking import Unpacking, unpackings
from .values import Variables, integers_in, tensor_of

_MAX_WAITING = 100


class ClaimCollector:
    """Adds claims to each step as it is recorded. `locate` gives a tensor's key."""

    def __init__(self, trace: Trace, locate: Locate, locator: Locator) -> None:
        self._trace, self._locate, self._locator = trace, locate, locator
        self._parameters: dict[ast.AST | None, dict[str, Dims]] = {}
        self._calls_read: dict[tuple[object, ...], int] = {}
        """For each annotated function and its callers, the last call whose arguments were read."""
        self._arguments: list[tuple[weakref.ref[object], list[NameClaim]]] = []
        """Annotated arguments with their claims, until a step takes them."""
        self._unpackings: dict[Place, Unpacking | None] = {}
        self._shape_reads: dict[Place, tuple[weakref.ref[object], Unpacking]] = {}
        """Tensors whose shapes were unpacked, until a step takes them."""
        self._kept_at: dict[Place, int] = {}
        self._made_with: dict[int, tuple[weakref.ref[object], dict[str, WrittenSize]]] = {}

    def add_layer(self, layer: object, site: Site) -> None:
        """Remember the sizes that one of the library's layers has just been constructed with."""
        if isinstance(site.node, ast.Call) and site.syntax:
            reader = SizeReader(site.variables, site.syntax)
            sizes = constructor_sizes(type(layer).__name__, site.node, reader)
            self._made_with[id(layer)] = weakref.ref(layer), sizes

    def add_step(
        self, step: Step, inputs: Sequence[object], variables: Variables, layer: object
    ) -> None:
        """Add a new step's claims. `layer` is the innermost one that is being called, or None."""
        step.integers = integers_in(variables)
        add_size_claims(step, variables, self._locate)
        previous = self._trace.steps[-1] if self._trace.steps else None
        step.borrowed_axes = step.borrowed_axes or axes_from_index(
            step, previous, variables, self._locate
        )
        step.claims += pattern_claims(step, previous, layer, variables)
        if (known := self._made_with.get(id(layer))) and known[0]() is layer:
            step.claims += constructor_claims(step, type(layer).__name__, known[1])
        step.claims += role_claims(step, layer)
        self._read_arguments(step)
        for entry in [*self._arguments]:
            tensor, claims = entry[0](), entry[1]
            numbers = [number for number, each in enumerate(inputs) if each is tensor]
            step.claims += [each._replace(input=number) for number in numbers for each in claims]
            if numbers or tensor is None:
                self._arguments = [each for each in self._arguments if each is not entry]
        for place, (reference, unpacking) in [*self._shape_reads.items()]:
            tensor = reference()
            numbers = [number for number, each in enumerate(inputs) if each is tensor]
            for number in numbers:
                step.claims += _unpacked(unpacking, number, step.inputs[number])
            if numbers or tensor is None:
                del self._shape_reads[place]

    def _read_arguments(self, step: Step) -> None:
        """Note the annotated arguments of each call on the stack, if this is its first step."""
        sites = (*step.place.callers, step.place.site)
        for depth, site in enumerate(sites):
            if site.node not in self._parameters:
                self._parameters[site.node] = parameters_at(site)
            if not (parameters := self._parameters[site.node]):
                continue
            function = site.scopes[0].start
            key = (function, *(each.node for each in sites[:depth]))
            if self._calls_read.get(key) == (call := step.iterations.get(function, 0)):
                continue
            self._calls_read[key] = call
            scope = self._locator.scopes(len(sites) - depth)[-1]
            given = self._locator.variables({name: scope.get(name) for name in parameters})
            shapes = {name: x.shape for name in given if (x := tensor_of(given[name]))}
            claims = claims_for([(parameters[x], shapes[x]) for x in shapes], "annotation")
            self._arguments += zip((weakref.ref(given[x]) for x in shapes), claims, strict=True)
            del self._arguments[:-_MAX_WAITING]

    def add_shape_read(self, tensor: object, place: Place) -> Unpacking | None:
        """Note that the code is reading a tensor's shape.

        Return the unpacking at that place, unless no step has been kept since it last ran.
        """
        if place not in self._unpackings:
            self._unpackings[place] = _unpacking_at(place)
        if (unpacking := self._unpackings[place]) is None:
            return None
        self._shape_reads[place] = weakref.ref(tensor), unpacking
        kept, before = len(self._trace.steps), self._kept_at.get(place)
        self._kept_at[place] = kept
        return None if kept == before else unpacking

    def name_result(self, maker: Step, unpacking: Unpacking) -> None:
        """Give unpacked names to the step that made the tensor, on axes that it has not named."""
        named = {
            claim.axis for claim in maker.claims if claim.input is None and claim.source == "size"
        }
        claims = _unpacked(unpacking, None, maker.output)
        maker.claims += [claim for claim in claims if claim.axis not in named]

    def finish(self) -> None:
        """Give each step recorded without its variables the claims of a similar step."""
        steps = self._trace.steps
        if unnamed := [step for step in steps if step.lacks_variables]:
            known = {step.repeat_key: step for step in steps if step.claims}
            for step in unnamed:
                step.claims = [*known.get(step.repeat_key, step).claims]


def _unpacking_at(place: Place) -> Unpacking | None:
    node = place.site.node
    statement = statement_of(node, place.site.syntax)
    return next((each for each in unpackings(statement) if each.reading is node), None)


def _unpacked(unpacking: Unpacking, input: int | None, operand: Operand) -> list[NameClaim]:
    shape = operand.tensor.shape
    names = unpacking.names(len(shape)).items()
    return [
        NameClaim(input, axis, (ClaimedFactor(name, shape[axis]),), "unpacked")
        for axis, name in names
    ]
