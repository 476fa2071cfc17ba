"""Runs a lesson's explorers, buttons, code and exercises, and reports those that do not work."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from difflib import unified_diff
from html import unescape

from ..core import Layout, TensorError
from ..explorers import open_explorer
from ..explorers.playground.dependence.words import parse_words
from ..explorers.playground.drawing.side_by_side import SideBySide
from ..explorers.playground.explorer import Playground
from ..explorers.playground.runs import failure_text, output_text, run_code
from ..scene.compose import compose
from ..scene.form_factors import FORM_FACTORS
from ..scene.model import Matrix
from .judging import answers, verdicts
from .judging.forbidden import named_in, unknown_names
from .model import Code, Exercise, ExplorerSetup, Lesson, LessonError, LessonWarning
from .questions import make_question

SEEDS = 12
"""How many random variants of an exercise's question are tried."""
_REPEATS = 8
"""How often each variant is made again, to detect randomness that its seed does not control."""
_NEGATION = re.compile(
    r"\b(not?|cannot|never|without|instead|rule[ds] out|forbidden)\b|n['’]t\b", re.I
)


class _FieldError(Exception):
    """A mistake in an exercise. `field` is the key in its `lines` of the field to fix."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(cause)
        self.field = field


def find_errors(lesson: Lesson, further: bool = True) -> Iterator[LessonError]:
    """Yield the lesson's errors. `further` also checks random variants of each exercise."""
    for step in lesson.steps:
        found = [_setup_problem(step.setup)]
        found += [(line, _drawing_problem(step.setup, settings)) for settings, line in step.buttons]
        for part in step.parts:
            if isinstance(part, Code) and not _may_fail(part):
                found.append((part.line, _code_problem(part)))
            elif isinstance(part, Exercise):
                found.append(_exercise_problem(part, step.setup, further))
        yield from (LessonError(lesson.path, line, cause) for line, cause in found if cause)


def code_warnings(lesson: Lesson) -> Iterator[LessonWarning]:
    """Warn of failing code blocks that are allowed to fail."""
    for part in (part for step in lesson.steps for part in step.parts):
        if isinstance(part, Code) and _may_fail(part):
            trace = run_code(part.source)
            # A session may show its own traceback.
            if trace.error and not re.search(rf"^{trace.error.type}\b", part.source, re.MULTILINE):
                cause = f"this code fails. {failure_text(trace)}"
                yield LessonWarning(lesson.path, part.line, cause)


def hint_warnings(lesson: Lesson) -> Iterator[LessonWarning]:
    """Warn of hints and advice whose code names an operation that their exercise forbids.

    A question or a step's text may well name it, to say what the learner is to write by hand.
    """
    for exercise in lesson.exercises:
        advice = {f"mistake {n}": html for n, (_, html) in enumerate(exercise.mistakes)}
        for field, html in {"hint": exercise.hint, **advice}.items():
            sentences = re.split(r"(?<=[.?!])(?:</span>)?\s+(?=[A-Z<])", html)
            advising = " ".join(each for each in sentences if not _NEGATION.search(each))
            codes = map(unescape, re.findall("<code[^>]*>(.*?)</code>", advising, re.DOTALL))
            if name := next(filter(None, (named_in(exercise.forbid, x) for x in codes)), ""):
                cause = f"this seems to recommend `{name}`, which `forbid` rules out"
                yield LessonWarning(lesson.path, exercise.lines[field], cause)


def _may_fail(code: Code) -> bool:
    """Whether a failure of this block is only a warning.

    Lesson format 1 allows any text in other tools' fences, so those must not stop a build.
    """
    return code.is_foreign and code.output is None


def _setup_problem(setup: ExplorerSetup) -> tuple[int, str]:
    problem = _drawing_problem(setup, {})
    line = setup.line_at_fault(lambda part: _drawing_problem(part, {})) if problem else setup.line
    return line, problem


def _drawing_problem(setup: ExplorerSetup, settings: dict[str, str]) -> str:
    """Why the explorer cannot be drawn after a button with these settings is pressed, or ""."""
    try:
        explorer = open_explorer(setup.explorer, setup.settings).apply_settings(settings)
        for box in FORM_FACTORS.values():
            compose(explorer.scene(), box)
    except TensorError as error:
        return str(error)
    # A step may show a wrong shape on purpose, but hardly a misspelt name.
    trace = explorer.trace if isinstance(explorer, Playground) else None
    if trace and trace.error and trace.error.type in (*verdicts.AUTHOR_ERRORS, "AttributeError"):
        return f"the explorer's code fails. {failure_text(trace)}"
    if isinstance(explorer, Playground) and explorer.run == "yes":
        # The playground itself lets this pass, since it may be running a learner's edit.
        wanted = ({} if "code" in settings else setup.settings) | settings
        has_picture = explorer.checks.dependences or explorer.trace.error
        if wanted.get("dependence", "0") != "0" and not has_picture:
            return "this code has no grids of who sees whom to show"
        problems = SideBySide(explorer.trace, explorer.tensors).problems()
        return " ".join([*problems, *_unused_words(explorer)])
    return ""


def _unused_words(playground: Playground) -> Iterator[str]:
    """A sentence for each axis in `words` that labels none of the grids on show."""
    blocks = (block for row in playground.scene().blocks for block in row)
    axes = [block.axes[1] for block in blocks if isinstance(block, Matrix)]
    for name, words in parse_words(playground.words).items():
        if axes and not any(axis.name == name and axis.entry_names for axis in axes):
            yield f"No grid has an axis {name} of length {len(words)}, to take these words."


def _code_problem(code: Code) -> str:
    """How the block fails or differs from its `output`, or ""."""
    trace = run_code(code.source)
    if code.output is None:
        return f"this code fails. {failure_text(trace)}" if trace.error else ""
    actual, claimed = (
        [line.rstrip() for line in text.splitlines()] for text in (output_text(trace), code.output)
    )
    # An error's wording may improve, so the lesson can stop after its type.
    if trace.error and claimed[-1:] == [trace.error.type]:
        actual = [*(line.rstrip() for line in trace.stdout.rstrip("\n").splitlines()), claimed[-1]]
    differences = "\n".join(unified_diff(claimed, actual, "the lesson", "the run", lineterm=""))
    return differences and f"this code does not print what the lesson says:\n{differences}"


def _exercise_problem(exercise: Exercise, setup: ExplorerSetup, further: bool) -> tuple[int, str]:
    """The line and the cause of the exercise's first mistake. The cause is "" if it has none."""
    for seed in range(SEEDS + 1 if further and exercise.vary else 1):
        try:
            asked = _pose(exercise, seed)
            if further:
                _check_deterministic(exercise, asked, seed)
            _check_question(asked, seed)
            _check_buttons(asked, setup)
        except _FieldError as fault:
            cause = f"{fault} (in further question {seed})" if seed else str(fault)
            return exercise.lines.get(fault.field, exercise.line), cause
    return exercise.line, ""


@contextmanager
def _errors_in_field(field: str, what: str = "this field") -> Iterator[None]:
    """Report any exception in the block as a mistake in this field of the exercise."""
    try:
        yield
    except _FieldError:
        raise
    except TensorError as error:
        raise _FieldError(field, str(error)) from error
    except Exception as error:  # `vary` and the placeholders are the author's own Python.
        raise _FieldError(field, f"{what} fails with {type(error).__name__}: {error}") from error


def _field_texts(exercise: Exercise) -> dict[str, str]:
    """The text of each field that may hold placeholders, by its key in `lines`."""
    names = ("ask", "hint", "why", "setup", "answer", "starter", "solution", "check")
    texts = {name: getattr(exercise, name) for name in names}
    texts |= {f"settings {name}": value for name, value in exercise.settings.items()}
    texts |= {f"option {n}": " ".join(each) for n, each in enumerate(exercise.options)}
    return texts | {f"mistake {n}": " ".join(each) for n, each in enumerate(exercise.mistakes)}


def _pose(exercise: Exercise, seed: int) -> Exercise:
    """Make the question for a seed, or raise an error that names the field which fails."""
    try:
        with _errors_in_field("vary", "`vary` or a placeholder"):
            return make_question(exercise, seed)
    except _FieldError:
        # Posing one field at a time shows which of them fails.
        bare = Exercise(exercise.id, exercise.kind, exercise.line, "", vary=exercise.vary)
        with _errors_in_field("vary", "`vary`"):
            make_question(bare, seed)
        for field, text in _field_texts(exercise).items():
            with _errors_in_field(field, "a placeholder"):
                make_question(replace(bare, ask=text), seed)
        raise


def _check_deterministic(exercise: Exercise, asked: Exercise, seed: int) -> None:
    """Check that a seed always gives the same question, which is posed anew to judge an answer."""
    if any(_pose(exercise, seed) != asked for _ in range(_REPEATS)):
        cause = (
            "the question changes each time that it is posed, so an answer would be judged against "
            "another: draw values with `pick` in `vary`, and not with `np.random` or `random`"
        )
        raise _FieldError("vary", cause)


def _check_buttons(asked: Exercise, setup: ExplorerSetup) -> None:
    start = ExplorerSetup(asked.explorer, asked.settings) if asked.explorer else setup
    for field, html in _field_texts(asked).items():
        for settings in re.findall('data-settings="([^"]*)"', html):
            with _errors_in_field(field, "a button"):
                if problem := _drawing_problem(start, json.loads(unescape(settings))):
                    raise _FieldError(field, problem)


def _check_question(asked: Exercise, seed: int) -> None:
    for name in unknown_names(asked.forbid):
        raise _FieldError(
            "forbid", f"`{name}` is neither `loops` nor an operation of NumPy or PyTorch"
        )
    texts = [text for text, _ in asked.options]
    for number in (n for n, text in enumerate(texts) if text in texts[:n]):
        raise _FieldError(f"option {number}", "two options read the same")
    _check_solution(replace(asked, mistakes=[]))
    if asked.explorer:
        _check_picture(asked)
    for number, mistake in enumerate(asked.mistakes):
        with _errors_in_field(field := f"mistake {number}"):
            for value, _ in verdicts.known_mistakes(replace(asked, mistakes=[mistake])):
                # In a further question this is only a warning: see collisions.py.
                if (
                    not seed
                    and not asked.starter
                    and answers.is_same(value, verdicts.expected_answer(asked))
                ):
                    cause = f"the mistake {answers.to_python_value(value)} is the right answer"
                    raise _FieldError(field, cause)


def _check_picture(asked: Exercise) -> None:
    fields = {line: field for field, line in asked.lines.items()}
    lines = {name: asked.lines.get(f"settings {name}", 0) for name in asked.settings}
    own = ExplorerSetup(asked.explorer, asked.settings, asked.lines.get("explorer", 0), lines)
    with _errors_in_field("settings"):
        line, problem = _setup_problem(own)
    if problem:
        raise _FieldError(fields.get(line, "starter"), problem)
    if asked.kind == "click":
        block = open_explorer(asked.explorer, asked.settings).scene().block(asked.block)
        if block is None:
            raise _FieldError("block", f"the explorer has no block `{asked.block}`")
        with _errors_in_field("answer"):
            Layout.contiguous(block.shape).checked_index(verdicts.expected_answer(asked))


def _check_solution(asked: Exercise) -> None:
    given, judged = ("solution", "check") if asked.starter else ("setup", "answer")
    try:
        with _errors_in_field(judged):
            solution = verdicts.question_for_page(asked)["solution"]
            verdict = verdicts.judge(asked, solution)
            if not verdict.correct:
                is_ruled_out = verdicts.judge(replace(asked, forbid=[]), solution).correct
                if is_ruled_out:
                    raise _FieldError("forbid", "the solution uses what is forbidden")
                raise _FieldError(judged, f"the solution does not pass: {solution}")
    except _FieldError as fault:
        # The judged code runs after the given code, whose failure it would be blamed for.
        if (trace := run_code(getattr(asked, given))).error:
            raise _FieldError(given, f"the {given} fails. {failure_text(trace)}") from fault
        raise
    with _errors_in_field("starter"):
        if asked.starter and verdicts.judge(asked, asked.starter).correct:
            raise _FieldError("starter", "the starter already passes")
