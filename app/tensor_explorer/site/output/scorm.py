"""Packs a site as a SCORM 1.2 zip. Scripts in static/js/course/scorm/ talk to the LMS."""

import tempfile
import zipfile
from base64 import b32encode
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from ..errors import BuildError
from ..templates import templates

DEFAULT_NAME = "course-scorm.zip"
CODE_LENGTH = 6
MAX_EXERCISES = (4096 - len("1;;")) // CODE_LENGTH
"""How many solved exercises fit into the 4,096 characters that an LMS stores."""
_SIGNATURE = b"Written by Tensor Explorer"


def code_of(key: str) -> str:
    return b32encode(sha256(key.encode()).digest()).decode()[:CODE_LENGTH].lower()


def exercise_codes(keys: Sequence[str]) -> dict[str, str]:
    """Map each exercise's key to a short code. Reordering a course changes no code."""
    if len(keys) > MAX_EXERCISES:
        limit = f"SCORM 1.2 can remember {MAX_EXERCISES} exercises, and this course has {len(keys)}"
        raise BuildError(f"{limit}: split it into several.")
    named: dict[str, str] = {}
    for key in keys:
        if (other := named.setdefault(code_of(key), key)) != key:
            raise BuildError(f"The LMS could not tell {key} from {other}: change one of the ids.")
    return {key: code for code, key in named.items()}


def manifest(title: str, addresses: Iterable[str]) -> bytes:
    template = templates().get_template("imsmanifest.xml")
    return template.render(title=title, addresses=map(quote, addresses)).encode()


def write_package(files: Mapping[str, bytes], out: Path) -> Path:
    """Write the zip `out`, or one in the folder `out`. It appears whole or not at all."""
    target = out if out.suffix.lower() == ".zip" and not out.is_dir() else out / DEFAULT_NAME
    if target.exists() and not (target.is_file() and target.read_bytes().endswith(_SIGNATURE)):
        raise BuildError(f"{target} is in the way, and this tool did not write it.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as scratch:
        draft = Path(scratch, target.name)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as package:
            package.comment = _SIGNATURE
            for address, content in files.items():
                package.writestr(address, content)
        draft.replace(target)
    return target
