"""Picks the part of the long checks that CI runs, if the variable SAMPLE_SEED is set."""

import os

SEED = os.environ.get("SAMPLE_SEED", "")
# A prime, so that the sample does not fall in step with cases that come in twos, threes or tens.
STRIDE = 11


def sampled(cases):
    """All cases, or with a seed every eleventh. The seeds 0 to 10 together give them all."""
    cases = list(cases)
    return cases[int(SEED) % STRIDE :: STRIDE] if SEED else cases
