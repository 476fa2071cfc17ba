"""Parses a lesson's fenced `exercise` block into an `Exercise`, and checks its fields."""

import re
from pathlib import Path

from ..model import Exercise, LessonError, LessonStep
from .fields import BlockField, field_values, read_fields
from .prose import ProseRenderer
from .slugs import IdAllocator

_OPTIONAL = ["id", "kind", "hint", "why", "vary", "mistake", "explorer", "settings"]
_FIELDS = {  # For each kind of exercise: the fields that it needs, and further optional ones.
    "predict": (["ask", "answer"], ["setup"]),
    "outcome": (["ask", "setup", "answer"], []),
    "click": (["ask", "answer", "block"], ["setup"]),
    "choice": (["ask", "right", "wrong"], ["setup"]),
    "repair": (["ask", "starter", "solution", "check"], ["forbid"]),
    "function": (["ask", "starter", "solution", "check"], ["forbid"]),
}
_REPEATED = ("mistake", "wrong")
MAX_OPTIONS = 8
_PROSE = ("ask", "hint", "why")
_FIELD_LINE = re.compile(rf"\n *({'|'.join([*_OPTIONAL, 'ask', 'answer', 'setup'])}):")
_PLAIN_LINE = re.compile(r"<p>((?:(?!<(?:p|a|button)\b).)*)</p>\s*", re.DOTALL)


class ExerciseReader:
    """Reads the exercises of one lesson file."""

    def __init__(self, path: Path, prose: ProseRenderer) -> None:
        self._path, self._prose, self._ids = path, prose, IdAllocator(path, "exercise")

    def read(self, fields: list[BlockField], step: LessonStep, line: int) -> Exercise:
        lines = {field.name: field.line for field in fields if field.name not in _REPEATED}
        kind = next((field.value.lower() for field in fields if field.name == "kind"), "predict")
        if kind not in _FIELDS:
            cause = f"there is no kind `{kind}`: use {', '.join(_FIELDS)}"
            raise LessonError(self._path, lines["kind"], cause)
        for field in fields:
            self._check_indentation(field)
        needed, optional = _FIELDS[kind]
        known = [*needed, *optional, *_OPTIONAL]
        if kind == "choice":
            known.remove("mistake")
        last = {field.name: field for field in fields}
        once = [each for each in fields if each.name not in _REPEATED or each is last[each.name]]
        values = field_values(once, self._path, known)
        for name in (name for name in needed if not values.get(name)):
            cause = f"a `{kind}` exercise needs `{name}:`"
            raise LessonError(self._path, lines.get(name, line), cause)

        number = sum(isinstance(part, Exercise) for part in step.parts) + 1
        name = self._ids.claim(values.get("id", f"{step.id}-{number}"), lines.get("id", line))
        exercise = Exercise(name, kind, line, "", written_id=values.get("id", ""), lines=lines)
        for field in fields:
            self._set_field(exercise, field)
        self._check_arrows(exercise)
        if kind == "click" or exercise.settings:
            exercise.explorer = exercise.explorer or step.setup.explorer
        return exercise

    def _check_arrows(self, exercise: Exercise) -> None:
        pairs = [pair for pair in exercise.checked_variables if all(map(str.isidentifier, pair))]
        if exercise.kind == "repair" and len(pairs) != len(re.findall("->|→", exercise.check)):
            cause = "write two variables around an arrow, as in `check: x -> y`"
            raise LessonError(self._path, exercise.lines["check"], cause)

    def _check_indentation(self, field: BlockField) -> None:
        if field.name in (*_PROSE, *_REPEATED) and (inner := _FIELD_LINE.search(field.value)):
            cause = f"`{inner[1]}:` is indented, which makes it part of `{field.name}`"
            line = field.value_line + field.value.count("\n", 0, inner.end())
            raise LessonError(self._path, line, cause)

    def _set_field(self, exercise: Exercise, field: BlockField) -> None:
        if field.name == "mistake":
            exercise.lines[f"mistake {len(exercise.mistakes)}"] = field.line
            exercise.mistakes.append(self._split_advice(field, "a mistake as `expression"))
        elif field.name in ("right", "wrong"):
            self._add_option(exercise, field)
        elif field.name == "forbid":
            exercise.forbid = field.value.replace(",", " ").split()
        elif field.name == "settings":
            settings = read_fields(field.value, self._path, field.value_line)
            exercise.settings = field_values(settings, self._path)
            exercise.lines |= {f"settings {each.name}": each.line for each in settings}
        elif field.name in _PROSE:
            setattr(exercise, field.name, self._prose.render_field(field.value, field.value_line))
        elif field.name not in ("id", "kind"):
            setattr(exercise, field.name, field.value)

    def _add_option(self, exercise: Exercise, field: BlockField) -> None:
        if field.name == "wrong":
            text, advice = self._split_advice(field, "a wrong option as `text")
        else:
            exercise.answer, text, advice = field.value, field.value, ""
        inner = _PLAIN_LINE.fullmatch(self._prose.render_field(text, field.value_line))
        if not inner or (field.name == "wrong" and not advice):
            cause = "an option is one line of text with no link, and a wrong one has advice"
            raise LessonError(self._path, field.line, cause)
        if len(exercise.options) == MAX_OPTIONS:
            raise LessonError(self._path, field.line, f"give at most {MAX_OPTIONS} options")
        exercise.lines[f"option {len(exercise.options)}"] = field.line
        exercise.options.append((inner[1], advice))

    def _split_advice(self, field: BlockField, form: str) -> tuple[str, str]:
        """Split `wrong => advice`, and render the advice. `form` is for the error message."""
        wrong, arrow, advice = field.value.partition("=>")
        if not arrow:
            cause = f"write {form} => what to tell the learner`"
            raise LessonError(self._path, field.line, cause)
        line = field.value_line + field.value.removesuffix(advice.lstrip()).count("\n")
        return wrong.strip(), self._prose.render_field(advice.strip(), line)
