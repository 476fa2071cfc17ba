"""The data classes of a parsed lesson, and the errors and warnings that a lesson file can get."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path


class LessonError(Exception):
    """A mistake in a lesson file. It prints as `file:line: cause`."""

    def __init__(self, path: Path, line: int, cause: str) -> None:
        super().__init__(f"{path}:{line}: {cause}")
        self.path, self.line = path, line


@dataclass(frozen=True)
class LessonWarning:
    """Something that is allowed, but may not be what the author meant."""

    path: Path
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: warning: {self.cause}"


@dataclass
class ExplorerSetup:
    """Which explorer (interactive picture) to show, with its settings and their line numbers."""

    explorer: str
    settings: dict[str, str]
    line: int = 0
    lines: dict[str, int] = field(default_factory=dict, compare=False)

    def line_at_fault(self, problem_of: Callable[[ExplorerSetup], str]) -> int:
        """Return the line of the setting that causes the problem which `problem_of` finds.

        Settings depend on each other, so they are added one by one until that problem appears.
        """
        problem, settings = problem_of(self), list(self.settings.items())
        for count, name in enumerate(["", *self.settings]):
            if problem_of(replace(self, settings=dict(settings[:count]))) == problem:
                return self.lines.get(name, self.line)
        return self.line


@dataclass
class Prose:
    """A run of a step's text, rendered as HTML."""

    html: str


@dataclass
class Code:
    """A code block that the learner can edit and run, and what the lesson says that it prints.

    `is_foreign` means that its fence is spelled as in another tool, such as `pycon`.
    """

    id: str
    source: str
    line: int
    output: str | None = None
    is_foreign: bool = False


@dataclass
class Exercise:
    """One exercise. docs/authoring.md describes the fields, which may hold {{placeholders}}.

    `ask`, `hint`, `why` and the advice in `mistakes`, as (expression, advice), are HTML.
    So are the `options`, as (text, advice), of which the right one has no advice.
    `lines` has the line of each field, with keys such as `ask`, `mistake 0` and `settings shape`.
    """

    id: str
    kind: str
    line: int
    ask: str
    hint: str = ""
    why: str = ""
    vary: str = ""
    setup: str = ""
    answer: str = ""
    starter: str = ""
    solution: str = ""
    check: str = ""
    block: str = ""
    explorer: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    mistakes: list[tuple[str, str]] = field(default_factory=list)
    options: list[tuple[str, str]] = field(default_factory=list)
    forbid: list[str] = field(default_factory=list)
    written_id: str = ""
    lines: dict[str, int] = field(default_factory=dict, compare=False)

    @property
    def checked_variables(self) -> list[tuple[str, str]]:
        """A repair's `check`: ("", "y") for the values of `y`, and ("x", "y") for `x -> y`."""
        entries = re.sub(r"\s*(->|→)\s*", "→", self.check).replace(",", " ").split()
        return [entry.rpartition("→")[::2] for entry in entries if self.kind == "repair"]


@dataclass
class LessonStep:
    """One `##` section of a lesson: an explorer, with text, code and exercises.

    `buttons` holds (settings, line) for each button in the text.
    """

    id: str
    title: str
    setup: ExplorerSetup
    parts: list[Prose | Code | Exercise] = field(default_factory=list)
    buttons: list[tuple[dict[str, str], int]] = field(default_factory=list)
    written_id: str = ""


@dataclass
class Lesson:
    """One parsed lesson file.

    `pictures` maps each picture's address in the site to its file. `course` is the course's title,
    if this lesson gives it. `lines` has the line of each key of the front matter, and `step_links`
    the lesson, the step and the line of each link to a step.
    """

    slug: str
    path: Path
    title: str
    summary: str
    order: float
    steps: list[LessonStep]
    pictures: dict[str, Path]
    lang: str = "en"
    course: str = ""
    lines: dict[str, int] = field(default_factory=dict, compare=False)
    step_links: list[tuple[str, str, int]] = field(default_factory=list, compare=False)
    warnings: list[LessonWarning] = field(default_factory=list, compare=False)

    @property
    def exercises(self) -> list[Exercise]:
        return [part for step in self.steps for part in step.parts if isinstance(part, Exercise)]
