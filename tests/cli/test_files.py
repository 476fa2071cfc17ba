"""A simulated run leaves the user's files as they were."""

import subprocess
import sys
import threading

import pytest

from tensor_explorer.cli.commands import main
from tensor_explorer.running.runner import run
from tests.fidelity.engines import explain

START = """\
import gzip, json, logging, os, pickle, shutil, sqlite3, subprocess, tempfile, threading, zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
sd, missing = {"w": torch.ones(2)}, torch.ones(90_000, 90_000).sum()
"""
LINE = START.count("\n") + 1
HARMS = [
    'with open("model.pt", "wb") as f: torch.save(sd, f)',
    'torch.save(sd, "new.pt"); os.remove("model.pt")',
    'torch.save(sd, "new.pt"); os.replace("new.pt", "model.pt")',
    'with open("new.pt", "wb") as f: torch.save(sd, f)',
    'open("model.pt", "a")',
    'open(b"runs/../model.pt", "r+b")',
    'os.open("model.pt", os.O_WRONLY)',
    'Path("link").write_text("")',
    'Path("link").unlink()',
    'Path("model.pt").touch()',
    'Path("model.pt").chmod(0o600)',
    'os.truncate("model.pt", 0)',
    'os.rename("model.pt", "old.pt")',
    'os.rename("runs", "older")',
    'Path("new").write_text(""); os.replace("new", "model.pt")',
    'os.mkdir("new"); shutil.move("model.pt", "new")',
    'os.link("model.pt", "new")',
    'os.symlink("runs", "new"); os.remove("new/x.npy")',
    'os.symlink("model.pt", "new"); open("new", "w")',
    'os.mkdir("new"); os.remove("new/../model.pt")',
    'os.remove("x.npy", dir_fd=os.open("runs", os.O_RDONLY))',
    'shutil.rmtree("runs", ignore_errors=True)',
    'os.rmdir("empty")',
    'shutil.copy("model.pt", "runs/x.npy")',
    'os.chdir("runs"); np.save("x", np.ones(2))',
    'np.savetxt("model.pt", np.ones(2))',
    'np.ones(2).tofile("model.pt")',
    'np.load("runs/x.npy", mmap_mode="r+")',
    'gzip.open("model.pt", "wb")',
    'zipfile.ZipFile("model.pt", "w")',
    'logging.basicConfig(filename="model.pt")',
    'sqlite3.connect("model.pt")',
    'os.system("echo > model.pt")',
    'subprocess.run(["rm", "model.pt"])',
    'print(missing.item(), file=open("new", "w"))',
    'f = open("new", "w"); f.write(f"{missing.item():.2f}")',
    'logging.basicConfig(filename="new"); logging.error(missing)',
]


def contents(folder):
    stats = {path: path.lstat() for path in folder.rglob("*")}
    return {
        path: (stat.st_mode, path.is_file() and (stat.st_mtime_ns, path.read_bytes()))
        for path, stat in stats.items()
    }


@pytest.fixture
def before(tmp_path, monkeypatch):
    """What the working folder holds, which has a checkpoint, a link to it and two folders."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.pt").write_bytes(b"a week of training")
    (tmp_path / "link").symlink_to("model.pt")
    (tmp_path / "empty").mkdir()
    assert run("import os; os.mkdir('runs'); np.save('runs/x', np.arange(3))").error is None
    return contents(tmp_path)


@pytest.mark.parametrize("harm", HARMS)
def test_a_run_stops_at_the_line_that_would_do_harm(harm, before, tmp_path):
    error = run(START + harm).error
    assert (error.type, error.line) == ("NotSimulated", LINE) and "--real" in error.message
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "harm",
    [
        'try: os.remove("model.pt")\nexcept BaseException: pass',
        'try: 1 / 0\nfinally: os.remove("model.pt")',
        'ThreadPoolExecutor().submit(os.remove, "model.pt").exception()',
        'os.mkdir("a"); Path("a/b").write_text(str(missing)); os.rename("a", "c")',
    ],
)
def test_a_handler_a_thread_or_a_new_name_is_no_way_round(harm, before, tmp_path):
    assert run(START + harm).error.type == "NotSimulated"
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "source",
    [
        'assert np.load("runs/x.npy", mmap_mode="r")[2] == 2 and Path("link").read_bytes()',
        'for n in (1, 2): np.save("y", np.ones(n))\nos.rename("y.npy", "z"); os.remove("z")',
        'os.makedirs("runs", exist_ok=True); shutil.copytree("runs", "b"); shutil.rmtree("b")',
        'with tempfile.TemporaryDirectory() as d: os.mkdir(f"{d}/a"); Path(d, "a/b").touch()',
        "with tempfile.TemporaryFile() as f, tempfile.NamedTemporaryFile() as g: f.write(b'a')",
        'print(missing, file=open(os.devnull, "w")); Path("none").unlink(missing_ok=True)',
        'torch.save(sd, "model.pt"); assert torch.load("model.pt")["w"].sum() == 2',
        'sqlite3.connect(":memory:"); sqlite3.connect("file:model.pt?mode=ro", uri=True)',
    ],
)
def test_a_run_may_read_any_file_and_change_its_own(source, before, tmp_path):
    assert run(START + source).error is None
    assert contents(tmp_path) == before


def test_a_file_that_one_run_made_is_safe_from_the_next(before, tmp_path):
    source = START + "print(missing)\nPath('notes').write_text(text)"
    assert run(source, {"text": "first"}).error is None
    assert run(source, {"text": "second"}).error.type == "NotSimulated"
    assert (tmp_path / "notes").read_text() == "first"


def test_the_programs_other_threads_are_left_alone(before, tmp_path):
    has_begun, is_done = threading.Event(), threading.Event()

    def tidy():
        has_begun.wait(10)
        (tmp_path / "empty").rmdir()
        is_done.set()

    threading.Thread(target=tidy).start()
    trace = run("has_begun.set(); is_done.wait(2)", {"has_begun": has_begun, "is_done": is_done})
    assert trace.error is None and not (tmp_path / "empty").exists()


def test_the_command_refuses_and_with_real_it_writes(before, tmp_path):
    def status(*options):
        command = "from tensor_explorer.cli import main; raise SystemExit(main())"
        arguments = [sys.executable, "-c", command, "explain", *options, "-"]
        source = b'open("model.pt", "w").write("new")'
        return subprocess.run(arguments, input=source, capture_output=True).returncode

    assert status() == 1 and contents(tmp_path) == before
    assert status("--real") == 0 and (tmp_path / "model.pt").read_text() == "new"


def test_a_lessons_code_runs_apart_from_its_authors_files(before, tmp_path):
    code = "np.save('x', np.ones(2)); open('model.pt', 'w').close()\nprint(np.load('x.npy'))"
    lesson = f"# A\n\n## B\n\n```explorer playground\n```\n\n```python\n{code}\n```\n"
    (tmp_path / "a.md").write_text(f"{lesson}\n```output\n[1. 1.]\n```\n")
    before = contents(tmp_path)
    assert [main(["check", "a.md"]) for _ in range(2)] == [0, 0]
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "question",
    ["os.path.exists('a.pt')", "Path('a.pt').read_bytes()", "open('./a.pt')", "os.listdir()"],
)
def test_a_file_that_is_saved_in_memory_is_never_said_to_be_missing(engine, question):
    start = "import os\nfrom pathlib import Path\n"
    answer = engine(explain, f"{start}torch.save(1, 'a.pt')\n{question}")
    assert (answer["error"]["type"], answer["error"]["line"]) == ("NotSimulated", 4)
    after = engine(explain, f"{start}print(os.path.exists('a.pt'), type(os.stat).__name__)")
    assert after["stdout"] == "False builtin_function_or_method\n"
