"""A small decoder, with a bug for each value of `bug`."""

import torch
from jaxtyping import Float
from torch import Tensor, nn


class Attention(nn.Module):
    def __init__(self, bug=""):
        super().__init__()
        self.bug = bug
        self.mix = nn.Linear(12, 12)
        self.drop = nn.Dropout(0.1)
        self.out = nn.Linear(12, 12)

    def forward(self, x: Float[Tensor, "batch time width"]):
        B, T, C = x.shape
        if self.bug == "scramble":
            q = self.mix(x).view(B, 3, T, 4)
        elif self.bug == "ignored":
            q = self.mix(x).view(B, 3, T, 4)  # tensor-explorer: ignore[reshape-scramble]
        else:
            q = self.mix(x).view(B, T, 3, 4).transpose(1, 2)
        scores = q @ q.transpose(-2, -1) / 2
        mask = torch.ones(T, T).tril(1 if self.bug == "leak" else 0)
        if self.bug == "unused":
            scores.masked_fill(mask == 0, -torch.inf)
        else:
            scores = scores.masked_fill(mask == 0, -torch.inf)
        y = (scores.softmax(-1) @ q).transpose(1, 2).reshape(B, T, C)
        return self.out(self.drop(y))
