"""Builds the JSON shown beside the user's code: each line's shapes and flags."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from ...analysis.lines import LineResult, lines_of
from ...analysis.results import Result
from ...scene.text import RichText, TextRun, as_tuple
from ...traces.caching import cached_for_trace
from ...traces.factors import axis_name
from ...traces.model import Step, Trace
from .colouring.trace_colours import colours_of

Json = dict[str, Any]


class CodeAnnotations:
    """The annotations of one trace (a recorded run). `annotations_of` makes and caches them.

    Text goes to the page as strings and coloured `TextRun`s, never as HTML.
    """

    def __init__(self, trace: Trace) -> None:
        self._trace, self._lines = trace, lines_of(trace)
        self._colours = colours_of(tuple(trace.steps))
        self.shape = cache(self._shape)

    def details(self, chosen: Step | None, panels: Collection[str]) -> Json:
        """The annotations for the function call or loop iteration that the `chosen` step is in."""
        occurrences = self._lines.occurrences(chosen) if chosen else []
        return {
            "step": chosen and chosen.number,
            "lines": [self._line(line, panels) for line in self._lines.at(chosen)],
            "occurrences": [
                [
                    each.step.number,
                    each.label + " (trap)" * (each.has_trap and "traps" in panels),
                ]
                for each in occurrences
            ],
        }

    def _line(self, line: LineResult, panels: Collection[str]) -> Json:
        """One line's shapes and flags ("trap", "copy", "error"), each with the step to jump to."""
        marked = (("trap", line.traps, "traps"), ("copy", line.copies, "storage"))
        flags: dict[str, Step | None] = {
            word: steps[0] for word, steps, panel in marked if steps and panel in panels
        }
        text = [line.remark] if line.remark else self._shapes(line.results)
        if line.has_error or line.leads_to_error:
            flags["error" if line.has_error else "led to error"] = self._trace.failed_step
        return {
            "line": line.number,
            "step": line.step and line.step.number,
            "text": text if "shapes" in panels else [],
            "flags": {word: step and step.number for word, step in flags.items()},
        }

    def _shape(self, result: Result) -> RichText:
        """A shape such as (B=2, T=5, 12), in the colours that the picture gives these axes."""
        axis_colours = ["ink"] * len(result.shape)
        if result.operand:
            axis_colours = [axis.colour for axis in self._colours.axes(result.operand)]
        entries = [
            TextRun(f"{name}={size}" if name else str(size), colour)
            for name, size, colour in zip(
                map(axis_name, result.axes), result.shape, axis_colours, strict=True
            )
        ]
        return as_tuple(entries)

    def _shapes(self, results: Sequence[Result]) -> RichText:
        """The shapes of several results: a coloured version of `results_text`."""
        if len({result.text for result in results}) == 1:
            count = [f"{len(results)} × "] if len(results) > 1 else []
            return [*count, *self.shape(results[0])]
        named = ([", ", f"{each.name} ".lstrip(), *self.shape(each)] for each in results)
        return [part for parts in named for part in parts][1:]


annotations_of = cached_for_trace(CodeAnnotations)
