"""Checksums of files and folders, which tell whether they still hold what a build wrote."""

import hashlib
from pathlib import Path


def checksum(name: str, content: bytes) -> str:
    """Hash a file's name and content, so that a copy under another name does not match."""
    return hashlib.sha256(name.encode("utf-8", "replace") + b"\0" + content).hexdigest()


def folder_checksum(folder: Path) -> str:
    """Hash the names and contents of all files in a folder, except Python's own caches."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = (name.as_posix() for name in names if "__pycache__" not in name.parts)
    sums = (checksum(name, (folder / name).read_bytes()) for name in sorted(kept))
    return hashlib.sha256("".join(sums).encode()).hexdigest()


def save_checksum(folder: Path, stamp: Path) -> None:
    """Write the folder's checksum to the file `stamp`, which must be outside the folder."""
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.write_bytes(folder_checksum(folder).encode())


def is_intact(folder: Path, stamp: Path) -> bool:
    try:
        return folder.is_dir() and stamp.read_bytes() == folder_checksum(folder).encode()
    except OSError:
        return False
