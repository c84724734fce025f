"""A real fix, and a checkout of its project just before it, with no later history."""

import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import BIN, variables
from indexer.codebase import Codebase, family_of, is_source
from indexer.index.similarity import main_definitions
from indexer.index.testing import is_test
from indexer.source.lines import hunks

_FAILED = re.compile(
    r"^(?:FAILED|ERROR) (.+?)(?: - .*)?$|^\s*(?:--- FAIL:|FAIL) +(.+?)(?: \(\d.*| \d+ms)?$", re.MULTILINE
)
_AUTHOR = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")


@dataclass(frozen=True)
class Fix:
    project: str
    commit: str
    half: str
    failing: Sequence[str]
    report: str
    language: str
    test: Sequence[str]
    source: str = "."
    suite: Sequence[str] = ()  # how its maintainers run all tests, if not by `test`

    @property
    def name(self) -> str:
        return f"{self.project}@{self.commit[:7]}"


def listed_fixes() -> list[Fix]:
    listing = tomllib.loads(Path(__file__).with_name("fixes.toml").read_text())
    projects = listing["projects"]
    for project in projects.values():
        del project["repository"]
    return [Fix(**fix, **projects[fix["project"]]) for fix in listing["fixes"]]


@dataclass(frozen=True)
class Checkout:
    fix: Fix
    clone: Path
    root: Path
    home: str  # some of these projects write there

    @property
    def variables(self) -> dict[str, str]:
        environment, own = Path(f"{self.clone}.env"), variables()
        path = f"{environment}/bin:{own['PATH']}".replace(f":{BIN}", "")
        python = environment / "bin/python" if self.fix.language == "python" else sys.executable
        cache = self.root.parent / "cache"  # so that each run is the first in its project
        go_cache = own.get("GOCACHE") or Path.home() / ".cache/go-build"
        source = self.root / self.fix.source
        chosen = {"CAVEMAN_PYTHON": python, "PYTHONPATH": source, "XDG_CACHE_HOME": cache, "GOCACHE": go_cache}
        return variables(PATH=path, HOME=self.home, **chosen)

    def lay(self, is_wanted=is_test) -> None:
        """Write the files of the maintainers' commit that hold or serve tests."""
        for path in filter(is_wanted, self._changed("d")):
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(self._git("show", f"{self.fix.commit}:{path}"))

    def commit(self) -> None:
        for arguments in (["init", "-q"], ["add", "-A"], [*_AUTHOR, "commit", "-qm", "before the fix"]):
            subprocess.run(["git", *arguments], cwd=self.root, check=True)

    def is_right(self) -> bool:
        """Tell whether the maintainers' changed test files fail on nothing that they pass with their own fix."""
        self.lay()
        code, failed = self._test()
        if not code:
            return True
        with checked_out(self.fix, self.clone.parent) as theirs:
            theirs.lay(lambda path: True)
            code, expected = theirs._test()
        return bool(code and failed and failed <= expected)

    def changed_definitions(self) -> set[str]:
        """List the definitions of the old code that the maintainers changed."""
        codebase, found = Codebase(self.root, sys.executable), set()
        for path in self._changed("ad"):
            if is_source(path) and not is_test(path):
                old, new = codebase.read(path), codebase.decode(path, self._git("show", f"{self.fix.commit}:{path}"))
                definitions = list(main_definitions(codebase.symbols(old)))
                for hunk in hunks(old.lines, new.lines):
                    for line in (number + 1 for number in hunk.old or [hunk.old.start]):
                        around = [s for s in definitions if s.first_line + (not hunk.old) <= line <= s.last_line]
                        found.update(f"{path}::{symbol.name}" for symbol in around[-1:])
        return found

    def reply(self) -> str:
        """Write the maintainers' change as a model would: each statement that differs, under its file's name."""
        codebase, blocks = Codebase(self.root, sys.executable), []
        for path in self._changed("ad"):
            if is_source(path) and not is_test(path):
                old, new = codebase.read(path), codebase.decode(path, self._git("show", f"{self.fix.commit}:{path}"))
                language = codebase.language(path)
                texts = (new.between(found.lines[0], found.lines[-1]) for found in language.statements(new))
                code = "\n".join(text for text in texts if text not in old.text)
                blocks.append(f"````\n{language.comment_marks[0]} {path}\n{code}````")
        return "\n".join(blocks)

    def save_elsewhere(self) -> None:
        """Add a comment to a source file in the middle of the project's list, which the fix does not touch."""
        paths = subprocess.check_output(["git", "ls-files"], cwd=self.root, text=True).splitlines()
        family, changed = family_of(self.fix.failing[0].partition("::")[0]), self._changed("d")
        own = [path for path in paths if family_of(path) == family and not (is_test(path) or "vendor/" in path)]
        others = [path for path in own if path not in changed]
        with (self.root / others[len(others) // 2]).open("a") as file:
            file.write("\n# Saved.\n" if family == ".py" else "\n// Saved.\n")

    def _test(self) -> tuple[int, set[str]]:
        files = {test.partition("::")[0] for test in self.fix.failing}
        places = {f"./{Path(file).parent}" for file in files} if self.fix.language == "go" else files
        argv, env = [*self.fix.test, *sorted(places)], self.variables | {"NO_COLOR": "1"}
        done = subprocess.run(argv, cwd=self.root, env=env, capture_output=True, text=True, timeout=900)
        return done.returncode, {"".join(groups) for groups in _FAILED.findall(done.stdout + done.stderr)}

    def _changed(self, left_out: str) -> list[str]:
        listing = self._git(
            "show", "--name-only", "--no-renames", "--format=", f"--diff-filter={left_out}", self.fix.commit
        )
        return listing.decode().splitlines()

    def _git(self, *arguments: str) -> bytes:
        return subprocess.check_output(["git", *arguments], cwd=self.clone)


@contextmanager
def checked_out(fix: Fix, clones: Path) -> Iterator[Checkout]:
    # The checkout lies outside the usual temporary folders, as a user's does.
    with tempfile.TemporaryDirectory(dir=clones) as folder, tempfile.TemporaryDirectory() as home:
        checkout = Checkout(fix, clones / fix.project, Path(folder, fix.project), home)
        checkout.root.mkdir()
        subprocess.run(["tar", "-x"], cwd=checkout.root, input=checkout._git("archive", f"{fix.commit}^"), check=True)
        if (packages := Path(f"{checkout.clone}.env/node_modules")).exists():
            (checkout.root / "node_modules").symlink_to(packages)
        yield checkout
