"""Writes the service worker, which saves a site's files in the browser for use offline."""

import json
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from urllib.parse import quote

SERVICE_WORKER = "tensor-explorer-offline.js"
"""Its address. A service worker serves only its own folder, so it is in the site's root."""
_HASHED = ("assets/", "pictures/")


def service_worker(script: str, files: Mapping[str, bytes]) -> bytes:
    """The script with its list of files. So it changes with any of them, and browsers update."""
    entries = [_entry(address, content) for address, content in files.items()]
    return f"const SITE_FILES = {json.dumps(entries)};\n{script}".encode()


def _entry(address: str, content: bytes) -> dict[str, str | None]:
    """A file as Workbox lists it. Only archives are verified, since hosts may rewrite the rest."""
    digest = sha256(content)
    revision = None if address.startswith(_HASHED) else digest.hexdigest()[:12]
    entry = {"url": quote(address), "revision": revision}
    if address.endswith(".bin"):
        entry["integrity"] = f"sha256-{b64encode(digest.digest()).decode()}"
    return entry
