"""A lesson as data."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path


class LessonError(Exception):
    """A mistake in a lesson file. It prints as `file:line: cause`."""

    def __init__(self, path: Path, line: int, cause: str) -> None:
        super().__init__(f"{path}:{line}: {cause}")


@dataclass
class Setup:
    """An explorer and its settings."""

    explorer: str
    settings: dict[str, str]
    line: int = 0


@dataclass
class Prose:
    html: str


@dataclass
class Code:
    """A block that the learner can edit and run, and what the lesson says that it prints."""

    id: str
    source: str
    line: int
    output: str | None = None


@dataclass
class Exercise:
    """docs/authoring.md describes the fields. All may hold {{placeholders}}.

    `ask`, `hint`, `why` and the advice in `mistakes`, as (expression, advice), are HTML.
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


@dataclass
class Step:
    """`buttons` holds (settings, line) for each button in the prose."""

    id: str
    title: str
    setup: Setup
    parts: list[Prose | Code | Exercise] = field(default_factory=list)
    buttons: list[tuple[dict[str, str], int]] = field(default_factory=list)


@dataclass
class Lesson:
    """`pictures` maps each picture's address in the site to its file."""

    slug: str
    path: Path
    title: str
    summary: str
    order: float
    steps: list[Step]
    pictures: dict[str, Path]

    @property
    def exercises(self) -> list[Exercise]:
        return [part for step in self.steps for part in step.parts if isinstance(part, Exercise)]
