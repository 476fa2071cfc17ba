"""Runs everything in a lesson, and reports what is not true."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from difflib import unified_diff
from html import unescape

from ..core import Layout, TensorError
from ..explorers import open_explorer
from ..explorers.playground.chosen import Chosen
from ..explorers.playground.explorer import Playground
from ..explorers.playground.runs import failure_text, printed, run_code
from ..scene.compose import compose
from ..scene.forms import FORMS
from .judging import answers, verdicts
from .judging.forbidding import unknown
from .model import Code, Exercise, Lesson, LessonError, LessonWarning, Setup
from .questions import question

SEEDS = 12
"""How many of an exercise's further questions are tried."""
_REPEATS = 8
"""How often each is posed, since chance may give the same question twice."""


class _Fault(Exception):
    """What is wrong with an exercise, and the key in its `lines` of the field to fix."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(cause)
        self.field = field


def problems(lesson: Lesson, further: bool = True) -> Iterator[LessonError]:
    """With `further`, some of the questions that "Another one" poses are tried too."""
    for step in lesson.steps:
        found = [_setup_problem(step.setup)]
        found += [(line, _drawing_problem(step.setup, settings)) for settings, line in step.buttons]
        for part in step.parts:
            if isinstance(part, Code) and not _is_illustration(part):
                found.append((part.line, _code_problem(part)))
            elif isinstance(part, Exercise):
                found.append(_exercise_problem(part, step.setup, further))
        yield from (LessonError(lesson.path, line, cause) for line, cause in found if cause)


def code_warnings(lesson: Lesson) -> Iterator[LessonWarning]:
    for part in (part for step in lesson.steps for part in step.parts):
        if isinstance(part, Code) and _is_illustration(part):
            trace = run_code(part.source)
            # A session may show its own traceback.
            if trace.error and not re.search(rf"^{trace.error.type}\b", part.source, re.MULTILINE):
                cause = f"this code fails. {failure_text(trace)}"
                yield LessonWarning(lesson.path, part.line, cause)


def _is_illustration(code: Code) -> bool:
    """Format 1 allows any text in other tools' fences, so their failures cannot stop a build."""
    return code.is_foreign and code.output is None


def _setup_problem(setup: Setup) -> tuple[int, str]:
    problem = _drawing_problem(setup, {})
    line = setup.line_at_fault(lambda part: _drawing_problem(part, {})) if problem else setup.line
    return line, problem


def _drawing_problem(setup: Setup, settings: dict[str, str]) -> str:
    try:
        explorer = open_explorer(setup.explorer, setup.settings).after(settings)
        for box in FORMS.values():
            compose(explorer.scene(), box)
    except TensorError as error:
        return str(error)
    # A step may show a wrong shape on purpose, but hardly a misspelt name.
    trace = explorer.trace if isinstance(explorer, Playground) else None
    if trace and trace.error and trace.error.type in (*verdicts.SLIPS, "AttributeError"):
        return f"the explorer's code fails. {failure_text(trace)}"
    if isinstance(explorer, Playground) and explorer.run == "yes":
        return " ".join(Chosen(explorer.trace, explorer.tensors).problems())
    return ""


def _code_problem(code: Code) -> str:
    trace = run_code(code.source)
    if code.output is None:
        return f"this code fails. {failure_text(trace)}" if trace.error else ""
    actual, claimed = (
        [line.rstrip() for line in text.splitlines()] for text in (printed(trace), code.output)
    )
    # An error's wording may improve, so the lesson can stop after its type.
    if trace.error and claimed[-1:] == [trace.error.type]:
        actual = [*(line.rstrip() for line in trace.stdout.rstrip("\n").splitlines()), claimed[-1]]
    differences = "\n".join(unified_diff(claimed, actual, "the lesson", "the run", lineterm=""))
    return differences and f"this code does not print what the lesson says:\n{differences}"


def _exercise_problem(exercise: Exercise, setup: Setup, further: bool) -> tuple[int, str]:
    for seed in range(SEEDS + 1 if further and exercise.vary else 1):
        try:
            asked = _posed(exercise, seed)
            if further:
                _check_repeats(exercise, asked, seed)
            _check_question(asked, seed)
            _check_buttons(asked, setup)
        except _Fault as fault:
            cause = f"{fault} (in further question {seed})" if seed else str(fault)
            return exercise.lines.get(fault.field, exercise.line), cause
    return exercise.line, ""


@contextmanager
def _blaming(field: str, what: str = "this field") -> Iterator[None]:
    try:
        yield
    except _Fault:
        raise
    except TensorError as error:
        raise _Fault(field, str(error)) from error
    except Exception as error:  # `vary` and the placeholders are the author's own Python.
        raise _Fault(field, f"{what} fails with {type(error).__name__}: {error}") from error


def _texts(exercise: Exercise) -> dict[str, str]:
    """All that may hold placeholders, by its key in `lines`."""
    names = ("ask", "hint", "why", "setup", "answer", "starter", "solution", "check")
    texts = {name: getattr(exercise, name) for name in names}
    texts |= {f"settings {name}": value for name, value in exercise.settings.items()}
    texts |= {f"option {n}": " ".join(each) for n, each in enumerate(exercise.options)}
    return texts | {f"mistake {n}": " ".join(each) for n, each in enumerate(exercise.mistakes)}


def _posed(exercise: Exercise, seed: int) -> Exercise:
    try:
        with _blaming("vary", "`vary` or a placeholder"):
            return question(exercise, seed)
    except _Fault:
        # Posing one field at a time shows which of them fails.
        bare = Exercise(exercise.id, exercise.kind, exercise.line, "", vary=exercise.vary)
        with _blaming("vary", "`vary`"):
            question(bare, seed)
        for field, text in _texts(exercise).items():
            with _blaming(field, "a placeholder"):
                question(replace(bare, ask=text), seed)
        raise


def _check_repeats(exercise: Exercise, asked: Exercise, seed: int) -> None:
    """An answer is judged against the question as it is posed anew from its seed."""
    if any(_posed(exercise, seed) != asked for _ in range(_REPEATS)):
        cause = (
            "the question changes each time that it is posed, so an answer would be judged against "
            "another: draw values with `pick` in `vary`, and not with `np.random` or `random`"
        )
        raise _Fault("vary", cause)


def _check_buttons(asked: Exercise, setup: Setup) -> None:
    start = Setup(asked.explorer, asked.settings) if asked.explorer else setup
    for field, html in _texts(asked).items():
        for settings in re.findall('data-settings="([^"]*)"', html):
            with _blaming(field, "a button"):
                if problem := _drawing_problem(start, json.loads(unescape(settings))):
                    raise _Fault(field, problem)


def _check_question(asked: Exercise, seed: int) -> None:
    for name in unknown(asked.forbid):
        raise _Fault("forbid", f"`{name}` is neither `loops` nor an operation of NumPy or PyTorch")
    texts = [text for text, _ in asked.options]
    for number in (n for n, text in enumerate(texts) if text in texts[:n]):
        raise _Fault(f"option {number}", "two options read the same")
    _check_solution(replace(asked, mistakes=[]))
    if asked.explorer:
        _check_picture(asked)
    for number, mistake in enumerate(asked.mistakes):
        with _blaming(field := f"mistake {number}"):
            for value, _ in verdicts.mistakes(replace(asked, mistakes=[mistake])):
                # In a further question a mistake may be right by chance, which is harmless.
                if not seed and not asked.starter and answers.same(value, verdicts.expected(asked)):
                    cause = f"the mistake {answers.simplified(value)} is the right answer"
                    raise _Fault(field, cause)


def _check_picture(asked: Exercise) -> None:
    fields = {line: field for field, line in asked.lines.items()}
    lines = {name: asked.lines.get(f"settings {name}", 0) for name in asked.settings}
    own = Setup(asked.explorer, asked.settings, asked.lines.get("explorer", 0), lines)
    with _blaming("settings"):
        line, problem = _setup_problem(own)
    if problem:
        raise _Fault(fields.get(line, "starter"), problem)
    if asked.kind == "click":
        block = open_explorer(asked.explorer, asked.settings).scene().block(asked.block)
        if block is None:
            raise _Fault("block", f"the explorer has no block `{asked.block}`")
        with _blaming("answer"):
            Layout.contiguous(block.shape).checked_index(verdicts.expected(asked))


def _check_solution(asked: Exercise) -> None:
    given, judged = ("solution", "check") if asked.starter else ("setup", "answer")
    try:
        with _blaming(judged):
            solution = verdicts.presented(asked)["solution"]
            verdict = verdicts.judge(asked, solution)
            if not verdict.correct:
                is_ruled_out = verdicts.judge(replace(asked, forbid=[]), solution).correct
                if is_ruled_out:
                    raise _Fault("forbid", "the solution uses what is forbidden")
                raise _Fault(judged, f"the solution does not pass: {solution}")
    except _Fault as fault:
        # The judged code runs after the given code, whose failure it would be blamed for.
        if (trace := run_code(getattr(asked, given))).error:
            raise _Fault(given, f"the {given} fails. {failure_text(trace)}") from fault
        raise
    with _blaming("starter"):
        if asked.starter and verdicts.judge(asked, asked.starter).correct:
            raise _Fault("starter", "the starter already passes")
