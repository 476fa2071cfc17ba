"""The map of one part of a model: its scene, its line of code, and where each click leads."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ....analysis.model_parts.parts import Part
from ....core import Index, TensorError
from ....running.checks import Checks
from ....scene.maps.model import ModelMap
from ....scene.model import Breadcrumb, Buttons, CellLook, Choice, Control, Remark, Scene
from ....scene.text import Axis, plain_text
from ....traces.model import NOWHERE, Caveat, Span, Step, Trace
from ...shared.parsing import quote_text
from ..dependence.thumbnails import dependence_within, grids_above
from ..remarks import failure_remarks
from .boxes import boxes_of, parts_of
from .facts import name_of

KEY = "map"
Settings = dict[str, object]


class MapView:
    """The part with the `address`, opened, in which the part at the address `box` is selected."""

    def __init__(self, checks: Checks, address: str, box: str, panels: Collection[str]) -> None:
        self._checks, self._panels, trace = checks, panels, checks.trace
        self._boxes = boxes_of(trace, "traps" in panels)
        self.scope = self._boxes.member(_part_at(trace, address))
        selected = _part_at(trace, box) if box else None
        self.selected = selected if selected and self.scope in selected.outwards()[1:] else None

    @property
    def is_whole(self) -> bool:
        return not scopes_around(self.scope)

    @property
    def step(self) -> Step | None:
        """The step whose call of a function the editor shows."""
        part = self._boxes.member(self.selected or self.scope)
        steps = [step for step in part.steps if step.place is part.steps[-1].place]
        return next(iter(steps if self.selected else part.steps), None)

    @property
    def span(self) -> Span | None:
        """The code of the selected part, or else that of the first within an opened box."""
        if self.selected or not self.is_whole:
            return _span_of(self.selected or next(iter(self.scope.parts), self.scope))
        return None

    def settings_for(self, key: str, index: Index) -> Settings:
        """The settings that open a grid, or a box: on its parts, or on its step if it has none."""
        if key != KEY:
            number = dependence_within(self._checks, self.scope.steps)
            return {"dependence": number, "grid": int(key.removeprefix("grid"))}
        part = self._boxes.parts[index[0]]
        member = self._boxes.member(part)
        pin = next(iter(self._boxes.pins.get(member) or self._boxes.pins.get(part, [])), None)
        if not part.is_leaf:
            return {"map": member.address, "box": pin.part.address if pin else ""}
        if pin:
            return _at_step(pin.step) | ({"trap": pin.trap} if pin.trap else {})
        return _at_step(part.steps[0]) if part.steps else {"box": part.address}

    def moved(self, by: int) -> Settings:
        """The settings that select the next box, or with -1 the one before."""
        parts, around = self.scope.parts, self.selected.outwards() if self.selected else []
        place = next((n for n, part in enumerate(parts) if part in around), -1 if by > 0 else 0)
        return {"box": parts[(place + by) % len(parts)].address} if parts else {}

    def at_line(self, line: int, step: Step | None) -> Settings | None:
        """The settings that select what a line makes or calls, or None for a line outside."""
        near = self._boxes.model.part_of(step) if step else None
        if near:
            written = (
                part for part in reversed(near.outwards()) if _is_on(part.place.site.span, line)
            )
            return _selecting(next(written, near))
        around = self.scope.outwards()
        for part in (each for scope in around for each in scope.walk()):
            if part.call and _is_on(part.call.layer.made_at.site.span, line):
                return _selecting(part)
        # A constructor's weights are no reason to leave the map.
        return None if step and not step.place.callers else {}

    def scene(self) -> Scene:
        boxes, trace = self._boxes, self._checks.trace
        has_grids = self.is_whole and self.scope.sort == "layer" and "dependence" in self._panels
        around = [(boxes.numbers[x],) for x in (self.selected.outwards() if self.selected else ())]
        block = ModelMap(
            KEY,
            plain_text(boxes.facts.lines(self.scope)[0]),
            (len(boxes.parts),),
            [Axis("box", "muted")],
            lambda index: CellLook("", ""),
            related=around,
            boxes=boxes.within(self.scope),
            grids=grids_above(self._checks, self.scope.steps) if has_grids else None,
        )
        readout = boxes.facts.lines(self.selected or self.scope)
        remarks = failure_remarks(trace, leads=self.is_whole)
        caveats = (note for note in trace.notes if isinstance(note, Caveat))
        remarks += [Remark([note.text]) for note in caveats if "notes" in self._panels]
        lines = readout if self.selected else readout[:2]
        return Scene([self._controls()], [[block]], lines, remarks, focus=KEY)

    def _controls(self) -> list[Control]:
        controls: list[Control] = [_breadcrumb(self.scope), *_repeat_menu(self.scope)]
        if "steps" in self._panels:
            step = self.step if self.selected or not self.is_whole else None
            settings = _as_text(_at_step(step) if step else {"map": "none"})
            controls.append(Buttons("View", {"Steps": settings}, pinned=True))
        return controls


def step_breadcrumb(trace: Trace, step: Step) -> list[Control]:
    """The way back from a step to the map, if the run has one."""
    model = parts_of(trace)
    if not model.root:
        return []
    if not (part := model.part_of(step)):
        whole = {"map": model.root.address, "box": ""}
        return [Breadcrumb([(f"Map of {model.root.name}", whole)], f"step {step.number:,}")]
    way = _breadcrumb(part)
    return [way if step in model.at_step else replace(way, here=f"{way.here}, in a later call")]


def _part_at(trace: Trace, address: str) -> Part:
    parts = parts_of(trace).by_address
    if address not in parts:
        known = next((x for x in reversed(parts) if address.startswith(f"{x}.")), "")
        inside = [x for x in parts if x.startswith(known) and x != known and parts[x].call]
        advice = f", only such parts as {', '.join(inside[:3])}" if inside else ""
        raise TensorError(f"The map of this code has no part {quote_text(address)}{advice}.")
    return parts[address]


def scopes_around(part: Part) -> list[Part]:
    """The parts around one that can be on show, the outermost first."""
    return [each for each in part.outwards()[:0:-1] if each.sort != "fold"]


def _selecting(part: Part) -> Settings:
    scopes = scopes_around(part)
    return {"map": (scopes or [part])[-1].address, "box": part.address if scopes else ""}


def _at_step(step: Step) -> Settings:
    return {"map": "none", "operation": step.number, "anchor": step.number, "operand": "output"}


def _as_text(settings: Settings) -> dict[str, str]:
    return {name: str(value) for name, value in settings.items()}


def _breadcrumb(part: Part) -> Breadcrumb:
    scopes = scopes_around(part)
    places = [
        (scope.name, {"map": scope.address, "box": inner.address})
        for scope, inner in zip(scopes, [*scopes[1:], part], strict=False)
    ]
    return Breadcrumb(places, name_of(part))


def _repeat_menu(scope: Part) -> list[Choice]:
    """A menu of the repeats that a part is among, each of which leads to the same part of it."""
    way: list[int] = []
    for part in scope.outwards():
        if not (fold := part.parent):
            break
        if fold.sort == "fold":
            options = {
                (_follow(each, way) if fold.parent else each).address: _repeat_label(number, each)
                for number, each in enumerate(fold.parts, 1)
            }
            value = (scope if fold.parent else part).address
            return [Choice("map", "Repeat" if fold.parent else "Call", value, options, "menu")]
        way.insert(0, fold.parts.index(part))
    return []


def _follow(part: Part, way: Sequence[int]) -> Part:
    return _follow(part.parts[way[0]], way[1:]) if way and part.parts[way[0] :] else part


def _repeat_label(number: int, part: Part) -> str:
    assert part.parent
    if part.call and not part.parent.parent:
        shapes = ", ".join(str(each.layout.shape) for each in part.call.inputs[:2])
        is_evaluating = any(step.is_evaluating for step in part.steps[:1])
        return f"{number}. {part.name} on {shapes}{', in eval' * is_evaluating}"
    is_alike = part.parent.parts[0].name == part.parent.parts[1].name
    return f"{number} of {len(part.parent.parts)}" if is_alike else part.name


def _span_of(part: Part) -> Span | None:
    """Where a part is called, or where it is made if a library's layer calls it."""
    if not part.call:
        return _span_of(part.parts[0]) if part.parts else part.steps[0].span
    call, made_at = part.call, part.call.layer.made_at
    is_by_library = call.parent and call.parent.place is call.place and made_at is not NOWHERE
    return (made_at if is_by_library else call.place).site.span


def _is_on(span: Span | None, line: int) -> bool:
    return span is not None and span.line <= line <= span.end_line
