"""The models of a run, as trees of layers with their parameters and their names."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ....traces.events import Leaf
from ....traces.model import RecordedLayer, Trace
from ....traces.watching.layers import LayerPaths

_FIXED = re.compile(
    r"teacher|target|tgt_net|frozen|fixed|pretrained|backbone|momentum|extractor|vgg|perceptual"
    r"|(?<![a-z])(ema|ref|reference|old|k|key)(?![a-z])"
)
"""Names that people give to a part which is not meant to be trained."""


class Models(LayerPaths):
    """Says where each layer and each parameter belongs."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self.leaves = trace.events_of(Leaf)
        self.by_storage = {number: leaf for leaf in self.leaves for number in leaf.storage_numbers}

    def layers_in(self, layer: RecordedLayer) -> list[RecordedLayer]:
        """A layer, and those within it."""
        layers, seen = [layer], {layer}
        for each in layers:
            layers += [child for child in each.children.values() if child not in seen]
            seen.update(each.children.values())
        return layers

    def leaves_in(self, layer: RecordedLayer) -> list[Leaf]:
        """The parameters that can be trained, in a layer and in those within it."""
        states = filter(None, map(self.states.get, self.layers_in(layer)))
        return [leaf for state in states for leaf in state.leaves.values() if leaf.requires_grad]

    def model_of(self, leaf: Leaf) -> RecordedLayer | None:
        return self.root(self.owners[leaf][0]) if leaf in self.owners else None

    def name_of(self, leaf: Leaf) -> str:
        if (model := self.model_of(leaf)) is None:
            return leaf.name or "a tensor"
        return f"{model.name or model.kind}.{self.of_leaf(leaf)}"

    def listed(self, leaves: Iterable[Leaf]) -> str:
        first, *others = leaves
        more = f" and {len(others)} more" if others else ""
        return self.name_of(first) + more

    def seems_fixed(self, leaf: Leaf) -> bool:
        """Whether its layer is in evaluation mode, or is named like one that is not trained."""
        state = self.states[self.owners[leaf][0]] if leaf in self.owners else None
        is_evaluating = state is not None and state.settings.get("training") is False
        return is_evaluating or is_named_as_fixed(self.name_of(leaf))


def is_named_as_fixed(name: str) -> bool:
    return bool(_FIXED.search(name.lower()))
