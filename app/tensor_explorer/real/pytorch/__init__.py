"""Records the calls, layers and gradients of the PyTorch that the program has imported."""
