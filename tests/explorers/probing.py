"""What the tests of the course's explorers share."""

import io
from contextlib import redirect_stdout

import numpy as np
from hypothesis import strategies as st

from tensor_explorer.core import TensorError
from tensor_explorer.explorers import open_explorer
from tensor_explorer.live.session import Session
from tensor_explorer.scene.compose import compose
from tensor_explorer.scene.form_factors import FORM_FACTORS
from tensor_explorer.scene.text import plain_text

small_shapes = st.lists(st.integers(0, 3), max_size=4).map(tuple)
any_shapes = st.lists(st.sampled_from([0, 1, 1, 2, 3, 7, 10**5, 10**9]), max_size=8).map(tuple)


def opened(name, **settings):
    return open_explorer(name, {key: str(value) for key, value in settings.items()})


def drawn(explorer, key):
    """The numbers that a block shows, as an array."""
    block = explorer.scene().block(key)
    numbers = [int(block.look(index).text) for index in np.ndindex(block.shape)]
    return np.array(numbers, dtype=np.int64).reshape(block.shape)


def styled(explorer, key, style):
    """The indices of a block's cells that have one style."""
    block = explorer.scene().block(key)
    return [index for index in np.ndindex(block.shape) if block.look(index).style == style]


def words(explorer):
    """The readout and the remarks, with runs of spaces closed up."""
    scene = explorer.scene()
    lines = [*scene.readout, *(line for r in scene.remarks for line in (r.text, *r.figure))]
    return "\n".join(" ".join(plain_text(line).split()) for line in lines)


def run_program(explorer):
    """The variables of the exported NumPy program, and the lines that it prints."""
    variables = {}
    with redirect_stdout(io.StringIO()) as printed:
        exec(explorer.program("numpy"), variables)
    return variables, printed.getvalue().splitlines()


def assert_sound(name, **settings):
    """Settings are refused in a sentence, or give a state that can be drawn, used and restored."""
    try:
        session = Session(name, {key: str(value) for key, value in settings.items()})
    except TensorError as error:
        assert str(error).endswith(".")
        return
    explorer = session.explorer
    for key, targets in compose(explorer.scene(), FORM_FACTORS["wide"]).targets.items():
        explorer.pick(key, max(targets))
        assert open_explorer(name, explorer.settings()).state() == explorer.state()
        explorer.step(-1)
    for box in FORM_FACTORS.values():
        assert len(compose(explorer.scene(), box).cells) <= 2000
    assert session.still_frame()["selection"]
    assert open_explorer(name, explorer.settings()).state() == explorer.state()
    assert run_program(explorer)[1]
    assert compile(explorer.program("torch"), "program", "exec")
