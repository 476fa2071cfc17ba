"""The arithmetic of a window that slides along one axis of a padded input."""

from typing import NamedTuple


class ConvAxis(NamedTuple):
    """The input size, kernel size, stride, padding and dilation along one axis.

    A *place* is an entry of the padded axis, and a *tap* is an entry of the kernel.
    """

    size: int
    kernel: int
    stride: int
    padding: int
    dilation: int

    @property
    def padded(self) -> int:
        return self.size + 2 * self.padding

    @property
    def span(self) -> int:
        """The number of places that one window covers, with its gaps."""
        return self.dilation * (self.kernel - 1) + 1

    @property
    def windows(self) -> int:
        """The number of windows that fit, which is the size of the output."""
        return max((self.padded - self.span) // self.stride + 1, 0)

    def place(self, window: int, tap: int) -> int:
        return window * self.stride + tap * self.dilation

    def places(self, window: int) -> slice:
        start = self.place(window, 0)
        return slice(start, start + self.span, self.dilation)

    def is_padding(self, place: int) -> bool:
        return not 0 <= place - self.padding < self.size

    def nearest_reader(self, wanted: int, window: int, tap: int) -> tuple[int, int]:
        """The window and tap that read the place `wanted`, as near as possible to the given ones.

        If none reads it, the nearest place in that direction is taken, so that arrow keys cross
        gaps.
        """
        here = self.place(window, tap)
        onward = [
            (abs(place - wanted), abs(other - window), other, own)
            for other in range(self.windows)
            for own in range(self.kernel)
            if ((place := self.place(other, own)) - here) * (wanted - here) > 0
        ]
        return min(onward)[2:] if onward else (window, tap)

    def formula(self) -> str:
        return (
            f"({self.size} + 2×{self.padding} − {self.dilation}×({self.kernel} − 1) − 1) "
            f"// {self.stride} + 1 = {self.windows}"
        )
