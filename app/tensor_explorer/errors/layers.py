"""Explains why a linear, convolution, norm or embedding layer cannot take its input.

`history` is the step (operation) that made the input, then the maker of its first input, and so on.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import prod

from ..core import Shape
from ..core.errors import counted
from ..traces.model import Clash, Note, Step
from ..traces.operation_names import FLATTENS, RESHAPES
from .notes import error_note

_SPATIAL_AXES = {1: "length", 2: "height, width", 3: "depth, height, width"}
_MAX_FIGURE_ROWS = 8


def _times(sizes: Sequence[int]) -> str:
    return " × ".join(map(str, sizes))


def _step_text(step: Step) -> str:
    return f"{step.operation} on line {step.span.line}" if step.span else step.operation


def _step_that_sized(history: Sequence[Step], axis: int) -> Step | None:
    """The latest step that changed the size of an axis."""
    for step in history:
        before, after = step.inputs[0].tensor.shape if step.inputs else (), step.output.tensor.shape
        if len(before) != len(after) or before[axis] != after[axis] or _has_weight(step):
            return step
    return None


def _has_weight(step: Step) -> bool:
    return step.operation == "linear" or step.operation.startswith("conv")


def _shape_history(history: Sequence[Step]) -> tuple[str, ...]:
    """A table of the steps that changed the shape, the earliest first."""
    changes = [
        step
        for step in history
        if not step.inputs or step.inputs[0].tensor.shape != step.output.tensor.shape
    ][:_MAX_FIGURE_ROWS]
    width = max((len(_step_text(step)) for step in changes), default=0)
    rows = [f"{_step_text(step):{width}}  {step.output.tensor.shape}" for step in reversed(changes)]
    return tuple(rows) if len(rows) > 1 else ()


def failed_linear(shape: Shape, weight: Shape, history: Sequence[Step]) -> list[Note]:
    """Explain an input whose last axis is not the weight's `in_features`."""
    outputs, wanted = weight
    rule = (
        f"A Linear layer works on the last axis alone. This one has in_features={wanted}, but the "
        f"last axis of {shape} has size {shape[-1]}."
    )
    clashes = [Clash.of_sizes(0, shape, -1, wanted), Clash.of_sizes(1, weight, 1, shape[-1])]
    maker = _step_that_sized(history, -1)
    merged: Shape = ()
    if maker is not None and maker.operation in RESHAPES | FLATTENS:
        merged = maker.inputs[0].tensor.shape
    # Sizes often agree by chance. Features that were just made are surely in the right place.
    are_features = maker is not None and (len(merged) > len(shape) or maker.operation == "linear")
    if remedy := _flatten_for_linear(shape, wanted, merged, are_features):
        return error_note(rule, remedy, clashes=clashes)
    if len(shape) > 3 and not are_features:
        advice = (
            "A flatten seems to be missing before it. After x.flatten(1) or nn.Flatten(), each "
            f"sample has {_times(shape[1:])} = {prod(shape[1:])} features, so in_features should "
            f"be {prod(shape[1:])}."
        )
        origin = ""
    else:
        advice = (
            f"For this input, in_features should be {shape[-1]}: nn.Linear({shape[-1]}, "
            f"{outputs}). nn.LazyLinear({outputs}) works it out from its first input."
        )
        origin = _origin_of_features(shape[-1], maker, merged) if maker else ""
    other = "" if are_features else _features_elsewhere(shape, wanted)
    return error_note(rule, origin, advice, other, figure=_shape_history(history), clashes=clashes)


def _flatten_for_linear(shape: Shape, wanted: int, merged: Shape, are_features: bool) -> str:
    """Advise a flatten, if the layer is right and one is missing or wrong."""
    if len(merged) > 1 and prod(merged[1:]) == wanted and shape[0] != merged[0]:
        return (
            f"Before it was reshaped the input was {merged}, with {wanted} values in each sample. "
            "Keep the batch axis out of the flatten: x.flatten(1), or x.view(x.size(0), -1)."
        )
    starts = range(1, len(shape) - 1)
    for start in starts if are_features else (*starts, 0):
        if prod(shape[start:]) == wanted:
            return (
                f"A flatten is missing: {_times(shape[start:])} = {wanted}, so give the layer "
                f"x.flatten({start}), of shape {(*shape[:start], wanted)}. Flatten, view and "
                "reshape return a new tensor and leave x as it was, so pass on what they return."
            )
    return ""


def _features_elsewhere(shape: Shape, wanted: int) -> str:
    if wanted == 1 and len(shape) == 1:
        return f"But if these are {shape[0]} samples of one feature, pass x.unsqueeze(1)."
    if wanted not in shape or wanted == 1:
        return ""
    axis = max(axis for axis, size in enumerate(shape) if size == wanted)
    move = "x.T" if len(shape) == 2 else f"x.movedim({axis}, -1)"
    return f"But if axis {axis}, of size {wanted}, holds the features, put it last with {move}."


def _origin_of_features(features: int, maker: Step, merged: Shape) -> str:
    for start in (*range(1, len(merged) - 1), 0):
        if len(sizes := merged[start:]) > 1 and prod(sizes) == features:
            is_picture = start == 1 and len(sizes) > 2 and sizes[0] > 1
            factors = f"{sizes[0]} channels × {_times(sizes[1:])}" if is_picture else _times(sizes)
            return (
                f"That is {features} = {factors}, which {_step_text(maker)} merged from {merged}."
            )
    if maker.operation == "linear":
        return f"That is the out_features of the layer before, {_step_text(maker)}."
    return f"That size comes from {_step_text(maker)}."


def failed_channels(
    shape: Shape,
    spatial: int,
    wanted: int,
    setting: str,
    history: Sequence[Step],
    weight: tuple[Shape, int] | None = None,
) -> list[Note]:
    """Explain a wrong number of channels. `setting` is the layer's name for that number.

    `weight` is the shape of a weight, with its axis for these channels.
    """
    axis = len(shape) - spatial - 1
    layout = f"({'batch, ' if axis else ''}channels, {_SPATIAL_AXES[spatial]})" if spatial else ""
    rule = (
        f"The layer reads {shape} as {layout or '(batch, channels)'}, so the number of "
        f"channels is {shape[axis]}, but it has {setting}={wanted}."
    )
    clashes = [Clash.of_sizes(0, shape, axis, wanted)]
    if weight and weight[0][weight[1]] == wanted:
        clashes.append(Clash.of_sizes(1, *weight, shape[axis]))
    why = partial(error_note, rule, clashes=clashes)
    maker = _step_that_sized(history, axis)
    if maker is not None and _has_weight(maker) and (maker.operation != "linear" or not spatial):
        return why(
            f"That number comes from {_step_text(maker)}, so {setting} should be {shape[axis]}.",
        )
    if spatial and shape[-1] == wanted:
        order = (*range(axis), len(shape) - 1, *range(axis, len(shape) - 1))
        habit = "as image libraries store them (NHWC)" if spatial == 2 else "as in a sequence"
        return why(
            f"The channels seem to be on the last axis, {habit}. Move them with "
            f"x.permute{order}, which gives {tuple(shape[each] for each in order)}. A reshape to "
            "that shape would mix the values up.",
        )
    if spatial and not axis and wanted == 1:
        return why(
            f"If these are {shape[0]} samples with one channel each, add the channel axis with "
            "x.unsqueeze(1).",
        )
    return why(f"For this input, {setting} should be {shape[axis]}.")


def failed_axis_count(shape: Shape, spatial: int, channels: int | None = None) -> list[Note]:
    """Explain a wrong number of axes, for a layer that takes batch, channels and `spatial` more."""
    names = f"batch, channels, {_SPATIAL_AXES[spatial]}" if spatial else "batch, channels"
    rule = f"The layer takes {spatial + 2} axes, ({names}), and {shape} has {len(shape)}."
    count = f"{counted(len(shape), 'axis', 'axes')} ≠ {spatial + 2}"
    why = partial(error_note, rule, clashes=[Clash(0, shape, None, count)])
    lacking = spatial + 2 - len(shape)
    if lacking == 1 and channels == 1 != shape[0]:
        return why("The channel axis seems to be missing: add it with x.unsqueeze(1).")
    if lacking == 1:
        return why("If this is a single sample, add the batch axis with x.unsqueeze(0).")
    if lacking == 2 and channels in (1, None):
        return why("For one sample with one channel, add both axes with x[None, None].")
    if lacking < 0 and 1 in shape:
        return why(f"If axis {shape.index(1)} is spare, use x.squeeze({shape.index(1)}).")
    if len(shape) - 2 in _SPATIAL_AXES:
        return why(f"The layer for {len(shape)} axes is the one ending in {len(shape) - 2}d.")
    return why()


def failed_window(padded: Shape, spans: Shape, history: Sequence[Step]) -> list[Note]:
    """Explain a kernel that does not fit into its input."""
    return error_note(
        f"The kernel spans {_times(spans)}, and with its padding the input is {_times(padded)}, so "
        "there is no place to put it. Every convolution without padding, every stride and every "
        "pooling shrinks the input. Start from a larger one, add padding, or use a smaller kernel "
        "or fewer such layers.",
        figure=_shape_history(history),
    )


def failed_dtype(given: str, wanted: str) -> list[Note]:
    """Explain an input of one dtype, such as "float64", to a layer with weights of another."""
    cause = ""
    if given == "float64":
        cause = "NumPy makes float64 by default, and from_numpy and torch.tensor keep that."
    elif given == "uint8":
        cause = "Pictures are often loaded as uint8, from 0 to 255."
    elif "int" in given:
        cause = "Whole numbers, as from torch.arange or torch.tensor([1, 2]), make integer tensors."
    cast = {"float32": "float()", "float64": "double()"}.get(wanted, f"to(torch.{wanted})")
    return error_note(
        f"A layer does not convert its input: this one is {given}, and the weights are {wanted}.",
        cause,
        f"Convert the input with x.{cast}.",
    )


def failed_ids(dtype: str) -> list[Note]:
    """Explain why an embedding takes only integers."""
    return error_note(
        f"An embedding looks up rows by their numbers, so it takes integers, not {dtype}. "
        "If they are whole numbers, convert them with ids.long(): torch.Tensor(...), zeros and "
        "ones make floats. For features that are not ids, use nn.Linear."
    )


def failed_id(found: int, largest: int, table: Shape) -> list[Note]:
    """Explain an id that an embedding has no row for."""
    rows, clashes = table[0], [Clash.of_entry(1, table, 0, found)]
    rule = f"An embedding with num_embeddings={rows} has rows 0 to {rows - 1}."
    if found < 0:
        return error_note(
            rule,
            "Negative ids do not count from the end, so give padding its own row.",
            clashes=clashes,
        )
    return error_note(
        rule,
        f"The largest id here is {largest}, so it needs num_embeddings of at least {largest + 1}. "
        "In a table of positions, this means that the sequence is longer than the table.",
        clashes=clashes,
    )


def failed_batch_norm(shape: Shape, spatial: int, channels: int) -> list[Note]:
    """Explain a wrong number of axes for batch norm."""
    if len(shape) == 2 and shape[1] == channels:
        clashes = [Clash(0, shape, None, f"2 axes ≠ {spatial + 2}")]
        text = f"For rows of features such as {shape}, use the layer ending in 1d."
        return error_note(text, clashes=clashes)
    return failed_axis_count(shape, 0 if spatial == len(shape) == 1 else spatial, channels)


def failed_single_value(shape: Shape) -> list[Note]:
    """Explain why batch norm cannot train on one value for each channel."""
    return error_note(
        "In training, batch norm takes each channel's mean and variance over the batch, and "
        f"{shape} has only one value for each channel. To predict for one sample, call "
        "model.eval() first. If this is the last batch of an epoch, give the DataLoader "
        "drop_last=True."
    )


def failed_layer_norm(shape: Shape, normalized: Shape) -> list[Note]:
    """Explain an input that does not end in `normalized_shape`."""
    rule = f"The layer normalises over the last axes, so the input has to end in {normalized}."
    ending = shape[-len(normalized) :]
    remedy = f"For {shape}, normalized_shape should be {ending[0] if len(ending) == 1 else ending}."
    if len(normalized) == 1 and normalized[0] in shape[1:]:
        axis = shape.index(normalized[0], 1)
        remedy += f" To normalise over axis {axis} instead, put it last with x.movedim({axis}, -1)."
    pairs = zip(range(-1, -len(shape) - 1, -1), reversed(normalized), strict=False)
    clashes = [Clash.of_sizes(0, shape, axis, n) for axis, n in pairs if shape[axis] != n]
    return error_note(rule, remedy if len(shape) >= len(normalized) else "", clashes=clashes)
