"""Finds a `backward`, a `step`, a `zero_grad` or a clip that is missing or out of order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from ....traces.events import BackwardPass, Clip, GradientUse, Leaf, Optimizer
from ....traces.model import Event, Kind, Place, Trap
from ..formatting import line_of
from ..history import Found, History, values_of
from .models import Models

Life = Sequence[GradientUse]
"""What happened to one `.grad`, from the pass that filled it until it was emptied."""


def gradient_traps(history: History, models: Models) -> Iterator[Found]:
    optimizers = history.trace.events_of(Optimizer)
    for optimizer in optimizers:
        yield from _idle_steps(history, optimizer, any(each.updates_at for each in optimizers))
        if len(set(optimizer.leaves)) < len(optimizer.leaves):
            text = "A parameter is listed twice in one group, so each step moves it twice."
            trap = Trap(text, kind="parameter-listed-twice", title="A parameter is listed twice")
            yield from history.at(optimizer, trap)
    yield from _idle_clips(history)
    used_anywhere = {place for leaf in models.leaves for place in _passes_used(leaf, "read")}
    for leaf in models.leaves:
        name, stepped = models.name_of(leaf), _passes_used(leaf)
        for life in leaf.histories:
            if added := _uncleared(history, leaf, life, bool(optimizers)):
                text = (
                    f"backward added to {name}.grad, which still held the gradient of an earlier "
                    "pass, so it is now the sum of both. Unless that is meant, clear it first with "
                    "zero_grad(), .grad.zero_() or .grad = None."
                )
                title = "The gradient was not cleared"
                yield from history.at(added, Trap(text, kind="gradient-not-cleared", title=title))
            yield from _late_clip(history, life)
            unused = [*takewhile(lambda use: use.what != "step", reversed(life))][::-1]
            # After a step it may be a by-product, as in a GAN of which only one half is shown.
            is_wanted = len(unused) == len(life) or len(optimizers) > 1
            if (
                leaf.optimizers
                and is_wanted
                and {use.what for use in unused} == {"backward", "clear"}
            ):
                yield from _lost(history, leaf, name, unused, stepped, used_anywhere)


def _passes_used(leaf: Leaf, *also: str) -> set[Place]:
    """The places of the backward passes whose gradient for a leaf went into a step."""
    return {
        use.at.place
        for life in leaf.histories
        for number, use in enumerate(life)
        if use.what == "backward" and any(x.what in ("step", *also) for x in life[number:])
    }


def _between(life: Life, what: str) -> Event | None:
    """The first backward pass that came between two uses of this sort."""
    places = [number for number, use in enumerate(life) if use.what == what]
    inner = life[places[0] : places[-1]] if places else ()
    return next((use.at for use in inner if use.what == "backward"), None)


def _uncleared(history: History, leaf: Leaf, life: Life, has_optimizer: bool) -> Event | None:
    """The pass that added to a gradient which had served its purpose."""
    if leaf.has_use("step"):
        return _between(life, "step")  # Several passes for one step are usual.
    if added := _between(life, "read"):
        return added
    passes = [use.at for use in life if use.what == "backward"]
    # Code that has cleared this gradient before knows that it adds up.
    is_known = life is not leaf.histories[0] and leaf.histories[0][-1].what == "clear"
    if len(passes) < 2 or leaf.is_parameter or has_optimizer or is_known:
        return None
    # A loop over batches that is read at its end is accumulation, unless it only repeats itself.
    is_loop = passes[0].place is passes[1].place
    return None if is_loop and not _doubles(history, leaf, passes[1]) else passes[1]


def _doubles(history: History, leaf: Leaf, added: Event) -> bool:
    for step in history.at_place.get(added.place, ()):
        if step.number > added.after and step.kind is Kind.WRITE:
            before, after = values_of(step.inputs[0]), values_of(step.output)
            if before is not None and after is not None and before.size == leaf.size:
                return bool(np.array_equal(before, after / 2))
    return False


def _late_clip(history: History, life: Life) -> list[Found]:
    order = [use.what for use in life if use.what in ("step", "clip")]
    if order[:1] != ["step"] or order[-1] != "clip":
        return []
    step, clip = (next(x.at for x in life if x.what == what) for what in ("step", "clip"))
    text = (
        f"Was this meant to come before the step on {line_of(step.place)}? That has already used "
        "the gradients as they were, and nothing uses the clipped ones."
    )
    title = "The gradients are clipped after the step"
    return history.at(clip, Trap(text, kind="clip-after-step", title=title))


def _idle_clips(history: History) -> Iterator[Found]:
    clips = history.trace.events_of(Clip)
    working = {clip.place for clip in clips if clip.has_gradients}
    for clip in (each for each in clips if each.place not in working):
        text = (
            "Was this meant to come after backward()? It finds no gradient to clip. Note that what "
            "parameters() returns can be gone through only once."
        )
        yield from history.at(
            clip, Trap(text, kind="clip-without-gradient", title="This clips nothing")
        )


def _lost(
    history: History, leaf: Leaf, name: str, life: Life, stepped: set[Place], used: set[Place]
) -> list[Found]:
    """The trap for a gradient that was cleared unused, unless it was another loss's by-product."""
    filled, cleared = life[0].at, life[-1].at
    steps = (step for optimizer in leaf.optimizers for step in optimizer.steps.values())
    is_idle = not stepped and any(step.after >= cleared.after for step in steps)
    if filled.place in stepped or (is_idle and filled.place not in used):
        text = (
            f"Is this in the right place? It clears the gradient that {line_of(filled.place)} left "
            f"in {name}, before any step has used it."
        )
        title = "The gradients are cleared before the step"
        return history.at(cleared, Trap(text, kind="gradient-cleared-early", title=title))
    if filled.place in used:
        return []
    text = (
        f"Was a step meant to use these gradients? They reach {name}, and are cleared on "
        f"{line_of(cleared.place)} with no step in between, so this loss trains nothing."
    )
    title = "No step uses this backward pass"
    return history.at(filled, Trap(text, kind="backward-without-step", title=title))


def _idle_steps(history: History, optimizer: Optimizer, others_train: bool) -> Iterator[Found]:
    numbers = (number for leaf in optimizer.leaves for number in leaf.storage_numbers)
    is_used = any(step.output.requires_grad for x in numbers for step in history.uses(x))
    if not is_used and not history.trace.events_of(BackwardPass):
        return  # Nothing is being trained, as when a schedule is tried out.
    for place, step in optimizer.steps.items():
        # A part that is frozen on purpose may keep its optimizer.
        is_frozen = not any(leaf.requires_grad for leaf in optimizer.leaves)
        if place in optimizer.updates_at or (is_frozen and others_train):
            continue
        text = (
            "step() changed nothing, since none of the optimizer's parameters has a gradient. Call "
            "backward() after zero_grad() and before step(), and check that the optimizer on "
            f"{line_of(optimizer.place)} was given the parameters of this model."
        )
        title = "step() changed nothing"
        yield from history.at(step, Trap(text, kind="step-without-gradient", title=title))
