"""Matrix products, einsum, norms and `torch.linalg`."""
