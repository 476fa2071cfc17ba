"""Finds a write through a second name, after which the first is used as if it were unchanged.

The second name comes from `b = a`, or is a parameter of a function that the caller gave `a` to.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import takewhile

from ....traces.model import Kind, Site, Step, Trap
from ....traces.properties import Assigns, Constant
from ....traces.syntax import ancestors, around, last_name, root_of, scope_of, statement_at
from ..formatting import line_of
from ..history import History, is_changed_by
from .wording import copied

_IN_PLACE = re.compile(
    r"_$|in_?place|update|step|advance|cache|buf|state|running|moving|moment|^(out$|dst$|acc|ema)"
)
"""Names of functions and of parameters that say that the write is the point."""
_LOOKS = re.compile(r"len|id|type|allclose|(array_)?equal|.*share.*|assert.*|.*_like")
_METADATA = {"shape", "size", "ndim", "dim", "dtype", "device", "data_ptr", "base", "flags"}


def second_name(history: History, write: Step) -> Trap | None:
    site, names = write.place.site, _names_of(write)
    if len(names) < 2 or not site.syntax or not _is_read_again(history, write):
        return None
    outer = [*around(site)]
    for block in takewhile(lambda x: x is not scope_of(site), [site.node, *outer]):
        for earlier in _before(site, block):
            match earlier:
                case ast.Assign([ast.Name(id=new)], ast.Name(id=old)) if {new, old} <= names:
                    if _are_both_used(write, block, {new, old}) and is_changed_by(write):
                        text = (
                            f"Was {new} meant to be a copy? It is only a second name for {old}, so "
                            f"{line_of(write.place)} changes both, and both are used afterwards."
                        )
                        return Trap(
                            text,
                            kind="shared-tensor",
                            title="Two names are one tensor",
                            fix=copied(site, earlier.value, write.output.library),
                            span=site.syntax.span_of(earlier),
                        )
    return None


def _are_both_used(write: Step, block: ast.AST | None, names: set[str]) -> bool:
    """Whether the code works with both names after `block`, or with the other one in its loop."""
    site, target = write.place.site, written_target(write)
    if isinstance(block, ast.For | ast.While) and isinstance(target, ast.Subscript):
        others = names - {last_name(root_of(target))}
        for node in ast.walk(statement_at(site) or block):
            match node:
                case ast.Subscript(ast.Name(id=name), key) if name in others:
                    if ast.dump(key) != ast.dump(target.slice):
                        return True
    return all(any(_is_work(site, x) for x in _later_reads(site, block, name)) for name in names)


def changed_argument(history: History, write: Step) -> Trap | None:
    """Look for `y = f(x)`, where f also writes into x, and x is used again."""
    site, function = write.place.site, scope_of(write.place.site)
    caller = next(reversed(write.place.callers), None)
    if not (caller and isinstance(caller.node, ast.Call) and isinstance(function, ast.FunctionDef)):
        return None
    origin, statement = history.givers(write.output)[0], statement_at(caller)
    is_own = any(each.node is caller.node for each in origin.place.callers)
    if is_own or not caller.is_used or _IN_PLACE.search(function.name):
        return None
    if write.fact(Assigns) and _is_blank(origin):
        return None
    is_returned = _is_returned(history, write)
    if not is_returned and (_is_blank(origin) or not _leads_to_result(history, write)):
        return None
    for name, argument in _arguments(function, caller.node, _sources(function, write)):
        given = ast.unparse(argument)
        if _IN_PLACE.search(name) or write.output.requires_grad or not is_changed_by(write):
            continue
        use = next((x for x in _later_reads(caller, statement, given) if _is_work(caller, x)), None)
        if _is_assigned(statement, argument) or not _is_read_again(history, write):
            continue
        if use or (is_returned and _is_tried_in_loop(caller, argument)):
            text = (
                f"Was {function.name} meant to leave {given} as it was? This writes into its "
                f"caller's {'array' if write.output.library == 'numpy' else 'tensor'}, so "
                f"{f'line {use.lineno}' if use else 'the next call'} gets the changed values."
            )
            fix = copied(site, argument, write.output.library)
            return Trap(text, kind="input-changed", title="This changes its input", fix=fix)
    return None


def written_target(write: Step) -> ast.expr | None:
    """The `x[i]` of `x[i] = v` or `x[i] += v`."""
    statement = statement_at(write.place.site)
    if isinstance(statement, ast.Assign) and write.place.site.node is not statement.value:
        return statement.targets[0]
    return statement.target if isinstance(statement, ast.AugAssign) else None


def written_root(write: Step) -> ast.AST | None:
    """The `x` of those, and of `x.add_(v)`."""
    return root_of(written_target(write) or write.place.site.node)


def _is_blank(origin: Step) -> bool:
    """Whether a step made room for values, with the same number in every element or with none."""
    return bool(origin.fact(Constant)) or origin.operation.startswith("empty")


def _names_of(write: Step) -> set[str]:
    return {each.name for each in (write.output, *write.aliases) if each.name}


def _before(site: Site, node: ast.AST | None) -> list[ast.stmt]:
    """The statements before one in its own block."""
    parent = next(around(site, node), None) if isinstance(node, ast.stmt) else None
    blocks = (getattr(parent, name, ()) for name in ("body", "orelse"))
    return next((x[: x.index(node)] for x in blocks if isinstance(x, list) and node in x), [])


def _later_reads(site: Site, after: ast.AST | None, text: str) -> Iterator[ast.expr]:
    """Where the site's function reads an expression after a statement, until it is assigned."""
    scope, end = scope_of(site), getattr(after, "end_lineno", 0)
    root = re.split(r"\W", text)[0]
    found = [
        node
        for node in ast.walk(scope)
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and node.lineno > end
        if last_name(root_of(node)) == root and ast.unparse(node) in (text, root)
        if [None, *ancestors(node, site.syntax, ast.FunctionDef)][-1] is scope
    ]
    # The right side of an assignment is read before its left is assigned.
    for node in sorted(found, key=lambda x: (x.lineno, isinstance(x.ctx, ast.Store))):
        if isinstance(node.ctx, ast.Store):
            return
        if ast.unparse(node) == text:
            yield node


def _is_work(site: Site, node: ast.expr) -> bool:
    """Whether a read is more than a look, such as shows that two names share their memory."""
    outer = [*ancestors(node, site.syntax)]
    calls = [last_name(each) for each in outer if isinstance(each, ast.Call)]
    if isinstance(outer[0], ast.Attribute) and outer[0].attr in _METADATA:
        return False
    if any(map(_LOOKS.fullmatch, calls)) or isinstance(outer[-1], ast.Assert):
        return False
    if "print" not in calls:
        return not isinstance(outer[0], ast.Tuple | ast.List | ast.Assign | ast.Expr | ast.Compare)
    is_argument = isinstance(outer[0], ast.Call) and isinstance(outer[0].func, ast.Name)
    is_difference = isinstance(outer[0], ast.BinOp) and isinstance(outer[0].op, ast.Sub)
    return is_difference or (is_argument and calls[0] != "print")


def _is_read_again(history: History, write: Step) -> bool:
    return any(history.uses(write.output.storage_number, write.number))


def _results(history: History, write: Step) -> list[tuple[int, int | None, int]]:
    """What the call that made a write returned: when, on which storage, and how many elements."""
    callers = write.place.callers
    own = (x for x in history.trace.returns if x.after >= write.number)
    end = next((x for x in own if x.place.callers == callers), None)
    return [(end.after, x.storage_number, x.layout.size) for x in end.values] if end else []


def _is_returned(history: History, write: Step) -> bool:
    whole = history.givers(write.output)[0].output
    return any(
        (number, size) == (whole.storage_number, whole.tensor.layout.size)
        for _, number, size in _results(history, write)
    )


def _leads_to_result(history: History, write: Step) -> bool:
    """Whether the write is a stage on the way to a result that is no mere summary."""
    results, reached = _results(history, write), {write.output.storage_number}
    for step in history.within(range(write.number, results[0][0] + 1)) if results else ():
        if step.kind is not Kind.VIEW and any(x.storage_number in reached for x in step.inputs):
            reached.add(step.output.storage_number)
    reached.remove(write.output.storage_number)
    least = write.output.tensor.layout.size
    return any(number in reached and size >= least for _, number, size in results)


def _sources(function: ast.FunctionDef, write: Step) -> set[str]:
    """The written variable, and those that it was taken from, as `row` is by `for row in x`."""
    names = {last_name(written_root(write))}
    for node in reversed([*ast.walk(function)]):
        match node:
            case ast.Assign([ast.Name(id=name)], value) | ast.For(ast.Name(id=name), value):
                items = getattr(value, "elts", None) or getattr(value, "values", [value])
                if name in names:
                    names |= {last_name(root_of(each)) for each in items}
    return names


def _arguments(
    function: ast.FunctionDef, call: ast.Call, names: set[str]
) -> Iterator[tuple[str, ast.expr]]:
    """The variables, items or attributes that a call gives to the parameters of these names."""
    parameters = [each.arg for each in function.args.args if each.arg != "self"]
    positional = takewhile(lambda each: not isinstance(each, ast.Starred), call.args)
    given = [*zip(parameters, positional, strict=False), *((x.arg, x.value) for x in call.keywords)]
    for name, value in given:
        if name and name in names and isinstance(value, ast.Name | ast.Attribute | ast.Subscript):
            yield name, value


def _is_assigned(node: ast.AST | None, argument: ast.expr) -> bool:
    parts = ast.walk(node) if node else ()
    stores = (x for x in parts if isinstance(getattr(x, "ctx", None), ast.Store))
    return any(last_name(root_of(each)) == last_name(root_of(argument)) for each in stores)


def _is_tried_in_loop(caller: Site, argument: ast.expr) -> bool:
    """Whether a loop calls with one tensor and several settings, as `fit(start, rate)`."""
    loop = next((each for each in around(caller) if isinstance(each, ast.For)), None)
    if not (loop and isinstance(loop.iter, ast.List | ast.Tuple)) or _is_assigned(loop, argument):
        return False
    return any(last_name(each) in caller.mentioned for each in ast.walk(loop.target))
