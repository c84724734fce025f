"""Time a proven fix beside the project's plain test command, in the projects of benchmarks.fixes.

The reply is the maintainers' own code, and takes no time. A suite of under 10 s counts as 10 s.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.common import BIN, table, timed
from benchmarks.fixes.checkout import Checkout, checked_out, listed_fixes
from benchmarks.logs import add_log_options, logged, read_logs
from tests.endpoint import Endpoint

_LEAST_SUITE_SECONDS = 10
_FIXES = (
    *("agentlint@f82052f", "dippy@3e8a5fd", "token-savior@d3d02ed", "slop-guard@1de56b8", "dataclaw@b2582f4"),
    *("token-saver@60290d7", "tokenjuice@9f06bdc", "revdiff@306209c"),
)


@dataclass(frozen=True)
class Record:
    fix: str
    suite: float
    first: float
    apply: float
    later: float
    check_again: float
    version: float
    stages: dict[str, str]


def measure(checkout: Checkout) -> Record:
    fix, root, variables, stages = checkout.fix, checkout.root, checkout.variables, {}
    reply = checkout.reply()
    checkout.lay()
    checkout.commit()
    suite = timed(fix.suite or fix.test, root, variables).seconds

    def caveman(name: str, status: str, *arguments: str) -> tuple[float, dict]:
        done = timed([BIN / "caveman", *arguments, "--json", "--timings"], root, variables)
        result = json.loads(done.output.splitlines()[0])
        assert result["status"] == status, result
        slow = (timing for timing in result["timings"] if timing["seconds"] > 0.2)
        stages[name] = ", ".join(f"{t['stage']} {t['seconds']:.1f}/{t['processes']}" for t in slow)
        return done.seconds, result

    with Endpoint(reply) as endpoint:
        arguments = ["fix", *(word for test in fix.failing for word in ("--test", test)), "--yes"]
        arguments += ["--api-base", endpoint.url]
        first, proposed = caveman("first", "proposed", *arguments, "--dry-run")
        apply, _ = caveman("apply", "applied", "apply", proposed["id"])
        timed([BIN / "caveman", "undo", "--force"], root, variables)
        checkout.save_elsewhere()
        later, _ = caveman("later", "applied", *arguments)
    timed([BIN / "caveman", "check"], root, variables)
    check_again = timed([BIN / "caveman", "check"], root, variables).seconds
    version = timed([BIN / "caveman", "--version"], root, variables).seconds
    return Record(fix.name, suite, first, apply, later, check_again, version, stages)


def records(clones: Path, names: Sequence[str]) -> Iterator[Record]:
    for fix in listed_fixes():
        if fix.name in names:
            with checked_out(fix, clones) as checkout:
                yield measure(checkout)


def report(measured: Sequence[Record]) -> None:
    ratios = {}
    for record in measured:
        suite = max(record.suite, _LEAST_SUITE_SECONDS)
        own = record.first / suite, record.later / suite, record.apply / suite, record.check_again / record.version
        ratios[f"{record.fix.partition('@')[0]}, {record.suite:.0f} s"] = own
    ratios["median"] = tuple(map(median, zip(*ratios.values(), strict=True)))
    head = ["project and suite", "first fix", "a later one", "apply", "check again, in starts"]
    table(head, [[name, *(f"{ratio:.2f}" for ratio in own)] for name, own in ratios.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, nargs="?", metavar="CLONES", help="as for benchmarks.fixes")
    parser.add_argument("--only", nargs="+", default=_FIXES, metavar="PROJECT@COMMIT")
    add_log_options(parser, "speed")
    options = parser.parse_args()
    if options.report:
        return report(read_logs(options.report, Record))
    return report(logged(records(options.clones.resolve(), options.only), options.log, str))


if __name__ == "__main__":
    main()
