"""The snapshots, golden files and pages of doctests in which a failing test's expected values may lie."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from caveman_refactor.edit.session import Session
from caveman_refactor.prompt.passages import Passage, passages_of
from indexer.codebase import is_source
from indexer.errors import SourceError
from indexer.index.testing import serves_tests
from indexer.source.folders import walk
from indexer.source.target import Target
from verifiers.toolchains.base import file_of

_MOST_FILES = 4


def recordings_for(session: Session, failing: Sequence[str], code: Sequence[Target], failure: str) -> list[Passage]:
    """Pick passages for the `failing` tests, whose `code` holds the tests themselves and what they use."""
    files = dict.fromkeys(map(file_of, failing))
    pages = [path for path in files if not is_source(path) and (session.codebase.root / path).is_file()]
    quoted = re.findall(r"""["'`]([^"'`\n]+)["'`]""", " ".join(target.text for target in code))
    titles = [title for test in failing for title in re.split(r"::| > |[\[\]/]", test.partition("::")[2]) if title]
    names = {PurePosixPath(word).name for word in (*quoted, *titles)}
    recorded = [found for path in filter(is_source, files) for found in _beside(session, path, names)]
    words = {*titles, *(line.strip(" -+") for line in failure.splitlines() if len(line.strip(" -+")) > 3)}
    passages = []
    for path in list(dict.fromkeys([*pages, *recorded]))[:_MOST_FILES]:
        with suppress(SourceError):  # such as a picture
            passages += passages_of(session.destination.read(path), words)
    return passages


def _beside(session: Session, test_file: str, names: set[str]) -> Iterator[str]:
    """Yield the data below a test's folder that goes by one of these names, or by that of the test's file."""
    test = PurePosixPath(test_file)
    found = walk(session.codebase.root / test.parent, lambda name, _: not re.match(r"\.|node_modules|__pyc", name))
    for file in sorted(test.parent / path for path, entry in found if entry.is_file(follow_symlinks=False)):
        is_named = file.name in names or file.stem in names or file.stem in (test.name, test.stem)
        if is_named and serves_tests(str(file)) and not is_source(str(file)):
            yield str(file)
