"""Kill 200 edits of click at random moments. The file must be wholly old or new, and the journal must agree."""

import json
import random
import subprocess
import time
from collections import Counter

from benchmarks.common import BIN, release, scratch_copy, table, timed, variables
from tests.endpoint import Endpoint, replacing

PATH, OLD, NEW = "src/click/formatting.py", "rv = []", "rv = list()"
# The write is a sliver of a run, so most kills are aimed at the end of runs that have no slow checks.
ROUNDS = [("tests", 0.0, 40), ("syntax", 0.0, 60), ("syntax", 0.75, 100)]


def main() -> None:
    chance, rows = random.Random(0), []
    with scratch_copy(release("click")) as root, Endpoint(replacing(OLD, NEW)) as endpoint:
        env, file = variables(endpoint.url), root / PATH
        old, neighbours = file.read_bytes(), {*file.parent.iterdir()}
        for tier, earliest, count in ROUNDS:
            argv = [BIN / "caveman-fix", f"{PATH}::join_options", "change it", "--verify", tier]
            for _ in range(2):
                file.write_bytes(old)
                whole = timed(argv, root, env)
            new, found = file.read_bytes(), Counter[str]()
            assert whole.code == 0 and new != old, whole.output
            for _ in range(count):
                file.write_bytes(old)
                started, nothing = time.time(), subprocess.DEVNULL
                with subprocess.Popen(argv, cwd=root, env=env, stdout=nothing, stderr=nothing) as run:
                    time.sleep(whole.seconds * chance.uniform(earliest, 1))
                    run.kill()
                state = {old: "old", new: "new"}.get(file.read_bytes(), "damaged")
                log = timed([BIN / "caveman", "log", "--json"], root, env)
                runs = (
                    [run for run in json.loads(log.output)["runs"] if run["started"] > started] if not log.code else []
                )
                agrees = not log.code and any(run["status"] == "applied" for run in runs) == (state == "new")
                found.update([state, *["journal wrong"] * (not agrees)])
                found["stray files"] += len({*file.parent.iterdir()} - neighbours)
            columns = ["old", "new", "damaged", "journal wrong", "stray files"]
            rows.append([tier, f"{earliest:.0%} to 100%", count, *(found[name] for name in columns)])
    table(["last tier", "moment in the run", "kills", *columns], rows)


if __name__ == "__main__":
    main()
