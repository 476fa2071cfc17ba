"""Adds the options of `--tensor-traps`. pytest loads this in every run, so it imports little."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tensor-explorer")
    traps_help = "fail each test in which PyTorch code commits a trap (a likely silent bug)"
    group.addoption("--tensor-traps", action="store_true", help=traps_help)
    include_help = "with --tensor-traps, follow this installed package's lines too (repeatable)"
    group.addoption(
        "--tensor-include", action="append", default=[], metavar="PACKAGE", help=include_help
    )


def pytest_configure(config: pytest.Config) -> None:
    marker = "ignore_tensor_traps(*kinds): let this test commit traps of these kinds, or of any"
    config.addinivalue_line("markers", marker)
    if config.getoption("tensor_traps"):
        from .watcher import Watcher

        config.pluginmanager.register(Watcher(config.getoption("tensor_include")))
    elif config.getoption("tensor_include"):
        raise pytest.UsageError("--tensor-include needs --tensor-traps.")
