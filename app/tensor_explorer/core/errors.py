"""The error that the tensor model raises, and a helper for wording its messages."""


class TensorError(ValueError):
    """A request that cannot be met. The message is one plain sentence, fit to show a learner."""


def counted(number: int, singular: str, plural: str = "") -> str:
    """A number with its noun: `counted(3, "axis", "axes")` is "3 axes"."""
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
