"""Log each unittest test, under any runner. As a script, run the tests that it is given."""

from __future__ import annotations

import importlib
import os
import sys
import traceback
import unittest
from pathlib import Path
from typing import Any

import caveman_children as children
import caveman_probe as probe
import caveman_trace as trace

COPY = Path(probe.COPY)
_logged: set[str] = set()


class Listener:
    """Stands between one test and the runner's result."""

    def __init__(self, result: Any) -> None:
        self.result, self.outcome = result, "skipped"
        self.error: BaseException | None = None

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self.result, name)
        if name not in ("addSuccess", "addFailure", "addError", "addSubTest", "addUnexpectedSuccess"):
            return attribute

        def listen(*arguments: Any) -> Any:
            if name == "addSuccess":
                self.outcome = "passed"
            elif name == "addUnexpectedSuccess":
                self.outcome, self.error = "failed", AssertionError("it is expected to fail, and passes")
            elif arguments[-1] is not None:
                self.outcome, self.error = "failed", self.error or arguments[-1][1]
            return attribute(*arguments)

        return listen


def describe(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(str(COPY))]
    places = [f"{frame.filename}:{frame.lineno}: in {frame.name}\n    {frame.line}\n" for frame in frames]
    return "".join(places + traceback.format_exception_only(type(error), error))


def file_of(module: str) -> str:
    """Return the path of a module, which may have failed to load."""
    loaded = getattr(sys.modules.get(module), "__file__", None)
    file = Path(loaded or Path(*module.split(".")).with_suffix(".py")).absolute()
    return os.path.relpath(file, COPY) if COPY in file.parents else module


def id_of(case: Any) -> str:
    if type(case).__name__ == "_FailedTest":
        return file_of(case.id().partition("_FailedTest.")[2])
    return "::".join([file_of(type(case).__module__), *case.id().split(".")[-2:]])


def narrow(suite: Any) -> list[str]:
    """Remove the tests that are not wanted from a suite. Return all that it had."""
    listed, kept = [], []
    for test in suite:
        is_suite = isinstance(test, unittest.TestSuite)
        listed += narrow(test) if is_suite else [id_of(test)]
        if is_suite or "::" not in listed[-1] or probe.is_wanted(listed[-1]):
            kept.append(test)
    suite._tests = kept
    return listed


def log_errors_between_tests(result: Any) -> None:
    """Log the errors of `setUpClass` and its like, which never pass through a test's own `run`."""
    for holder, text in getattr(result, "errors", ()):
        if not isinstance(holder, unittest.TestCase):
            step, _, owner = holder.id().rstrip(")").partition(" (")
            module = owner if "Module" in step else owner.rpartition(".")[0]
            probe.end(f"{file_of(module)}::{owner.rpartition('.')[2]}::{step}", "failed", text)
        elif (test := id_of(getattr(holder, "test_case", holder))) not in _logged:
            probe.end(test, "failed", text)


def pass_errors_as_text(result: Any) -> None:
    """Adapt the result of a worker of Django's `--parallel`. An error that it cannot pickle would end the whole run."""
    add_error = result.addError

    def add(test: Any, error: Any) -> None:
        add_error(test, (Exception, Exception(describe(error[1])), None))

    result.addError = result.addFailure = add
    result.addSubTest = lambda test, subtest, error: add(test, error) if error else None
    result.errors = []  # its own list keeps nothing


def record() -> None:
    trace.install()
    children.install()
    suite_class: Any = unittest.TestSuite
    run_case, run_suite, enter_module = unittest.TestCase.run, suite_class.run, suite_class._handleModuleFixture
    run_all = unittest.TextTestRunner.run

    def case_run(case: Any, result: Any = None) -> Any:
        if probe.current or result is None:
            return run_case(case, result)
        test, listener = id_of(case), Listener(result)
        _logged.add(test)
        probe.start(test)
        run_case(case, listener)  # type: ignore[arg-type]
        text = describe(listener.error) if listener.error else ""
        # The error of a module that did not load is only a wrapper: its text ends in the cause.
        probe.end(test, listener.outcome, text, listener.error if "::" in test else None)
        return result

    def suite_run(suite: Any, result: Any, *more: Any) -> Any:
        if probe.current or getattr(result, "_testRunEntered", False):
            return run_suite(suite, result, *more)
        if "django.apps" in sys.modules:
            probe.list_preloaded()
        if hasattr(result, "check_picklable"):
            pass_errors_as_text(result)
        probe.record("listed", narrow(suite))
        run_suite(suite, result, *more)
        log_errors_between_tests(result)
        trace.report()
        return result

    def runner_run(runner: Any, test: Any) -> Any:
        if not probe.current:
            for share in getattr(test, "subsuites", ()):  # a worker lists its share only when its turn comes
                probe.record("listed", narrow(share))
        return run_all(runner, test)

    def module_entered(suite: Any, case: Any, result: Any) -> None:
        if not probe.current:
            trace.start_file(id_of(case).partition("::")[0])
        enter_module(suite, case, result)

    unittest.TestCase.run = case_run  # type: ignore[method-assign, assignment]
    unittest.TextTestRunner.run = runner_run  # type: ignore[method-assign, assignment]
    suite_class.run, suite_class._handleModuleFixture = suite_run, module_entered


class Loader:
    def __init__(self) -> None:
        self.self_loading: list[Path] = []  # packages with a `load_tests`, which answers for all that is in them

    def load(self, test: str) -> unittest.TestSuite:
        """Import a file as pytest would: from the first folder above it that is no package."""
        path, _, name = test.partition("::")
        file, loader = COPY / path, unittest.TestLoader()
        if any(package in file.parents for package in self.self_loading):
            return unittest.TestSuite()
        base = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
        if str(base) not in sys.path:
            sys.path.insert(0, str(base))
        dotted = ".".join(file.relative_to(base).with_suffix("").parts)
        module = importlib.import_module(dotted.removesuffix(".__init__"))
        if name:
            return loader.loadTestsFromName(name.replace("::", "."), module)
        if file.name == "__init__.py" and hasattr(module, "load_tests"):
            self.self_loading.append(file.parent)
            return loader.discover(str(file.parent), top_level_dir=str(base))
        return loader.loadTestsFromModule(module)


def main() -> None:
    record()
    suite, loader = unittest.TestSuite(), Loader()
    for test in sorted(sys.argv[1:], key=lambda test: test.removesuffix("__init__.py")):  # a package, then its files
        try:
            suite.addTest(loader.load(test))
        except unittest.SkipTest:
            continue
        except (Exception, SystemExit) as error:
            probe.end(test, "failed", describe(error), error)
    unittest.TextTestRunner().run(suite)


if __name__ == "__main__":
    main()
