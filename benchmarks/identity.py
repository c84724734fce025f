"""Replace each function under a folder with itself, by way of a reply, and compare the bytes.

The default folder is Python's standard library.
"""

import sys
import sysconfig
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.common import table
from caveman_refactor.edit.reply import code_blocks
from indexer.codebase import Codebase
from indexer.files import source_files
from indexer.model import Proposal, SourceError, UnusableCode
from indexer.source import plain


def check(root: Path, path: str) -> Counter[str]:
    codebase = Codebase(root, sys.executable)
    try:
        source = codebase.read(path)
        functions = [function for _, function in codebase.functions(source)]
    except SourceError as error:
        print(error, file=sys.stderr)
        return Counter(["files refused"])
    counts, original = Counter(["files"]), (root / path).read_bytes()
    for function in functions:
        proposal = Proposal(code_blocks(f"```\n{plain(function.text)}```"), "", ())
        try:
            same = codebase.language(path).splice(source, function, proposal).after.data == original
            outcome, why = "same to the byte" if same else "different", ""
        except UnusableCode as error:
            outcome, why = "replies refused", str(error)
        counts[outcome] += 1
        if outcome != "same to the byte":
            print(f"{outcome}: {path}:{function.first_line} {function.name} {why}", file=sys.stderr)
    return counts


def main() -> None:
    root = Path(sys.argv[1] if sys.argv[1:] else sysconfig.get_path("stdlib")).resolve()
    paths = [path for path, _ in source_files(Codebase(root, sys.executable))]
    with ProcessPoolExecutor() as pool:
        counts = sum(pool.map(partial(check, root), paths, chunksize=8), Counter())
    head = ["files", "files refused", "same to the byte", "different", "replies refused"]
    table(head, [[counts[name] for name in head]])
    sys.exit(bool(counts["different"]))


if __name__ == "__main__":
    main()
