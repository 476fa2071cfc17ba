"""Computes the answers to exercises, and judges what learners give."""

import ast
from collections.abc import Iterator
from html import escape
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

from ...core import Index, TensorError
from ...explorers.playground.runs import failure_text, run_code
from ...running.paste import Paste
from ...running.runner import plain
from ...traces.model import Trace
from ...traces.recorder import is_traced
from ..model import Exercise
from . import answers, forbidding
from .comparing import TooLarge, difference, dtype_difference
from .two_grids import two_grids

OUTCOMES = ("view", "copy", "error")
SLIPS = ("NameError", "SyntaxError", "IndentationError", "NotSimulated")
"""Errors that are an author's mistake, and never the point of an example."""
_UNREAD = ("SyntaxError", "IndentationError", "TabError", "NotSimulated", "SnippetTooLong")
"""Errors that leave open whether a learner's idea is right."""


class Verdict(NamedTuple):
    """`correct` is None for an answer that cannot be read, or can be read in two ways."""

    correct: bool | None
    html: str


class BrokenExercise(TensorError):
    """The exercise's own code fails."""


def _run_after(code: str, expression: str) -> Trace:
    """A fence, a prompt or a margin in `code` must not swallow the expression."""
    return run_code(f"{Paste(code).code}\n{Paste(expression).code}")


def _passed(code: str, expression: str, what: str) -> Trace:
    trace = _run_after(code, expression)
    if trace.error:
        raise BrokenExercise(f"{what} fails with {trace.error.type}: {trace.error.message}")
    return trace


def _value(code: str, expression: str, what: str) -> Any:
    return plain(_passed(code, expression, what).last_value)


def _outcome(asked: Exercise) -> str:
    _value(asked.setup, "", "the setup")
    if error := _run_after(asked.setup, asked.answer).error:
        if error.type in SLIPS:
            raise BrokenExercise(f"`{asked.answer}` fails with {error.type}: {error.message}")
        return "error"
    statements = [*Paste(asked.setup).parse().body, *Paste(asked.answer).parse().body]
    making, own_name = _up_to_result(statements)
    trace = run_code(ast.unparse(ast.Module(making, [])))
    results = trace.last_value if isinstance(trace.last_value, list | tuple) else [trace.last_value]
    is_view = any(map(is_traced, results)) and {*trace.shares_storage_with} - {own_name}
    return "view" if is_view else "copy"


def _up_to_result(statements: list[ast.stmt]) -> tuple[list[ast.stmt], str]:
    """Code that ends in the expression to classify, and any name that its result has by then.

    A variable shares storage with itself, so a name stands for what was last assigned to it.
    """
    match statements[-1]:
        case ast.Assign(_, value):
            return [*statements[:-1], ast.Expr(value)], ""
        case ast.Expr(ast.Name(name)):
            for place, statement in reversed([*enumerate(statements)]):
                match statement:
                    case ast.Assign([ast.Name(target)], value) if target == name:
                        return [*statements[:place], ast.Expr(value)], ""
            return statements, name
    return statements, ""


def _options(asked: Exercise) -> dict[str, tuple[str, str]]:
    return dict(zip(ascii_uppercase, asked.options, strict=False))


def expected(asked: Exercise) -> Any:
    """The answer to a question that is not about writing code."""
    if asked.kind == "outcome":
        return _outcome(asked)
    if asked.kind == "choice":
        _value(asked.setup, "", "the setup")
        return next(letter for letter, (_, advice) in _options(asked).items() if not advice)
    value = answers.simplified(_value(asked.setup, asked.answer, "the answer"))
    if not isinstance(value, bool | int | float | str | tuple | list):
        raise BrokenExercise("the answer must be a number, a tuple, a list, a tensor or a word")
    return tuple(value) if asked.kind == "click" and isinstance(value, list) else value


def mistakes(asked: Exercise) -> Iterator[tuple[Any, str]]:
    """Each known mistake's value, with its advice."""
    for wrong, advice in asked.mistakes:
        if asked.kind == "outcome":
            if wrong not in OUTCOMES:
                raise BrokenExercise(f"a mistake here is one of {', '.join(OUTCOMES)}")
            yield wrong, advice
        elif asked.kind != "function":
            yield _value(asked.setup or asked.solution, wrong, f"`{wrong}`"), advice


def presented(asked: Exercise) -> dict[str, Any]:
    """What the page shows of a question, its solution included."""
    shown: dict[str, Any] = {
        name: getattr(asked, name)
        for name in ("ask", "hint", "why", "setup", "starter", "solution")
    }
    shown |= {"explorer": asked.explorer, "settings": asked.settings, "choices": [], "example": ""}
    if asked.kind == "choice":
        options = {letter: text for letter, (text, _) in _options(asked).items()}
        shown |= {"options": options, "solution": expected(asked)}
    elif not asked.starter:
        wanted = expected(asked)
        shown["solution"] = answers.written(wanted)
        if asked.kind == "outcome":
            shown["choices"] = OUTCOMES
        elif isinstance(wanted, bool):
            shown |= {"choices": ("yes", "no"), "solution": "yes" if wanted else "no"}
        elif not isinstance(wanted, str):
            shown["example"] = answers.example_of(wanted)
    return shown


def _said(correct: bool | None, text: str) -> Verdict:
    return Verdict(correct, f"<p>{escape(text)}</p>")


def _failed(trace: Trace, text: str) -> Verdict:
    return _said(None if trace.error and trace.error.type in _UNREAD else False, text)


def _wrong(asked: Exercise, given: Any, otherwise: str) -> Verdict:
    """With the author's advice, if this is a known mistake."""
    for value, advice in mistakes(asked):
        if not difference(given, value, is_typed=not asked.starter):
            return Verdict(False, advice)
    return _said(False, otherwise)


def judge(asked: Exercise, answer: str) -> Verdict:
    """Judge typed text or code."""
    if asked.kind == "repair":
        return judge_repair(asked, answer, run_code(answer))
    if asked.kind == "function":
        return _judge_function(asked, answer)
    if asked.kind == "choice":
        if not (option := _options(asked).get(answer.strip().upper())):
            return _said(None, "Choose one of the options.")
        return Verdict(False, option[1]) if option[1] else Verdict(True, asked.why)
    wanted = expected(asked)
    meaning = answers.meaning_of(asked, wanted)
    try:
        given = answers.read_answer(answer, wanted, meaning)
    except TensorError as error:
        return _said(None, str(error))
    if asked.kind == "outcome" and given not in OUTCOMES:
        return _said(None, "Answer view, copy or error.")
    if answers.same(given, wanted):
        return Verdict(True, asked.why)
    return _wrong(asked, given, answers.near_miss(given, wanted, meaning))


def judge_click(asked: Exercise, index: Index) -> Verdict:
    if answers.same(index, expected(asked)):
        return Verdict(True, asked.why)
    return _wrong(asked, index, f"That is the cell at {list(index)}. Try again.")


def judge_repair(asked: Exercise, code: str, trace: Trace) -> Verdict:
    """Only what the variables end up holding counts, so any way of getting there passes."""
    if trace.error:
        return _failed(trace, failure_text(trace))
    if breach := forbidding.breach(asked.forbid, code, trace):
        return _said(False, breach)
    for name in asked.check.replace(",", " ").split():
        wanted = _value(asked.solution, name, "the solution")
        if name not in trace.namespace:
            return _said(False, f"The check looks at a variable called {name}, and there is none.")
        given = plain(trace.namespace[name])
        try:
            if fault := _fault(asked, name, given, wanted):
                said = _wrong(asked, given, f"{name}: {fault}").html
                return Verdict(False, said + two_grids(given, wanted))
        except TooLarge as error:
            return _said(None, f"{name}: {error}")
    return Verdict(True, asked.why)


def _judge_function(asked: Exercise, code: str) -> Verdict:
    if (trace := run_code(code)).error:
        return _failed(trace, failure_text(trace))
    for call in filter(None, map(str.strip, asked.check.splitlines())):
        model = _passed(asked.solution, call, "the solution")
        wanted, trace = plain(model.last_value), _run_after(code, call)
        if trace.error:
            return _failed(trace, f"{call} raises {trace.error.type}: {trace.error.message}")
        if breach := forbidding.breach(asked.forbid, code, trace, model.steps):
            return _said(False, breach)
        given = plain(trace.last_value)
        try:
            fault = _fault(asked, call, given, wanted)
        except TooLarge as error:
            return _said(None, f"{call}: {error}")
        if fault:
            ours, theirs = _brief(given), _brief(wanted)
            if ours and theirs and ours != theirs:
                return _said(False, f"{call} gives {ours}, and it should give {theirs}.")
            return Verdict(False, _said(False, f"{call}: {fault}").html + two_grids(given, wanted))
    return Verdict(True, asked.why)


def _fault(asked: Exercise, expression: str, given: Any, wanted: Any) -> str:
    """The exact dtype counts only where nothing else tells the starter from the solution."""
    if fault := difference(given, wanted):
        return fault
    if fault := dtype_difference(given, wanted):
        started = plain(_run_after(asked.starter, expression).last_value)
        if dtype_difference(started, wanted) and not difference(started, wanted):
            return fault
    return ""


def _brief(value: Any) -> str:
    """A small Python value in full, or else nothing: `difference` describes tensors better."""
    items = value if isinstance(value, list | tuple) else [value]
    is_simple = all(isinstance(item, int | float | str | np.generic | None) for item in items)
    if not is_simple or len(items) > 20:
        return ""
    return repr(answers.simplified(value))[:200]
