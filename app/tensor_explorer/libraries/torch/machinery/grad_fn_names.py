"""The names that PyTorch prints for a `grad_fn`. No behaviour depends on them.

A primitive's node is named after its operation, as in `LogSoftmaxBackward0`, and a composed
operation shows the node of its last part. The tables list the operations that differ. An entry may
be a function of some of the operation's arguments, by their names, and of its `result`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, cast

from . import graph
from .arguments import signature_of
from .composing import Function, tensors_in, wraps_signature
from .tensors import Tensor


def _is_tensor(value: object) -> bool:
    return isinstance(value, Tensor)


def _squeeze_overload(dims: tuple[Any, ...], dim: object) -> int:
    given = dims[0] if len(dims) == 1 else dims or dim
    return 0 if given is None else 2 if isinstance(given, tuple | list) else 1


def _reshape_name(input: Tensor, result: Tensor) -> str:
    if input._layout.is_contiguous:
        return "ViewBackward0"
    return "UnsafeViewBackward0" if result._base is None else "ReshapeAliasBackward0"


def _matmul_name(input: Tensor, other: Tensor) -> str:
    """The name for matmul, which PyTorch brings down to dot, mv, mm or bmm and then reshapes."""
    names = {(1, 1): "DotBackward0", (2, 1): "MvBackward0", (2, 2): "MmBackward0"}
    names[1, 2] = "SqueezeBackward4"
    # A lone matrix with gradients is not stretched over a batch: the product is done transposed.
    is_lone = input.ndim == 2 or (input.ndim == other.ndim == 3 and len(input) == 1 != len(other))
    if is_lone and other.ndim > 2 and input.requires_grad:
        is_in_order = {0, 1} & {input._shape[-2], other._shape[-1]} or 0 in other._shape[:-2]
        return "TransposeBackward0" if is_in_order else "CloneBackward0"
    return names.get((input.ndim, other.ndim), "UnsafeViewBackward0")


def _pad_name(pad: tuple[int, ...], mode: str) -> str:
    if kind := {"reflect": "Reflection", "replicate": "Replication"}.get(mode):
        return f"{kind}Pad{len(pad) // 2}DBackward0"
    return "ConstantPadNdBackward0" if mode == "constant" else "CopySlices"


def _cdist_name(x1: Tensor, x2: Tensor, p: float, compute_mode: str) -> str:
    """The name for cdist, which for many points PyTorch expands into a matrix product."""
    is_many = compute_mode.endswith("if_necessary") and max(x1._shape[-2], x2._shape[-2]) > 25
    is_product = p == 2 and (is_many or compute_mode == "use_mm_for_euclid_dist")
    return "ViewBackward0" if is_product and x1.numel() * x2.numel() else "CdistBackward0"


OVERLOADS: dict[str, Callable[..., int]] = {
    "bernoulli_": lambda p: 1 if _is_tensor(p) else 2,
    "clamp": lambda min, max: any(x is not None and not _is_tensor(x) for x in (min, max)),
    "clamp_max": lambda max: _is_tensor(max),
    "clamp_min": lambda min: _is_tensor(min),
    "copysign": lambda other: not _is_tensor(other),
    "div": lambda rounding_mode: 2 if rounding_mode else 0,
    "fill_": lambda value: 3 if _is_tensor(value) else 2,
    "fmod": lambda other: _is_tensor(other),
    "lerp": lambda weight: _is_tensor(weight),
    "normal": lambda mean, std: _is_tensor(mean) + 2 * _is_tensor(std),
    "pow": lambda input, exponent: 0 if not _is_tensor(exponent) else 1 if _is_tensor(input) else 2,
    "random_": lambda bounds, to: 2 - len(bounds) - (to is not None),
    "round": lambda decimals: decimals is not None,
    "rsub": lambda other: not _is_tensor(other),
    "scatter": lambda src: not _is_tensor(src),
    "sort": lambda stable: stable is not None,
    "squeeze": _squeeze_overload,
    "squeeze_": lambda dims, dim: 3 + _squeeze_overload(dims, dim),
    "xlogy": lambda input, other: 1 if not _is_tensor(input) else 0 if _is_tensor(other) else 2,
    **dict.fromkeys(["index_fill", "masked_fill"], lambda value: _is_tensor(value)),
    **dict.fromkeys(["mean", "sum"], lambda dim, keepdim: dim is not None or keepdim),
    **dict.fromkeys(["median", "nanmedian", "prod"], lambda dim: dim is not None),
    **dict.fromkeys(["t_", "transpose_", "unsqueeze_"], lambda: 1),
    **dict.fromkeys(["eq_", "ge_", "gt_", "le_", "lt_", "ne_"], lambda other: _is_tensor(other)),
}
"""The number at the end of the name, for operations that are named after themselves."""

_NAMED_AFTER_THEMSELVES = """
    aminmax block_diag diagonal_scatter dist index_add index_copy index_put index_reduce
    masked_scatter masked_select nansum narrow_copy put renorm roll rot90 scatter_add
    scatter_reduce select_scatter slice_scatter split_with_sizes stack std_mean t take trace
    unbind var_mean
"""
OVERLOADS |= dict.fromkeys(_NAMED_AFTER_THEMSELVES.split(), lambda: 0)

NAMES: dict[str, str | Callable[..., str | None]] = {
    "cdist": _cdist_name,
    "cholesky": "LinalgCholeskyExBackward0",
    "copy_": "CopyBackwards",
    "cross": "LinalgCrossBackward0",
    "cumulative_trapezoid": lambda x: None if x is None else "DivBackward1",
    "det": "LinalgDetBackward0",
    "diag": lambda input: "DiagonalBackward0_copy" if input.ndim == 2 else None,
    "diff": lambda result: "CopyBackwards" if result._node.name == "CloneBackward0" else None,
    "inv": "LinalgInvExBackward0",
    "kron": "UnsafeViewBackward0",
    "logdet": "WhereBackward0",
    "matmul": _matmul_name,
    "matrix_power": lambda n: None if n else "CopyBackwards",
    "max": lambda dim: "MaxBackward1" if dim is None else None,
    "min": lambda dim: "MinBackward1" if dim is None else None,
    "p_norm": "LinalgVectorNormBackward0",
    "pad": _pad_name,
    "remainder": lambda input, other: (
        f"RemainderBackward{_is_tensor(other):d}" if _is_tensor(input) else "NotImplemented"
    ),
    "repeat_interleave": lambda repeats: "IndexSelectBackward0" if _is_tensor(repeats) else None,
    "reshape": _reshape_name,
    "solve": "LinalgSolveExBackward0",
    "split_by_size": "SplitBackward0",
    "svdvals": "LinalgSvdBackward0",
    "trapezoid": lambda x: "MulBackward1" if x is None else "DivBackward1",
    "unique": lambda dim: "Unique2Backward0" if dim is None else "UniqueDimBackward0",
    **dict.fromkeys(["floor_divide", "heaviside", "histc"], "NotImplemented"),
    **dict.fromkeys(["nanquantile", "quantile"], "SqueezeBackward4"),
}
"""Whole names. A function that gives None leaves the name as it is."""


@cache
def _parameters(function: Callable[..., Any]) -> tuple[list[str], str, dict[str, Any]]:
    """The positional parameters, the starred one, and the defaults. `Signature.bind` is slow."""
    own = signature_of(function).parameters.values()
    rest = next((each.name for each in own if each.kind is each.VAR_POSITIONAL), "")
    positional = [each.name for each in own if each.kind < each.VAR_POSITIONAL]
    return positional, rest, {each.name: each.default for each in own}


def with_listed_name(function: Function, operation: str) -> Function:
    """Wrap an operation, if a table lists it, so that its results' new nodes get that name."""
    entry = NAMES.get(operation) or OVERLOADS.get(operation)
    if entry is None:
        return function

    def name_for(args: Any, kwargs: Any, result: Tensor) -> str | None:
        if isinstance(entry, str):
            return entry
        positional, rest, defaults = _parameters(function)
        known = defaults | dict(zip(positional, args, strict=False)) | kwargs
        known |= {rest: args[len(positional) :], "result": result}
        found = entry(*[known[name] for name in _parameters(entry)[0]])
        return graph.usual_name(operation, found) if isinstance(found, int) else found

    @wraps_signature(function)
    def _named(*args: Any, **kwargs: Any) -> Any:
        first_node = next(graph.node_numbers)
        result = function(*args, **kwargs)
        for output in (result,) if isinstance(result, Tensor) else tensors_in([result]):
            if (node := output._node) and node.number > first_node:
                node.name = name_for(args, kwargs, output) or node.name
        return result

    return cast(Function, _named)
