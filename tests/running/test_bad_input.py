import pytest

from tensor_explorer.running.limits import watchdog
from tensor_explorer.running.runner import run
from tests.fidelity.engines import explain
from tests.traces.probes import explain_impatiently


@pytest.mark.parametrize(
    "source",
    [
        "while True: pass",
        "while True:\n    try:\n        while True: pass\n    except: pass",
        "try:\n    while True: pass\nexcept BaseException: pass",
        "sum(1 for _ in range(10**12))",
        "import itertools\nsum(itertools.count())",
        "import time\ntime.sleep(60)",
        "x = np.zeros(2)\nwhile True: x += 1",
        "class E(Exception):\n    def __str__(self):\n        while True: pass\nwhile True: E()",
    ],
)
def test_endless_work_is_stopped(engine, source):
    assert engine(explain_impatiently, source)["error"]["type"] == "TimeoutError"


@pytest.mark.parametrize(
    "source",
    [
        "def f(): f()\nf()",
        "def f():\n    try: f()\n    except: f()\nf()",
        "import sys\nsys.setrecursionlimit(10**6)\nf = lambda n: list(map(f, [n]))\nf(1)",
        "class A:\n    def __repr__(self): return repr(self)\nprint(A())",
        "def f(x): return sorted([1, 2], key=f)\nf(1)",
        "a = []\na.append(a)\nnp.array(a)",
    ],
)
def test_runaway_recursion_is_stopped(engine, source):
    assert engine(explain, source)["error"]["type"] == "RecursionError"


@pytest.mark.parametrize(
    "source",
    [
        "9**9**9",
        "pow(9, 9**9)",
        "1 << 10**12",
        "x = 3\nwhile True: x *= x",
        "s = 'a'\nwhile True: s += s",
        "[0] * 10**10",
        "sum(range(10**12))",
        "np.ones((3000, 3000), bool) @ np.ones((3000, 3000), bool)",
    ],
)
def test_huge_python_values_and_products_are_refused(engine, source):
    error = engine(explain, source)["error"]
    assert (error["type"], error["message"][:4]) == ("NotSimulated", "That")


@pytest.mark.parametrize(
    "source",
    [
        "np.zeros((10, 3600, 3, 1080, 1920))",
        "np.arange(10**12)",
        "np.random.rand(10**5, 10**5)",
        "np.random.default_rng().normal(size=10**10)",
        "np.ones((10**5, 1)) * np.ones(10**5)",
        "np.array([[0] * 10**4] * 10**4)",
        "np.tile(np.ones(9), (10**5, 10**5))",
        "np.broadcast_to(np.uint8([1, 2]), (10**8, 2)).reshape(-1)",
        "np.ones((1, 10**4))[[0] * 10**4]",
    ],
)
def test_a_huge_allocation_is_refused_with_advice(engine, source):
    assert 'expand or device="meta"' in engine(explain, source)["error"]["message"]


def test_many_allocations_are_refused_together(monkeypatch):
    monkeypatch.setattr(watchdog, "_MAX_BYTES", 10**6)
    assert run("for _ in range(400): x = np.ones(5000)").error is None
    assert "together" in run("kept = [np.ones(5000) for _ in range(400)]").error.message


def test_runaway_printing_is_stopped(engine):
    answer = engine(explain, "while True: print('spam' * 50)")
    assert (answer["error"]["type"], len(answer["stdout"])) == ("OutputTooLong", 100_000)


@pytest.mark.parametrize(
    ("source", "error_type", "line"),
    [
        ("#" * 100_001, "SnippetTooLong", None),
        ("x = 1\nx" + ".T" * 9000, "SyntaxError", 2),
        ("x = 1\ny = (", "SyntaxError", 2),
        ("x = 1\nreturn x", "SyntaxError", 2),
        ("input()", "EOFError", 1),
        ("raise SystemExit(3)", "SystemExit", 1),
        ("class E(Exception):\n    __str__ = None\nraise E", "E", 3),
        ("np.lib.stride_tricks.as_strided(np.ones(4), (9,), (8000,))", "NotSimulated", 1),
        ("np.sum(torch.ones(2))", "TypeError", 1),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_failures_are_reported(engine, source, error_type, line):
    error = engine(explain, source)["error"]
    assert (error["type"], error["line"]) == (error_type, line)


def test_guards_leave_ordinary_code_alone():
    source = (
        "def f(n):\n    'Doc.'\n    return 1 if n < 2 else n * f(n - 1)\n"
        "for i in range(10**12):\n    if i: break\n"
        "f(20) // 2**61, f.__doc__, 1**10**9, [n + n for n in 'ab'], isinstance(range(2), range)"
    )
    assert run(source).last_value == (1, "Doc.", 1, ["aa", "bb"], True)
