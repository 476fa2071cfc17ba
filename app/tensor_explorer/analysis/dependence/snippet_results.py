"""Chooses a snippet's own results to check, and the data that each was computed from."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from ...traces import properties as facts
from ...traces.model import Kind, Operand, Step, Trace
from ...traces.syntax import is_in_method
from ..traps.history import is_gradient, is_training, makes_weight
from .replay import path_between
from .subjects import MAX_INPUTS, Subject, is_data, last_whole, stretch

_MAX_RESULTS, _MAX_SOURCES = 3, 12


def snippet_subjects(trace: Trace, models: Sequence[Subject]) -> Iterator[Subject]:
    """Only the last result is shown, and beside models only if it goes on from one of them."""
    tape = [step for step in trace.tape if step.kind is not Kind.FAILED]
    seen = {(subject.input.key, subject.output.key) for subject in models}
    for number, last in enumerate(_last_steps(trace, tape)):
        steps = _replayable_before(tape, last)
        sources = _sources(tape, steps, last, trace.is_real)[:_MAX_SOURCES]
        ends = {x: last_whole(_after(steps, x), x, last.output) for x in sources}
        end = max(filter(None, ends.values()), key=lambda step: step.number, default=None)
        if end is None:
            continue
        # The keys of an attention share no axis with its result, but are shaped like its queries.
        shapes = {each.tensor.shape for each, own in ends.items() if own is end}
        inputs = [each for each in sources if each.tensor.shape in shapes][:MAX_INPUTS]
        is_last = end is last
        end = _as_named(end, steps, inputs[0])
        title = end.output.name or "the result"
        for input in (each for each in inputs if (each.key, end.output.key) not in seen):
            seen.add((input.key, end.output.key))
            if own := stretch(_after(steps, input), range(end.number + 1)):
                subject = Subject(trace, title, input, end.output, own, sources)
                made = {step.output for step in subject.replay.steps} - {end.output}
                follows = not models or any(model.output in made for model in models)
                is_result = trace.error is None and (end.output.name or is_last)
                is_computed = any(step.kind is not Kind.VIEW for step in subject.replay.steps)
                is_shown = bool(follows and number == 0 and is_result and is_computed)
                # A direct call of forward leaves no call of a layer.
                first = subject.replay.steps[:1]
                is_model = not models and any(is_in_method(x.place, "forward") for x in first)
                yield replace(subject, is_shown=is_shown, is_model=is_model)


def _last_steps(trace: Trace, tape: Sequence[Step]) -> list[Step]:
    """The last steps whose results go no further. Of a long loop, only a first loss counts."""
    backward = next((step.number for step in tape if is_gradient(step)), 0)
    in_training = {step.place for step in tape if step.number < backward}
    used, followed = set[int](), set[object]()
    found: dict[object, Step] = {}
    for back, step in enumerate(reversed(tape)):
        is_at_end = step.number >= trace.step_count - back - bool(trace.failed_step)
        if step.number >= backward and (step.place in in_training or not is_at_end):
            continue
        if step.call and step.operands and step.kind is not Kind.VIEW:
            call = step.place, step.operation, *(each.key for each in step.operands)
            if step.output.storage_number not in used:
                found[call] = step
            else:
                followed.add(call)
            used.update(each.storage_number for each in (*step.operands, step.output))
    # Of a call with several results, the first counts, and only if none goes on.
    by_place: dict[object, Step] = {}
    for step in (step for call, step in found.items() if call not in followed):
        if (
            len(by_place) < _MAX_RESULTS
            and step.place not in by_place
            and not _stays_in_model(trace, step)
        ):
            by_place[step.place] = step
    return [_last_named_view(tape, step) for step in by_place.values()]


def _stays_in_model(trace: Trace, step: Step) -> bool:
    """Whether a model made a result that is not its main one, such as a cache or a last state."""
    calls = (x for x in trace.layer_calls if not x.parent and step.number in x.steps)
    returned = [each.storage_number for call in calls for each in call.outputs[:1]]
    return bool(returned) and step.output.storage_number not in returned


def _last_named_view(tape: Sequence[Step], step: Step) -> Step:
    """The last variable that shows all of a step's result, as after merging heads."""
    made = step.output
    for view in takewhile(lambda each: each.number > step.number, reversed(tape)):
        is_whole = view.output.tensor.layout.size == made.tensor.layout.size
        if view.output.storage_number == made.storage_number and view.output.name and is_whole:
            return view
    return step


def _replayable_before(tape: Sequence[Step], last: Step) -> Sequence[Step]:
    """The steps up to `last`, back to a gap in the tape or to a step of training."""
    end = tape.index(last)
    start = bisect_left(range(end), last.number - end, key=lambda n: tape[n].number - n)
    breaks = (n for n in range(end, start, -1) if is_training(tape[n]))
    return tape[next(breaks, start - 1) + 1 : end + 1]


def _sources(
    tape: Sequence[Step], steps: Sequence[Step], last: Step, is_real: bool
) -> list[Operand]:
    """The data that a step's result is computed from: no weights, gradients or masks.

    Constants, ranges and other integers than ids count only where there is nothing else.
    """
    makers = {x.output.storage_number: x for x in reversed(tape) if x.kind is not Kind.WRITE}
    needed, ids = {last.output.storage_number}, set[int]()
    found: dict[int, dict[object, Operand]] = {}
    for step in reversed(steps):
        number = step.output.storage_number
        if number not in needed or number in ids or step.kind is Kind.VIEW or not step.operands:
            continue
        if _is_collected(step, makers):
            continue
        if step.kind is not Kind.WRITE:
            found.pop(number, None)
        if looks_up := step.fact(facts.LooksUp):
            ids.add(looks_up.ids.storage_number)
        for each in reversed(step.operands):
            needed.add(each.storage_number)
            found[each.storage_number] = {each.key: each} | found.pop(each.storage_number, {})
    weights = {step.output.storage_number for step in tape if makes_weight(step)}
    data, plain = list[Operand](), list[Operand]()
    for operand in (each for views in reversed(found.values()) for each in views.values()):
        number = operand.storage_number
        maker = makers.get(number)
        is_given = maker is None or maker.kind is Kind.VIEW
        # A layer makes its weights without a step. A real run may begin with data in a variable.
        is_variable = is_real and operand.name and not operand.requires_grad
        if number in weights or (is_given and operand.library == "torch" and not is_variable):
            continue
        # Data that has a name is shown as it was made, before any view of it.
        if maker and maker.kind is Kind.NEW and maker in steps and number not in ids:
            operand = maker.output if maker.output.name and maker.output.axes[1:] else operand
        if is_data(operand) and not (maker and is_gradient(maker)):
            is_other = operand.tensor.dtype.kind in "iu" and number not in ids
            is_plain = is_other or _is_counted(maker, makers)
            (plain if is_plain else data).append(operand)
    return [*dict.fromkeys(data or plain)]


def _is_counted(maker: Step | None, makers: dict[int, Step]) -> bool:
    """Whether a step makes a constant or a range, or positions from a running count."""
    if maker and maker.fact(facts.Combines) and maker.inputs:
        before = makers.get(maker.inputs[0].storage_number)
        return bool(before and before.fact(facts.Accumulates))
    return bool(maker and any(map(maker.fact, (facts.Constant, facts.Counts, facts.Accumulates))))


def _is_collected(step: Step, makers: dict[int, Step]) -> bool:
    """Whether a step only puts new samples together as a batch."""
    made = (makers.get(each.storage_number) for each in step.inputs)
    is_higher = all(len(each.axes) < len(step.output.axes) for each in step.inputs)
    is_new = all(each and each.kind is Kind.NEW for each in made)
    is_arithmetic = step.fact(facts.Contracts) or step.fact(facts.Combines)
    return not is_arithmetic and len(step.inputs) > 1 and is_higher and is_new


def _after(steps: Sequence[Step], input: Operand) -> Sequence[Step]:
    """The steps from the one that first reads a tensor, or from just after it was made."""
    for number, step in enumerate(steps):
        if step.output is input or any(map(input.is_same_as, step.operands)):
            return steps[number + (step.output is input) :]
    return ()


def _as_named(end: Step, steps: Sequence[Step], input: Operand) -> Step:
    """Go back to a variable or a layer's result, over steps such as the `abs` in a print."""
    for step in reversed(path_between(_after(steps, input), input, [end.output])):
        is_plain = any(map(end.fact, (facts.Applies, facts.Keeps, facts.Compares, facts.Permutes)))
        if end.output.name or not is_plain:
            break
        if step.output.key == end.inputs[0].key and step is not end:
            end = step
    return end
