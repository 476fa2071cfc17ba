"""Finds writes that change less than was meant, or more."""

from __future__ import annotations

import ast
from collections.abc import Iterator

import numpy as np

from ....traces.links import LinkSearchLimit
from ....traces.links.arrays import copy_elements
from ....traces.model import Edit, Kind, Operand, Step, Trap
from ....traces.properties import Assigns, Combines, Joins, Keeps, Pads, Repeats
from ....traces.syntax import (
    around,
    is_in_method,
    last_name,
    loads,
    scope_of,
    statement_at,
    text_of,
)
from ..formatting import index_text, line_of
from ..history import Found, History, is_changed_by, is_gradient, values_of
from .aliases import changed_argument, second_name, written_root, written_target
from .wording import copied

_MAX_AT_A_PLACE = 8
_MAX_INDEXED = 1_000_000


def write_traps(history: History) -> Iterator[Found]:
    rules = (_into_copy, _repeated_indices, _into_expanded, _into_data_set, _shared, _truncated)
    for steps in history.at_place.values():
        writes = [x for x in steps if x.kind is Kind.WRITE and x.inputs and not is_gradient(x)]
        for step in writes[:_MAX_AT_A_PLACE]:
            traps = (rule(history, step) for rule in rules)
            yield from ((step, trap) for trap in traps if trap)
        for step in writes[:1]:
            if trap := second_name(history, step) or changed_argument(history, step):
                yield step, trap
    yield from _changed_inputs(history)


def _into_copy(history: History, step: Step) -> Trap | None:
    origin, copy = history.givers(step.output)[0], step.output
    if origin.kind is not Kind.COPY or not origin.inputs or step.is_used:
        return None
    statement = statement_at(step.place.site)
    is_temporary = statement is statement_at(origin.place.site) and statement is not None
    # To ask for a copy, or to build a new tensor, is deliberate.
    is_explicit = any(origin.fact(each) for each in (Keeps, Joins, Pads, Repeats))
    if (is_explicit and not is_temporary) or (
        is_temporary and origin.place is step.place and not step.writes_back
    ):
        return None
    readers = history.uses(copy.storage_number, step.number)
    if any(each.output.storage_number != copy.storage_number for each in readers):
        return None
    if not is_temporary and _is_wanted_itself(history, origin, step):
        return None
    original = origin.inputs[0].name or "the original"
    text = (
        f"This writes into {'a temporary copy' if is_temporary else 'a copy'}, made by "
        f"{origin.source or origin.operation}, so {original} does not change. To change it, assign "
        "to it with a single pair of brackets."
    )
    return Trap(text, kind="write-to-copy", title="This writes into a copy")


def _is_wanted_itself(history: History, origin: Step, write: Step) -> bool:
    """Whether the code goes on with a changed copy, or shows it."""
    site, number = origin.place.site, write.number
    if history.is_passed_on(write.output, number) or history.is_printed(write.output, number):
        return True
    if not site.assigned_name:  # It is stored or passed on, unless a loop goes through it.
        return not isinstance(next(around(site), None), ast.For)
    own = statement_at(write.place.site)
    end = own.end_lineno or 0 if own and scope_of(write.place.site) is scope_of(site) else 0
    later = (x for x in loads(site.assigned_name, [scope_of(site)]) if x.lineno > end)
    # Such a use stores it somewhere, since any step would have read it.
    return any(not isinstance(next(around(site, x), None), ast.Subscript) for x in later)


def _repeated_indices(history: History, step: Step) -> Trap | None:
    """Look for `x[i] = x[i] + v`, however it is written, where `i` names an element twice."""
    target = step.output
    total = (
        history.writer(step.inputs[-1], step.number) if step.written and step.inputs[1:] else None
    )
    combines = total and total.fact(Combines)
    if not total or not combines or combines.by not in ("add", "subtract"):
        return None
    taken = (
        history.writer(combines.left, total.number) if isinstance(combines.left, Operand) else None
    )
    if not taken or taken.kind is not Kind.COPY or not taken.inputs:
        return None
    if taken.inputs[0].key != target.key or target.tensor.layout.size > _MAX_INDEXED:
        return None
    numbers = np.arange(target.tensor.layout.size).reshape(target.tensor.shape)
    try:
        read, written = (copy_elements(x, numbers).ravel() for x in (taken.links[0], step.written))
    except LinkSearchLimit:
        return None
    counts = np.bincount(read, minlength=1)
    if counts.max() < 2 or not np.array_equal(read, written):
        return None
    element = tuple(map(int, np.unravel_index(counts.argmax(), numbers.shape)))
    advice = "np.add.at" if target.library == "numpy" else "index_put_ with accumulate=True"
    text = (
        f"Was every repeat meant to count? The indices name element {index_text(element)} "
        f"{counts.max()} times, but only the last is added. To add them all, use {advice}."
    )
    title, fix = "Repeated indices count only once", _accumulating(step, combines.by)
    return Trap(text, kind="repeated-indices", title=title, fix=fix, element=element)


def _accumulating(step: Step, by: str) -> Edit | None:
    node, syntax = step.place.site.node, step.place.site.syntax
    if not (syntax and isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Subscript)):
        return None
    key = node.target.slice
    parts = key.elts if isinstance(key, ast.Tuple) else [key]
    if any(isinstance(each, ast.Slice) for each in parts):
        return None
    owner, value = text_of(step, node.target.value), text_of(step, node.value)
    indices = ", ".join(text_of(step, each) for each in parts)
    if step.output.library == "numpy":
        text = f"np.{by}.at({owner}, {f'({indices})' if parts[1:] else indices}, {value})"
    else:
        value = value if by == "add" else f"-({value})"
        if isinstance(node.value, ast.Constant):
            value = f"{owner}.new_tensor({value})"
        text = (
            f"{owner}.index_put_(({indices}{'' if parts[1:] else ','}), {value}, accumulate=True)"
        )
    return Edit(syntax.span_of(node), text)


def _is_expanded(operand: Operand) -> bool:
    layout = operand.tensor.layout
    return any(x > 1 and not y for x, y in zip(layout.shape, layout.strides, strict=True))


def _into_expanded(history: History, step: Step) -> Trap | None:
    """Look for a write to a part of a tensor whose rows are all the same memory."""
    target, expanded = step.inputs[0], None
    is_part = step.written is not None
    for view in history.earlier_givers(target, step.number):
        if view.kind is not Kind.VIEW or view.output.key != target.key or not view.inputs:
            continue
        if _is_expanded(view.output) and not _is_expanded(view.inputs[0]):
            expanded = view
            break
        if _is_expanded(view.inputs[0]) and not _is_expanded(view.output):
            is_part = True
        elif not _is_expanded(view.output) and statement_at(view.place.site) is not statement_at(
            step.place.site
        ):
            break
        target = view.inputs[0]
    if expanded is None or not is_part or not is_changed_by(step) or _writes_all_repeats(step):
        return None
    text = (
        f"Was only this part meant to change? {expanded.source or expanded.operation} on "
        f"{line_of(expanded.place)} repeats one piece of memory, so the write shows in every "
        "repeat. Make a copy of it first."
    )
    site = expanded.place.site
    fix = copied(site, site.node, step.output.library) if isinstance(site.node, ast.Call) else None
    return Trap(text, kind="write-to-expanded", title="This writes into every repeat", fix=fix)


def _writes_all_repeats(step: Step) -> bool:
    """Whether a write names every repeat itself, with the same value, as `x[:, 0] = 1` does."""
    before, after = values_of(step.inputs[0]), values_of(step.output)
    if step.written is None or not _is_expanded(step.output) or before is None or after is None:
        return False
    try:
        named = copy_elements(step.written, np.arange(after.size).reshape(after.shape))
    except LinkSearchLimit:
        return True
    is_one_value = all(x.tensor.layout.size < named.size for x in step.inputs[1:])
    return is_one_value and bool(np.isin(np.flatnonzero(before != after), named).all())


def _into_data_set(history: History, step: Step) -> Trap | None:
    origin, statement = history.givers(step.output)[0], statement_at(step.place.site)
    if not is_in_method(step.place, "__getitem__") or is_in_method(origin.place, "__getitem__"):
        return None
    # A write that names the data set's own attribute is a cache or a count.
    target = written_target(step)
    if last_name(written_root(step)) == "self" or not is_changed_by(step):
        return None
    text = (
        f"Was this meant to change only the item that is returned? It writes into the data from "
        f"{line_of(origin.place)}, so every later read starts from the changed values. Work on a "
        "copy."
    )
    fix, syntax = None, step.place.site.syntax
    if syntax and isinstance(statement, ast.AugAssign) and isinstance(target, ast.Name):
        whole = ast.BinOp(ast.Name(target.id), statement.op, statement.value)
        fix = Edit(syntax.span_of(statement), f"{target.id} = {ast.unparse(whole)}")
    return Trap(text, kind="data-set-changed", title="This changes the data set", fix=fix)


def _shared(history: History, step: Step) -> Trap | None:
    """Look for a write to one of several that `a = b = zeros(n)` or `[zeros(n)] * k` made."""
    origin = history.givers(step.output)[0]
    outer = [*around(origin.place.site)][:2]
    match outer:
        case [ast.Assign(targets=[_, _, *_] as targets), *_]:
            writes = (x for x in history.givers(step.output)[:200] if x.kind is Kind.WRITE)
            names = {ast.unparse(each) for each in targets}
            if len({_written_name(each) for each in writes} & names) < 2:
                return None
        case [ast.List(elts=[_]), ast.BinOp(op=ast.Mult())]:
            if not is_changed_by(step):
                return None
        case _:
            return None
    text = (
        f"Were these meant to be separate tensors? {origin.source} is made once, so the write on "
        f"{line_of(step.place)} changes them all."
    )
    return Trap(text, kind="shared-tensor", title="These are all one tensor", span=origin.span)


def _written_name(step: Step) -> str:
    target = written_target(step)
    while isinstance(target, ast.Subscript):
        target = target.value
    return ast.unparse(target) if target else step.output.name


def _truncated(history: History, step: Step) -> Trap | None:
    """Look for fractions that are assigned to whole numbers. Bytes are pixels, which may round."""
    dtype = step.output.tensor.dtype
    if step.written is None or dtype.kind != "i" or not step.call:
        return None
    given = [values_of(each) for each in step.inputs[1:]]
    if (assigns := step.fact(Assigns)) and isinstance(assigns.value, float):
        given.append(np.array([assigns.value]))
    floats = [x[np.isfinite(x)] for x in given if x is not None and x.dtype.kind == "f"]
    fraction = next((x[x != np.trunc(x)][0] for x in floats if (x != np.trunc(x)).any()), None)
    if fraction is None:
        return None
    origin = history.givers(step.output)[0]
    text = (
        f"Was {step.output.name or 'this tensor'} meant to hold floats? It is {dtype}, from "
        f"{line_of(origin.place)}, so {fraction:.4g} is stored as {int(fraction)}."
    )
    return Trap(text, kind="truncated-write", title="This drops the fractions")


def _changed_inputs(history: History) -> Iterator[Found]:
    """Look for an in-place layer that changes the input of its block, which is then used again."""
    for call in history.trace.layer_calls:
        block = call.parent
        step = history.step(call.steps[0]) if block and len(call.steps) == 1 else None
        if not (block and step and step.kind is Kind.WRITE) or call.layer.parameters:
            continue
        number = step.output.storage_number
        if number not in [each.storage_number for each in block.inputs]:
            continue
        # It may be used in the block under another name, as a shortcut, or after the block.
        others = {alias.name for alias in step.aliases}
        uses = (x for x in history.uses(number, step.number) if x.number in block.steps)
        later = next((x for x in uses if any(each.name in others for each in x.inputs)), None)
        if not later and block.parent and number not in [x.storage_number for x in block.outputs]:
            after = next(history.uses(number, block.steps[-1]), None)
            later = after if after and after.number in block.parent.steps else None
        if later and is_changed_by(step):
            text = (
                f"Was {line_of(later.place)} meant to get the input as it was? The "
                f"{call.layer.kind} in this {block.layer.kind} works in place, so it has changed "
                "that input. Leave out inplace=True."
            )
            yield step, Trap(text, kind="input-changed", title="This changes its input in place")
