"""Tracks which files in the output folder a build wrote. The next build may touch only those."""

import json
import os
import re
from collections.abc import Iterable
from html import unescape
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from ..checksums import checksum
from ..offline import SERVICE_WORKER
from ..packing.assets import ELEMENT

RECORD = ".tensor-explorer.json"
_PAGE_MARK = b'<script type="application/json" id="site-data">'
_ELEMENT_MARK = b'customElements.define("tensor-explorer"'
_PAGE_LINK = re.compile(r'href="(?:\./)?((?:lesson/)?[^"/#]+\.html)"')
_HASH_IN_NAME = re.compile(r"[0-9a-f]{8,}(?=\.\w+$)")


def owned_files(out: Path) -> set[str]:
    """The addresses of the files in `out` that an earlier build wrote."""
    return _recorded_files(out) | _recognised_files(out)


def write_record(out: Path, addresses: Iterable[str], checksums: Iterable[str]) -> None:
    """Save the list of written files atomically, so an interrupted build leaves no half of one."""
    fields = {"version": 1, "files": sorted(addresses), "checksums": sorted(checksums)}
    draft = out / f"{RECORD}.writing"
    with draft.open("w", encoding="utf-8") as file:
        json.dump(fields, file, indent=1)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(out / RECORD)


def _recorded_files(out: Path) -> set[str]:
    try:
        fields = json.loads((out / RECORD).read_bytes())
        listed, checksums = list(fields["files"]), set(fields.get("checksums", ()))
    except (OSError, ValueError, KeyError, TypeError):
        return set()
    # A symbolic link may have been redirected, so a file outside `out` must match its checksum.
    return {
        name
        for name in listed
        if _is_address(name) and (out / name).is_file()
        if (out / name).resolve().is_relative_to(out.resolve())
        or checksum(name, _content(out / name)) in checksums
    }


def _is_address(name: object) -> bool:
    """Whether a name is a path that stays inside the site, by Windows' stricter rules."""
    if not isinstance(name, str):
        return False
    path = PureWindowsPath(name)
    return not path.anchor and ".." not in path.parts


def _recognised_files(out: Path) -> set[str]:
    """Find a built site's files by following its own links, in case the record is lost."""
    front = _content(out / "index.html")
    if _PAGE_MARK not in front:
        return set()
    links = _PAGE_LINK.findall(front.decode("utf-8", "replace"))
    names = {"index.html", "embed.html", "playground.html", *map(unquote, map(unescape, links))}
    pages = {name: _content(out / name) for name in names if _is_address(name)}
    found = {name for name, content in pages.items() if _PAGE_MARK in content}
    text = b"".join(pages[name] for name in found)
    for path in [*out.glob("assets/*"), *out.glob("pictures/*")]:
        if _HASH_IN_NAME.search(path.name) and f"/{path.name}".encode() in text:
            found.add(path.relative_to(out).as_posix())
    if _ELEMENT_MARK in _content(out / ELEMENT):
        found.add(ELEMENT)
    if b"SITE_FILES" in _content(out / SERVICE_WORKER):
        found.add(SERVICE_WORKER)
    return found


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
