"""Reads one lesson file. docs/authoring.md describes the format."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from markdown_it.token import Token

from ...core import TensorError
from ...explorers import explorer_class, open_explorer
from ..model import Code, ExplorerSetup, Lesson, LessonError, LessonStep, LessonWarning, Prose
from .exercises import ExerciseReader
from .fences import block_type, check_fence, is_foreign_python, line_of, own_block_type, source_of
from .fields import BlockField, field_values, read_fields
from .foreign_markdown import LineWarning, markdown_warnings, yaml_warnings
from .front_matter import FrontMatter, split_front_matter
from .headings import StepHeading, drop_attributes, step_headings, title_of
from .hiding import check_default_options
from .lesson_text import read_lesson_text
from .prose import ProseRenderer
from .slugs import lesson_slug

_HEADING_TOKENS = 3


class LessonReader:
    """Parses one file into a `Lesson`, collecting warnings. The first error is raised."""

    def __init__(self, path: Path) -> None:
        self.path, self.prose = path, ProseRenderer(path)
        self.exercises = ExerciseReader(path, self.prose)
        self.warnings: list[LessonWarning] = []

    def error_at(self, line: int, cause: str) -> LessonError:
        return LessonError(self.path, line, cause)

    def warn(self, warnings: Iterable[LineWarning]) -> None:
        self.warnings += [LessonWarning(self.path, line, cause) for line, cause in warnings]

    def read(self) -> Lesson:
        text = read_lesson_text(self.path)
        matter, text = split_front_matter(text, self.path)
        parsed, lines = self.prose.parse(text), text.split("\n")
        title, tokens = self._title(matter, self.prose.footnotes.take_definitions(parsed))
        for token in parsed:
            check_fence(token, lines, self.path)
            check_default_options(token, matter, self.path)
            self.warn(markdown_warnings(token))
        for token in tokens:
            self._check_heading(token)
        openings = [place for place, token in enumerate(tokens) if token.type == "heading_open"]
        starts = [n for n in openings if tokens[n].tag == "h2" and not tokens[n].level]
        if not starts:
            raise self.error_at(1, "there are no steps: start each with a `## Heading`")
        titles = [place for place, token in enumerate(tokens) if token.type == "box_title_open"]
        for place in {*openings, *titles} - {*starts}:
            drop_attributes(tokens[place + 1])
        summary, buttons = self._summary(tokens[: starts[0]])
        steps = self._steps(tokens, starts)
        steps[0].buttons += buttons
        self.warn([*self.prose.warnings, *self.prose.footnotes.warnings()])
        return Lesson(
            slug=lesson_slug(self.path),
            path=self.path,
            title=title,
            summary=summary,
            order=matter.order,
            steps=steps,
            pictures=self.prose.pictures,
            lang=matter.lang,
            course=matter.course,
            lines=matter.lines,
            step_links=self.prose.step_links,
            warnings=[*matter.warnings, *self.warnings],
        )

    def _title(self, matter: FrontMatter, tokens: list[Token]) -> tuple[str, list[Token]]:
        """Return the title, and the tokens below it."""
        if tokens and tokens[0].tag == "h1":
            self.prose.footnotes.cite(tokens[1])
            title = title_of(tokens[1])
            if matter.title not in ("", title, tokens[1].content):
                cause = f"`title` is ignored, because the heading `# {title}` is the title"
                self.warn([(matter.lines["title"], cause)])
            return title, tokens[_HEADING_TOKENS:]
        if not matter.title:
            raise self.error_at(
                line_of(tokens[0]) if tokens else 1, "start with the title: `# Title`"
            )
        [inline] = self.prose.markdown.parseInline(matter.title, {"is_field": True})
        return title_of(inline), tokens

    def _check_heading(self, token: Token) -> None:
        line = line_of(token)
        if token.tag == "h1":
            raise self.error_at(line, "a lesson has one title: start a step with `## Heading`")
        if token.type == "inline" and (found := re.search(r"^##[^#\s]", token.content, re.M)):
            line += token.content.count("\n", 0, found.start())
            raise self.error_at(line, "put a space after `##` to start a step")

    def _summary(self, tokens: list[Token]) -> tuple[str, list[tuple[dict[str, str], int]]]:
        """Render the text between the title and the first step, and return it with its buttons."""
        if misplaced := next(filter(own_block_type, tokens), None):
            cause = "this block belongs in a step, below a `## Heading`"
            raise self.error_at(line_of(misplaced), cause)
        cause = "this code cannot be run, because it is above the first `## Heading`"
        self.warn((line_of(token), cause) for token in filter(block_type, tokens))
        buttons: list[tuple[dict[str, str], int]] = []
        return self.prose.render(tokens, buttons), buttons

    def _steps(self, tokens: list[Token], starts: list[int]) -> list[LessonStep]:
        headings = step_headings([tokens[start + 1] for start in starts], self.path)
        steps: list[LessonStep] = []
        for heading, start, end in zip(headings, starts, [*starts[1:], len(tokens)], strict=True):
            name = heading.written_id
            if name != heading.id and name and sum(name in each[:2] for each in headings) > 1:
                cause = f"links to `#{name}` may lead to another step, which has the same id"
                self.warn([(line_of(tokens[start]), cause)])
            self.prose.footnotes.cite(tokens[start + 1])
            heading = heading._replace(title=title_of(tokens[start + 1]).strip())
            steps.append(self._step(heading, tokens[start:end], steps[-1].setup if steps else None))
        return steps

    def _step(
        self, heading: StepHeading, tokens: list[Token], inherited: ExplorerSetup | None
    ) -> LessonStep:
        body = tokens[_HEADING_TOKENS:]
        setups = [token for token in body if block_type(token) == "explorer"]
        if len(setups) > 1:
            raise self.error_at(line_of(setups[1]), "a step has one explorer: start a new step")
        setup = self._setup(setups[0]) if setups else inherited
        if setup is None:
            cause = "the first step needs an explorer, such as ```explorer slicing"
            raise self.error_at(line_of(tokens[0]), cause)
        step = LessonStep(heading.id, heading.title, setup, written_id=heading.written_id)
        for kind, group in groupby(body, block_type):
            if not kind:
                step.parts.append(Prose(self.prose.render(list(group), step.buttons)))
            elif kind != "explorer":
                for token in group:
                    self._add_block(step, token)
        if notes := self.prose.render([], step.buttons):  # Those of a heading with no text.
            step.parts.append(Prose(notes))
        folded = {line_of(token) for token in body if token.meta.get("folded")}
        blocks = [each for each in step.parts if isinstance(each, Code) and each.line not in folded]
        if setup.explorer == "playground" and setups and blocks and "code" not in setup.settings:
            first = min(blocks, key=lambda code: code.is_foreign)
            step.setup = replace(setup, settings={"code": first.source, **setup.settings})
        if problem := _opening_problem(step.setup):
            raise self.error_at(step.setup.line_at_fault(_opening_problem), problem)
        return step

    def _fields(self, token: Token) -> list[BlockField]:
        fields = read_fields(token.content, self.path, line_of(token) + 1)
        self.warn(yaml_warnings(fields))
        return fields

    def _setup(self, token: Token) -> ExplorerSetup:
        line, name = line_of(token), " ".join(token.info.lower().split()[1:])
        try:
            known = [*explorer_class(name).declared_settings(), "show"]
        except TensorError as error:
            raise self.error_at(line, str(error)) from error
        fields = self._fields(token)
        lines = {field.name: field.line for field in fields}
        return ExplorerSetup(name, field_values(fields, self.path, known), line, lines)

    def _add_block(self, step: LessonStep, token: Token) -> None:
        kind, line = block_type(token), line_of(token)
        if kind == "exercise":
            step.parts.append(self.exercises.read(self._fields(token), step, line))
        elif kind == "python":
            step.parts.append(_code_block(step, token))
        elif step.parts and isinstance(code := step.parts[-1], Code) and code.output is None:
            code.output = token.content.rstrip()
        else:
            raise self.error_at(line, "an `output` block must come right after a `python` block")


def _code_block(step: LessonStep, token: Token) -> Code:
    """Make a `Code` block with an id that counts its place in the step.

    Foreign blocks are counted apart, because saved ids count only the `python` blocks.
    """
    is_foreign = is_foreign_python(token)
    number = 1 + sum(
        isinstance(each, Code) and each.is_foreign == is_foreign for each in step.parts
    )
    name = f"{step.id}-cell{number}" if is_foreign else f"{step.id}-{number}"
    return Code(name, source_of(token), line_of(token), is_foreign=is_foreign)


def _opening_problem(setup: ExplorerSetup) -> str:
    """Why the explorer refuses its settings, or ""."""
    try:
        open_explorer(setup.explorer, setup.settings)
    except TensorError as error:
        return str(error)
    return ""
