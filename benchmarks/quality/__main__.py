"""How often a model gets public tasks right through caveman-fix, by tests that neither of them sees.

Tune on the even-numbered tasks, and report the odd. A task counts only if its hidden tests fail the code that it starts
with, and pass its own solution. The gate is passed, as with --yes. Further options go to caveman-fix, as --prove does.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchmarks.common import BIN, table, timed, variables
from benchmarks.logs import add_log_options, logged, read_logs
from benchmarks.quality import editeval, humanevalfix
from benchmarks.quality.exercise import Exercise, write


@dataclass(frozen=True)
class Record:
    run: str
    number: int
    status: str
    is_right: bool
    rounds: int
    tokens: int
    seconds: float
    said: str
    diff: str


def attempt(run: str, exercise: Exercise, command: Sequence[str], url: str) -> Record:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        write(root, exercise.files)
        argv = [*command, "--yes", "--json", *(["--test", exercise.shown_test] if exercise.shown_test else [])]
        argv += ["--", f"{exercise.path}::{exercise.function}", exercise.instruction]
        done = timed(argv, root, variables(url, CAVEMAN_TEMPERATURE=0, CAVEMAN_TEST_TIMEOUT=15))
        text = (root / exercise.path).read_text()
    result = json.loads(done.output)
    is_right = result["status"] == "applied" and exercise.is_solved_by(text)
    tokens = result["usage"]["prompt_tokens"] + result["usage"]["completion_tokens"]
    said, seconds = "\n".join([result["message"], *result["errors"]]), round(done.seconds, 1)
    return Record(
        run, exercise.number, result["status"], is_right, result["rounds"], tokens, seconds, said, result["diff"]
    )


def report(records: Sequence[Record]) -> None:
    rows = []
    for run in dict.fromkeys(record.run for record in records):
        group = [record for record in records if record.run == run]
        right, applied = sum(r.is_right for r in group), sum(r.status == "applied" for r in group)
        medians = (
            round(statistics.median(r.tokens for r in group)),
            f"{statistics.median(r.seconds for r in group):.1f}",
        )
        rows.append([run, len(group), right, applied - right, len(group) - applied, *medians])
    table(["run", "tasks", "right", "applied but wrong", "not applied", "median tokens", "median seconds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__, allow_abbrev=False)
    parser.add_argument("tasks", nargs="?", choices=["editeval", *humanevalfix.LANGUAGES])
    parser.add_argument("checkout", type=Path, nargs="?", help="of InstructCoder, or of OctoPack for a language")
    parser.add_argument("--even", action="store_true", help="the half for tuning")
    parser.add_argument("--count", type=int, default=40, help="the first so many")
    parser.add_argument("--endpoint", metavar="URL", default="", help="in place of the embedded model")
    parser.add_argument("--program", default=str(BIN / "caveman-fix"))
    add_log_options(parser, "quality")
    options, flags = parser.parse_known_args()
    if options.report:
        return report(read_logs(options.report, Record))
    if not options.checkout:
        parser.error("name the tasks and their checkout")
    if options.tasks == "editeval":
        exercises = editeval.exercises(options.checkout)
    else:
        exercises = humanevalfix.exercises(options.checkout, options.tasks)
    chosen = (task for task in exercises if (task.number % 2 == 0) == options.even and task.can_be_judged)
    run, command = " ".join([options.tasks, *flags]), [options.program, *flags]
    records = (attempt(run, exercise, command, options.endpoint) for exercise in islice(chosen, options.count))
    return report(logged(records, options.log, lambda r: f"{r.number} {r.status} {r.is_right} {r.seconds} s"))


if __name__ == "__main__":
    main()
