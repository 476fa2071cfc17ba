"""Reads the fields of an `exercise` block."""

import re
from pathlib import Path

from ..model import Exercise, LessonError, Step
from .addresses import Ids
from .fields import Entry, field_values, read_fields
from .prose import ProseRenderer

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
        self._path, self._prose, self._ids = path, prose, Ids(path, "exercise")

    def read(self, entries: list[Entry], step: Step, line: int) -> Exercise:
        lines = {entry.name: entry.line for entry in entries if entry.name not in _REPEATED}
        kind = next((entry.value.lower() for entry in entries if entry.name == "kind"), "predict")
        if kind not in _FIELDS:
            cause = f"there is no kind `{kind}`: use {', '.join(_FIELDS)}"
            raise LessonError(self._path, lines["kind"], cause)
        for entry in entries:
            self._check_indentation(entry)
        needed, optional = _FIELDS[kind]
        known = [*needed, *optional, *_OPTIONAL]
        if kind == "choice":
            known.remove("mistake")
        last = {entry.name: entry for entry in entries}
        once = [each for each in entries if each.name not in _REPEATED or each is last[each.name]]
        values = field_values(once, self._path, known)
        for name in (name for name in needed if not values.get(name)):
            cause = f"a `{kind}` exercise needs `{name}:`"
            raise LessonError(self._path, lines.get(name, line), cause)

        number = sum(isinstance(part, Exercise) for part in step.parts) + 1
        name = self._ids.claim(values.get("id", f"{step.id}-{number}"), lines.get("id", line))
        exercise = Exercise(name, kind, line, "", written_id=values.get("id", ""), lines=lines)
        for entry in entries:
            self._take(exercise, entry)
        if kind == "click" or exercise.settings:
            exercise.explorer = exercise.explorer or step.setup.explorer
        return exercise

    def _check_indentation(self, entry: Entry) -> None:
        if entry.name in (*_PROSE, *_REPEATED) and (inner := _FIELD_LINE.search(entry.value)):
            cause = f"`{inner[1]}:` is indented, which makes it part of `{entry.name}`"
            line = entry.value_line + entry.value.count("\n", 0, inner.end())
            raise LessonError(self._path, line, cause)

    def _take(self, exercise: Exercise, entry: Entry) -> None:
        if entry.name == "mistake":
            exercise.lines[f"mistake {len(exercise.mistakes)}"] = entry.line
            exercise.mistakes.append(self._advised(entry, "a mistake as `expression"))
        elif entry.name in ("right", "wrong"):
            self._take_option(exercise, entry)
        elif entry.name == "forbid":
            exercise.forbid = entry.value.replace(",", " ").split()
        elif entry.name == "settings":
            settings = read_fields(entry.value, self._path, entry.value_line)
            exercise.settings = field_values(settings, self._path)
            exercise.lines |= {f"settings {each.name}": each.line for each in settings}
        elif entry.name in _PROSE:
            setattr(exercise, entry.name, self._prose.render_field(entry.value, entry.value_line))
        elif entry.name not in ("id", "kind"):
            setattr(exercise, entry.name, entry.value)

    def _take_option(self, exercise: Exercise, entry: Entry) -> None:
        if entry.name == "wrong":
            text, advice = self._advised(entry, "a wrong option as `text")
        else:
            exercise.answer, text, advice = entry.value, entry.value, ""
        inner = _PLAIN_LINE.fullmatch(self._prose.render_field(text, entry.value_line))
        if not inner or (entry.name == "wrong" and not advice):
            cause = "an option is one line of text with no link, and a wrong one has advice"
            raise LessonError(self._path, entry.line, cause)
        if len(exercise.options) == MAX_OPTIONS:
            raise LessonError(self._path, entry.line, f"give at most {MAX_OPTIONS} options")
        exercise.lines[f"option {len(exercise.options)}"] = entry.line
        exercise.options.append((inner[1], advice))

    def _advised(self, entry: Entry, form: str) -> tuple[str, str]:
        wrong, arrow, advice = entry.value.partition("=>")
        if not arrow:
            cause = f"write {form} => what to tell the learner`"
            raise LessonError(self._path, entry.line, cause)
        line = entry.value_line + entry.value.removesuffix(advice.lstrip()).count("\n")
        return wrong.strip(), self._prose.render_field(advice.strip(), line)
