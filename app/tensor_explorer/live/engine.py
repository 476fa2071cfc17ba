"""The session's actions that run code. They load after start-up, with the snippet engine."""

from __future__ import annotations

import builtins
import keyword
import re
import unicodedata
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..course import judging
from ..course.model import Exercise
from ..course.questions import next_seed, question
from ..explorers.runs import printed, run_code
from ..snippet.environment import EINOPS_FUNCTIONS
from ..snippet.npy import read_npy

if TYPE_CHECKING:
    from .session import Json, Session

_TAKEN_NAMES = {"np", "numpy", "torch", "einops", "frames", *EINOPS_FUNCTIONS}


def warm_up() -> None:
    """Load what snippets use, so that importing it does not count towards their time limit."""
    for source in ("np.random.rand(2)", "print(torch.ones(2))", "rearrange(np.ones(2), 'a -> a')"):
        run_code(source)


def do_run(session: Session, code: str) -> Json:
    """Run a lesson's code block, and show its steps if it has any."""
    trace = run_code(code, session.variables)
    if trace.steps:
        session.do_open("playground", {"code": code})
    return {"text": printed(trace), "failed": trace.error is not None}


def do_pose(session: Session, exercise: Json, seed: int, advance: bool) -> Json:
    source = Exercise(**exercise)
    seed = next_seed(source, seed) if advance else seed
    return {"seed": seed, "question": judging.presented(question(source, seed))}


def do_check(session: Session, exercise: Json, seed: int, answer: str) -> Json:
    asked = question(Exercise(**exercise), seed)
    if asked.kind == "click":
        block = session.explorer.scene().block(asked.block)
        if block is None or block.selected is None:
            return {"error": "Select a cell in the picture first."}
        if session.picked not in (None, asked.block):
            return {"error": f"That cell is in another grid. Pick one in {block.title}."}
        return judging.judge_click(asked, block.selected)._asdict()
    if asked.kind == "repair" and session.name == "playground":
        session.do_open("playground", {"code": answer})
    return judging.judge(asked, answer)._asdict()


def do_file(session: Session, filename: str, width: int, data: bytes) -> Json:
    """Keep a .npy file, or with a `width` a picture's RGBA pixels, as a variable."""
    array = _picture(data, width) if width else read_npy(data)
    name = _variable_name(filename, "picture" if width else "array")
    session.variables[name] = array
    return {"name": name, "description": f"a NumPy array of shape {array.shape}, {array.dtype}"}


def _picture(rgba: bytes, width: int) -> NDArray[Any]:
    """As image libraries would load it: (H, W) if grey, and with alpha only if it is used."""
    pixels = np.frombuffer(rgba, np.uint8).reshape(-1, width, 4)
    if (pixels[..., 3] < 255).any():
        return pixels
    grey = (pixels[..., :3] == pixels[..., :1]).all()
    return np.ascontiguousarray(pixels[..., 0] if grey else pixels[..., :3])


def _variable_name(filename: str, kind: str) -> str:
    stem = unicodedata.normalize("NFKD", PurePath(filename).stem).encode("ascii", "ignore").decode()
    name = re.sub(r"[^a-z0-9]+", "_", stem.lower())[:24].strip("_")
    taken = name in _TAKEN_NAMES or keyword.iskeyword(name) or hasattr(builtins, name)
    return name if name.isidentifier() and not taken else f"{kind}_{name}".strip("_")
