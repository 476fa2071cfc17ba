"""Reads more_traps.toml. Run it with real PyTorch to check that each pair is what it says."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Pair:
    id: str
    kind: str
    line: int
    holds: str
    wrong: str
    right: str
    fixed_line: int | None = None


def pairs() -> list[Pair]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return [Pair(**pair) for pair in tomllib.loads(text)["pair"]]


def holds_after(code: str, claim: str) -> bool:
    namespace = {"__name__": "__main__"}
    exec(code, namespace)
    return bool(eval(claim, namespace))


if __name__ == "__main__":
    for pair in pairs():
        assert holds_after(pair.right, pair.holds), f"{pair.id}: right is wrong"
        assert not holds_after(pair.wrong, pair.holds), f"{pair.id}: wrong is right"
    print(f"All {len(pairs())} pairs are what they say.")
