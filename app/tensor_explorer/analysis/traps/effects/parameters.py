"""Finds parameters that are never trained: unregistered, never used, or in no optimizer."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from ....traces.events import LayerMade, LayerState, Leaf, Optimizer
from ....traces.model import NOWHERE, Edit, Kind, RecordedLayer, Site, Span, Step, Trap
from ....traces.properties import Combines, Contracts, Draws
from ....traces.syntax import (
    is_in_loop,
    is_in_method,
    last_name,
    rewritten,
    scope_of,
    statement_at,
    within_function,
)
from ..formatting import line_of
from ..history import Found, History
from .models import Models, is_named_as_fixed

_UNSEEN = "so parameters(), state_dict() and to() leave it out, and no optimizer trains it."
_TRANSIENT = re.compile(r"hidden|state|cache|^_?[hc]x?0?$|last|prev|count|mask")
_DRAWN_ONCE = re.compile(r"fourier|rff|rand|gauss|noise|eps|proj|reservoir|echo|feedback|freq|lsh")


def parameter_traps(history: History, models: Models) -> Iterator[Found]:
    if not models.states:
        return
    rules = _Rules(history, models)
    for state in models.states.values():
        yield from rules.unregistered(state)
        yield from rules.plain_tensors(state)
        yield from rules.unused(state)
        yield from rules.not_frozen(state)
    for made in history.trace.events_of(LayerMade):
        yield from rules.made_in_forward(made)
    yield from rules.left_out()


class _Rules:
    """The rules, with the parts of the code that they look up."""

    def __init__(self, history: History, models: Models) -> None:
        self._history, self._models = history, models
        self._called = {call.layer: call for call in reversed(history.trace.layer_calls)}
        self._explained: set[Leaf] = set()

    @property
    def _nodes(self) -> dict[ast.AST, Site]:
        return self._history.nodes

    @cached_property
    def _classes(self) -> set[str]:
        return {node.name for node in self._nodes if isinstance(node, ast.ClassDef)}

    @cached_property
    def _assignments(self) -> dict[tuple[str, str], ast.Assign]:
        """The first `self.name = ...` in each class, by the class's name and the attribute's."""
        return {
            (owner.name, target.attr): node
            for owner in self._nodes
            if isinstance(owner, ast.ClassDef)
            for node in reversed([*ast.walk(owner)])
            if isinstance(node, ast.Assign)
            for target in node.targets
            if isinstance(target, ast.Attribute) and last_name(target.value) == "self"
        }

    @cached_property
    def _mentioned(self) -> set[str]:
        """The attributes that the code reads, except to initialise them, and all of its strings."""
        initialised = {
            inner
            for node in self._nodes
            if isinstance(node, ast.Expr) and last_name(node.value).endswith("_")
            for inner in ast.walk(node)
        }
        return {
            node.attr if isinstance(node, ast.Attribute) else str(node.value)
            for node in self._nodes
            if (isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load))
            or isinstance(node, ast.Constant)
            if node not in initialised
        }

    def _span(self, node: ast.stmt | ast.expr | None) -> Span | None:
        return syntax.span_of(node) if node and (syntax := self._nodes[node].syntax) else None

    def _use_of(self, leaves: list[Leaf]) -> Step | None:
        """The first step that computes with one of these parameters."""
        readers = (self._history.uses(x) for leaf in leaves for x in leaf.storage_numbers)
        uses = (next((x for x in each if x.kind is not Kind.WRITE), None) for each in readers)
        return min(filter(None, uses), key=lambda step: step.number, default=None)

    def _wrapped(self, node: ast.Assign | None, wrapper: str) -> Edit | None:
        if node is None or (syntax := self._nodes[node].syntax) is None:
            return None
        module = "nn" if "nn" in syntax.variable_names else "torch.nn"
        return rewritten(self._nodes[node], node.value, f"{module}.{wrapper}(", ")")

    def unregistered(self, state: LayerState) -> Iterator[Found]:
        models, kind = self._models, state.layer.kind
        if not state.strays and not state.loose:
            return
        registered = set(models.leaves_in(models.root(state.layer)))
        for name, layers in state.strays.items():
            leaves = [x for layer in layers for x in models.leaves_in(layer) if x not in registered]
            leaves = [x for x in leaves if not x.optimizers and not models.seems_fixed(x)]
            if not leaves or is_named_as_fixed(name) or not (use := self._use_of(leaves)):
                continue
            self._explained.update(leaves)
            node = self._assignments.get((kind, name))
            is_dict = node is not None and (
                isinstance(node.value, ast.Dict | ast.DictComp)
                or last_name(node.value).lower().endswith("dict")
            )
            wrapper = "ModuleDict" if is_dict else "ModuleList"
            text = (
                f"Was self.{name} meant to be an nn.{wrapper}? {kind} does not know of a layer in "
                f"a plain {'dict' if is_dict else 'list'}, {_UNSEEN}"
            )
            fix = self._wrapped(node, wrapper)
            if node and (made := last_name(node.value)) in self._classes:
                text = f"Was {made} meant to be an nn.Module? {kind} does not look in it, {_UNSEEN}"
                fix = None
            title = f"The layers in self.{name} are not registered"
            trap = Trap(text, kind="unregistered-layer", title=title, fix=fix)
            yield from self._history.at(state, trap, self._span(node) or use.span, use)
        for name, leaf in state.loose.items():
            yield from () if leaf in registered else self._loose(state, name, leaf)

    def _loose(self, state: LayerState, name: str, leaf: Leaf) -> list[Found]:
        use = self._use_of([leaf])
        made = use and next(x for x in use.operands if x.storage_number in leaf.storage_numbers)
        maker = next(iter(self._history.givers(made)), None) if made else None
        is_trained = leaf.optimizers or leaf.has_use("read") or leaf in self._models.owners
        # What a call leaves in an attribute, such as a hidden state, is no parameter.
        if is_trained or not maker or not is_in_method(maker.place, "__init__"):
            return []
        node, kind = self._assignments.get((state.layer.kind, name)), state.layer.kind
        if node is None or any(word in name.lower() for word in ("hidden", "state")):
            return []
        self._explained.add(leaf)
        is_list = isinstance(node.value, ast.List | ast.ListComp)
        wrapper = "ParameterList" if is_list else "Parameter"
        text = (
            f"Was self.{name} meant to be an nn.{wrapper}? It requires gradients, but {kind} has "
            f"not registered it, {_UNSEEN}"
        )
        title, fix = f"self.{name} is not registered", self._wrapped(node, wrapper)
        trap = Trap(text, kind="unregistered-parameter", title=title, fix=fix)
        return self._history.at(state, trap, self._span(node), use)

    def plain_tensors(self, state: LayerState) -> Iterator[Found]:
        """Look for state that a checkpoint loses, and for random weights that are never trained."""
        kind = state.layer.kind
        for name in state.plain:
            if _TRANSIENT.search(name.lower()) or not (node := self._assignments.get((kind, name))):
                continue
            if self._is_updated(kind, name):
                if not {"state_dict", "load_state_dict"} <= self._mentioned:
                    continue
                text = (
                    f"Was self.{name} meant to be a buffer? {kind} updates it, but has not "
                    "registered it, so state_dict() leaves it out and a loaded model starts afresh."
                )
                fix = rewritten(
                    self._nodes[node], node.value, f'self.register_buffer("{name}", ', ")"
                )
                fix, trap_kind = (
                    fix and Edit(self._span(node) or fix.span, fix.text),
                    "unregistered-buffer",
                )
            elif self._is_drawn_weight(state, name, node):
                text = (
                    f"Was self.{name} meant to be an nn.Parameter? It is drawn at random and used "
                    f"like a weight, but {kind} has not registered it, {_UNSEEN}"
                )
                fix, trap_kind = self._wrapped(node, "Parameter"), "unregistered-parameter"
            else:
                continue
            title = f"self.{name} is not registered"
            trap = Trap(text, kind=trap_kind, title=title, fix=fix)
            yield from self._history.at(state, trap, self._span(node))

    def _is_updated(self, kind: str, name: str) -> bool:
        """Whether a class computes an attribute's new value from its old one, outside __init__."""
        sites = (x.site for x in self._history.at_place if not is_in_method(x, "__init__"))
        for site in (x for x in sites if x.scopes and x.scopes[0].name.startswith(f"{kind}.")):
            statement = statement_at(site)
            parts = [x for x in ast.walk(statement or ast.Pass()) if isinstance(x, ast.Attribute)]
            own = [x for x in parts if x.attr == name]
            is_stored = any(isinstance(x.ctx, ast.Store) for x in own)
            if is_stored and (own[1:] or isinstance(statement, ast.AugAssign)):
                return True
            if any(x.attr.endswith("_") and x.value in own for x in parts):
                return True
        return False

    def _is_drawn_weight(self, state: LayerState, name: str, node: ast.Assign) -> bool:
        models, names = self._models, f"{state.layer.kind} {name}".lower()
        is_trained = any(x.has_use("step") for x in models.leaves_in(models.root(state.layer)))
        if not is_trained or _DRAWN_ONCE.search(names) or is_named_as_fixed(names):
            return False
        if sum(isinstance(x, ast.Attribute) and x.attr == name for x in self._stores) > 1:
            return False
        steps = (y for x, y in self._history.at_place.items() if statement_at(x.site) is node)
        made = [each[0] for each in steps]
        if not any(x.fact(Draws) and x.output.tensor.dtype.kind == "f" for x in made):
            return False
        # A random projection of the data is fixed on purpose. This one gets what was learnt.
        uses = self._history.ahead(made[-1], lambda step: len(step.inputs) == 1)
        factors = (x for step, _ in uses if step.fact(Contracts) for x in step.inputs)
        return any(x.requires_grad and x.storage_number not in models.by_storage for x in factors)

    @cached_property
    def _stores(self) -> list[ast.AST]:
        return [x for x in self._nodes if isinstance(getattr(x, "ctx", None), ast.Store)]

    def unused(self, state: LayerState) -> Iterator[Found]:
        layer, models = state.layer, self._models
        call = self._called.get(layer)
        if call is None or call.has_failed or self._history.trace.misses_layer_calls:
            return
        idle = {x: models.leaves_in(y) for x, y in layer.children.items() if y not in self._called}
        idle |= {name: [leaf] for name, leaf in state.leaves.items() if leaf.requires_grad}
        for name, leaves in idle.items():
            if not leaves or any(leaf.histories for leaf in leaves):
                continue
            numbers = (number for leaf in leaves for number in leaf.storage_numbers)
            if any(next(self._history.uses(x, call.steps.start - 1), None) for x in numbers):
                continue
            node = self._assignments.get((layer.kind, name))
            if node is None or name in self._mentioned or self._looks_up_names:
                continue
            text = (
                f"Was self.{name} meant to be used? {layer.kind} makes it, but nothing calls or "
                "reads it, so no gradient reaches it."
            )
            trap = Trap(text, kind="unused-layer", title=f"self.{name} is never used")
            yield from self._history.at(state, trap, self._span(node))

    @cached_property
    def _looks_up_names(self) -> bool:
        return any(isinstance(x, ast.Name) and x.id in ("getattr", "vars") for x in self._nodes)

    def not_frozen(self, state: LayerState) -> list[Found]:
        if state.settings.get("requires_grad") is not False:
            return []
        # A layer's own setting of that name is read by its code.
        leaves = self._models.leaves_in(state.layer)
        if not leaves or (state.layer.kind, "requires_grad") in self._assignments:
            return []
        stores = [
            (node, target)
            for node in self._nodes
            if isinstance(node, ast.Assign)
            for target in node.targets
            if isinstance(target, ast.Attribute) and target.attr == "requires_grad"
        ]
        likely = (x for x in stores if not last_name(x[1].value).startswith(("p", "w", "bias")))
        node, target = next(likely, stores[0] if stores else (None, None))
        if not (node and target and (syntax := self._nodes[node].syntax)):
            return []
        fix = Edit(syntax.span_of(node), f"{syntax.text_of(target)}_({syntax.text_of(node.value)})")
        text = (
            f"Was this meant to freeze {self._models.listed(leaves)}? On a layer, requires_grad is "
            "only a new attribute that nothing reads. Call requires_grad_(False)."
        )
        trap = Trap(text, kind="layer-not-frozen", title="This freezes nothing", fix=fix)
        return self._history.at(state, trap, self._span(node), self._use_of(leaves))

    def made_in_forward(self, made: LayerMade) -> list[Found]:
        leaves, site = self._models.leaves_in(made.layer), made.place.site
        state = self._models.states.get(made.layer)
        if not leaves or state is None or any(leaf.optimizers for leaf in leaves):
            return []
        if self._models.model_of(leaves[0]) is not self._models.root(made.layer):
            return []  # It only gathers layers of the model.
        # Under an `if` it may be made only once, and with weights that are set it is a filter.
        sites = (*made.place.callers, site)
        is_lazy = any(isinstance(x, ast.If | ast.IfExp) for y in sites for x in within_function(y))
        is_kept = self._models.root(made.layer) is not made.layer
        names = {last_name(node) for node in ast.walk(scope_of(site))}
        if (is_lazy and is_kept) or names & {*state.leaves, "load_state_dict"}:
            return []
        self._explained.update(leaves)
        text = (
            f"Was this {made.layer.kind} meant to be made in __init__? Here each call makes a new "
            "one with fresh weights, so it never learns."
        )
        trap = Trap(text, kind="layer-made-in-forward", title="This layer is new in every call")
        return self._history.at(made, trap, step=self._use_of(leaves))

    def left_out(self) -> Iterator[Found]:
        """Parameters whose gradients nothing uses, while an optimizer trains others."""
        models = self._models
        trained = [x for x in self._history.trace.events_of(Optimizer) if x.updates_at]
        held = [x for y in trained for x in y.leaves if x in models.owners and x.histories]
        groups: dict[RecordedLayer | None, list[Leaf]] = defaultdict(list)
        for leaf in models.owners if held else ():
            is_idle = leaf.histories and not leaf.optimizers and not leaf.has_use("read")
            if is_idle and leaf not in self._explained and not models.seems_fixed(leaf):
                groups[models.model_of(leaf)].append(leaf)
        explained = {use.place for x in self._explained if (use := self._use_of([x]))}
        for model, leaves in groups.items():
            own = [leaf for leaf in held if models.model_of(leaf) is model]
            optimizer = (own or held)[0].optimizers[-1]
            use = self._use_of(leaves)
            if (
                use
                and use.place not in explained
                and self._is_oversight(leaves, own, held, optimizer)
            ):
                text = (
                    f"Was this optimizer meant to hold {models.listed(leaves)}? Gradients reach "
                    f"{'them' if leaves[1:] else 'it'} by way of {line_of(use.place)}, but no "
                    "optimizer uses those. To freeze a part, call requires_grad_(False)."
                )
                title = "Some parameters are in no optimizer"
                trap = Trap(text, kind="not-in-optimizer", title=title)
                yield from self._history.at(optimizer, trap, step=use)

    def _is_oversight(
        self, leaves: list[Leaf], own: list[Leaf], held: list[Leaf], optimizer: Optimizer
    ) -> bool:
        """To train a small part of a model, or through another whole model, is usual."""
        numbers = [number for leaf in leaves for number in leaf.storage_numbers]
        steps = [step for number in numbers for step in self._history.uses(number)]
        is_loaded = any(step.kind is Kind.WRITE and not is_in_loop(step.place) for step in steps)
        # A layer that was made before the watch began may have been loaded then.
        layers = (self._models.owners[leaf][0] for leaf in leaves)
        if not own and (is_loaded or all(each.made_at is NOWHERE for each in layers)):
            return False
        has_idle = any(not leaf.histories for leaf in optimizer.leaves if leaf.requires_grad)
        if (own and has_idle) or optimizer.has_stopped:
            return True  # The optimizer holds the parameters that these have replaced.
        size = sum(leaf.size for leaf in leaves)
        if own:
            return size < sum(leaf.size for leaf in own)
        uses = (step for step in steps if step.call and step.inputs)
        # A network that judges the result is also given the target, which has no gradient.
        is_judge = any(not step.inputs[0].requires_grad for step in uses)
        is_small = 2 * size <= sum(leaf.size for leaf in held)
        return (is_small and not is_judge) or self._is_part_of_training(numbers, held)

    def _is_part_of_training(self, numbers: list[int], held: list[Leaf]) -> bool:
        """Whether these storages feed the first trained layer, or have a loss of their own."""
        first, reached = self._use_of(held), set(numbers)
        trained = {number for leaf in held for number in leaf.storage_numbers}
        for step in (x for x in self._history.steps if x.output.requires_grad or x is first):
            given = {x.storage_number for x in step.inputs if x.requires_grad}
            if given & reached and given & trained:
                if step is first:
                    return len({self._models.owners[x][0] for x in held}) > 1
                combines = step.fact(Combines)
                is_sum = combines is not None and combines.by in ("add", "subtract")
                return is_sum and step.output.tensor.layout.size == 1
            for each in (reached, trained):
                if given & each:
                    each.add(step.output.storage_number)
        return False
