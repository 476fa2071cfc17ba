"""Gathers a run's claims: from the variables while it goes on, and from the text at its end."""

from __future__ import annotations

import ast
import weakref
from collections.abc import Sequence

from ..factors import Claim, Part
from ..model import Operand, Place, Site, Step, Trace
from .layers import constructor_claims, constructor_sizes, role_claims
from .patterns import pattern_claims
from .sizes import Locate, Size, SizeReader, hear_sizes, index_loans
from .unpacking import Unpacking, unpackings
from .values import Variables, integers_in


class Naming:
    """`locate` knows a tensor's storage and layout."""

    def __init__(self, trace: Trace, locate: Locate) -> None:
        self._trace, self._locate = trace, locate
        self._unpackings: dict[Place, Unpacking | None] = {}
        self._measured: dict[Place, tuple[weakref.ref[object], Unpacking]] = {}
        """Tensors whose shapes were unpacked, until a step takes them."""
        self._kept_at: dict[Place, int] = {}
        self._made_with: dict[int, tuple[weakref.ref[object], dict[str, Size]]] = {}

    def hear_layer(self, layer: object, site: Site) -> None:
        """A layer of the library has just been made."""
        if isinstance(site.node, ast.Call) and site.syntax:
            reader = SizeReader(site.variables, site.syntax)
            sizes = constructor_sizes(type(layer).__name__, site.node, reader)
            self._made_with[id(layer)] = weakref.ref(layer), sizes

    def hear_step(
        self, step: Step, inputs: Sequence[object], variables: Variables, layer: object
    ) -> None:
        """`layer` is the innermost one that is being called, or None."""
        step.integers = integers_in(variables)
        hear_sizes(step, variables, self._locate)
        previous = self._trace.steps[-1] if self._trace.steps else None
        step.loans = step.loans or index_loans(step, previous, variables, self._locate)
        step.claims += pattern_claims(step, previous, layer, variables)
        if (known := self._made_with.get(id(layer))) and known[0]() is layer:
            step.claims += constructor_claims(step, type(layer).__name__, known[1])
        step.claims += role_claims(step, layer)
        for place, (reference, unpacking) in [*self._measured.items()]:
            tensor = reference()
            numbers = [number for number, each in enumerate(inputs) if each is tensor]
            for number in numbers:
                step.claims += _unpacked(unpacking, number, step.inputs[number])
            if numbers or tensor is None:
                del self._measured[place]

    def hear_measure(self, tensor: object, place: Place) -> Unpacking | None:
        """Gives the unpacking there, unless no step has been kept since it was last heard."""
        if place not in self._unpackings:
            self._unpackings[place] = _unpacking_at(place)
        if (unpacking := self._unpackings[place]) is None:
            return None
        self._measured[place] = weakref.ref(tensor), unpacking
        kept, before = len(self._trace.steps), self._kept_at.get(place)
        self._kept_at[place] = kept
        return None if kept == before else unpacking

    def name_result(self, maker: Step, unpacking: Unpacking) -> None:
        """What the step's own code calls an axis comes first."""
        named = {
            claim.axis for claim in maker.claims if claim.input is None and claim.source == "size"
        }
        claims = _unpacked(unpacking, None, maker.output)
        maker.claims += [claim for claim in claims if claim.axis not in named]

    def finish(self) -> None:
        """A brief step takes the claims of a step like it, for which the variables were seen."""
        steps = self._trace.steps
        if brief := [step for step in steps if step.is_brief]:
            known = {step.sort: step for step in steps if step.claims}
            for step in brief:
                step.claims = [*known.get(step.sort, step).claims]


def _unpacking_at(place: Place) -> Unpacking | None:
    node, syntax = place.site.node, place.site.syntax
    statement: ast.AST | None = node
    while syntax and statement and not isinstance(statement, ast.stmt):
        statement = syntax.parent_of(statement)
    return next((each for each in unpackings(statement) if each.reading is node), None)


def _unpacked(unpacking: Unpacking, input: int | None, operand: Operand) -> list[Claim]:
    shape = operand.tensor.shape
    names = unpacking.names(len(shape)).items()
    return [Claim(input, axis, (Part(name, shape[axis]),), "unpacked") for axis, name in names]
