"""Rules for the ATen operations that compute: element by element, along axes, and in products."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....traces import links
from ....traces.links.axis_maps import LabelMap
from ....traces.links.windows import within_groups
from ....traces.model import Kind
from .copies import gathered
from .table import Node, Sources, by_labels, elementwise, in_full, rule


@rule(
    "dropout feature_dropout alpha_dropout feature_alpha_dropout native_dropout bernoulli normal "
    "poisson binomial _standard_gamma floor_divide complex polar rsub log_sigmoid hardswish "
    "hardsigmoid hardshrink softshrink softplus gelu mish silu elu celu selu leaky_relu threshold "
    "hardtanh rrelu isclose _prelu_kernel fake_quantize_per_tensor_affine"
)
def pointwise(given: Any, made: Node) -> Sources:
    """The rule for all that PyTorch tags as pointwise, too."""
    return elementwise(made, *given.tensors)


def _reduced_axes(given: Any) -> list[int]:
    dim = getattr(given, "dim", None)
    axes: list[int] = given.input.axes(None if isinstance(dim, bool) else dim)
    return axes


@rule(
    "sum nansum mean nanmean prod amax amin aminmax argmax argmin any all std var std_mean "
    "var_mean logsumexp norm linalg_vector_norm count_nonzero"
)
def _reduce(given: Any, made: Node) -> Sources:
    yield given.input, links.reduced(given.input.shape, _reduced_axes(given), made.shape)


@rule("max min median nanmedian mode kthvalue")
def _extreme(given: Any, made: Node) -> Sources:
    return pointwise(given, made) if hasattr(given, "other") else _reduce(given, made)


@rule("sort topk", Kind.COPY)
def _order(given: Any, made: Node) -> Sources:
    [axis] = made.axes(given.dim)
    yield given.input, gathered(given.input, given.results[1], axis, made)


@rule("cumsum cumprod cummax cummin logcumsumexp")
def _running(given: Any, made: Node) -> Sources:
    yield given.input, links.running(made.shape, given.dim % max(made.ndim, 1))


def _mixed_along(input: Node, axes: list[int], made: Node) -> links.Link:
    """Link each result to all elements along some axes, which stay what they were."""
    labels = range(made.ndim)
    link = links.by_labels(
        input.shape, labels, made.shape, [~x if x in axes else x for x in labels]
    )
    return links.WithAxisMap(link, [LabelMap.by_position(input.shape, made.shape)])


@rule("softmax _softmax _safe_softmax log_softmax _log_softmax _fft_r2c _fft_c2r _fft_c2c")
def _lanes(given: Any, made: Node) -> Sources:
    yield given.input, _mixed_along(given.input, made.axes(given.dim), made)


def _normalised(given: Any, made: Node, link: links.Link, features: Any) -> Sources:
    """Link a normalisation, whose other tensors lie along the axes `features`."""
    yield given.input, link
    is_fixed = not getattr(given, "training", getattr(given, "use_input_stats", True))
    for name in [*["running_mean", "running_var"] * is_fixed, "weight", "bias"]:
        yield from by_labels(getattr(given, name, None), features, made, range(made.ndim))


@rule("layer_norm native_layer_norm rms_norm")
def _layer_norm(given: Any, made: Node) -> Sources:
    axes = [*range(made.ndim - len(given.normalized_shape), made.ndim)]
    return _normalised(given, made, _mixed_along(given.input, axes, made), axes)


@rule("batch_norm native_batch_norm instance_norm")
def _batch_norm(given: Any, made: Node) -> Sources:
    if made.number:  # The statistics.
        return by_labels(given.input, range(given.input.ndim), made, [1])
    is_own = given.name == "instance_norm"
    axes = [*[0] * (not is_own), *range(2, made.ndim)]
    is_mixed = given.use_input_stats if is_own else given.training
    return _normalised(given, made, _mixed_along(given.input, axes * is_mixed, made), [1])


@rule("group_norm")
def _group_norm(given: Any, made: Node) -> Sources:
    link = within_groups(made.shape, made.shape[1] // given.num_groups)
    return _normalised(given, made, link, [1])


@rule("matmul mm bmm mv dot vdot addmm baddbmm addmv")
def _product(given: Any, made: Node) -> Sources:
    *added, left, right = given.tensors
    yield from elementwise(made, *added)
    both = links.matrix_product(left.shape, right.shape, made.shape)
    yield from zip((left, right), both, strict=True)


@rule("_grouped_mm")
def _grouped_product(given: Any, made: Node) -> Sources:
    """A product for each group of rows, columns or terms, as in a mixture of experts."""
    goals = "grc"[-made.ndim :]
    yield from by_labels(given.input, "grs"[-given.input.ndim :], made, goals)
    yield from by_labels(given.mat2, "gsc"[-given.mat2.ndim :], made, goals)
    yield from in_full(made, given.offs, given.bias)


@rule("linear")
def _linear(given: Any, made: Node) -> Sources:
    batch, outputs = range(1 - given.input.ndim, 0), ["out"][: given.weight.ndim - 1]
    yield from by_labels(given.input, [*batch, "in"], made, [*batch, *outputs])
    yield from by_labels(given.weight, [*outputs, "in"], made, [*batch, *outputs])
    yield from elementwise(made, given.bias)


@rule("bilinear")
def _bilinear(given: Any, made: Node) -> Sources:
    batch = range(made.ndim - 1)
    labels = [[*batch, "left"], [*batch, "right"], ["out", "left", "right"], ["out"]]
    for tensor, own in zip(given.tensors, labels, strict=False):
        yield from by_labels(tensor, own, made, [*batch, "out"])


@rule("einsum")
def _einsum(given: Any, made: Node) -> Sources:
    inputs, output = links.einsum_labels(given.equation, [each.ndim for each in given.tensors])
    for tensor, labels in zip(given.tensors, inputs, strict=True):
        yield from by_labels(tensor, labels, made, output)


@rule("cdist")
def _distances(given: Any, made: Node) -> Sources:
    for tensor, own in zip(given.tensors, (-2, -1), strict=True):
        labels = [*range(-tensor.ndim, -2), own, "features"]
        yield from by_labels(tensor, labels, made, range(-made.ndim, 0))


@rule(
    "linalg_inv_ex linalg_cholesky_ex linalg_matrix_exp linalg_pinv linalg_det linalg_slogdet "
    "linalg_svd linalg_svdvals linalg_eig linalg_eigvals linalg_eigh linalg_eigvalsh linalg_qr "
    "linalg_lu linalg_lu_factor_ex linalg_solve linalg_solve_ex linalg_solve_triangular "
    "linalg_lu_solve lu_solve lu_unpack geqrf ormqr linalg_householder_product "
    "linalg_lstsq cholesky cholesky_solve cholesky_inverse triangular_solve _linalg_svd "
    "_linalg_det _linalg_slogdet _linalg_eigh _linalg_solve_ex logdet"
)
def _per_matrix(given: Any, made: Node) -> Sources:
    """Each matrix of a batch is taken as a whole."""
    rank = max(each.ndim for each in given.tensors) - 2
    for tensor in given.tensors:
        # Whether a second operand is matrices or vectors shows in the result.
        is_vectors = tensor is not given.input and tensor.ndim == given.results[0].ndim == rank + 1
        own = max(tensor.ndim - 2 + is_vectors, 0)
        labels = [*range(rank - own, rank), "row", "column"][: tensor.ndim]
        link = links.by_labels(tensor.shape, labels, made.shape, range(made.ndim))
        # A solution has the axes of its right-hand side.
        is_right_side = "solve" in given.name and tensor is getattr(given, "B", given.input)
        is_kept = is_right_side and not made.number and tensor.shape == made.shape
        yield tensor, links.WithAxisMap(link, ()) if is_kept else link


@rule("multinomial searchsorted")
def _per_lane(given: Any, made: Node) -> Sources:
    yield from by_labels(
        given.input, [*range(given.input.ndim - 1), "lane"], made, range(made.ndim)
    )
    yield from elementwise(made, getattr(given, "self", None)) * (given.name == "searchsorted")


@rule("bucketize isin")
def _look_among(given: Any, made: Node) -> Sources:
    yield from elementwise(made, given.input)
    yield from in_full(made, *(each for each in given.tensors if each is not given.input))


@rule("bincount histc histogram _unique2 unique_dim unique_consecutive repeat_interleave.Tensor")
def _counts(given: Any, made: Node) -> Sources:
    """Each result depends on all the values, since they decide where each is counted."""
    return in_full(made, *given.tensors)


@rule("nll_loss_nd")
def _class_loss(given: Any, made: Node) -> Sources:
    own, target, labels = given.input.shape, given.target, given.target.read()
    axis, total = min(1, len(own) - 1), links.reduced(target.shape, range(target.ndim), ())
    places = links.same_order(target.shape, made.shape) if made.ndim else total
    shape = (*own[:axis], 1, *own[axis + 1 :])
    picked = links.gathered_axes_only(own, shape, axis)
    if labels is not None:
        classes = np.where(labels == given.ignore_index, 0, labels)
        picked = links.gathered(own, classes.reshape(shape), axis)
    yield (
        given.input,
        links.in_turn(links.in_turn(picked, links.same_order(shape, target.shape)), places),
    )
    yield target, places
    yield from in_full(made, given.weight)


@rule(
    "mse_loss l1_loss smooth_l1_loss huber_loss soft_margin_loss binary_cross_entropy "
    "binary_cross_entropy_with_logits"
)
def _pointwise_loss(given: Any, made: Node) -> Sources:
    for each in given.tensors:
        yield from by_labels(each, range(-each.ndim, 0), made, range(-made.ndim, 0))


@rule("quantile nanquantile")
def _quantile(given: Any, made: Node) -> Sources:
    axes, labels = _reduced_axes(given), range(given.input.ndim)
    kept = [~x if x in axes else x for x in labels if given.keepdim or x not in axes]
    goals = ["q"] * (made.ndim - len(kept)) + [*map(str, kept)]
    yield from by_labels(given.input, map(str, labels), made, goals)
    yield from by_labels(given.q, ["q"] * (made.ndim - len(kept)), made, goals)


@rule("addbmm")
def _sum_of_products(given: Any, made: Node) -> Sources:
    yield from elementwise(made, given.input)
    yield from by_labels(given.batch1, "brs", made, "rc")
    yield from by_labels(given.batch2, "bsc", made, "rc")


@rule("ctc_loss")
def _alignment_loss(given: Any, made: Node) -> Sources:
    labels = ["time", 0, "classes"] if given.input.ndim == 3 else ["time", "classes"]
    yield from by_labels(given.input, labels, made, range(made.ndim))
    yield from by_labels(
        given.targets, [0, "time"][2 - given.targets.ndim :], made, range(made.ndim)
    )
