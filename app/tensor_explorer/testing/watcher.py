"""Records each test together with its fixtures, and fails it if it commits a trap."""

from __future__ import annotations

import sys
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from types import FrameType
from typing import Any

import pytest

from ..real.ownership import UnknownPackage, package_paths
from ..real.snapshots import forget_checksums
from ..real.sources import Sources
from ..real.watching import watching
from ..reports.traps import caveat_lines, distinct_traps, trap_line
from ..running.checks import Checks
from ..running.gate import CheckFailed, find_every_trap
from ..traces.model import Trace
from .idioms import is_idiom

_Hook = Generator[None, Any, Any]


class Watcher:
    """The hooks of `--tensor-traps`. What a test's report has to say, it carries for xdist."""

    def __init__(self, include: Sequence[str]) -> None:
        try:
            self._included = package_paths(include)
        except UnknownPackage as error:
            raise pytest.UsageError(str(error)) from None
        self._trace, self._sources, self._open = Trace(), Sources(), ExitStack()
        self._caveats: list[str] = []
        self._entry: FrameType = sys._getframe()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> _Hook:
        self._entry = sys._getframe(1)  # It outlives both the fixtures' calls and the test's.
        try:
            return (yield)
        finally:
            self._open.close()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> _Hook:
        self._trace, self._caveats = Trace(), []
        self._sources = Sources(self._included, item.config.invocation_params.dir)
        self._sources.of(str(item.path))  # Messages leave the first file's name out.
        observer = self._open.enter_context(watching(self._trace, self._sources, self._entry))
        observer.gives_way = True
        observer.recording.snapshots.keep_weights()
        try:
            return (yield)
        except BaseException:
            self._open.close()
            raise

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> _Hook:
        try:
            with self._open:
                result = yield
        except Exception:
            item.add_report_section("call", "tensor traps", self._findings(item))
            raise
        if findings := self._findings(item):
            pytest.fail(findings, pytrace=False)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> _Hook:
        self._open.close()  # It is still open if the test was never called.
        self._trace, self._sources = Trace(), Sources(folder=self._sources.folder)
        return (yield)

    def _findings(self, item: pytest.Item) -> str:
        """The test's traps, and whatever else must keep it from passing."""
        trace, checks, lines = self._trace, Checks(self._trace, ""), []
        forget_checksums()
        try:
            find_every_trap(checks)
        except CheckFailed as error:
            lines.append(str(error))
        self._caveats = caveat_lines(trace, checks.dependences)
        markers = [*item.iter_markers("ignore_tensor_traps")]
        lines[:0] = [
            trap_line(trace, each)
            for each in distinct_traps(trace)
            if not any(each.note.kind in x.args or not x.args for x in markers)
            if not is_idiom(each, self._sources, item.path)
        ]
        return "\n".join(lines)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> _Hook:
        report = yield
        if call.when == "call":
            report.has_tensors = self._trace.step_count > 0
            report.tensor_caveats = self._caveats
        return report

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        reports = [x for each in terminalreporter.stats.values() for x in each]
        watched = [each for each in reports if hasattr(each, "has_tensors")]
        count = sum(each.has_tensors for each in watched)
        terminalreporter.write_line(
            f"--tensor-traps saw PyTorch operations in {count} of {len(watched)} tests."
        )
        firsts = {x: each.nodeid for each in reversed(watched) for x in each.tensor_caveats}
        for caveat, test in firsts.items():
            terminalreporter.write_line(f"{test}: {caveat}", yellow=True)
