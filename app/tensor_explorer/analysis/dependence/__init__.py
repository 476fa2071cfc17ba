"""Works out who sees whom, by changing part of an input and replaying the recorded calls.

`grids.py` states the facts about each subject. Then the rules in `leaks/`
compare those with an intent that the code shows.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from ...traces.model import NotReplayable, Step, Trace, Trap
from . import grids
from .cells import follow_cell, seen_by
from .filling import fill_grids
from .leaks.future import future_leak
from .leaks.intent import Finding
from .leaks.padded_cells import padded_keys
from .leaks.padding import padding_leak
from .leaks.samples import mixed_samples
from .model import Dependence
from .model_calls import model_subjects
from .replay import Work
from .snippet_results import snippet_subjects
from .subjects import Subject

__all__ = ["check_subjects", "find_dependences", "follow_cell", "seen_by"]

# In the units of `Replay.cost`.
_FOR_ONE_REPLAY, _FOR_A_RUN = 400_000, 12_000_000
_Flagged = dict[object, tuple[Step, Trap]]


def find_dependences(trace: Trace, found: list[Dependence]) -> Iterator[None]:
    """Add each model's grids to `found`, and its leaks to the trace as traps.

    This yields after each short piece of work, so that a caller can do other things in between.
    """
    models = [*model_subjects(trace)]
    yield from check_subjects(trace, chain(models, snippet_subjects(trace, models)), found)


def check_subjects(
    trace: Trace, subjects: Iterable[Subject], found: list[Dependence]
) -> Work[dict[Subject, Dependence]]:
    """Do that for these subjects. The result also has the grids that are not worth showing."""
    left, flagged, checked = float(_FOR_A_RUN), _Flagged(), dict[Subject, Dependence]()
    for subject in _connected(subjects):
        replay = subject.replay
        every = grids.empty_grids(replay, subject.output)
        yield from fill_grids(subject, every, min(left / 20, _FOR_ONE_REPLAY))
        left -= replay.cost * sum(len(grid.columns) for grid in every)
        # One cause often breaks several rules, so the first is enough.
        for rule in (mixed_samples, future_leak, padding_leak)[: 3 if subject.is_main else 1]:
            with suppress(NotReplayable):
                if finding := (yield from rule(subject, every)):
                    _report(trace, finding, flagged)
                    break
        dependence = Dependence(subject.title, subject.input, subject.output, replay, every)
        checked[subject] = dependence
        if _is_news(dependence, subject, found):
            found.append(dependence)
        yield
    return checked


def _connected(subjects: Iterable[Subject]) -> Iterator[Subject]:
    for subject in subjects:
        if subject.is_connected:
            yield subject
            yield from padded_keys(subject) if subject.is_main and subject.replay.baseline else ()


def _report(trace: Trace, finding: Finding, flagged: _Flagged) -> None:
    """Mark a grid's leaks, and raise its trap unless another result has shown the same leak."""
    grid, leak, kind = finding.grid, finding.leak, finding.trap.kind
    places = [(kind, step.span) for step in (finding.step, *(leak.crossing if leak else ()))]
    # A quick rule may have named the cause already, and more exactly.
    trap = next(
        (x for x in finding.step.notes if isinstance(x, Trap) and x.kind != "warning"), finding.trap
    )
    if trace.hides(finding.step.span_of(trap), trap):
        return
    grid.trap = next(filter(None, map(flagged.get, places)), (finding.step, trap))
    grid.leaks, grid.intent = finding.leaks, finding.intent
    grid.frozen = leak.frozen if leak else ()
    flagged |= dict.fromkeys(places, grid.trap)
    trace.add_trap(*grid.trap)


def _is_news(dependence: Dependence, subject: Subject, found: Sequence[Dependence]) -> bool:
    shown = {grid.trap for each in found for grid in each.grids}
    if any(grid.trap and grid.trap not in shown for grid in dependence.grids):
        return True
    is_repeat = any((x.title, x.text) == (dependence.title, dependence.text) for x in found)
    # A later input that moves nothing, such as a loss's target, has nothing to show.
    is_still = all(grid.columns and not grid.sees.any() for grid in dependence.grids)
    is_first = subject.is_model and all(each.title != dependence.title for each in found)
    return bool(subject.is_shown and dependence.grids and (is_first or not (is_repeat or is_still)))
