"""Calls a function either here or inside real Pyodide, with JSON for arguments and results."""

import atexit
import importlib
import json
import subprocess
import traceback
from functools import cache
from pathlib import Path

from tensor_explorer.reports import as_json
from tensor_explorer.running import runner

HERE = Path(__file__).resolve().parent


def explain(source):
    return as_json.to_json(runner.run(source))


def natively(function, *args):
    return json.loads(json.dumps(function(*args)))


def in_pyodide(function, *args):
    """Call a top-level function in Pyodide. Its module may need only NumPy and this project."""
    module = function.__globals__["__spec__"].name
    server = _server()
    print(json.dumps([module, function.__name__, args]), file=server.stdin, flush=True)
    line = server.stdout.readline()
    if not line:
        _server.cache_clear()
        raise RuntimeError("Pyodide crashed.")
    reply = json.loads(line)
    if "traceback" in reply:
        raise RuntimeError(f"In Pyodide:\n{reply['traceback']}")
    return reply["result"]


@cache
def _server():
    """Start Pyodide under Node. One process serves every test, since it takes seconds to start."""
    from tensor_explorer.site.packing.downloads import site_packages

    command = ["node", HERE / "pyodide-server.mjs", HERE.parent.parent, site_packages()]
    server = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
    )
    atexit.register(server.kill)
    return server


def answer(request):
    """Inside Pyodide, carry out one request from `in_pyodide`."""
    module, name, args = json.loads(request)
    try:
        return json.dumps({"result": getattr(importlib.import_module(module), name)(*args)})
    except Exception:
        return json.dumps({"traceback": traceback.format_exc()})
