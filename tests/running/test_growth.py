"""However a snippet's own containers grow, the run is declined before memory runs short."""

import json
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from tests.fidelity.engines import in_pyodide
from tests.running.growth_probes import outcome, peak_megabytes

SMALL_HEADROOM = 100_000_000
FEW_ITEMS = 1_000_000


def bounded_process():
    """If a limit fails, the test must not take the machine's memory."""
    bound = (resource.RLIMIT_AS, (3_000_000_000,) * 2)
    return ProcessPoolExecutor(1, get_context("spawn"), resource.setrlimit, bound)


@pytest.fixture(scope="module", params=["native", "pyodide"])
def engine(request):
    if request.param == "pyodide":
        yield in_pyodide
        return
    with bounded_process() as process:
        yield lambda *call: json.loads(json.dumps(process.submit(*call).result()))


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the ceiling")


@linux_only
def test_a_list_that_doubles_is_stopped_at_the_limit():
    with bounded_process() as process:
        error, _ = process.submit(outcome, "s = [0]\nwhile True:\n    s.extend(s)").result()
        assert process.submit(peak_megabytes).result() < 500
    message = "That is too large: a list, string or range can have 20,000,000 items here."
    assert error == ["NotSimulated", message, 2]


@pytest.mark.parametrize(
    ("start", "turn"),
    [
        ("s = [0]", "s.extend(s)"),
        ("s = [0]; more = s.extend", "more(s)"),
        ("s = [0]", "s[:0] = s"),
        ("s = [0]", "s = [*s, *s]"),
        ("s = (0,)", "s = sum([s, s], ())"),
        ("d = {'a': [[0]]}", "d['a'][0] *= 2"),
        ("a = type('A', (), {})(); a.s = [0]", "a.s += a.s"),
        ("import collections; s = collections.deque([0])", "s.extend(s)"),
        ("s = {0}", "s.update(map(len(s).__add__, list(s)))"),
        ("s = 'a'", "s = f'{s}{s}'"),
        ("s = 'a'", "s = ''.join([s, s])"),
        ("s = 'a'", "s = s.replace('a', 'aa')"),
        ("s = b'a'", "s = b'%s%s' % (s, s)"),
        ("s = bytearray(1)", "s.extend(s)"),
    ],
)
def test_every_way_of_doubling_is_stopped(engine, start, turn):
    source = f"def grow():\n    {start}\n    while True: {turn}\ngrow()"
    (kind, message, _), _ = engine(outcome, source, 10 * SMALL_HEADROOM, FEW_ITEMS)
    assert (kind, "a list, string or range" in message) == ("NotSimulated", True)


def test_a_list_that_ends_past_the_limit_is_declined(engine):
    source = "s = [0] * 600_000\ns.extend(s)\nlen(s)"
    assert engine(outcome, source, SMALL_HEADROOM, FEW_ITEMS)[0][0] == "NotSimulated"


@linux_only
@pytest.mark.parametrize(
    "greedy",
    [
        "s.replace('a', s)",
        "s.join(s)",
        "f'{1:>1500000000}'",
        "s.ljust(1_500_000_000)",
        "list(iter(int, 1))",
        "t = [0]; t.extend(map(abs, t))",
        "kept = [s.upper() for _ in s]",
        "try: s.join(s)\nexcept Exception: print('hidden')",
    ],
)
def test_what_no_tick_sees_meets_the_ceiling(engine, greedy):
    (kind, message, line), printed = engine(outcome, f"s = 'a' * 44_000\n{greedy}", SMALL_HEADROOM)
    assert (kind, line, printed) == ("NotSimulated", 2, "")
    assert message.startswith("That is too large for the memory here.")


def test_arrays_do_not_count_against_the_headroom(engine):
    source = "kept = [np.ones(3_000_000) + 1 for _ in range(8)]\nprint(len(kept))"
    assert engine(outcome, source, SMALL_HEADROOM) == [None, "8\n"]


@linux_only
def test_the_ceiling_ends_with_the_run_or_with_the_import_of_a_package():
    before = resource.getrlimit(resource.RLIMIT_DATA)
    report = "print(resource.getrlimit(resource.RLIMIT_DATA))\n"
    error, printed = outcome(f"import resource\n{report}import yaml\n{report}")
    during, after_import = printed.splitlines()
    assert (error, after_import) == (None, str(before))
    assert during != after_import
    outcome("1 / 0")
    assert resource.getrlimit(resource.RLIMIT_DATA) == before
