"""Measures what `show`, `trace` and `dependence` cost with real PyTorch.

`.venv-torch/bin/python -m tests.bench.watching` prints the ratios, and with `--json` the figures.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

MODEL = Path(__file__).with_name("models") / "gpt2.py"
ROUNDS = 3
GPT2, SHORT = {"tokens": 1024}, {"tokens": 128}
SHALLOW = {"tokens": 256, "layers": 12, "width": 192, "vocabulary": 1000}
DEEP = SHALLOW | {"layers": 120}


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

    rounds = [[shown(torch.rand(side, side)) for side in (6, 10_000)] for _ in range(11)]
    return [1000 * median(side) for side in zip(*rounds, strict=True)]


def forward(kinds, tokens, **sizes):
    """In this process: each kind's milliseconds for a pass, and the most megabytes that it held."""
    import torch

    import tensor_explorer

    names = {"__name__": "model"}
    exec(compile(MODEL.read_text().partition("\nconfig = ")[0], MODEL, "exec"), names)
    config = names["Config"](context=max(tokens, 1024 * (not sizes)), **sizes)
    model, ids = names["GPT"](config).eval(), torch.randint(config.vocabulary, (1, tokens))
    torch.set_grad_enabled(False)

    def plain():
        model(ids, ids)

    def traced():
        with tensor_explorer.trace() as trace:
            plain()
        assert trace._trace.step_count > 200

    def checked():
        found = tensor_explorer.dependence(model, ids, ids)
        found.assert_causal(1)
        assert " causal" in str(found)

    # The kinds take turns, so that drift affects all.
    work = [{"plain": plain, "traced": traced, "checked": checked}[kind] for kind in kinds]
    rounds = [[*map(_seconds, work)] for _ in range(ROUNDS + 1)][1:]
    times = [1000 * median(side) for side in zip(*rounds, strict=True)]
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return dict(zip(kinds, times, strict=True), memory=memory)


def _in_a_process(kinds, sizes):
    command = [sys.executable, "-m", __spec__.name, "--forward", json.dumps([kinds.split(), sizes])]
    return json.loads(subprocess.check_output(command))


def figures():
    """Each figure as its title, our value, the value that it is held against, target and unit."""
    for sizes in (GPT2, SHORT):
        # A process has only one peak of memory.
        plain, own = (_in_a_process(kinds, sizes) for kinds in ("plain", "plain traced"))
        yield f"trace, of GPT-2 on {sizes['tokens']} tokens", own["traced"], own["plain"], 1.5, "ms"
        yield "The process's peak memory", own["memory"], plain["memory"], 1.5, "MB"
    own = _in_a_process("plain checked", GPT2)
    yield "dependence and assert_causal, 1024 tokens", own["checked"], own["plain"], 4, "ms"
    one, ten = (_in_a_process("traced checked", sizes) for sizes in (SHALLOW, DEEP))
    yield "trace, of ten times the layers", ten["traced"], one["traced"], 12, "ms"
    yield "dependence, of ten times the layers", ten["checked"], one["checked"], 12, "ms"
    # This comes last, since a new process starts with its parent's peak memory.
    yield "show, of 100 million elements against 36", *show_times()[::-1], 2, "ms"


if __name__ == "__main__":
    if sys.argv[1:2] == ["--forward"]:
        kinds, sizes = json.loads(sys.argv[2])
        print(json.dumps(forward(kinds, **sizes)))
    elif sys.argv[1:] == ["--json"]:
        print(json.dumps([*figures()]))
    else:
        for title, own, other, most, unit in figures():
            ratio = f"{own / other:.2f} of {other:,.0f} {unit}"
            print(f"{title:<46}{own:>9,.0f} {unit:<5}{ratio:<24}<= {most}", flush=True)
