"""Parses the arguments of `tensor-explorer`, and runs its subcommands.

Each subcommand imports what it needs, so that the others start quickly.
"""

import argparse
import io
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path

from ..course.model import LessonError
from ..locations import LESSONS
from ..site.errors import BuildError

Command = Callable[[argparse.Namespace], int]


def _in_scratch_folder(command: Command) -> Command:
    """Run a command's lesson code in an empty folder, away from the author's files."""

    def wrapper(options: argparse.Namespace) -> int:
        from ..running.limits.file_guard import scratch_folder

        with scratch_folder():
            return command(options)

    return wrapper


@_in_scratch_folder
def _build(options: argparse.Namespace) -> int:
    from ..site.build import site_files
    from ..site.output.destination import refuse_lessons_as_destination
    from ..site.output.folder import write_site
    from ..site.output.scorm import write_package

    if options.lessons is None:
        refuse_lessons_as_destination(options.out, options.scorm)
    files = site_files(options.lessons or LESSONS, options.scorm)
    if options.scorm:
        print(f"Wrote the SCORM 1.2 package {write_package(files, options.out)}")
    else:
        write_site(files, options.out)
        print(f"Wrote the site to {options.out}")
    return 0


def _new(options: argparse.Namespace) -> int:
    from ..site.output.starter import write_starter

    for path in write_starter(options.lessons):
        print(f"Wrote {path}")
    print(f'See it, and each change that you save, with: tensor-explorer serve "{options.lessons}"')
    return 0


@_in_scratch_folder
def _serve(options: argparse.Namespace) -> int:
    from ..site.packing.assets import Assets
    from ..site.serving.rebuilding import rebuild, watch_lessons
    from ..site.serving.server import BuildStatus, open_server

    lessons = options.lessons or LESSONS
    if not lessons.is_dir():
        raise BuildError(f"{lessons} is not a folder. `tensor-explorer new DIR` starts a course.")
    status, changes = BuildStatus(Assets().text("reload.js")), watch_lessons(lessons)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        next(changes)
        rebuild(lessons, folder, status)
        # Only an author's own course polls for changes. The built-in one is served as published.
        server = open_server(folder, options.port, status if options.lessons else None)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(f"Open http://127.0.0.1:{server.server_port}/ (Ctrl+C stops it)", flush=True)
        for _ in changes:
            rebuild(lessons, folder, status)
    return 0


@_in_scratch_folder
def _check(options: argparse.Namespace) -> int:
    from ..course.findings import collect_findings
    from ..course.reading.files import is_lesson

    has_failed = False
    for path, found in collect_findings(options.lessons):
        for finding in found:
            print(finding)
        if any(isinstance(finding, LessonError) for finding in found):
            has_failed = True
        elif path == options.lessons or (path.parent == options.lessons and is_lesson(path)):
            print(f"{path}: ok")
    return int(has_failed)


def _explain(options: argparse.Namespace) -> int:
    from .explain import Options, explain_files

    if options.include and not options.real:
        options.parser.error("--include needs --real: the simulation cannot run installed packages")
    if not options.files:  # As in `explain -- -odd.py`.
        options.files, options.arguments = options.arguments, []
    if not options.files:
        options.parser.error("the following arguments are required: FILE")
    given = {each.name: getattr(options, each.name) for each in fields(Options)}
    return explain_files(options.files, Options(**given))


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("use a whole number from 0 to 65535")
    return int(text)


def _seconds(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 3600:
        raise argparse.ArgumentTypeError("use a whole number from 1 to 3600")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tensor-explorer", description="See what tensor code does.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, action: Command, summary: str, more: str = ""
    ) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=f"{summary} {more}")
        subparser.set_defaults(action=action, parser=subparser)
        return subparser

    folder_help = "a folder of lessons (default: the built-in course)"
    new = command("new", _new, "Start a course of your own, with one lesson to edit.")
    new.add_argument("lessons", type=Path, metavar="DIR", help="the folder to put it in")

    serve_help = "With DIR, open pages reload when you save a lesson."
    serve = command("serve", _serve, "Build the site and serve it on this computer.", serve_help)
    serve.add_argument("lessons", nargs="?", type=Path, metavar="DIR", help=folder_help)
    serve.add_argument("--port", type=_port, default=8000, help="if it is busy, a free one is used")

    build = command("build", _build, "Write the static site.")
    build.add_argument("out", type=Path, metavar="OUT", help="the folder to write to")
    build.add_argument("--lessons", type=Path, metavar="DIR", help=folder_help)
    scorm_help = "write a SCORM 1.2 package instead: OUT if that ends in .zip, or else a zip in OUT"
    build.add_argument("--scorm", action="store_true", help=scorm_help)

    check = command("check", _check, "Run all that is in the lessons, and report what is wrong.")
    path_help = "a folder of lessons, or one lesson's file (default: the built-in course)"
    check.add_argument(
        "lessons", nargs="?", type=Path, default=LESSONS, metavar="PATH", help=path_help
    )

    explain_help = (
        "It runs each file as Python, with your rights: use it only on code that you trust."
    )
    explain = command("explain", _explain, "Show what each step of a snippet does.", explain_help)
    explain.add_argument("files", nargs="*", metavar="FILE", help="a script, or - for stdin")
    explain.usage = "%(prog)s [OPTIONS] FILE... [-- ARGS]"
    explain.epilog = "What follows -- is given to each script as its own arguments."
    report = explain.add_mutually_exclusive_group()
    shapes_help = "print the code with each line's shape, then the layers and the traps"
    report.add_argument("--shapes", action="store_true", help=shapes_help)
    report.add_argument("--json", action="store_true", help="print one JSON object a file")
    traps_help = "print only the traps, one a line, and exit with status 3 if there is one"
    explain.add_argument("--traps", action="store_true", help=traps_help)
    seconds_help = "how long each file may run (default: 3)"
    engine = explain.add_mutually_exclusive_group()
    engine.add_argument("--seconds", type=_seconds, metavar="N", help=seconds_help)
    real_help = "use the installed PyTorch and other libraries, with no simulation and no limits"
    engine.add_argument("--real", action="store_true", help=real_help)
    include_help = "with --real, follow this installed package's lines as your own (repeatable)"
    explain.add_argument(
        "--include", action="append", default=[], metavar="PACKAGE", help=include_help
    )
    unfold_help = "print repeated steps or layers one by one"
    explain.add_argument("--unfold", action="store_true", help=unfold_help)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    words = [*(sys.argv[1:] if arguments is None else arguments)]
    end = words.index("--") if words[:1] == ["explain"] and "--" in words else len(words)
    options = _parser().parse_args(words[:end], argparse.Namespace(arguments=words[end + 1 :]))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A console may lack a lesson's letters.
    try:
        return int(options.action(options))
    except (BuildError, LessonError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
