"""The graph of a dry run: a call on stand-ins, under a dispatch mode that links each operation.

An operation takes its links from the table of rules, from its tag as pointwise, or else from the
operations that PyTorch decomposes it into. A view needs none, since its layout says it all.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cache, partial
from math import prod
from types import SimpleNamespace
from typing import Any

from numpy.typing import NDArray

from ....core import Layout, Shape
from ....libraries.arguments import mapped
from ....libraries.torch.machinery.budget import LARGE
from ....traces import links
from ....traces.model import Kind
from ...memory import is_array, is_tensor
from ..real_calls import own_draws
from . import copies, sequences, windows  # noqa: F401 (they enter their rules)
from .computations import pointwise
from .table import RULES, Node, Rule

_KEEPS_INDICES = {"index", "_unsafe_index", "index_put", "index_put_"}


def tensors_in(value: Any) -> list[Any]:
    """The arrays and tensors in nested tuples, lists and dicts."""
    if is_array(value):
        return [value]
    items = value.values() if isinstance(value, dict) else value
    is_nested = isinstance(value, list | tuple | dict)
    return [each for item in items for each in tensors_in(item)] if is_nested else []


def dispatch_mode(handle: Callable[[Any, Any, dict[str, Any]], Any]) -> Any:
    """A `TorchDispatchMode` that passes `handle` each operation, its arguments and its keywords."""
    mode = _mode_class()()
    mode.handle = handle
    return mode


@cache
def _mode_class() -> type:
    def dispatch(mode: Any, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        __tracebackhide__ = True
        return mode.handle(operation, args, kwargs or {})

    members = {
        "__torch_dispatch__": dispatch,
        "_should_skip_dynamo": classmethod(lambda _: False),  # Or it would import the compiler.
        "supports_higher_order_operators": True,
    }
    return type(
        "Watching", (sys.modules["torch.utils._python_dispatch"].TorchDispatchMode,), members
    )


class DryRun:
    """The graph of one dry run, of a call whose real results have these `shapes`.

    Large tensors are meta tensors, whose kernels are slow to load and at times refuse. So if it
    `may_skip`, the first such kernel is taken to give the call's results. More after it fails.
    It `has_read_values` if its links would not serve a call with other values.
    """

    def __init__(self, shapes: Sequence[Shape], may_skip: bool) -> None:
        self._shapes, self._may_skip, self.has_skipped = shapes, may_skip, False
        self._is_large, self.has_read_values = any(prod(x) >= LARGE for x in shapes), False
        self._latest: dict[object, Node] = {}
        """The latest state of each storage."""
        self._alive: list[Any] = []
        self._decomposing: list[Any] = []
        self.mode = dispatch_mode(self._handle)

    def add(self, tensor: Any) -> Node:
        """Make the node of a tensor that has a storage to itself, or that it has overwritten."""
        self._alive.append(tensor)
        node = self._latest[_storage(tensor)] = self._describe(tensor)
        return node

    def node(self, tensor: Any) -> Node:
        """The node of a tensor as it is now."""
        if (owner := self._latest.get(_storage(tensor))) is None:
            owner = self.add(tensor)
            owner.kind, owner.sources = Kind.NEW, []
        view = self._describe(tensor)
        if view.layout == owner.layout:
            return owner
        view.sources = [(owner, links.SameCells(owner.layout, view.layout))]
        return view

    def _describe(self, tensor: Any) -> Node:
        layout = Layout(tuple(tensor.shape), tensor.stride(), tensor.storage_offset())
        is_mask = str(tensor.dtype) in ("torch.bool", "torch.uint8")
        return Node(layout, partial(self._read, tensor), is_mask)

    def _read(self, tensor: Any) -> NDArray[Any] | None:
        if tensor.is_meta:
            return None
        self.has_read_values = True
        values: NDArray[Any] = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
        return values.copy()

    def _handle(self, operation: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if self.has_skipped:
            raise NotImplementedError("The skipped kernel's results were not the call's.")
        name, rule, kind = _rule_of(operation)
        if not rule and (result := self._decompose(operation, args, kwargs)) is not NotImplemented:
            return result
        given = _by_name(operation, args, kwargs)
        targets = tensors_in([given[x.name] for x in operation._schema.arguments if _is_written(x)])
        nodes = mapped(lambda x: self.node(x) if is_tensor(x) else x, given)
        inputs = [x for key, each in nodes.items() if key != "out" for x in _nodes_in(each)]
        result = self._run(operation, args, kwargs, targets)
        outputs = tensors_in(result) or targets
        made = [replace(self._describe(x), kind=kind, number=n) for n, x in enumerate(outputs)]
        facts = {"input": next(iter(nodes.values()), None), **nodes, "name": name}
        facts |= {"tensors": inputs, "results": made, "is_in_place": bool(targets)}
        for tensor, node in zip(outputs, made, strict=True):
            is_target = any(tensor is each for each in targets)
            if not is_target and _storage(tensor) in self._latest:
                continue
            node.sources = [(each, None) for each in inputs]
            # A rule may not fit each form of its operation, or a tensor without axes.
            with suppress(NotImplementedError, ValueError, LookupError, AttributeError, TypeError):
                node.sources = [*rule(SimpleNamespace(**facts), node)] if rule else node.sources
            self._alive.append(tensor)
            self._latest[_storage(tensor)] = self._written(tensor, node) if is_target else node
        return result

    def _written(self, tensor: Any, node: Node) -> Node:
        """The state of a storage once `node` has been written to one of its views."""
        before = self._latest[_storage(tensor)]
        if node.layout == before.layout:
            return replace(node, before=before)
        outward = links.SameCells(node.layout, before.layout)
        inward = links.SameCells(before.layout, node.layout)
        sources = [(each, links.in_turn(link, outward)) for each, link in node.sources or ()]
        written = links.in_turn(inward, node.written) or inward
        return replace(before, kind=node.kind, sources=sources, before=before, written=written)

    def _decompose(self, operation: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if operation in self._decomposing or not tensors_in([args, kwargs]):
            return NotImplemented
        self._decomposing.append(operation)
        try:
            with self.mode:
                result = operation.decompose(*args, **kwargs)
                if result is NotImplemented and (parts := _decomposition(operation)):
                    return parts(*args, **kwargs)
                return result
        finally:
            self._decomposing.pop()

    def _run(self, operation: Any, args: Any, kwargs: dict[str, Any], targets: list[Any]) -> Any:
        torch, given = sys.modules["torch"], tensors_in([args, kwargs])
        tags = torch.Tag
        needs_values = {tags.dynamic_output_shape, tags.data_dependent_output} & {*operation.tags}
        self.has_read_values |= bool(needs_values)
        is_large = self._is_large and not (needs_values or operation.is_view)
        if is_large or any(each.is_meta for each in given):
            fits = len(operation._schema.returns) == len(self._shapes) and not operation.is_view
            if self._may_skip and fits and _rule_of(operation)[1]:
                self.has_skipped = True
                made = targets or [torch.empty(shape, device="meta") for shape in self._shapes]
                return tuple(made) if len(made) > 1 else made[0]
            args, kwargs = _on_meta(operation, args, kwargs)
        elif "device" in kwargs:
            kwargs = kwargs | {"device": "cpu"}
        with own_draws() if tags.nondeterministic_seeded in operation.tags else nullcontext():
            return operation(*args, **kwargs)


def _storage(tensor: Any) -> object:
    """Identifies a tensor's storage, as one of elements of its size."""
    return tensor.untyped_storage()._cdata, tensor.element_size()


def _is_written(argument: Any) -> bool:
    return bool(argument.alias_info and argument.alias_info.is_write)


def _nodes_in(value: Any) -> list[Node]:
    return [x for x in (value if isinstance(value, list) else [value]) if isinstance(x, Node)]


def _by_name(operation: Any, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    parameters = operation._schema.arguments
    defaults = {each.name: each.default_value for each in parameters}
    return defaults | dict(zip(defaults, args, strict=False)) | kwargs


def _on_meta(operation: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """An operation's arguments as meta tensors, but for masks that decide the result's shape."""

    def meta(value: Any) -> Any:
        return value.to("meta") if is_tensor(value) else value

    if operation._opname in _KEEPS_INDICES:
        return (meta(args[0]), args[1], *mapped(meta, args[2:])), kwargs
    is_keyword = any(x.name == "device" and x.kwarg_only for x in operation._schema.arguments)
    return mapped(meta, [args, kwargs | {"device": "meta"} if is_keyword else kwargs])


@cache
def _rule_of(operation: Any) -> tuple[str, Rule | None, Kind]:
    """An operation's name without the _ of a form in place, with its rule and its kind."""
    if operation.namespace not in ("aten", "prims"):
        raise NotImplementedError("An operation of the user's own must not run twice.")
    name = operation._opname if operation._opname[-2:] == "__" else operation._opname.rstrip("_")
    if operation.namespace == "aten":
        for key in (operation.__name__, operation._opname, name):
            if key in RULES:
                return name, *RULES[key]
    is_pointwise = sys.modules["torch"].Tag.pointwise in operation.tags
    return name, pointwise if is_pointwise else None, Kind.COMPUTED


def _decomposition(operation: Any) -> Callable[..., Any] | None:
    """PyTorch's reference for an operation. That of one of its primitives is an ATen call."""
    table = sys.modules["torch._decomp"].decomposition_table
    found: Callable[..., Any] | None = getattr(operation, "impl_aten", table.get(operation))
    return None if operation.is_view else found
