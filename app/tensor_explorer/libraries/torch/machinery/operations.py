"""Turns a plain function into a `torch.` function and a method, whose calls are recorded.

Only the snippet's own call becomes a step, and not those that an operation makes. A result says
how it was made with `_from`. One that does not is a view of the argument whose storage it shares,
or else "computed, not traced".
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from contextvars import Context
from functools import cache, partial
from typing import Any, Literal, TypeVar

import numpy as np

from ....core import TensorError
from ....errors.other_library import difference_on_failure
from ....traces import recorder
from ....traces.model import Kind
from ...limits import NotSimulated
from . import doubts, modes, placement
from .arguments import Check, checker, takes_tensor
from .budget import NotHeld, needs_values
from .composing import tensors_in
from .gradients import tracks, underived
from .overloads import OVERLOADS, check_form
from .strides import STRIDED
from .tensors import Origin, Tensor

Function = TypeVar("Function", bound=Callable[..., Any])
Place = Literal["torch", "method", "property", "functional"]
# For a position, also whether any real tensor passes, which saves the call of the check.
_Checks = tuple[list[tuple[int, Check, bool]], list[tuple[str, Check]]]

FUNCTIONS: dict[str, Callable[..., Any]] = {}
FUNCTIONAL: dict[str, Callable[..., Any]] = {}

_NUMPY_KEYWORDS = {"axis": "dim", "keepdims": "keepdim"}
# Only the functions that PyTorch writes in C++ take those.
_WRITTEN_IN_PYTHON = {"norm", "split", "unique", "unique_consecutive", "method.unflatten"}
_WRITTEN_IN_PYTHON |= {f"functional.{x}" for x in ("glu", "normalize", "softmin", "softmax")}
_WRITTEN_IN_PYTHON |= {"functional.log_softmax"}
_UNSIMULATED_KEYWORDS = {"generator", "layout", "names", "out", "out_dtype", "pin_memory"}
_UNSIMULATED_KEYWORDS |= {"device", "dtype", "memory_format", "requires_grad", "implicit"}
_UNSIMULATED_KEYWORDS |= {"axis0", "axis1", "mat2", "other", "tensor", "vec", "a", "x", "x1", "x2"}
_UNSIMULATED_KEYWORDS |= {"from", "reduce", "size_average", "weight", "sections", "indices"}
# For these, None asks for the default.
_OPTIONS = ("requires_grad", "memory_format")

# NumPy keeps what to do about overflow and the like in a context variable. Setting that to a value
# made once costs a fraction of `np.errstate`, which makes a new one for each call.
_ignoring = Context()
_ignoring.run(np.seterr, all="ignore")
[(_NUMPY_ERRORS, _IGNORE_ALL)] = _ignoring.items()


def operation(
    *names: str,
    on: Iterable[Place] = ("torch", "method"),
    spread: Iterable[Place] = (),
    gradient: bool = True,
) -> Callable[[Function], Function]:
    """Offer a function under `names`, or its own name.

    In the places listed in `spread`, its last positional parameter may be written without the
    brackets, as in `x.view(2, 3)`. Unless `gradient` is False, a result that should have a history
    and has none gets one that declines, so that no gradient is lost silently.
    """

    def offer(function: Function) -> Function:
        for name in names or [function.__name__]:
            for place in on:
                call = entry_point(name, function, place in spread, gradient, place)
                if place in ("method", "property"):
                    setattr(Tensor, name, property(call) if place == "property" else call)
                else:
                    (FUNCTIONS if place == "torch" else FUNCTIONAL)[name] = call
        return function

    return offer


def entry_point(
    name: str,
    function: Callable[..., Any],
    spread: bool = False,
    gradient: bool = True,
    offered_on: Place | None = None,
) -> Callable[..., Any]:
    forms: dict[object, _Checks] = {}
    # An operator, or a step of a layer, may share a function's name, but not its rules.
    names = (f"{offered_on}.{name}", name) if offered_on else ()
    overloads = next((OVERLOADS[each] for each in names if each in OVERLOADS), None)
    takes_numpy_keywords = _WRITTEN_IN_PYTHON.isdisjoint(names)
    doubt_rules = doubts.rules_for(*names)

    def call(*args: Any, **kwargs: Any) -> Any:
        if spread:
            last = _last_positional(function)
            extra = len(args) - last
            if extra > 1 or (extra == 1 and not isinstance(args[last], (tuple, list))):
                args = (*args[:last], args[last:])
        form: object = len(args)
        if kwargs:
            if kwargs.get("out") is not None and FUNCTIONS.get(name) is call:
                return _into(kwargs.pop("out"), name, partial(call, *args, **kwargs))
            kwargs = _keywords(name, function, kwargs, takes_numpy_keywords)
            form = (form, *kwargs)
        if form not in forms:
            forms[form] = _checks(name, function, len(args), *kwargs)
        positional, by_keyword = forms[form]
        values = [*args]
        for place, check, is_for_tensor in positional:
            value = args[place]
            if not is_for_tensor or not isinstance(value, Tensor) or value.dtype.is_complex:
                values[place] = check(value)
        for keyword, check in by_keyword:
            kwargs[keyword] = check(kwargs[keyword])
        run = modes.run
        if not run.depth:
            run.check_warnings_unheard()
            if overloads:
                check_form(name, overloads, args, kwargs)
            if run.gpu:
                placement.check_one_device(name, [*values, *kwargs.values()])
        run.depth += 1
        errors = _NUMPY_ERRORS.set(_IGNORE_ALL)
        try:
            result = function(*values, **kwargs) if kwargs else function(*values)
        except TensorError as error:
            raise RuntimeError(str(error)) from None
        except NotHeld:
            if run.depth > 1:
                raise
            raise needs_values(f"{name}()") from None
        finally:
            run.depth -= 1
            _NUMPY_ERRORS.reset(errors)
        if kwargs:
            values += kwargs.values()
        if run.gpu:
            placement.place(name, values, result)
        for output in (result,) if isinstance(result, Tensor) else _tensors_within(result):
            for rule in doubt_rules:
                rule(output._core, [each._layout for each in tensors_in(values)])
            if output._origin is None:
                output._origin = _evident_origin(values, output)
            _record(name, output, output._origin, gradient)
        return result

    call.__name__ = call.__qualname__ = name
    return call


def _into(out: Any, name: str, make: Callable[[], Any]) -> Tensor:
    """`out=`, for a single new result. PyTorch's rules for casts and overlaps vary by operation."""
    with modes.Switch(depth=modes.run.depth + 1, composing=modes.run.composing + 1):
        result = make()
        origin = result._origin if isinstance(result, Tensor) else None
        if not isinstance(out, Tensor) or origin is None or origin.kind in (Kind.VIEW, Kind.WRITE):
            raise NotSimulated(f"out= is not simulated here for {name}. Use what it returns.")
        if result.requires_grad or tracks([out]):
            raise RuntimeError("Gradients cannot pass through out=. Use what the call returns.")
        sharers = [x for x in origin.inputs if x._traced()[0].storage is out._core.storage]
        if not out._core.storage.nbytes and out._base is None and out.dtype is result.dtype:
            out._become(result.new_empty_strided(result._shape, result.stride()))
        is_alike = (out._shape, out.dtype, out.is_meta) == (result._shape, result.dtype, False)
        if not is_alike or any(x is not out or f"{name}_" not in vars(Tensor) for x in sharers):
            raise NotSimulated(
                "out= is simulated here for a tensor of the result's shape and type, "
                f"{result._shape} and {result.dtype}, that the operation does not read."
            )
        out.copy_(result)
    links = [None, *(origin.links or [None] * len(origin.inputs))]
    _record(name, out, Origin(Kind.WRITE, [out, *origin.inputs], links), gradient=False)
    return out


_signature = cache(inspect.signature)


@cache
def _last_positional(function: Callable[..., Any]) -> int:
    parameters = _signature(function).parameters.values()
    return sum(each.kind is not each.KEYWORD_ONLY for each in parameters) - 1


def _usage(name: str, function: Callable[..., Any]) -> str:
    return f"{name}({', '.join(_signature(function).parameters)})"


def _keywords(
    name: str, function: Callable[..., Any], given: dict[str, Any], takes_numpy_keywords: bool
) -> dict[str, Any]:
    parameters, keywords = _signature(function).parameters, {}
    for keyword, value in given.items():
        if value is None and keyword in _OPTIONS:
            continue
        if keyword in parameters:
            keywords[keyword] = value
        elif keyword not in _UNSIMULATED_KEYWORDS:
            own = _NUMPY_KEYWORDS.get(keyword, keyword)
            keywords[own if takes_numpy_keywords and own not in given else keyword] = value
        elif value is not None and value is not False and value is not STRIDED:
            raise NotSimulated(f"{keyword}= is not simulated here. {_usage(name, function)} is.")
    return keywords


def _checks(name: str, function: Callable[..., Any], count: int, *keywords: str) -> _Checks:
    """For one form of call: the checks of its `count` positional arguments, and of its keywords."""
    signature = _signature(function)
    try:
        bound = signature.bind(*range(count), **{keyword: keyword for keyword in keywords})
    except TypeError as error:
        sentences = [f"{_usage(name, function)}: {error}."]
        if name == "transpose":
            sentences.append("It swaps two axes: permute reorders them all.")
        refusal = TypeError(" ".join(sentences))
        raise recorder.explained(refusal, *difference_on_failure(name)) from None
    parameters = {
        place: signature.parameters[parameter]
        for parameter, places in bound.arguments.items()
        for place in (places if isinstance(places, tuple | dict) else [places])
    }
    checks = {at: checker(name, each.name, each.annotation) for at, each in parameters.items()}
    positional = [(at, checks[at], takes_tensor(parameters[at].annotation)) for at in range(count)]
    return positional, [(key, checks[key]) for key in keywords]


def _tensors_within(value: object) -> Iterable[Tensor]:
    return tensors_in(value) if isinstance(value, (tuple, list)) else ()


def _evident_origin(arguments: list[Any], output: Tensor) -> Origin:
    for each in arguments:
        for tensor in (each,) if isinstance(each, Tensor) else _tensors_within(each):
            if tensor._core.storage is output._core.storage:
                return Origin(Kind.VIEW, [tensor])
    return Origin(Kind.COMPUTED, tensors_in(arguments))


def _record(name: str, output: Tensor, origin: Origin, gradient: bool) -> None:
    kind, inputs, run = origin.kind, origin.inputs, modes.run
    is_write = kind is Kind.WRITE
    if (
        gradient
        and output._node is None
        and not is_write
        and kind is not Kind.VIEW
        and tracks(inputs)
    ):
        underived(output, "", name)
    # A composite reads its parts' origins. Nothing else may find one later.
    if not run.composing or is_write or output is next(iter(inputs), None):
        output._origin = None
    if run.depth:
        return
    node = (output._base if is_write and output._base is not None else output)._node
    number = recorder.record(name, kind, inputs, output, origin.links, (), origin.written)
    if node is not None and not node.operation:
        node.operation, node.step_number = name, number
