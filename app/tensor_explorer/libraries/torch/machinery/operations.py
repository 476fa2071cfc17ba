"""`@operation`, which turns a plain function into a `torch.` function and a method.

A call of one passes through its entry point, which checks the arguments by their annotations, and
records the call as a step. The calls that an operation itself makes are no steps.
"""

from __future__ import annotations

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import Context
from functools import cache, partial, update_wrapper
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from ....core import TensorError
from ....errors.other_library import difference_on_failure
from ....traces import recorder
from ....traces.model import Kind
from ...limits import NotSimulated
from . import doubts, modes, placement
from .arguments import Check, Form, check_form, checker, takes_tensor
from .budget import NotHeld, needs_values
from .composing import Function, composite, tensors_in
from .grad_fn_names import with_listed_name
from .gradients import decline_gradient, tracks
from .strides import STRIDED
from .tensors import Origin, Tensor

Place = Literal["torch", "method", "property", "functional", "linalg", "special"]
# For a position, also whether any real tensor passes, which saves the call of the check.
_Checks = tuple[list[tuple[int, Check, bool]], list[tuple[str, Check]]]

ENTRY_POINTS: dict[Place, dict[str, Callable[..., Any]]] = defaultdict(dict)
FUNCTIONS, FUNCTIONAL = ENTRY_POINTS["torch"], ENTRY_POINTS["functional"]

_NUMPY_KEYWORDS = {"axis": "dim", "keepdims": "keepdim"}
_UNSIMULATED_KEYWORDS = {"generator", "layout", "names", "out", "out_dtype", "pin_memory"}
_UNSIMULATED_KEYWORDS |= {"device", "dtype", "memory_format", "requires_grad", "implicit"}
_UNSIMULATED_KEYWORDS |= {"axis0", "axis1", "mat2", "other", "tensor", "vec", "a", "x", "x1", "x2"}
_UNSIMULATED_KEYWORDS |= {"from", "reduce", "size_average", "weight", "sections", "indices"}
_NONE_IS_DEFAULT = ("requires_grad", "memory_format")

# NumPy keeps what to do about overflow and the like in a context variable. Setting that to a value
# made once costs a fraction of `np.errstate`, which makes a new one for each call.
_ignoring = Context()
_ignoring.run(np.seterr, all="ignore")
[(_NUMPY_ERRORS, _IGNORE_ALL)] = _ignoring.items()


class Traits(TypedDict, total=False):
    """What an operation may declare about its calls."""

    complex: bool
    """It is right for complex values. By default they are declined."""
    forms: Sequence[Form]
    """PyTorch's overloads, where the function alone would accept a mix of two."""
    doubts: Sequence[doubts.Rule]
    """What is not known about the memory of its result."""
    mixes_devices: bool
    """Its tensors may be on different devices, and the first says where the result goes."""
    numpy_keywords: bool
    """False if it refuses `axis=` and `keepdims=`, as what PyTorch writes in Python does."""
    hint: str
    """A sentence for the error when the arguments do not fit the parameters."""
    gradient: bool
    """False if its result has no history. Otherwise a missing one declines a backward pass."""


def operation(
    *names: str,
    on: Iterable[Place] = ("torch", "method"),
    spread: Iterable[Place] = (),
    variants: Mapping[str, object] | None = None,
    in_place: Callable[..., Tensor] | None = None,
    **traits: Unpack[Traits],
) -> Callable[[Function], Function]:
    """Declare an operation, and offer it under `names` or the function's own name.

    `on` lists where it is offered, which is nowhere for a part of other operations. In the places
    listed in `spread`, its last positional parameter may be written without the brackets, as in
    `x.view(2, 3)`. `variants` declares one operation for each key, whose value is the function's
    first argument. `in_place` is the family that makes the method `name_`.
    """

    def declare(function: Function, names: Sequence[str]) -> Function:
        whole = _whole(function, names[0])
        for place in on:
            _offer(whole, names, place, place in spread, traits)
        if in_place:
            write = _whole(update_wrapper(partial(in_place, whole), function), f"{names[0]}_")
            _offer(write, [f"{name}_" for name in names], "method", False, traits | {"doubts": ()})
        return whole

    def decorate(function: Any) -> Any:
        if variants is None:
            return declare(function, names or [function.__name__])
        for name, variant in variants.items():
            declare(partial(function, variant), [name])
        return function

    return decorate


def _whole(function: Function, name: str) -> Function:
    return composite(with_listed_name(function, name), name)


def _offer(
    whole: Callable[..., Any], names: Sequence[str], place: Place, spread: bool, traits: Traits
) -> None:
    for name in names:
        call = _entry_point(f"linalg.{name}" if place == "linalg" else name, whole, spread, traits)
        call.__name__ = name
        ENTRY_POINTS[place][name] = call
        if place in ("method", "property"):
            setattr(Tensor, name, property(call) if place == "property" else call)


def entry_point(
    name: str, function: Callable[..., Any], **traits: Unpack[Traits]
) -> Callable[..., Any]:
    """A function whose calls are steps called `name`, and which no package offers."""
    return _entry_point(name, composite(function, name), False, traits)


def _entry_point(
    name: str, function: Callable[..., Any], spread: bool, traits: Traits
) -> Callable[..., Any]:
    checks: dict[object, _Checks] = {}
    forms, doubt_rules = traits.get("forms"), traits.get("doubts", ())
    mixes_devices, gradient = traits.get("mixes_devices", False), traits.get("gradient", True)

    def call(*args: Any, **kwargs: Any) -> Any:
        if spread:
            last = _last_positional(function)
            extra = len(args) - last
            if extra > 1 or (extra == 1 and not isinstance(args[last], (tuple, list))):
                args = (*args[:last], args[last:])
        pattern: object = len(args)
        if kwargs:
            if kwargs.get("out") is not None and FUNCTIONS.get(name) is call:
                return _into(kwargs.pop("out"), name, partial(call, *args, **kwargs))
            kwargs = _keywords(name, function, kwargs, traits.get("numpy_keywords", True))
            pattern = (pattern, *kwargs)
        if pattern not in checks:
            checks[pattern] = _checks(name, function, traits, len(args), *kwargs)
        positional, by_keyword = checks[pattern]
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
            if forms:
                check_form(name, forms, args, kwargs)
            if run.gpu and not mixes_devices:
                placement.check_one_device(name, [*values, *kwargs.values()])
        errors = _NUMPY_ERRORS.set(_IGNORE_ALL)
        try:
            result = function(*values, **kwargs) if kwargs else function(*values)
        except TensorError as error:
            raise RuntimeError(str(error)) from None
        except NotHeld:
            if run.depth:
                raise
            raise needs_values(f"{name}()") from None
        finally:
            _NUMPY_ERRORS.reset(errors)
        if run.gpu:
            placement.place([*values, *kwargs.values()], result, mixes_devices)
        for output in (result,) if isinstance(result, Tensor) else tensors_in([result]):
            for rule in doubt_rules:
                rule(output._core, [x._layout for x in tensors_in([*values, *kwargs.values()])])
            _record(name, output, gradient)
        return result

    call.__name__ = call.__qualname__ = name
    return call


def _record(name: str, output: Tensor, gradient: bool) -> None:
    # Without an origin, it is an argument that the operation handed back.
    origin, run = output._origin or Origin(Kind.VIEW, [output]), modes.run
    kind, inputs = origin.kind, origin.inputs
    is_write = kind is Kind.WRITE
    needs_history = gradient and output._node is None and not is_write and kind is not Kind.VIEW
    if needs_history and tracks(inputs):
        decline_gradient(output, name, grad_fn="")
    # An operation reads the origins of its parts. Nothing else may find one later.
    if not run.operation or is_write:
        output._origin = None
    if run.depth:
        return
    node = (output._base if is_write and output._base is not None else output)._node
    number = recorder.record(name, kind, inputs, output, origin.links, (), origin.written)
    if node is not None and not node.operation:
        node.operation, node.step_number = name, number


def _into(out: Any, name: str, make: Callable[[], Any]) -> Tensor:
    """`out=`, for a single new result. PyTorch's rules for casts and overlaps vary by operation."""
    with modes.Switch(depth=modes.run.depth + 1, operation=name):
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
    _record(name, out._from(Kind.WRITE, [out, *origin.inputs], links), gradient=False)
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
    """The keywords of a call, under the function's own names for them."""
    parameters, keywords = _signature(function).parameters, {}
    for keyword, value in given.items():
        if value is None and keyword in _NONE_IS_DEFAULT:
            continue
        if keyword in parameters:
            keywords[keyword] = value
        elif keyword not in _UNSIMULATED_KEYWORDS:
            own = _NUMPY_KEYWORDS.get(keyword, keyword)
            keywords[own if takes_numpy_keywords and own not in given else keyword] = value
        elif value is not None and value is not False and value is not STRIDED:
            raise NotSimulated(f"{keyword}= is not simulated here. {_usage(name, function)} is.")
    return keywords


def _checks(
    name: str, function: Callable[..., Any], traits: Traits, count: int, *keywords: str
) -> _Checks:
    """The checks for a call with `count` positional arguments and these keywords."""
    signature = _signature(function)
    try:
        bound = signature.bind(*range(count), **{keyword: keyword for keyword in keywords})
    except TypeError as error:
        refusal = TypeError(f"{_usage(name, function)}: {error}. {traits.get('hint', '')}".strip())
        raise recorder.explained(refusal, *difference_on_failure(name)) from None
    parameters = {
        place: signature.parameters[parameter]
        for parameter, places in bound.arguments.items()
        for place in (places if isinstance(places, tuple | dict) else [places])
    }
    checks = {
        place: checker(name, each.name, each.annotation, traits.get("complex", False))
        for place, each in parameters.items()
    }
    positional = [(at, checks[at], takes_tensor(parameters[at].annotation)) for at in range(count)]
    return positional, [(key, checks[key]) for key in keywords]
