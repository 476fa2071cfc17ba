"""Imports PyTorch only by way of its model, and late."""

import argparse
import sys


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--bug", default="")
    bug = parser.parse_args().bug
    from net.model import Attention, torch

    model = Attention(bug)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(2):
        if bug != "stale":
            optimizer.zero_grad()
        model(torch.randn(2, 5, 12)).square().mean().backward()
        optimizer.step()


if __name__ == "__main__":
    sys.exit(main())
