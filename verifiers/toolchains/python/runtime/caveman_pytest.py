"""A pytest plugin that logs each test and narrows collection, so the project's settings still say what a test is."""

from __future__ import annotations

import os
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import caveman_children as children
import caveman_probe as probe
import caveman_trace as trace
import pytest
from caveman_probe import COPY, PLAN

trace.install()  # before any conftest.py is loaded
children.install()
_FEW = 200
_SLOW_SECONDS = 0.05  # to spare a quicker test is not worth the record


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Iterator[None]:
    """Run a few chosen tests in this process. Each of xdist's workers would take longer to start than they to run."""
    is_few = PLAN["matching"] or any("::" in test for test in PLAN["named"]) or PLAN["just"] is not None
    if hasattr(config.option, "numprocesses") and (
        PLAN["tries_mutants"] or (is_few and len(PLAN["just"] or ()) < _FEW)
    ):
        config.option.numprocesses, config.option.dist = 0, "no"
    yield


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
        self.skip = {path for path in PLAN["skip"] if not path.endswith("__init__.py")}
        self.only = PLAN["only"] and {str(p) for file in PLAN["only"] for p in (file, *Path(file).parents)}
        self.reports: list[Any] = []
        self.errors: dict[str, BaseException] = {}  # of the running test, by phase
        self.entered_by_fixture: dict[str, set[str]] = {}  # for those that outlive a file
        self.shared_fixtures: set[str] = set()  # through which one test may hand something on to the next
        self.factories: set[str] = set()  # fixtures that are functions, and may keep what they have made
        self.to_tear_down: set[Any] = set()
        self.has_failed = False

    def test_id(self, nodeid: str) -> str:
        file, separator, name = nodeid.partition("::")
        return os.path.normpath(f"{self.rootdir}/{file}") + separator + name

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        probe.list_preloaded()

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        path = os.path.relpath(collection_path, COPY)
        is_left_out = self.only is not None and path not in self.only and not path.endswith("__init__.py")
        return True if is_left_out or path in self.skip or path in PLAN["other_suites"] else None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        spared = set(PLAN["spared"])
        items[:] = [item for item in items if self.test_id(item.nodeid.partition("[")[0]) not in spared]
        tests = [self.test_id(item.nodeid) for item in items]
        probe.record("listed", tests)
        items[:] = [item for item, test in zip(items, tests) if probe.is_wanted(test)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool | None:
        if not PLAN["tries_mutants"]:
            return None
        import caveman_mutants

        items = {self.test_id(item.nodeid): item for item in session.items}

        def run(tests: Sequence[str]) -> Iterator[tuple[str, bool]]:
            for test, following in zip(tests, [*tests[1:], ""]):
                session.config.hook.pytest_runtest_protocol(item=items[test], nextitem=items.get(following))
                if not (has_passed := bool(self.reports) and not any(report.failed for report in self.reports)):
                    with suppress(Exception):  # the rest may not run, and a fixture may hold a database or a port
                        session._setupstate.teardown_exact(None)
                yield test, has_passed

        caveman_mutants.try_all(run, list(items))
        return True

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            probe.end(self.test_id(report.nodeid), "failed", report.longreprtext)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Iterator[None]:
        test = self.test_id(item.nodeid)
        self.reports, self.errors = [], {}
        trace.start_file(test.partition("::")[0])
        probe.start(test)
        request = getattr(item, "_request", None)  # it also knows the fixtures that a test asks for as it runs
        yield
        fixtures = getattr(request or item, "fixturenames", ())
        if PLAN["traces"]:
            self.report_fixtures(fixtures, item.config)
        failed = [report for report in self.reports if report.failed]
        passed = any(report.when == "call" and report.passed for report in self.reports)
        if failed:
            probe.end(test, "failed", failed[0].longreprtext, self.errors.get(failed[0].when))
        elif not self.reports:
            probe.end(test, "failed")
        elif probe.end(test, "passed" if passed else "skipped") >= _SLOW_SECONDS and self.shared_fixtures.isdisjoint(
            fixtures
        ):
            trace.report_test(test)
        self.has_failed |= bool(failed)
        is_end_of_file = nextitem and nextitem.nodeid.partition("::")[0] != item.nodeid.partition("::")[0]
        # One of xdist's workers cannot stop the others.
        if PLAN["stops_early"] and self.has_failed and is_end_of_file and not hasattr(item.config, "workerinput"):
            item.session.shouldfail = "stopping after a file with a failure"
            probe.record("stopped")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> None:
        if call.excinfo:
            self.errors[call.when] = call.excinfo.value

    def pytest_runtest_logreport(self, report: Any) -> None:
        if probe.current:
            self.reports.append(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function" or not PLAN["traces"]:
            yield
            return
        name, defined_in = fixturedef.argname, getattr(getattr(fixturedef.func, "__code__", None), "co_filename", "")
        if fixturedef.scope in ("class", "module") or defined_in.startswith(COPY):
            self.shared_fixtures.add(name)
        trace.report()
        outcome = yield
        if fixturedef.scope in ("session", "package"):
            asked_for = (self.entered_by_fixture.get(other, ()) for other in request.fixturenames)
            self.entered_by_fixture[name] = trace.entered_lately().union(*asked_for)
            if defined_in.startswith(COPY) and not outcome.excinfo and isinstance(outcome.get_result(), FunctionType):
                self.factories.add(name)
        # It is torn down in whichever test happens to be the last. The finalizer that is added last runs first.
        fixturedef.addfinalizer(trace.Caching().__enter__)
        self.to_tear_down.add(fixturedef)

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if fixturedef in self.to_tear_down:
            self.to_tear_down.remove(fixturedef)
            trace.Caching().__exit__()

    def report_fixtures(self, fixtures: Collection[str], config: Any) -> None:
        """Credit the running test with what has run for it at other times."""
        for name in self.factories.intersection(fixtures):
            self.entered_by_fixture[name] |= trace.entered_by_test()
        entered = [marker for name in fixtures for marker in self.entered_by_fixture.get(name, ())]
        plugins = (str(getattr(plugin, "__file__", "")) for plugin in config.pluginmanager.get_plugins())
        is_hidden = any(trace.may_keep_state(file) for file in plugins if file.startswith(COPY))
        trace.report([*entered, probe.ANYTHING] if is_hidden else entered)
