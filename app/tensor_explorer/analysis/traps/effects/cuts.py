"""Finds where the way back from a loss is cut: before a term of it, or before some parameters."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from ....traces.events import BackwardPass, Leaf, Optimizer, Taken
from ....traces.model import Edit, Kind, Operand, Step, Trap
from ....traces.properties import Combines, Detaches, Joins, Keeps, Reduces
from ....traces.syntax import assigned_by, statement_at, text_of
from ..formatting import line_of
from ..history import Found, History, is_gradient, values_of
from .models import Models

_MAX_PASSES = 12


def cut_traps(history: History, models: Models) -> Iterator[Found]:
    passes = history.trace.events_of(BackwardPass)[:_MAX_PASSES]
    if not passes or not _may_be_cut(history, models):
        return
    for backward in passes:
        loss = _Loss(history, models, backward)
        found = dict(loss.cut_parameters()) | dict(loss.cut_terms())
        yield from found.items()


def _may_be_cut(history: History, models: Models) -> bool:
    """A quick test that spares most runs the walk back from each loss."""
    if history.trace.events_of(Taken) or any(x not in models.owners for x in models.leaves):
        return True
    plain = (x for x in history.steps if not x.output.requires_grad and not is_gradient(x))
    return any(each.requires_grad for step in plain for each in step.operands)


class _Loss:
    """All that the values of one backward pass's loss came from, with or without gradients."""

    def __init__(self, history: History, models: Models, backward: BackwardPass) -> None:
        self._history, self._models, self._backward = history, models, backward
        self._starts = [*filter(None, (self._start(each) for each in backward.starts))]
        self._taken = [x for x in history.trace.events_of(Taken) if x.after <= backward.after]
        self._connected: set[int] = set()
        self._cut_before: dict[Leaf, tuple[Step, Step]] = {}
        for operand, step, cut in self._walk(self._starts):
            if cut is None and operand.requires_grad:
                self._connected.add(operand.storage_number)
            elif (
                cut
                and operand.requires_grad
                and (leaf := models.by_storage.get(operand.storage_number))
            ):
                # A router's indices never have a gradient, so its weights' detach counts.
                known = self._cut_before.setdefault(leaf, (cut, step))[0]
                if _gives_integers(known) and cut.fact(Detaches):
                    self._cut_before[leaf] = cut, step

    def _start(self, start: Operand) -> Step | None:
        start.requires_grad = True
        return self._maker(start, self._backward.after + 1)

    def _maker(self, operand: Operand, number: int) -> Step | None:
        """A detached tensor has the memory of its source, so `requires_grad` tells them apart."""
        leaf = self._models.by_storage.get(operand.storage_number)
        if leaf in self._models.owners and operand.requires_grad:
            return None
        for step in self._history.earlier_givers(operand, number):
            is_alike = step.output.requires_grad == operand.requires_grad or leaf is not None
            if step.kind is Kind.WRITE and operand.requires_grad and not is_alike:
                continue  # A write through `.data` leaves the tensor its history.
            if step.kind is not Kind.VIEW or (step.output.key == operand.key and is_alike):
                return None if is_gradient(step) else step
        return None

    def _is_cut(self, step: Step, operand: Operand) -> bool:
        return operand.requires_grad and (not step.output.requires_grad or self._makes_leaf(step))

    def _makes_leaf(self, step: Step) -> bool:
        """Whether a step starts a new history, as `torch.tensor(x, requires_grad=True)` does."""
        leaf, givers = self._models.by_storage.get(step.output.storage_number), self._history.givers
        if leaf is None or not leaf.histories or leaf in self._models.owners:
            return False
        made, *views = givers(step.output)
        wrappers = [
            x for x in views if x.kind is Kind.VIEW and x.fact(Keeps) and x.number <= leaf.after
        ]
        return step is (
            wrappers[-1] if wrappers and made.output.requires_grad and made.inputs else made
        )

    def _walk(self, steps: list[Step]) -> Iterator[tuple[Operand, Step, Step | None]]:
        """Each operand behind these steps, with its step and the nearest cut after it."""
        waiting: list[tuple[Step, Step | None]] = [(step, None) for step in steps]
        seen: set[tuple[Step, bool | None]] = {(step, None) for step in steps}
        for step, later in waiting:
            for operand in (*step.operands, *self._numbers_in(step)):
                is_cut = self._is_cut(step, operand) or operand not in step.operands
                cut = step if is_cut else later
                yield operand, step, cut
                maker = self._maker(operand, step.number)
                if maker and (way := (maker, _gives_integers(cut) if cut else None)) not in seen:
                    seen.add(way)
                    waiting.append((maker, cut))

    def _numbers_in(self, step: Step) -> list[Operand]:
        """The tensors whose values a new tensor was given as Python's numbers, as by `item`."""
        made = values_of(step.output) if step.kind is Kind.NEW and self._taken else None
        if made is None or not made.size:
            return []
        earlier = [x.operand for x in self._taken if x.after < step.number][-made.size :]
        pairs = ((operand, values_of(operand)) for operand in earlier)
        return [x for x, y in pairs if y is not None and y.size and y.flat[0] and y.flat[0] in made]

    def cut_parameters(self) -> Iterator[Found]:
        models, optimizers = self._models, self._history.trace.events_of(Optimizer)
        reached = {models.model_of(leaf) for leaf in models.owners if leaf.histories}
        groups: dict[Step, list[Leaf]] = defaultdict(list)
        for leaf, (cut, use) in self._cut_before.items():
            is_reached = leaf.histories or leaf.storage_numbers & self._connected
            if is_reached or not leaf.requires_grad or models.seems_fixed(leaf):
                continue
            is_meant_to_train = (
                any(optimizer.steps for optimizer in leaf.optimizers)
                if optimizers
                else leaf in models.owners and (models.model_of(leaf) in reached or not reached)
            )
            # To run a layer under no_grad is a way to freeze it, and so is to update it by hand.
            is_frozen = cut is use and not cut.fact(Detaches) and (reached or not optimizers)
            uses = (x for y in leaf.storage_numbers for x in self._history.uses(y, use.number))
            is_updated = any(
                x.output.storage_number in leaf.storage_numbers
                for x in uses
                if x.kind is Kind.WRITE
            )
            if is_meant_to_train and not is_frozen and not is_updated:
                groups[cut].append(leaf)
        for cut, leaves in groups.items():
            verb, them = ("Were", "them") if leaves[1:] else ("Was", "it")
            text = (
                f"{verb} {models.listed(leaves)} meant to be trained? The loss on "
                f"{line_of(self._backward.place)} depends on {them}, but no gradient comes back, "
                f"since {_why(cut)}."
            )
            title = "No gradient passes this step"
            fix = None if self._is_straight_through(cut) else _without(cut)
            yield cut, Trap(text, kind="gradient-cut", title=title, fix=fix)

    def _is_straight_through(self, cut: Step) -> bool:
        """Whether a cut is as in `x + (y - x).detach()`, which would break without it."""
        reader = next(self._history.uses(cut.output.storage_number, cut.number), None)
        combines = reader.fact(Combines) if reader and reader.output.requires_grad else None
        return combines is not None and combines.by in ("add", "subtract")

    def cut_terms(self) -> Iterator[Found]:
        """Go back through the sums and scalings that make the loss from its terms."""
        waiting = [*self._starts]
        for step in waiting:
            combines, reduces = step.fact(Combines), step.fact(Reduces)
            is_sum = combines is not None and combines.by in ("add", "subtract")
            is_total = reduces is not None and reduces.to in ("sum", "mean")
            is_sum = (is_sum and step.output.tensor.layout.size == 1) or _stacks_numbers(step)
            # Within a custom Function no step has a gradient, and yet its result has one.
            if not (is_sum or is_total or step.fact(Keeps)) or not step.output.requires_grad:
                continue
            for term in step.inputs:
                maker = self._maker(term, step.number)
                if maker and term.requires_grad and maker not in waiting:
                    waiting.append(maker)
                elif maker and is_sum and not term.requires_grad and (cut := self._cut_of(maker)):
                    yield cut, _cut_term(step, _why(cut), _without(cut))
            if is_sum and len(step.inputs) == 1 and (taken := self._taken_into(step)):
                why = f"{taken.place.site.source} gives a Python number"
                maker = self._maker(taken.operand, taken.after + 1)
                yield from self._history.at(taken, _cut_term(step, why, None), step=maker)

    def _cut_of(self, term: Step) -> Step | None:
        cuts = [(x, step) for x, step, cut in self._walk([term]) if cut is step]
        # `loss - loss.detach()` and a running baseline shift a term that has its gradient.
        if any(x.tensor.layout.size == 1 and x.storage_number in self._connected for x, _ in cuts):
            return None
        leaves = self._models.by_storage

        def is_trained(operand: Operand) -> bool:
            leaf = leaves.get(operand.storage_number)
            return leaf is None or bool(leaf.histories or leaf.optimizers)

        cuts = [(x, step) for x, step in cuts if is_trained(x)]
        ranked = ((x.storage_number not in leaves, step.number, step) for x, step in cuts)
        return max(ranked, key=lambda each: each[:2], default=(None,))[-1]

    def _taken_into(self, step: Step) -> Taken | None:
        """Where a value left as a Python number, to be added to the loss by this step."""
        statement, names = statement_at(step.place.site), step.place.site.mentioned
        for taken in self._taken:
            if taken.after >= step.number or taken.operand.storage_number in self._connected:
                continue
            statements = [statement_at(taken.place.site)]
            if isinstance(statements[0], ast.Return):
                statements += map(statement_at, taken.place.callers[-1:])
            if any(each is statement or assigned_by(each) & names for each in statements):
                return taken
        return None


def _stacks_numbers(step: Step) -> bool:
    return bool(step.fact(Joins)) and all(x.tensor.layout.size == 1 for x in step.inputs)


def _cut_term(total: Step, why: str, fix: Edit | None) -> Trap:
    text = (
        f"Was this meant to be trained on? It goes into a term of the loss on "
        f"{line_of(total.place)}, but that term gives no gradient, since {why}."
    )
    return Trap(text, kind="loss-term-cut", title="A term of the loss has no gradient", fix=fix)


def _gives_integers(step: Step) -> bool:
    return step.output.tensor.dtype.kind in "biu" and not step.output.tensor.coding


def _why(cut: Step) -> str:
    source = cut.source or cut.operation
    if cut.output.requires_grad and cut.kind is Kind.COMPUTED:  # A real `Variable` has no step.
        return f"the result of {source} is then made a new leaf"
    if cut.fact(Detaches) or cut.kind in (Kind.NEW, Kind.VIEW) or cut.output.requires_grad:
        return f"{source} gives the values without their history"
    if _gives_integers(cut):
        return f"{source} gives whole numbers, which have no slope"
    return f"{source} runs under no_grad"


def _without(cut: Step) -> Edit | None:
    """The edit that takes out a `.detach()` or a `.data`."""
    site = cut.place.site
    link = site.node.func if isinstance(site.node, ast.Call) else site.node
    has_arguments = isinstance(site.node, ast.Call) and site.node.args
    if not (cut.fact(Detaches) and site.syntax and site.node) or has_arguments:
        return None
    if not isinstance(link, ast.Attribute):
        return None
    text = text_of(cut, link.value)
    is_atom = isinstance(link.value, ast.Name | ast.Call | ast.Attribute | ast.Subscript)
    return Edit(site.syntax.span_of(site.node), text if is_atom else f"({text})")
