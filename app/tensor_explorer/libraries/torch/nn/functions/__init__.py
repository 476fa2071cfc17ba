"""The functions of `torch.nn.functional`, and what the layers compute with."""
