"""Log each unittest test, under any runner. As a script, run the tests that it is given."""

from __future__ import annotations

import importlib
import json
import os
import sys
import traceback
import unittest
from pathlib import Path
from typing import Any

import caveman_probe as probe

COPY = Path(json.loads(Path(probe.HERE, "plan.json").read_text())["copy"])


class Listener:
    """Stands between one test and the runner's result."""

    def __init__(self, result: Any) -> None:
        self.result, self.outcome = result, "skipped"
        self.error: BaseException | None = None

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self.result, name)
        if name not in ("addSuccess", "addFailure", "addError", "addSubTest"):
            return attribute

        def listen(*arguments: Any) -> Any:
            if name == "addSuccess":
                self.outcome = "passed"
            elif arguments[-1] is not None:
                self.outcome, self.error = "failed", self.error or arguments[-1][1]
            return attribute(*arguments)

        return listen


def describe(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(str(COPY))]
    places = [f"{frame.filename}:{frame.lineno}: in {frame.name}\n    {frame.line}\n" for frame in frames]
    return "".join(places + traceback.format_exception_only(type(error), error))


def record() -> None:
    plain_run = unittest.TestCase.run

    def run(case: Any, result: Any = None) -> Any:
        if probe.current or result is None:
            return plain_run(case, result)
        file = getattr(sys.modules.get(type(case).__module__), "__file__", None) or ""
        in_copy = file.startswith(str(COPY))
        name = "::".join(case.id().split(".")[-2:])
        test = f"{os.path.relpath(file, COPY)}::{name}" if in_copy else case.id()
        listener = Listener(result)
        probe.start(test)
        plain_run(case, listener)  # type: ignore[arg-type]
        probe.end(test, listener.outcome, describe(listener.error) if listener.error else "", listener.error)
        return result

    unittest.TestCase.run = run  # type: ignore[method-assign, assignment]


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
            if getattr(error, "name", None) != "pytest":
                probe.end(test, "failed", describe(error), error)
    if not suite.countTestCases():
        sys.exit(f"pytest is not installed for {sys.executable}, and unittest finds no tests")
    unittest.TextTestRunner().run(suite)


if __name__ == "__main__":
    main()
