"""A case is one way to run an architecture, such as "GPT2LMHeadModel eager padded training"."""

from dataclasses import dataclass

import torch
from torch.nn import functional as F

from .catalogue import ARCHITECTURES, BATCH, CLASSES, Architecture


@dataclass(frozen=True)
class Case:
    architecture: Architecture
    attention: str = ""
    is_padded: bool = False
    is_training: bool = False

    @property
    def name(self):
        words = self.attention, "padded" * self.is_padded, "training" * self.is_training
        return " ".join(filter(None, [self.architecture.name, *words]))


def cases_of(architecture):
    """Each attention, padded if it takes a mask. Without one, sdpa takes another path."""
    first, has_masks = architecture.attentions[0], bool(architecture.masks)
    for attention in architecture.attentions:
        yield Case(architecture, attention, has_masks)
        if attention == "sdpa" and has_masks:
            yield Case(architecture, attention)
    if architecture.trains:
        yield Case(architecture, first, has_masks, is_training=True)


CASES = {case.name: case for each in ARCHITECTURES for case in cases_of(each)}


class Run:
    """A case's model and inputs, which are the same every time, and then its `result`."""

    def __init__(self, case):
        torch.manual_seed(0)
        self.case, self.result = case, None
        self.model = case.architecture.build(case.attention).train(case.is_training)
        with torch.no_grad():  # Some layers begin at zero, which would hide all that they do.
            for parameter in self.model.parameters():
                parameter += 0.02 * torch.randn_like(parameter)
        self.inputs = case.architecture.inputs()
        for name, mask_name in case.architecture.masks.items():
            if case.is_padded and name in self.inputs:
                self._pad(name, mask_name)
        self._optimizer = torch.optim.SGD(self.model.parameters(), lr=0.1, momentum=0.9)

    def _pad(self, name, mask_name):
        sequences = self.inputs[name]
        time = sequences.shape[1]
        mask = torch.arange(time) < time - torch.arange(BATCH)[:, None] % 4
        sequences[~mask] = 0
        self.inputs[mask_name] = mask.long()

    def __call__(self):
        model, inputs = self.model, self.inputs
        if not self.case.is_training:
            with torch.no_grad():
                output = model(**inputs)
            self.result = output if torch.is_tensor(output) else output[0]
            return
        self._optimizer.zero_grad()
        if self.case.architecture.package == "transformers":
            output = model(**inputs, labels=self._labels())
            self.result, loss = output.logits, output.loss
        elif self.case.architecture.package == "timm":
            self.result = model(**inputs)
            loss = F.cross_entropy(self.result, self._labels())
        else:
            self.result = model(**inputs).sample
            loss = F.mse_loss(self.result, torch.randn_like(inputs["sample"]))
        loss.backward()
        self._optimizer.step()

    def _labels(self):
        if not self.case.architecture.has_time:
            return torch.randint(CLASSES, (BATCH,))
        tokens = next(iter(self.inputs.values()))
        # A decoder's labels are its own input, which its loss shifts.
        labels = tokens if "decoder_input_ids" not in self.inputs else tokens.roll(-1, 1)
        return labels.masked_fill(tokens == 0, -100)

    def state(self):
        """A copy of everything that the run may have changed, by name."""
        weights = dict(self.model.named_parameters())
        gradients = {f"{name}.grad": x.grad for name, x in weights.items() if x.grad is not None}
        tensors = weights | gradients | dict(self.model.named_buffers()) | self.inputs
        tensors |= {"result": self.result, "random state": torch.get_rng_state()}
        return {name: tensor.detach().clone() for name, tensor in tensors.items()}


def differences(first, second):
    """The names of the tensors of two states that are not equal bit for bit."""

    def bits(tensor):
        return None if tensor is None else (tensor.shape, tensor.dtype, tensor.numpy().tobytes())

    return [name for name in first | second if bits(first.get(name)) != bits(second.get(name))]


def plain_state(case):
    run = Run(case)
    run()
    return run.state()
