"""Send each function under a folder through a reply and the splice, and compare the bytes. Then undo it.

The reply is what a model might write: at no margin, with Unix line endings, and with one comment added. So the
file must come out with that one line more. The default folder is Python's standard library.
"""

import argparse
import sys
import sysconfig
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.common import table
from caveman_refactor.prompt.reply import code_blocks
from indexer.codebase import Codebase
from indexer.errors import SourceError, UnusableCode
from indexer.index.files import source_files
from indexer.languages.permits import Permits
from indexer.source import Source, ending_of, indent_of, plain, split_lines
from indexer.source.target import Target
from indexer.splice.parts import Part, splice
from indexer.splice.revert import Reverter

_COLUMNS = ["files", "files refused", "same to the byte", "of those, with no line to add", "different", "refused"]


def with_comment(source: Source, function: Target, signatures: list[range], mark: str) -> str:
    """Right below the signature, if the body has lines of its own."""
    lines = split_lines(function.text)
    own = next((found for found in signatures if found.start in function.lines), function.lines)
    at = own.stop - function.first_line
    opens_body = at < len(lines) and lines[at - 1].rstrip().endswith((":", "{"))
    if opens_body:
        indent = next((indent_of(line) for line in lines[at:] if line.strip()), "")
        lines.insert(at, f"{indent}{mark} seen{ending_of(lines[0])}")
    return "".join(lines)


def as_a_reply(text: str) -> list[str]:
    """Lines of strings are shifted too, as models do, unless one of them stands too far left for that."""
    margin, lines = indent_of(text), split_lines(plain(text))
    if all(line.startswith(margin) for line in lines if line != "\n"):
        lines = [line.removeprefix(margin) if line.strip() else line for line in lines]
    return code_blocks("``````\n" + "".join(lines) + "``````")


def check(root: Path, path: str) -> Counter[str]:
    codebase = Codebase(root, sys.executable)
    language = codebase.language(path)
    try:
        source = codebase.read(path)
        functions, signatures = (
            codebase.functions(source),
            list(language.headings(source, range(1, len(source.lines) + 1))),
        )
    except SourceError as error:
        print(error, file=sys.stderr)
        return Counter(["files refused"])
    counts = Counter(["files"])
    for function in functions:
        text, why = with_comment(source, function, signatures, language.comment_marks[0]), ""
        try:
            spliced = splice(codebase, source, Part(function, as_a_reply(text)), Permits())
            undone = Reverter(codebase, source, lambda _: False).revert(spliced.after, spliced.old, spliced.new, ())
            expected = source.with_lines(function.first_line, function.lines[-1], text)
            is_same = spliced.after.data == expected.data and undone and undone.source.data == source.data
            outcome = "same to the byte" if is_same else "different"
        except UnusableCode as error:
            outcome, why = "refused", str(error)
        counts[outcome] += 1
        if outcome != "same to the byte":
            print(f"{outcome}: {path}:{function.first_line} {function.name} {why}", file=sys.stderr)
        elif text == function.text:
            counts["of those, with no line to add"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default=sysconfig.get_path("stdlib"))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only each Nth file")
    options = parser.parse_args()
    root = Path(options.folder).resolve()
    paths = sorted(path for path, _ in source_files(Codebase(root, sys.executable)))[:: options.every]
    with ProcessPoolExecutor() as pool:
        counts = sum(pool.map(partial(check, root), paths), Counter())
    table(_COLUMNS, [[counts[name] for name in _COLUMNS]])
    sys.exit(bool(counts["different"]))


if __name__ == "__main__":
    main()
