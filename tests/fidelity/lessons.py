"""Compares the lessons, and the explorers of convolution and einsum, with real PyTorch.

    python -m tests.fidelity.lessons

It runs each code block, picture, answer, known mistake and solution, for the further questions too,
and the figures and claims in tests/course/figures.py. It exits with 1 if any disagrees.
"""

import ast
import io
import json
import re
import sys
import warnings
from collections import Counter
from contextlib import redirect_stdout
from html import unescape
from random import Random
from typing import Any, NamedTuple

import einops
import numpy as np
import torch

from tensor_explorer.course.judging import answers, verdicts
from tensor_explorer.course.judging.comparing import describe_difference
from tensor_explorer.course.model import Code, Exercise
from tensor_explorer.course.questions import make_question
from tensor_explorer.course.verify import SEEDS
from tensor_explorer.explorers import open_explorer
from tensor_explorer.explorers.playground.runs import FRAMES_SHAPE, run_code
from tensor_explorer.explorers.shared.samples import sample
from tensor_explorer.running.runner import unwrap_tensors
from tests.course.figures import CLAIMS, FIGURES, SETUP, course
from tests.explorers.probing_layers import convolution_settings, einsum_settings, numbers_of
from tests.sampling import sampled

TRIES = 1500


class Ran(NamedTuple):
    value: Any
    printed: str
    error: str | None
    names: dict


def really(code):
    names = {"np": np, "torch": torch, "F": torch.nn.functional, "rearrange": einops.rearrange}
    names["frames"] = sample(FRAMES_SHAPE, "photo").array().copy()
    torch.manual_seed(0)  # As a run starts.
    body = ast.parse(code).body
    last = (
        body.pop().value
        if body and isinstance(body[-1], ast.Expr)
        else ast.parse("None").body[0].value
    )
    value = error = None
    with redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings(action="ignore"):
        try:
            exec(compile(ast.Module(body, []), "lesson", "exec"), names)
            value = eval(compile(ast.Expression(last), "lesson", "eval"), names)
        except Exception as raised:
            error = type(raised).__name__
    return Ran(value, printed.getvalue(), error, names)


def as_numpy(value):
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(as_numpy, value))
    return value.detach().numpy() if isinstance(value, torch.Tensor) else value


def same_value(code):
    real, ours = really(code), run_code(code)
    if real.error or ours.error:
        return real.error == (ours.error and ours.error.type)
    return not describe_difference(unwrap_tensors(ours.last_value), as_numpy(real.value))


def same_tensors(code):
    """Whether the tensors that the code leaves, and their gradients, are as in PyTorch."""
    real, ours = really(code), run_code(code)
    if real.error != (ours.error and ours.error.type):
        return False
    for name, theirs in real.names.items():
        if isinstance(theirs, torch.Tensor) and name in ours.namespace:
            own = ours.namespace[name]
            if (own.shape, own.stride()) != (theirs.shape, theirs.stride()):
                return False
            pairs = [(own, theirs), *([(own.grad, theirs.grad)] if theirs.is_leaf else [])]
            has_values = theirs.numel() < 10**6 and not theirs.is_meta
            if has_values and any(
                describe_difference(unwrap_tensors(a), as_numpy(b)) for a, b in pairs
            ):
                return False
    return True


def same_picture(explorer):
    if hasattr(explorer, "trace"):
        return same_tensors(explorer.code)
    if explorer.title not in ("Convolution", "Einsum"):
        return really(explorer.program("torch")).error is None
    explorer.update({"panels": "all"})
    layer = getattr(explorer, "layer", None)
    if layer:
        *making, call = layer.code("torch")
        if layer.is_photo:
            making.append(f"X = torch.tensor({_unpadded(layer).tolist()}, dtype=torch.float64)")
    else:
        making = [each.code("torch") for each in explorer.operands]
        names = ", ".join(each.name for each in explorer.operands)
        call = f"Y = torch.einsum({explorer.pattern.in_letters()!r}, {names})"
    real, ours = really("\n".join([*making, call, "Y"])), numbers_of(explorer)
    if real.error or ours is None:
        return bool(real.error) and ours is None
    theirs = real.value.numpy()
    is_alike = theirs.shape in (ours.shape, (1, *ours.shape))
    return is_alike and np.allclose(ours, theirs.reshape(ours.shape), rtol=0, atol=0.0051)


def _unpadded(layer):
    edge, rows, columns = layer.rows.padding, layer.rows.size, layer.columns.size
    return layer.padded[:, edge : edge + rows, edge : edge + columns]


def real_outcome(asked):
    ran = really(f"{asked.setup}\nbefore = [*globals().values()]\n{asked.answer}")
    if ran.error:
        return "error"
    arrays = [as_numpy(x) for x in ran.names["before"] if isinstance(x, torch.Tensor | np.ndarray)]
    return "view" if any(np.shares_memory(as_numpy(ran.value), x) for x in arrays) else "copy"


def exercise_checks(asked):
    if asked.kind == "outcome":
        yield real_outcome(asked) == verdicts.expected_answer(asked)
    elif asked.starter:
        names = [name for _, name in asked.checked_variables]
        calls = asked.check.splitlines() if asked.kind == "function" else names
        for code in (asked.solution, asked.starter):
            yield from (same_value(f"{code}\n{call.strip()}") for call in calls)
    elif asked.kind != "choice":
        for code in (asked.answer, *(wrong for wrong, _ in asked.mistakes)):
            yield same_value(f"{asked.setup}\n{code}")


def pictures(explorer, settings, html):
    yield open_explorer(explorer, settings)
    for button in re.findall('data-settings="([^"]*)"', html):
        yield open_explorer(explorer, settings).apply_settings(json.loads(unescape(button)))


def step_checks(step):
    setup, prose = step.setup, "".join(getattr(part, "html", "") for part in step.parts)
    shown = [*pictures(setup.explorer, setup.settings, prose)]
    for part in step.parts:
        if isinstance(part, Code):
            ran = really(part.source)
            said = (ran.printed + (ran.error or "")).split()
            yield "code", said == (part.output or "").split() and same_tensors(part.source)
        elif isinstance(part, Exercise):
            for seed in range(SEEDS + 1 if part.vary else 1):
                asked = make_question(part, seed)
                yield from (("answers", agrees) for agrees in exercise_checks(asked))
                start = asked if asked.explorer else setup
                shown += pictures(start.explorer, start.settings, asked.ask + asked.why)
    distinct = {str(each.settings()): each for each in shown}
    yield from (("pictures", same_picture(each)) for each in distinct.values())


def checks():
    """What kind of thing was compared, where it is, and whether it agrees."""
    steps = [(lesson.slug, step) for lesson in course().values() for step in lesson.steps]
    for slug, step in sampled(steps):
        yield from ((kind, f"{slug}#{step.id}", ok) for kind, ok in step_checks(step))
    for _, code, figure in sampled(FIGURES):
        yield (
            "claims",
            code,
            answers.to_python_value(as_numpy(really(SETUP + code).value)) == figure,
        )
    for code in sampled(code for claims in CLAIMS.values() for code in claims.values()):
        yield "claims", code, bool(really(SETUP + code).value)
    chance = Random(0)
    for name, draw in (("convolution", convolution_settings), ("einsum", einsum_settings)):
        for settings in sampled(draw(chance) for _ in range(TRIES)):
            yield f"{name} states", str(settings), same_picture(open_explorer(name, settings))


def main():
    counts, wrong = Counter(), []
    for kind, place, agrees in checks():
        counts[kind] += 1
        if not agrees:
            wrong.append(f"WRONG among the {kind}: {place}")
    compared = ", ".join(f"{kind} {count:,}" for kind, count in counts.items())
    print(*dict.fromkeys(wrong), f"Compared: {compared}. {len(wrong)} disagree.", sep="\n")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
