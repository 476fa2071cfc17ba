"""Finds dropout or batch statistics that are still on while a model is evaluated."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from ....traces.events import BackwardPass
from ....traces.model import Edit, Kind, LayerCall, Step, Trap
from ....traces.properties import DropsOut, Normalises, Reduces, Scores
from ....traces.syntax import last_name, text_of, within_function
from ..history import Found, History

_OWN_FLAG = re.compile(r"_?(i[sn]_?)?train(ing)?(_?(mode|flag|phase))?", re.IGNORECASE)


def mode_traps(history: History) -> Iterator[Found]:
    yield from _functional_dropout(history)
    for steps in history.at_place.values():
        if step := next((each for each in steps if each.is_evaluating), None):
            yield from _own_flag(step)
    for call in history.trace.layer_calls:
        if not call.parent and call.layer.children and (found := _without_eval(history, call)):
            yield found
            return


def _without_eval(history: History, call: LayerCall) -> Found | None:
    """Look for a model that is scored, or was just loaded, in code that never sets its mode."""
    last = history.step(call.steps[-1]) if call.steps and call.outputs else None
    passes = history.trace.events_of(BackwardPass)
    if last is None or (passes and (last.output.requires_grad or passes[0].after > last.number)):
        return None
    steps = history.within(call.steps)
    step = next((x for x in steps if not x.is_evaluating and _trains(x)), None)
    if step is None:
        return None
    names = {x.attr for x in history.nodes if isinstance(x, ast.Attribute)}
    readers = history.uses(last.output.storage_number, last.number)
    is_judged = any(not x.output.requires_grad and _judges(x) for x in readers)
    writes = (
        x for y in steps for z in y.inputs[1:] for x in history.earlier_givers(z, steps[0].number)
    )
    is_loaded = any(
        x.kind is Kind.WRITE and last_name(x.place.site.node) == "load_state_dict" for x in writes
    )
    if names & {"eval", "train"} or not (is_judged if passes else is_loaded):
        return None
    effect = "drops elements at random" if step.fact(DropsOut) else "uses this batch's statistics"
    text = (
        f"Was eval() meant to come first? {call.layer.name or call.layer.kind} is still in "
        f"training mode, so {step.operation} {effect}, though nothing is trained on the result."
    )
    sites = (*step.place.callers, step.place.site)
    outside = takewhile(lambda x: not (x.scopes and x.scopes[0].name.endswith(".forward")), sites)
    span = [step.place.site, *outside][-1].span
    return step, Trap(text, kind="eval-missing", title="The model is still training", span=span)


def _trains(step: Step) -> bool:
    drops, normalises = step.fact(DropsOut), step.fact(Normalises)
    is_batch_norm = normalises and normalises.to == "unit variance" and 0 in normalises.axes
    return bool((drops and drops.share) or (is_batch_norm and step.inputs[1:]))


def _judges(step: Step) -> bool:
    reduces = step.fact(Reduces)
    return bool(step.fact(Scores) or (reduces and reduces.to in ("index", "extreme")))


def _own_flag(step: Step) -> Iterator[Found]:
    """Look for a step that runs after `eval()` since a flag such as `self.is_training` is on."""
    for site in (*step.place.callers[-1:], step.place.site):
        pairs = pairwise([site.node, *within_function(site)])
        tests = [y.test for x, y in pairs if isinstance(y, ast.If) and x in y.body]
        tests += [y for x in tests if isinstance(x, ast.BoolOp) for y in x.values if _is_and(x)]
        if isinstance(site.node, ast.Call) and step.call and _trains(step):
            tests += [*site.node.args, *(each.value for each in site.node.keywords)]
        for test in tests:
            match test:
                case ast.Attribute(ast.Name(id="self"), name) if site.syntax:
                    if name != "training" and _OWN_FLAG.fullmatch(name):
                        text = (
                            f"Was this meant to be self.training? eval() does not switch "
                            f"self.{name} off, so the model still works as it does in training."
                        )
                        title, span = f"self.{name} is still on", site.syntax.span_of(test)
                        fix = Edit(span, "self.training")
                        yield (
                            step,
                            Trap(text, kind="own-mode-flag", title=title, fix=fix, span=span),
                        )


def _is_and(node: ast.BoolOp) -> bool:
    return isinstance(node.op, ast.And)


def _functional_dropout(history: History) -> Iterator[Found]:
    for step in history.steps:
        drops = step.fact(DropsOut) if step.is_evaluating else None
        node, syntax = step.place.site.node, step.place.site.syntax
        if not (drops and drops.share and syntax and isinstance(node, ast.Call)):
            continue
        # To say whether it trains is deliberate.
        if node.args[2:] or any(each.arg in ("training", "train", None) for each in node.keywords):
            continue
        text = (
            f"Was this meant to stop after eval()? It still zeroes {drops.share:.0%} of the "
            "elements, since the function does not know the model's mode."
        )
        fix = Edit(syntax.span_of(node), f"{text_of(step, node)[:-1]}, training=self.training)")
        yield step, Trap(text, kind="dropout-in-eval", title="Dropout is still on", fix=fix)
