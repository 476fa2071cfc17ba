"""Measures what `show` and `trace` cost with real PyTorch, and prints the figures as JSON."""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

MODEL = Path(__file__).with_name("models") / "gpt2.py"
TOKENS = (128, 1024)
ROUNDS = 5


def _seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def show_times():
    """Milliseconds to the still picture, for 36 elements and for 100 million. Each is new."""
    import torch

    import tensor_explorer

    def shown(tensor):
        return _seconds(lambda: tensor_explorer.show(tensor)._repr_mimebundle_())

    rounds = [
        [shown(torch.rand(side, side)) for side in (6, 10_000)] for _ in range(2 * ROUNDS + 1)
    ]
    return [1000 * median(side) for side in zip(*rounds, strict=True)]


def forward(tokens, is_traced):
    """In this process: milliseconds for a pass, and the most megabytes that it has held."""
    import torch

    import tensor_explorer

    names = {"__name__": "model"}
    exec(compile(MODEL.read_text().partition("\nids = ")[0], MODEL, "exec"), names)
    model, ids = names["model"].eval(), torch.zeros(1, tokens, dtype=torch.long)

    def plain():
        with torch.no_grad():
            return model(ids, ids)

    def traced():
        with tensor_explorer.trace() as t:
            result = plain()
        assert t._trace.step_count > 200
        return result

    # The kinds take turns, so that drift affects both. A plain process is there for its memory.
    kinds = [plain, traced] if is_traced else [plain]
    rounds = [[*map(_seconds, kinds)] for _ in range(ROUNDS + 1)][1:]
    times = [1000 * median(side) for side in zip(*rounds, strict=True)]
    return times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def _in_a_process(*arguments):
    command = [sys.executable, "-m", __spec__.name, *map(str, arguments)]
    return json.loads(subprocess.check_output(command))


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(forward(*map(int, sys.argv[1:]))))
    else:
        figures = {}  # `show` comes last, since a new process starts with its parent's peak memory.
        for count in TOKENS:
            (_, plain_memory), (times, memory) = (_in_a_process(count, each) for each in (0, 1))
            figures[count] = {"time": times, "memory": [plain_memory, memory]}
        print(json.dumps(figures | {"show": show_times()}))
