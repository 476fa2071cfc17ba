"""Runs seeded cells in real PyTorch and in the simulation, and compares what they print.

    python -m tests.fidelity.torch_random [--record]

The cells are in torch_random.txt, and all must agree. `--record` rewrites the answers that pytest
replays.
"""

import json
import sys
from pathlib import Path

from .torch_answers import same_text
from .torch_modules import disagreements

CELLS = Path(__file__).with_name("torch_random.txt")
ANSWERS = CELLS.with_suffix(".json")


def main():
    from .torch_textbook_cases import answers

    live = answers(CELLS)
    if "--record" in sys.argv:
        ANSWERS.write_text(json.dumps(live, indent=2) + "\n")
    recorded = json.loads(ANSWERS.read_text())
    wrong = disagreements(CELLS.read_text(), live)
    for name, answer in live.items():
        if not same_text(answer, recorded.get(name, "")):
            wrong.setdefault(name, "The recorded answer is not PyTorch's.")
    for name, lines in wrong.items():
        print(f"WRONG {name}: {lines}")
    print(f"{len(live) - len(wrong)} of {len(live)} seeded cells agree.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
