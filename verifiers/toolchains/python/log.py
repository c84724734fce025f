"""Read what the processes of a test run have logged; runtime/caveman_probe.py describes the records."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from verifiers.report import CheckStatus, Diagnostic, Place
from verifiers.sandbox.runner import cause_in
from verifiers.toolchains.base import NO_TEST, UNFINISHED, TestRun, Trace, diagnose, file_of


def read(records: Iterable[str], seconds: float, timed_out: bool, output: str) -> TestRun:
    outcomes, failures, running = dict[str, CheckStatus](), dict[str, Diagnostic](), set[str]()
    hits, entered = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    durations, listed, preloaded = defaultdict[str, float](float), set[str](), set[str]()
    called = defaultdict[str, set[Place]](set)
    killers, by_test, has_stopped_early = dict[int, list[str]](), dict[str, list[str]](), False
    for line in records:
        try:
            record = json.loads(line)
        except ValueError:  # a process was killed in mid-line
            continue
        match record:
            case ["listed", tests]:
                listed.update(tests)
            case ["preloaded", paths]:
                preloaded.update(paths)
            case ["start", test]:
                running.add(test)
            case ["end", test, outcome, text, cause, frames, duration]:
                running.discard(test)
                durations[file_of(test)] += duration
                outcomes[test] = "failed" if test in failures else outcome
                if outcome == "failed":
                    places = [Place(*frame) for frame in frames if not Path(frame[0]).is_absolute()]
                    failures.setdefault(test, diagnose(cause or cause_in(text), *places, output=text))
            case ["hit", marker, test]:
                hits[marker] |= {test} if test else running or {NO_TEST}
            case ["entered", file, markers]:
                entered[file].update(markers)
            case ["rests on", test, markers]:
                by_test[test] = markers
            case ["stopped"]:
                has_stopped_early = True
            case ["called", test, path, number]:
                for caller in {test} if test else running or {NO_TEST}:
                    called[caller].add(Place(path, number))
            case ["mutant", number, tests]:
                killers[number] = tests
    for test in running:  # its process died, or never came back
        outcomes[test], failures[test] = "failed", UNFINISHED
    if has_stopped_early:
        begun = set(map(file_of, outcomes))
        listed = {test for test in listed if file_of(test) in begun}
    return TestRun(
        outcomes=outcomes,
        failures=failures,
        hits=dict(hits),
        durations=dict(durations),
        seconds=seconds,
        timed_out=timed_out,
        output=output,
        listed=listed,
        preloaded=preloaded,
        trace=Trace(entered, entered.pop(NO_TEST, ()), by_test) if entered else None,
        called=dict(called),
        killers=killers,
        has_stopped_early=has_stopped_early,
    )
