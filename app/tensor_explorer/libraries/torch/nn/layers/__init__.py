"""The layers of `torch.nn`. Each keeps its settings and parameters, and calls a function."""
