"""Lists the tensors to draw for one operation (step), with a key and a title for each."""

from typing import NamedTuple

from ...analysis.operand_names import input_title, output_title, short_name
from ...core import Index
from ...traces.model import Kind, Operand, Step

MAX_INPUTS = 4
MAX_ALIASES = 4


class Selection(NamedTuple):
    """The selected element: an index into the step's tensor `key`, such as "input1" or "output"."""

    step: Step
    key: str
    element: Index

    @property
    def operand(self) -> Operand:
        return operands_of(self.step)[self.key]


def input_key(number: int) -> str:
    """The key of an input: "input1" for `number` 0."""
    return f"input{number + 1}"


def operands_of(step: Step) -> dict[str, Operand]:
    """The tensors to draw for a step by key: inputs, output and, for a write, its aliases."""
    numbers = [*range(len(step.inputs))]
    if step.clashes:  # Of a failed step, draw only the first two inputs and those that clash.
        numbers = sorted({*numbers[:2], *(clash.input for clash in step.clashes)})
    inputs = {input_key(number): step.inputs[number] for number in numbers[:MAX_INPUTS]}
    if step.kind is Kind.FAILED:
        return inputs
    aliases = step.aliases[:MAX_ALIASES] if step.kind is Kind.WRITE else []
    return (
        inputs | {"output": step.output} | {f"alias{n}": each for n, each in enumerate(aliases, 1)}
    )


def title_of(step: Step, key: str) -> str:
    """The title of a step's tensor: the code's name for it, in a form that an index can follow."""
    if key.startswith("input"):
        return input_title(step, int(key.removeprefix("input")) - 1)
    if key == "output":
        return output_title(step)
    return short_name(operands_of(step)[key].name)
