"""A pytest plugin that logs each test and narrows collection, so the project's settings still say what a test is."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import caveman_probe as probe
import pytest

PLAN = json.loads(Path(probe.HERE, "plan.json").read_text())
COPY = Path(PLAN["copy"])


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    # These would stop a run early, wait for a person, or show the model the values of locals.
    for option in ("stepwise", "stepwise_skip", "usepdb", "trace", "lf", "showlocals", "maxfail", "testmon"):
        if hasattr(config.option, option):
            setattr(config.option, option, False)
    config.pluginmanager.register(Recorder(config.rootpath))


class Recorder:
    def __init__(self, rootdir: Path) -> None:
        self.rootdir = os.path.relpath(rootdir, COPY)
        self.skip = set(PLAN["skip"])
        self.only = PLAN["only"] and {str(p) for file in PLAN["only"] for p in (file, *Path(file).parents)}
        self.reports: list[Any] = []
        self.errors: dict[str, BaseException] = {}  # of the running test, by phase

    def test_id(self, nodeid: str) -> str:
        file, separator, name = nodeid.partition("::")
        return os.path.normpath(f"{self.rootdir}/{file}") + separator + name

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        """If a plugin or a settings module has loaded code that leads to the edit, any test may reach it."""
        files = (str(getattr(module, "__dict__", {}).get("__file__")) for module in list(sys.modules.values()))
        loaded = {os.path.relpath(file, COPY) for file in files if file.startswith(f"{COPY}/")}
        if any(Path(file).name != "conftest.py" for file in loaded - self.skip):
            self.skip = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        path = os.path.relpath(collection_path, COPY)
        if path in PLAN["other_suites"]:
            return True
        if self.only is not None:
            return True if path not in self.only and not path.endswith("__init__.py") else None
        conftests = (folder / "conftest.py" for folder in Path(path).parents)
        if path in self.skip and all(str(file) in self.skip or not (COPY / file).exists() for file in conftests):
            return True
        return None

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            probe.end(self.test_id(report.nodeid), "failed", report.longreprtext)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        test = self.test_id(item.nodeid)
        self.reports, self.errors = [], {}
        probe.start(test)
        yield
        failed = [report for report in self.reports if report.failed]
        passed = any(report.when == "call" and report.passed for report in self.reports)
        if failed:
            probe.end(test, "failed", failed[0].longreprtext, self.errors.get(failed[0].when))
        elif not self.reports:
            probe.end(test, "failed")
        else:
            probe.end(test, "passed" if passed else "skipped")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> None:
        if call.excinfo:
            self.errors[call.when] = call.excinfo.value

    def pytest_runtest_logreport(self, report: Any) -> None:
        if probe.current:
            self.reports.append(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        outlives_the_file = fixturedef.scope in ("session", "package")
        probe.sharing += outlives_the_file
        yield
        probe.sharing -= outlives_the_file
