"""Computes the answer to a question, and judges a learner's answer, click or code.

`asked` is always an exercise whose placeholders are filled in: see course/questions.py.
"""

import ast
import re
from collections.abc import Iterator
from html import escape
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

from ...core import Index, TensorError
from ...explorers.playground.runs import failure_text, run_code
from ...running.paste import Paste
from ...running.runner import unwrap_tensors
from ...traces.model import Trace
from ...traces.recorder import is_traced
from ..model import Exercise
from . import answers, forbidden, grids, results
from .comparing import TooLarge, describe_difference, dtype_difference
from .diff_picture import draw_difference

OUTCOMES = ("view", "copy", "error")
AUTHOR_ERRORS = ("NameError", "SyntaxError", "IndentationError", "NotSimulated")
"""Errors that are an author's mistake, and never the point of an example."""
_UNJUDGED_ERRORS = ("SyntaxError", "IndentationError", "TabError", "NotSimulated", "SnippetTooLong")
"""Errors that leave open whether a learner's idea is right."""


class Verdict(NamedTuple):
    """Whether an answer is right, and the feedback to show.

    `correct` is None for an answer that cannot be read, or can be read in two ways.
    """

    correct: bool | None
    html: str


class BrokenExercise(TensorError):
    """Raised if the exercise's own code fails."""


def _run_after(code: str, expression: str) -> Trace:
    """Run the code and then the expression.

    Each is cleaned alone, so that a fence, a prompt or a margin cannot swallow the expression.
    """
    return run_code(f"{Paste(code).code}\n{Paste(expression).code}")


def _run_or_raise(code: str, expression: str, what: str) -> Trace:
    trace = _run_after(code, expression)
    if trace.error:
        raise BrokenExercise(f"{what} fails with {trace.error.type}: {trace.error.message}")
    return trace


def _evaluate(code: str, expression: str, what: str) -> Any:
    return unwrap_tensors(_run_or_raise(code, expression, what).last_value)


def _compute_outcome(asked: Exercise) -> str:
    """Whether the exercise's expression gives a "view", a "copy" or an "error"."""
    _evaluate(asked.setup, "", "the setup")
    if error := _run_after(asked.setup, asked.answer).error:
        if error.type in AUTHOR_ERRORS:
            raise BrokenExercise(f"`{asked.answer}` fails with {error.type}: {error.message}")
        return "error"
    statements = [*Paste(asked.setup).parse().body, *Paste(asked.answer).parse().body]
    making, own_name = _up_to_result(statements)
    trace = run_code(ast.unparse(ast.Module(making, [])))
    results = trace.last_value if isinstance(trace.last_value, list | tuple) else [trace.last_value]
    is_view = any(map(is_traced, results)) and {*trace.shares_storage_with} - {own_name}
    return "view" if is_view else "copy"


def _up_to_result(statements: list[ast.stmt]) -> tuple[list[ast.stmt], str]:
    """Cut code at the expression to classify as a view or copy. Also return its name, if any.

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


def _options_by_letter(asked: Exercise) -> dict[str, tuple[str, str]]:
    return dict(zip(ascii_uppercase, asked.options, strict=False))


def expected_answer(asked: Exercise) -> Any:
    """The answer to a question that is not about writing code."""
    if asked.kind == "outcome":
        return _compute_outcome(asked)
    if asked.kind == "choice":
        _evaluate(asked.setup, "", "the setup")
        return next(
            letter for letter, (_, advice) in _options_by_letter(asked).items() if not advice
        )
    value = answers.to_python_value(_evaluate(asked.setup, asked.answer, "the answer"))
    if not isinstance(value, bool | int | float | str | tuple | list):
        raise BrokenExercise("the answer must be a number, a tuple, a list, a tensor or a word")
    return tuple(value) if asked.kind == "click" and isinstance(value, list) else value


def known_mistakes(asked: Exercise) -> Iterator[tuple[Any, str]]:
    """Yield the value of each of the exercise's `mistake` fields, with its advice."""
    for wrong, advice in asked.mistakes:
        if asked.kind == "outcome":
            if wrong not in OUTCOMES:
                raise BrokenExercise(f"a mistake here is one of {', '.join(OUTCOMES)}")
            yield wrong, advice
        elif asked.kind != "function":
            yield _evaluate(asked.setup or asked.solution, wrong, f"`{wrong}`"), advice


def question_for_page(asked: Exercise) -> dict[str, Any]:
    """What the page shows of a question, its solution included."""
    shown: dict[str, Any] = {
        name: getattr(asked, name)
        for name in ("ask", "hint", "why", "setup", "starter", "solution")
    }
    shown |= {"explorer": asked.explorer, "settings": asked.settings, "choices": [], "example": ""}
    if asked.kind == "choice":
        options = {letter: text for letter, (text, _) in _options_by_letter(asked).items()}
        shown |= {"options": options, "solution": expected_answer(asked)}
    elif not asked.starter:
        wanted = expected_answer(asked)
        shown["solution"] = answers.format_answer(wanted)
        if asked.kind == "outcome":
            shown["choices"] = OUTCOMES
        elif isinstance(wanted, bool):
            shown |= {"choices": ("yes", "no"), "solution": "yes" if wanted else "no"}
        elif not isinstance(wanted, str):
            shown["example"] = answers.example_form(wanted)
    return shown


def _verdict(correct: bool | None, text: str) -> Verdict:
    return Verdict(correct, f"<p>{escape(text)}</p>")


def _error_verdict(asked: Exercise, trace: Trace, text: str) -> Verdict:
    is_open = trace.error and trace.error.type in _UNJUDGED_ERRORS
    return _verdict(None if is_open else False, forbidden.without_advice_to_use(asked.forbid, text))


def _advice_for(asked: Exercise, given: Any) -> list[str]:
    """The author's advice for each known mistake that gives this answer."""
    matching = {
        advice: None
        for value, advice in known_mistakes(asked)
        if value is not None and not describe_difference(given, value, is_typed=not asked.starter)
    }
    return [*matching]


def _wrong_verdict(asked: Exercise, given: Any, otherwise: str) -> Verdict:
    """Reject an answer, with the author's advice if it is a known mistake."""
    matching = _advice_for(asked, given)
    if len(matching) > 1:
        items = "".join(f"<li>{advice}</li>" for advice in matching)
        lead = "<p>More than one mistake gives that answer. See which of these is yours:</p>"
        return Verdict(False, f"{lead}<ul>{items}</ul>")
    return Verdict(False, *matching) if matching else _verdict(False, otherwise)


def judge(asked: Exercise, answer: str) -> Verdict:
    """Judge typed text or code."""
    if asked.kind == "repair":
        return judge_repair(asked, answer, run_code(answer))
    if asked.kind == "function":
        return _judge_function(asked, answer)
    if asked.kind == "choice":
        if not (option := _options_by_letter(asked).get(answer.strip().upper())):
            return _verdict(None, "Choose one of the options.")
        return Verdict(False, option[1]) if option[1] else Verdict(True, asked.why)
    wanted = expected_answer(asked)
    try:
        given = answers.read_answer(answer, wanted, asked)
    except TensorError as error:
        return _verdict(None, str(error))
    if asked.kind == "outcome" and given not in OUTCOMES:
        return _verdict(None, "Answer view, copy or error.")
    if answers.is_same(given, wanted):
        return Verdict(True, asked.why)
    return _wrong_verdict(asked, given, answers.describe_mistake(given, wanted, asked))


def judge_click(asked: Exercise, index: Index) -> Verdict:
    if answers.is_same(index, expected_answer(asked)):
        return Verdict(True, asked.why)
    return _wrong_verdict(asked, index, f"That is the cell at {list(index)}. Try again.")


def judge_repair(asked: Exercise, code: str, trace: Trace) -> Verdict:
    """Judge fixed code by its variables' values or grids, so any way to get there passes."""
    if trace.error:
        return _error_verdict(asked, trace, failure_text(trace) + _why_none(asked, code, "", trace))
    if violation := forbidden.find_violation(asked.forbid, code, trace):
        return _verdict(False, violation)
    for source, name in asked.checked_variables:
        solved = _run_or_raise(asked.solution, name, "the solution")
        if name not in trace.namespace:
            return _verdict(
                False, f"The check looks at a variable called {name}, and there is none."
            )
        expected = solved.last_value
        given, wanted = unwrap_tensors(trace.namespace[name]), unwrap_tensors(expected)
        if source:
            found = grids.find_fault(asked, source, name, trace, solved)
            if found and not found.is_sure:
                return _verdict(None, found.text)
            # A known mistake may have the right grids.
            if found or _advice_for(asked, given):
                return _wrong_verdict(asked, given, found.text if found else "")
            continue
        try:
            fault = _result_difference(asked, name, given, wanted)
        except TooLarge as error:
            return _verdict(None, f"{name}: {error}")
        if fault:
            cause = _why_none(asked, code, "", trace) if given is None else ""
            text, picture = _describe_result(name, "is", trace.namespace[name], expected, fault)
            return Verdict(False, _wrong_verdict(asked, given, text + cause).html + picture)
    return Verdict(True, asked.why)


def _judge_function(asked: Exercise, code: str) -> Verdict:
    if (trace := run_code(code)).error:
        return _error_verdict(asked, trace, failure_text(trace) + _why_none(asked, code, "", trace))
    for call in filter(None, map(str.strip, asked.check.splitlines())):
        reference = _run_or_raise(asked.solution, call, "the solution")
        wanted, trace = unwrap_tensors(reference.last_value), _run_after(code, call)
        if error := trace.error:
            text = f"{call} raises {error.type} on line {error.line or 0}: {error.message}"
            text = _without_hidden_lines(text, code) + _why_none(asked, code, call, trace)
            return _error_verdict(asked, trace, text)
        if violation := forbidden.find_violation(asked.forbid, code, trace, reference.steps):
            return _verdict(False, violation)
        given = unwrap_tensors(trace.last_value)
        try:
            fault = _result_difference(asked, call, given, wanted)
        except TooLarge as limit:
            return _verdict(None, f"{call}: {limit}")
        if fault:
            cause = _why_none(asked, code, call, trace) if given is None else ""
            raw = trace.last_value, reference.last_value
            ours, theirs = map(_short_repr, raw)
            if ours and theirs and ours != theirs:
                return _verdict(False, f"{call} gives {ours}, and it should give {theirs}.{cause}")
            text, picture = _describe_result(call, "gives", *raw, fault)
            return Verdict(False, _verdict(False, text + cause).html + picture)
    return Verdict(True, asked.why)


def _without_hidden_lines(text: str, code: str) -> str:
    """Drop mentions of the line of a check's call, which follows the code and is in no editor."""
    shown = range(1, Paste(code).code.count("\n") + 2)
    return re.sub(r" on line (\d+)", lambda found: found[0] if int(found[1]) in shown else "", text)


def _describe_result(name: str, verb: str, given: Any, wanted: Any, fault: str) -> tuple[str, str]:
    """A sentence on a wrong result as the code left it, and a picture if it is a tensor."""
    part, given, wanted = results.wrong_part(given, wanted)
    values = unwrap_tensors(given), unwrap_tensors(wanted)
    if sort := results.sort_difference(given, wanted):
        return f"{name}{part} {verb} {sort}", ""
    if isinstance(given, tuple) and (ours := _short_repr(given)):  # A shape, most likely.
        return f"{name}{part} {verb} {ours}, which is not the right value.", ""
    fault = describe_difference(*values) if part else fault
    return f"{name}{part}: {fault}", draw_difference(*values)


def _why_none(asked: Exercise, code: str, call: str, trace: Trace) -> str:
    """A further sentence, if a result of None or an error about None is due to a missing return."""
    if trace.error and (trace.error.type in _UNJUDGED_ERRORS or "None" not in trace.error.message):
        return ""
    cause = results.missing_return(code, asked.solution, call)
    is_open = trace.error and not trace.error.message.endswith(".")
    return cause and f"{'.' if is_open else ''} {cause}"


def _result_difference(asked: Exercise, expression: str, given: Any, wanted: Any) -> str:
    """Say how a result of the learner's code is wrong, or return "".

    The exact dtype counts only where nothing else tells the starter from the solution.
    """
    if fault := describe_difference(given, wanted):
        return fault
    if fault := dtype_difference(given, wanted):
        started = unwrap_tensors(_run_after(asked.starter, expression).last_value)
        if dtype_difference(started, wanted) and not describe_difference(started, wanted):
            return fault
    return ""


def _short_repr(value: Any) -> str:
    """The repr of a small Python value, or "" for others, which `describe_difference` handles."""
    items = value if isinstance(value, list | tuple) else [value]
    is_simple = all(isinstance(item, int | float | str | np.generic | None) for item in items)
    if not is_simple or len(items) > 20:
        return ""
    return repr(answers.to_python_value(value))[:200]
