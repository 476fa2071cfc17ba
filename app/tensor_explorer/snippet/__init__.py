"""Runs pasted NumPy and PyTorch code, and records what each operation did."""
