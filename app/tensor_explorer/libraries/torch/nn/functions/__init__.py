"""The functions of `torch.nn.functional`, which the layers compute with."""

from .. import grad_fn_names  # noqa: F401 (it must fill its tables before anything is declared)
