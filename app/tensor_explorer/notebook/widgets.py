"""Builds Panel widgets for an explorer's controls, which send the same actions as the site's."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import panel as pn

from ..scene.markup.map_buttons import drawn_boxes
from ..scene.model import (
    AxisPicker,
    Breadcrumb,
    Buttons,
    Choice,
    Control,
    Field,
    Form,
    SummaryLine,
    TrapList,
)
from ..scene.picture import Picture
from ..scene.text import plain_text
from .theme import styles

Action = dict[str, Any]


class WidgetSpec(NamedTuple):
    """Describes a widget. One with the same `key` is reused, and so keeps the focus."""

    key: object
    kind: Any
    values: dict[str, Any]
    action: Callable[[Any], Action]


def _setting(name: str, value: object) -> Action:
    return {"do": "set", "settings": {name: str(value)}}


def _answer(name: str, text: str) -> Action:
    return {"do": "fill", "name": name, "text": text}


def button(label: str, action: Action, is_on: bool = False, colour: str = "primary") -> WidgetSpec:
    values = {"label": label, "color": colour if is_on else "default", "align": "end"}
    return WidgetSpec(label, pn.widgets.Button, values, lambda _: action)


def specs_for(control: Control, renumber_lines: Callable[[str], str]) -> Iterator[WidgetSpec]:
    widgets = pn.widgets
    match control:
        case Field(setting, label, value, width):
            # Text even for a number, since an IntInput drops the x of 3x3 as it is typed.
            values: dict[str, Any] = {"label": label, "value": value, "width": 8 * width + 40}
            yield WidgetSpec(setting, widgets.TextInput, values, partial(_setting, setting))
        case Choice(setting, label, value, options, appearance):
            labels = {
                renumber_lines(_option(control, each)): each
                for each in options
                if control.marks.get(each) != "absent"
            }
            values = {"label": label, "options": labels, "value": value, "align": "end"}
            menu = widgets.RadioButtonGroup if appearance == "switch" else widgets.Select
            values |= {"cards": {"width": 420}, "menu": {"width": 140}}.get(appearance, {})
            yield WidgetSpec(setting, menu, values, partial(_setting, setting))
        case Buttons(_, presets, current):
            for label, settings in presets.items():
                yield button(label, {"do": "set", "settings": settings}, label == current)
        case TrapList(entries):
            for entry in entries:
                label = renumber_lines(f"{entry.place}: {entry.title}")
                action = {"do": "set", "settings": entry.settings}
                yield button(label, action, True, "primary" if entry.is_open else "warning")
        case SummaryLine(_, summaries):
            for each in summaries:
                action = {"do": "set", "settings": each.settings}
                yield button(f"{each.name}: {plain_text(each.text)}", action, each.is_open)
        case Breadcrumb(places):
            for label, settings in places:
                yield button(f"{label} ›", {"do": "set", "settings": settings})
        case Form(_, questions):  # There is no editor, so the readout's lines are for copying.
            for asked in (x for one in questions for x in (one, one.beside) if x):
                values = {"label": asked.label, "value": asked.value, "width": 140}
                if asked.options:
                    values["options"] = {text: key for key, text in asked.options.items()}
                kind = widgets.Select if asked.options else widgets.TextInput
                yield WidgetSpec(asked.name, kind, values, partial(_answer, asked.name))
        case AxisPicker(block, axis) if block.shape[axis] > 1:
            values = {"label": block.axes[axis].name, "start": 0, "end": block.shape[axis] - 1}
            values |= {"value": block.cursor[axis], "width": 110, "margin": (3, 12)}
            slide = {"do": "slide", "block": block.key, "axis": axis}
            yield WidgetSpec(
                (block.key, axis), widgets.IntSlider, values, lambda to: slide | {"to": to}
            )


def box_menu(picture: Picture) -> list[WidgetSpec]:
    """A menu of the boxes of a model's map, if one is drawn, which opens them by keyboard."""
    boxes = drawn_boxes(picture)
    # A menu needs unique labels, although boxes may repeat.
    options = {x.look.description + "\u200b" * n: n for n, x in enumerate(boxes) if x.look}
    values = {"label": "Open a box", "options": {"": None, **options}, "value": None, "width": 200}

    def opening(number: int) -> Action:
        box = boxes[number]
        return {"do": "open_box", "block": box.block.key, "box": box.element[0]}

    return [WidgetSpec("boxes", pn.widgets.Select, values, opening)] if boxes else []


def _option(choice: Choice, value: str) -> str:
    label = choice.options[value].replace("\n", ", ").removesuffix(", ")
    caption = plain_text(choice.captions.get(value, ()))
    return f"{value}. {label}  {caption}" if choice.appearance == "cards" else label


class WidgetRow:
    """A wrapping row of widgets. A user's change sends an action, but one by `show` does not."""

    def __init__(self, act: Callable[[Action], None]) -> None:
        self.box = pn.FlexBox(align_items="flex-end", sizing_mode="stretch_width")
        self._act, self._is_showing = act, False
        self._made: dict[object, Any] = {}
        self._actions: dict[object, Callable[[Any], Action]] = {}

    def show(self, specs: Sequence[WidgetSpec]) -> None:
        self._is_showing = True
        try:
            self._made = {(each.key, each.kind): self._widget(each) for each in specs}
        finally:
            self._is_showing = False
        if self.box.objects != [*self._made.values()]:
            self.box.objects = [*self._made.values()]

    def _widget(self, spec: WidgetSpec) -> Any:
        key = (spec.key, spec.kind)
        self._actions[key] = spec.action
        if key in self._made:
            self._made[key].param.update(spec.values)
            return self._made[key]
        widget = spec.kind(**{"margin": 3, "stylesheets": [styles()], **spec.values})
        watched = "clicks" if spec.kind is pn.widgets.Button else "value"
        widget.param.watch(partial(self._changed, key), watched)
        return widget

    def _changed(self, key: object, event: Any) -> None:
        if not self._is_showing and event.new is not None:
            self._act(self._actions[key](event.new))
