"""Finds a tensor that was kept to be used later, but is a view that later writes have changed."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ....traces.events import KeptTwice, Optimizer, Printed
from ....traces.model import Event, Kind, Operand, Outdated, Place, Step, Trap
from ....traces.properties import Combines
from ....traces.syntax import around, is_in_loop, rewritten
from ..formatting import line_of
from ..history import Found, History, is_changed_by, is_gradient
from .aliases import second_name
from .wording import copied

_KIND = "saved-tensor-changed"


def saved_traps(history: History) -> Iterator[Found]:
    for event in history.trace.events_of(KeptTwice):
        yield from _kept_twice(history, event)
    for shown in history.trace.events_of(Printed):
        state = shown.outdated
        is_changed = state is not None and state.is_state and state.was_trained
        if state and is_changed and not _is_live_on_purpose(history, shown.place, state):
            yield from history.at(state.made, _changed_state(state.made, shown.place))
    for step in history.steps:
        if len(step.inputs) == 2 and step.inputs[0].key == step.inputs[1].key:
            yield from _one_under_two_names(history, step)
        for operand in () if is_gradient(step) else step.inputs:
            if outdated := operand.outdated:
                yield from _outdated(history, step, operand, outdated)


def _kept_twice(history: History, event: KeptTwice) -> list[Found]:
    site, fix, span = event.place.site, None, None
    call = next((node for node in around(site) if isinstance(node, ast.Call)), None)
    if site.syntax and call and call.args:
        span, fix = site.syntax.span_of(call), copied(site, call.args[0], event.library)
    text = (
        "Was a copy meant to be appended? The list gets the same memory each time, and writes "
        "change it in between, so all of these items show the latest values."
    )
    trap = Trap(text, kind=_KIND, title="The list holds one tensor many times", fix=fix)
    return history.at(event, trap, span)


def _outdated(history: History, step: Step, operand: Operand, outdated: Outdated) -> list[Found]:
    made = outdated.made
    meets_itself = any(x is not operand and x.key == operand.key for x in step.inputs)
    if outdated.is_state and outdated.was_trained:
        is_live = not meets_itself and _is_live_on_purpose(history, step.place, outdated)
        return [] if is_live else history.at(made, _changed_state(made, step.place), step=step)
    if _is_swap(history, step, operand):
        text = (
            "Was this meant to swap two rows? A row is a view, which the first write has already "
            "changed, so both end up the same. Index with a list of rows, which copies them."
        )
        return [(step, Trap(text, kind="swap-of-views", title="This swap duplicates a row"))]
    if outdated.is_state or not meets_itself or not _expects_a_difference(step, outdated):
        return []
    fix = copied(made.place.site, made.place.site.node, operand.library)
    text = (
        f"Was this meant to be a copy? It is a view, and a write changed it afterwards, so on "
        f"{line_of(step.place)} the old and the new values are the same memory."
    )
    trap = Trap(text, kind=_KIND, title="The saved tensor changes with its source", fix=fix)
    return history.at(made, trap, step=step)


def _changed_state(made: Event, use: Place) -> Trap:
    site = made.place.site
    fix = rewritten(site, site.node, "{k: v.clone() for k, v in ", ".items()}")
    text = (
        "Was this meant to be a copy? A state_dict shares the model's memory, and training "
        f"changed that afterwards, so {line_of(use)} gets the latest weights instead."
    )
    return Trap(text, kind=_KIND, title="The saved state changes with the model", fix=fix)


def _is_live_on_purpose(history: History, use: Place, outdated: Outdated) -> bool:
    """Whether a state that was fetched once is read all through training, as for an average."""
    steps = (place for each in history.trace.events_of(Optimizer) for place in each.steps)
    loops = {scope for place in steps for scope in place.scopes if not scope.name}
    return not is_in_loop(outdated.made.place) and bool(loops & {*use.scopes})


def _expects_a_difference(step: Step, outdated: Outdated) -> bool:
    """Whether a step on the same memory twice restores, subtracts or compares weights."""
    combines = step.fact(Combines)
    if step.kind is Kind.WRITE and not combines:
        return step.place is not outdated.made.place and outdated.was_trained
    return outdated.was_trained or (combines is not None and combines.by == "subtract")


def _is_swap(history: History, step: Step, source: Operand) -> bool:
    if step.kind is not Kind.WRITE or source is step.inputs[0] or step.written is None:
        return False
    first = history.writer(step.output, step.number)
    if not first or first.number != step.number - 1 or first.kind is not Kind.WRITE:
        return False
    storages = {each.storage_number for each in (*first.inputs, *step.inputs)}
    is_within = len(storages) == 1 and len(first.inputs) > 1
    return is_within and is_changed_by(first) and not is_changed_by(step)


def _one_under_two_names(history: History, step: Step) -> list[Found]:
    """Look for `a.load_state_dict(b.state_dict())`, or `a - b` after a write, where a is b."""
    node, write = step.place.site.node, history.writer(step.inputs[0], step.number)
    if any(each.outdated for each in step.inputs):
        return []
    match node:
        case ast.Call(ast.Attribute(left), [ast.Call(ast.Attribute(right))]) if _only_reloads(
            history, step
        ):
            effect = "so this copies the weights onto themselves"
        case ast.BinOp(ast.Name() as left, ast.Sub() | ast.Add(), ast.Name() as right):
            is_alike = step.inputs[0].requires_grad == step.inputs[1].requires_grad
            if not (write and write.kind is Kind.WRITE and step.place.scopes and is_alike):
                return []
            if second_name(history, write):  # That marks the line which gave the name.
                return []
            effect = f"so {line_of(write.place)} has changed both"
        case _:
            return []
    one, other = ast.unparse(left), ast.unparse(right)
    text = f"Was one of {one} and {other} meant to be a copy? They are the same memory, {effect}."
    trap = Trap(text, kind="shared-tensor", title="Two names are one tensor")
    return [(step, trap)] if one != other else []


def _only_reloads(history: History, step: Step) -> bool:
    writes = (x for x in history.at_place[step.place] if x.kind is Kind.WRITE)
    return step.kind is Kind.WRITE and all(x.inputs[0].key == x.inputs[-1].key for x in writes)
