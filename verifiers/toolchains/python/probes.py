"""Have the project's interpreter compile a file and put probes in it; see runtime/caveman_survey.py."""

import json
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from verifiers.candidate import Region
from verifiers.errors import Unavailable
from verifiers.sandbox.runner import last_words
from verifiers.toolchains.base import Survey, TestRun
from verifiers.toolchains.python.environment import Environment

_VERSIONS_KEPT = 4


@dataclass(frozen=True)
class FunctionFacts:
    name: str
    entry: str
    first_line: int
    interface: str
    docstring: str
    lines: Sequence[tuple[int, str]]  # changed lines in it, each with a marker
    touches_state: bool
    canary: tuple[int, int] | None  # the line and column of its first statement, unless it is a stub


@dataclass(frozen=True)
class Probed:
    version: str
    error: str
    error_line: int
    source: bytes
    originals: Mapping[str, str]  # each line that holds a probe, with that line as it was written
    outside: str  # a digest of all that runs on import
    lines: Sequence[tuple[int, str]]  # all changed lines, each with a marker
    functions: Mapping[int, FunctionFacts]

    def survey(self, region: Region, before: "Probed") -> Survey:
        changes_loading = before.outside != self.outside
        helpers = [f for f in self.functions.values() if f.name.rpartition(".")[2] in region.helpers]
        marks = [mark for function in helpers for mark in function.lines]
        if region.kind != "function":
            marks += [(line, marker) for line, marker in self.lines if line in region.new_lines]
            # A file's path marks its being imported.
            return Survey(region.path, _by_line(marks), changes_loading=changes_loading)
        new = self.functions[region.new_lines.start]
        if not region.old_lines:
            return Survey(new.entry, _by_line([*new.lines, *marks]), changes_loading=changes_loading)
        old = before.functions[region.old_lines.start]
        interface = old.interface != new.interface
        visible = interface or old.docstring != new.docstring or changes_loading or new.touches_state
        return Survey(old.entry, _by_line([*new.lines, *marks]), interface, visible, changes_loading, new.touches_state)


def without_probes(run: TestRun, originals: Mapping[str, str]) -> TestRun:
    """Take the probes out of the lines that tracebacks quote."""

    def restored(text: str) -> str:
        if "_caveman_hit" not in text:
            return text
        for probed in originals:
            if probed in text:
                # Carets under the line would now point at the wrong columns.
                text = originals[probed].join(re.split(re.escape(probed) + r"(?:\n *[~^]+(?=\n))?", text))
        return text

    failures = {test: replace(failure, output=restored(failure.output)) for test, failure in run.failures.items()}
    return replace(run, failures=failures, output=restored(run.output))


def _by_line(marks: Iterable[tuple[int, str]]) -> dict[int, list[str]]:
    lines: dict[int, list[str]] = {}
    for line, marker in marks:
        lines.setdefault(line, []).append(marker)
    return lines


class Prober:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self._known: dict[str, dict[tuple[bytes, frozenset[int]], Probed]] = {}
        self._lock = threading.RLock()  # the type checker's thread asks too

    def probe(self, path: str, data: bytes, changed: frozenset[int] = frozenset()) -> Probed:
        with self._lock:
            versions = self._known.setdefault(path, {})
            if (data, changed) not in versions:
                if len(versions) == _VERSIONS_KEPT:
                    del versions[next(iter(versions))]
                versions[data, changed] = self._ask(path, data, changed)
            return versions[data, changed]

    def any_version(self, path: str, data: bytes) -> Probed:
        """Probe a file only for the facts that do not depend on which lines changed."""
        with self._lock:
            known = (probed for (source, _), probed in self._known.get(path, {}).items() if source == data)
            return next(known, None) or self.probe(path, data)

    def _ask(self, path: str, data: bytes, changed: frozenset[int]) -> Probed:
        env = self.environment
        # Latin-1 carries any bytes through JSON unharmed.
        request = json.dumps({"path": path, "source": data.decode("latin-1"), "changed": sorted(changed)})
        argv = [env.python, "-I", "-S", "-W", "ignore", str(env.runtime / "caveman_survey.py")]
        done = env.runner.run(argv, env.runtime, 120, stdin=request.encode())
        if done.code:
            raise Unavailable(f"{env.python} (3.9 or later is needed) failed: {last_words(done.output)}")
        answer = json.loads(done.output)
        functions = {facts["first_line"]: FunctionFacts(**facts) for facts in answer.pop("functions")}
        return Probed(**answer | {"source": answer["source"].encode("latin-1"), "functions": functions})
