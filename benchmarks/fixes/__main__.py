"""Find and fix real bugs of young projects, from their failing tests or from a report. The maintainers' tests judge.

CLONES holds a git clone NAME of each project in fixes.toml. Beside it, NAME.env is a virtual environment with all
that its tests need but the project itself, or a folder with its node_modules.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from benchmarks.common import table
from benchmarks.fixes import trials
from benchmarks.fixes.checkout import checked_out, listed_fixes
from benchmarks.fixes.trials import Record
from benchmarks.logs import add_log_options, logged, read_logs


def measure(options: argparse.Namespace) -> Iterator[Record]:
    for fix in listed_fixes():
        if fix.name.startswith(tuple(options.only)) if options.only else fix.half == options.half:
            record = Record(fix.name, fix.half, options.tool, options.given)
            with checked_out(fix, options.clones.resolve()) as checkout:
                if options.given == "test":
                    checkout.lay()
                checkout.commit()
                match options.tool:
                    case "locate":
                        trials.locate(checkout, record)
                    case "caveman":
                        trials.caveman(checkout, record, options.url, options.model)
                    case "embedded":
                        trials.embedded(checkout, record, options.weights)
                    case "mini":
                        trials.mini(checkout, record, options.url, options.model, options.mini)
            yield record


def report(records: Sequence[Record]) -> None:
    places, fixes = [], []
    for key in dict.fromkeys((record.half, record.given, record.tool) for record in records):
        group = [record for record in records if (record.half, record.given, record.tool) == key]
        seconds = f"{median(record.seconds for record in group):.1f}"
        if key[2] == "locate":
            hits = [sum(0 < record.rank <= most for record in group) for most in (1, 5, 10)]
            places.append([*key[:2], len(group), *hits, seconds])
            continue
        right, misproven = sum(r.is_right for r in group), sum(r.is_proven and not r.is_right for r in group)
        totals = [record.sent + record.received for record in group]
        tokens = round(median(totals)), round(sum(totals) / len(group)), round(median(r.sent for r in group))
        fixes.append([*key, len(group), right, misproven, *tokens, seconds])
    if places:
        table(["half", "given", "fixes", "first", "in five", "in ten", "median seconds"], places)
    if fixes:
        head = ["right", "proven, wrong", "median tokens", "mean tokens", "median sent", "own seconds"]
        table(["half", "given", "tool", "fixes", *head], fixes)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fixes", description=__doc__)
    parser.add_argument("clones", type=Path, nargs="?", metavar="CLONES")
    parser.add_argument("--tool", choices=["locate", "caveman", "embedded", "mini"], default="locate")
    parser.add_argument("--given", choices=["test", "report"], default="test")
    parser.add_argument("--half", choices=["tune", "report"], default="report")
    parser.add_argument("--only", nargs="+", metavar="PROJECT[@COMMIT]")
    parser.add_argument("--url", help="an OpenAI-compatible endpoint that needs no key")
    parser.add_argument("--model", default="model")
    parser.add_argument("--weights", default="default", help="for the embedded model")
    parser.add_argument(
        "--mini", default="mini", metavar="PROGRAM", help="mini-swe-agent, whose commands run unconfined"
    )
    add_log_options(parser, "fixes")
    options = parser.parse_args()
    if options.report:
        return report(read_logs(options.report, Record))
    return report(logged(measure(options), options.log, lambda record: " ".join(map(str, vars(record).values()))[:500]))


if __name__ == "__main__":
    main()
