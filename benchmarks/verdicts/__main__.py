"""Seeded edits to the projects of projects.toml, each judged by the project's own tools and then given to caveman-fix.

Exits 1 if an edit that the oracle fails is applied as `tested`, or if 1% or more of those that it passes are refused.
"""

import argparse
import difflib
import json
import shutil
import signal
import sys
import time
import tomllib
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path

from benchmarks.common import BIN
from benchmarks.logs import add_log_options, logged, read_logs
from benchmarks.verdicts.checkout import Answer, Checkout, Project, run, user_variables
from benchmarks.verdicts.plan import Edit, Step, steps
from benchmarks.verdicts.record import Record, report
from tests.endpoint import Endpoint

_PRODUCT_TIMEOUT, _EDITS_BETWEEN_VISITS = 1200, 7


def _diff(old: str, new: str) -> str:
    return "".join(islice(difflib.unified_diff(old.splitlines(True), new.splitlines(True)), 2, None))


def _oracle_fields(answer: Answer) -> dict[str, object]:
    return {f"oracle_{name}": value for name, value in asdict(answer).items()}


def _fix(program: str, checkout: Checkout, edit: Edit, record: Record) -> tuple[Record, str]:
    """The product's verdict, and the text that it left in the file. The file is put back."""
    before, tree = checkout.read(edit.path), checkout.git("status", "--short")
    argv = [program, record.target, "change it", "--json", "--yes", "--rounds", "1"]
    with Endpoint(f"````\n{edit.text}````") as endpoint:
        started = time.monotonic()
        done = run(argv, checkout.root, user_variables(endpoint.url), _PRODUCT_TIMEOUT)
        record = replace(record, seconds=round(time.monotonic() - started, 2))
    written = checkout.read(edit.path)
    checkout.write(edit.path, before)
    try:
        result = json.loads(done.stdout)
        record = replace(record, **{key: result[key] for key in ("status", "message", "evidence", "checks")})
    except ValueError:
        record = replace(record, status="crashed", message=done.stderr.decode(errors="replace")[-1500:])
    if (record.status == "applied") != (written != before) or checkout.git("status", "--short") != tree:
        raise SystemExit(f"The files of {checkout.root} do not fit this result: {record}")
    return record, written


def _insist_on_passing(checkout: Checkout, when: str) -> None:
    if (answer := checkout.answer({})).failed:
        raise SystemExit(f"{checkout.project.name} fails {answer.failed} {when}:\n{answer.output}")


def _try(checkout: Checkout, number: int, step: Step, program: str | None) -> Record:
    project, edit, before = checkout.project, step.edit, checkout.read(step.edit.path)
    if checkout.formatted(edit.path, before) != before:
        raise SystemExit(f"The formatter of {project.name} does not accept {edit.path} before the edit")
    candidate = edit.function.replaced(before, edit.text)
    candidate = checkout.formatted(edit.path, candidate) or candidate
    record = Record(
        *(project.name, number, f"{edit.path}:{edit.function.line}", edit.function.name, edit.kind),
        *(step.is_test, step.is_meant_to_break, step.save and step.save.path, _diff(before, candidate)),
        **_oracle_fields(checkout.judge(edit.path, candidate)),
    )
    if program:
        record, written = _fix(program, checkout, edit, record)
        if record.status == "applied" and written != candidate:
            answer = checkout.judge(edit.path, written)
            record = replace(record, written_diff=_diff(candidate, written), **_oracle_fields(answer))
    return record


def measure(checkout: Checkout, count: int, seed: int, program: str | None, wanders: bool) -> Iterator[Record]:
    project = checkout.project
    _insist_on_passing(checkout, "before any edit")
    plan = steps(f"{project.name} {seed}", checkout.texts(project.source), checkout.texts(project.tests))
    taken = list(islice(plan, count))
    for number, step in enumerate(taken, 1):
        if save := step.save:
            checkout.write(save.path, save.function.replaced(checkout.read(save.path), save.text))
        yield _try(checkout, number, step, program)
        visit, since = divmod(number, _EDITS_BETWEEN_VISITS)
        if wanders and not since:
            with checkout.on_another_branch(), checkout.with_another_package() if visit % 2 == 0 else nullcontext():
                yield _try(checkout, number, taken[(visit + 1) % 2], program)  # these two come before any save
    _insist_on_passing(checkout, "after the saves")


def _progress(record: Record) -> str:
    oracle = f"fails {record.oracle_failed}" if record.oracle_failed else "passes"
    verdict = f"{record.status} {record.evidence or ''}"
    wrong = "WRONG" * (record.is_wrongly_tested or record.is_wrongly_refused)
    return f"{record.project} {record.number} {record.target} ({record.kind}): oracle {oracle}  {verdict} {wrong}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.verdicts", description=__doc__)
    parser.add_argument("checkouts", type=Path, nargs="?", help="the folder that holds a checkout of each project")
    parser.add_argument("--list", choices=["projects", "unseen"], default="projects", help="the TOML file of projects")
    parser.add_argument("--projects", nargs="+", help="some of those in the list")
    parser.add_argument("--count", type=int, help="edits for each project, in place of its own number")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--program", default=str(BIN / "caveman-fix"))
    parser.add_argument("--wander", action="store_true", help="now and then switch branch, and install a package")
    parser.add_argument("--oracle-only", action="store_true", help="only fill the cache of the oracle's answers")
    add_log_options(parser, "verdicts")
    options = parser.parse_args()
    if options.report:
        return 0 if report(read_logs(options.report, Record)) else 1
    if not options.checkouts:
        parser.error("name the folder of checkouts")
    entries = tomllib.loads(Path(__file__).with_name(f"{options.list}.toml").read_text())
    if unknown := set(options.projects or ()) - entries.keys():
        parser.error(f"{options.list}.toml has no {min(unknown)}")
    found = shutil.which(options.program)
    if not (found or options.oracle_only):
        parser.error(f"{options.program} is not a program")
    program = None if options.oracle_only else str(Path(found).absolute())

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the files are put back

    def records() -> Iterator[Record]:
        for name in options.projects or entries:
            checkout = Checkout(Project(name, **entries[name]), options.checkouts.resolve() / name)
            with checkout.borrowed():
                yield from measure(
                    checkout, options.count or checkout.project.edits, options.seed, program, options.wander
                )

    with closing(records()) as each:
        return 0 if report(logged(each, options.log, lambda record: _progress(record).rstrip())) else 1


if __name__ == "__main__":
    sys.exit(main())
