"""The `tensor-explorer` command. Each subcommand imports what it needs, to start quickly."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .course.model import LessonError
from .site.cache import BuildError
from .site.locations import LESSONS


def _build(options: argparse.Namespace) -> int:
    from .site.build import site_files, write_site

    write_site(site_files(options.lessons), options.out)
    print(f"Wrote the site to {options.out}")
    return 0


def _serve(options: argparse.Namespace) -> int:
    from .site.build import site_files, write_site
    from .site.server import open_server

    with tempfile.TemporaryDirectory() as folder:
        write_site(site_files(options.lessons), Path(folder))
        with open_server(Path(folder), options.port) as server:
            print(f"Open http://127.0.0.1:{server.server_port}/ (Ctrl+C stops it)", flush=True)
            server.serve_forever()
    return 0


def _check(options: argparse.Namespace) -> int:
    from .course.reader import lesson_files, read_course, read_lesson
    from .course.verify import problems

    files, count = lesson_files(options.lessons), 0
    for path in files:
        try:
            found = list(problems(read_lesson(path)))
        except LessonError as error:
            found = [error]
        count += len(found)
        print("\n".join(map(str, found)) or f"{path}: ok")
    if not count:
        read_course(options.lessons)  # Lessons may also clash with each other.
    return int(count > 0)


def _explain(options: argparse.Namespace) -> int:
    from .snippet.report import explain_files

    return explain_files(options.files, options.json)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tensor-explorer", description="See what tensor code does.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: object, summary: str, more: str = "") -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=f"{summary} {more}")
        subparser.set_defaults(action=action)
        return subparser

    own = "a folder of lessons (default: the built-in course)"
    serve = command("serve", _serve, "Build the site and serve it on this computer.")
    serve.add_argument("lessons", nargs="?", type=Path, default=LESSONS, metavar="DIR", help=own)
    serve.add_argument("--port", type=int, default=8000, help="if it is busy, a free one is used")

    build = command("build", _build, "Write the static site.")
    build.add_argument("out", type=Path, metavar="OUT", help="the folder to write to")
    build.add_argument("--lessons", type=Path, default=LESSONS, metavar="DIR", help=own)

    check = command("check", _check, "Run all that is in the lessons, and report what is wrong.")
    check.add_argument("lessons", nargs="?", type=Path, default=LESSONS, metavar="DIR", help=own)

    warning = "It runs each file as Python, with your rights: use it only on code that you trust."
    explain = command("explain", _explain, "Show what each step of a snippet does.", warning)
    explain.add_argument("files", nargs="+", metavar="FILE", help="a snippet, or - for stdin")
    explain.add_argument("--json", action="store_true", help="print one JSON object a file")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        return int(options.action(options))
    except (BuildError, LessonError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
