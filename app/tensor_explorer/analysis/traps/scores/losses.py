"""Finds losses and softmaxes that are given the wrong thing, as probabilities for logits."""

import ast
import re
from collections.abc import Iterator

from ....traces import properties as facts
from ....traces.model import Edit, Operand, Step, Trap
from ....traces.syntax import text_of
from ...labels import expressions_of
from ..arguments import (
    constructor_of,
    replace_anywhere,
    rewrite_input,
    settings_of,
    settings_span,
    with_keywords,
)
from ..fixes import Rewrite, call_of, parenthesised, replace_node
from ..formatting import axis_of, line_of, shape_of
from ..history import Found, History, is_elementwise, only_moves
from .distributions import Distributions, Held
from .tensors import compact_values, is_mask, layer_behind

_MOST_SCALE = 10
"""Probabilities that are scaled by more than this can serve as logits."""
_TOO_LATE = "A loss is weighted after it has been reduced"
_CLASSES = re.compile(r"(n_?|num_?)?(class(es)?|labels|tags|vocab(_?size)?)|V", re.IGNORECASE)


def loss_traps(distributions: Distributions, history: History) -> Iterator[Found]:
    for each in (*distributions.softmaxes, *distributions.sigmoids):
        held = distributions.held_by(each.scores)
        is_again = held and {held.axes[axis] for axis in each.lane} == {*held.softmax.lane}
        if held and is_again and _is_squashed(held):
            yield _squashed_twice(held, each.step, "does the same again")
    for step in history.steps:
        if (loss := step.fact(facts.Scores)) is None:
            continue
        yield from _weighted_too_late(step, history)
        if step.fact(facts.AveragesClasses):
            text = (
                'With reduction="mean", kl_div also divides by the number of classes. PyTorch '
                'warns about this: for the divergence itself, use "batchmean".'
            )
            yield step, Trap(text, kind="kl-div-mean", title="kl_div averages over the classes too")
        held = distributions.held_by(loss.prediction)
        if loss.takes == "logits" and held and _is_squashed(held):
            yield _squashed_twice(
                held, step, "is a loss that takes logits, and squashes them itself"
            )
        elif loss.takes == "log probabilities":
            yield from _wrong_content(step, loss.prediction, loss.takes, held, history)
        elif loss.takes == "probabilities" and not held and distributions.held_by(loss.target):
            yield from _swapped(step, loss, history)
        if loss.target_takes in ("probabilities", "log probabilities"):
            held = distributions.held_by(loss.target)
            yield from _wrong_content(step, loss.target, loss.target_takes, held, history)
        yield from _wrong_class_axis(step, loss, history)


def _is_squashed(held: Held) -> bool:
    return held.content == "probabilities" and 0 < held.scale <= _MOST_SCALE


def _squashed_twice(held: Held, user: Step, does: str) -> Found:
    step = held.softmax.step
    text = (
        f"Was this {'softmax' if held.softmax.lane else 'sigmoid'} meant to be here? It gives "
        f"probabilities, but {line_of(user, step)} {does}. Scores between 0 and 1 can never give a "
        "confident result."
    )
    meant, edit = Rewrite()
    if made := constructor_of(step):
        owner = text_of(step, made.func).rpartition(".")[0]
        meant, edit = replace_anywhere(step, made, f"{owner}.Identity()".lstrip("."))
    elif call := call_of(step):
        meant, edit = replace_node(step, call.node, parenthesised(step, call.subject))
    title, span = "Probabilities are taken for logits", settings_span(step)
    return step, Trap(text, kind="squashed-twice", title=title, span=span, meant=meant, fix=edit)


def _wrong_content(
    step: Step, operand: Operand, wanted: str, held: Held | None, history: History
) -> Iterator[Found]:
    if held:
        content: str = held.content if held.scale > 0 else wanted
    else:
        content = "logits" if _holds_logits(operand, wanted, history) else wanted
    if content == wanted:
        return
    is_target = operand is not step.inputs[0]
    text = (
        f"Was this loss meant to get {content}{' as its target' * is_target}? It takes {wanted} "
        "there, and does not convert what it is given."
    )
    axis = next((x.classes for x in step.properties if isinstance(x, facts.Scores)), None)
    method = ".log()" if wanted == "log probabilities" else ".exp()"
    if content == "logits":
        method = f".{'log_' * (wanted != 'probabilities')}softmax({-1 if axis is None else axis})"
    meant, edit = rewrite_input(step, operand, "{}" + method)
    title = f"A loss gets {content} in place of {wanted}"
    yield step, Trap(text, kind="loss-input", title=title, meant=meant, fix=edit)


def _swapped(step: Step, loss: facts.Scores[Operand], history: History) -> Iterator[Found]:
    if is_mask(loss.prediction, history):
        text = (
            "Are the prediction and the target swapped? The first argument holds only 0 and 1, and "
            "the second holds probabilities. The loss takes the log of the first."
        )
        nodes = [*expressions_of(step).values()]
        pairs = zip(nodes, reversed(nodes), strict=True) if len(nodes) == 2 else ()
        edits = [x for a, b in pairs if (x := replace_node(step, a, text_of(step, b)).edit)]
        title = "A loss gets its target first"
        yield step, Trap(text, kind="loss-input", title=title, fix=edits or None)


def _holds_logits(operand: Operand, wanted: str, history: History) -> bool:
    """Whether a tensor is a layer's plain output, or stands in for one, and is out of range."""
    layer, values = layer_behind(operand, history), compact_values(operand)
    if values is None:
        return bool(layer and layer.is_raw)
    made = history.behind(operand, lambda x: only_moves(x) or x.fact(facts.Keeps))
    if wanted == "probabilities":
        return bool(layer and layer.is_raw and values.min() < 0)
    is_raw = layer.is_raw if layer else made and (made.fact(facts.Draws) or not made.inputs)
    return bool(is_raw and values.max() > 0)


def _wrong_class_axis(step: Step, loss: facts.Scores[Operand], history: History) -> Iterator[Found]:
    logits, taken = loss.prediction, loss.classes
    shape = logits.tensor.shape
    if taken is None or len(shape) < 3:
        return
    named = [
        number
        for number, axis in enumerate(logits.axes)
        if any(_CLASSES.fullmatch(name) for part in axis for name in part.code_names)
    ]
    layer = layer_behind(logits, history)
    axis = named[-1] if named else layer.axis if layer else None
    if axis is None or taken in (axis, *named) or shape[axis] == 1:
        return
    # Otherwise the target was shaped to fit, as when a model points at a position.
    if not named and loss.target_takes == "classes" and shape[axis] != shape[taken]:
        return
    text = (
        f"Are the classes on {axis_of(logits, axis)} of {shape_of(logits)}? This loss always "
        f"takes axis {taken} for them."
    )
    moved = [logits, loss.target][: 1 + (loss.target_takes != "classes")]
    rewrites = [rewrite_input(step, each, f"{{}}.movedim({axis}, {taken})") for each in moved]
    edits = [each.edit for each in rewrites if each.edit]
    title = "A loss takes the wrong axis for the classes"
    yield step, Trap(text, kind="class-axis", title=title, fix=edits or None)


def _weighted_too_late(loss: Step, history: History) -> Iterator[Found]:
    """Flag a mask or weights that multiply a loss which is already one number."""
    if loss.output.tensor.shape:
        return
    given = [each.tensor for each in loss.inputs[:2]]
    counts = {size for each in given for size in (each.layout.size, *each.shape[:1])} - {1}
    for step, _ in history.ahead(loss, lambda x: x.fact(facts.Keeps) and not x.output.axes):
        combines = step.fact(facts.Combines)
        if combines and combines.by == "multiply" and step.output.tensor.layout.size in counts:
            text = (
                f"Was this meant to weigh each element's loss? On {line_of(loss, step)} the loss "
                f"has already become one number, which all of {shape_of(step.output)} only scale. "
                'A loss keeps its elements with reduction="none".'
            )
            yield step, Trap(text, kind="weighted-too-late", title=_TOO_LATE, fix=_unreduced(loss))
        elif counts and (product := _focal_product(step, history)):
            text = (
                f"Was this meant to weigh each element's loss? On {line_of(loss, product)} the "
                "loss has already become one number, so 1 - exp(-loss) is one weight for easy and "
                'hard elements alike. A loss keeps its elements with reduction="none".'
            )
            edits, node = [_unreduced(loss)], product.place.site.node
            if isinstance(node, ast.expr) and not any(
                x.fact(facts.Reduces) for x, _ in history.ahead(product, is_elementwise)
            ):
                edits.append(
                    replace_node(product, node, f"{parenthesised(product, node)}.mean()").edit
                )
            fix = [*filter(None, edits)] if all(edits) else None
            yield product, Trap(text, kind="weighted-too-late", title=_TOO_LATE, fix=fix)


def _focal_product(step: Step, history: History) -> Step | None:
    """If a step is the exp of `(1 - exp(-loss)) ** gamma * loss`, the product with the loss."""
    if step.fact(facts.Applies) != facts.Applies("exp"):
        return None
    loss = history.behind(step.inputs[0], lambda x: x.fact(facts.Keeps))

    def takes_loss(reader: Step) -> bool:
        trails = ([*history.trail(each)] for each in reader.inputs)
        return any(loss in trail and step not in trail for trail in trails)

    for reader, own in history.readers(step):
        if reader.fact(facts.Combines) == facts.Combines("subtract", 1.0, own):
            for end, _ in history.ahead(reader, lambda x: is_elementwise(x) and not takes_loss(x)):
                if (combines := end.fact(facts.Combines)) and combines.by == "multiply":
                    return end
    return None


def _unreduced(loss: Step) -> Edit | None:
    if (node := settings_of(loss)) is None:
        return None
    return replace_anywhere(loss, node, with_keywords(loss, node, {"reduction": '"none"'})).edit
