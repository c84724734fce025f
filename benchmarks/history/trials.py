"""One commit, made again in a clone that stands at its parent."""

import json
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import variables
from benchmarks.history.commits import Commit, git
from caveman_refactor.llm.tokens import estimate
from caveman_refactor.prompt.brief import size
from caveman_refactor.store.journal import Journal
from caveman_refactor.tasks.proof.briefs import UPDATES_TESTS, WRITES_TESTS
from indexer.codebase import Codebase
from tests.endpoint import Endpoint, Received

_LEAVE = "decorators,docstring,members,modifiers,suppressions"


@dataclass(frozen=True)
class Record:
    repository: str
    commit: str
    trial: str
    is_of_one_function: bool
    status: str
    is_proven: bool
    is_right: bool  # the same as the maintainers' code; or, from a model, passed by their tests
    has_their_tests: bool
    tokens: int
    seconds: float
    said: str


@dataclass(frozen=True)
class Clone:
    name: str
    codebase: Codebase
    program: str

    @property
    def root(self) -> Path:
        return self.codebase.root

    def go_to(self, commit: str) -> None:
        git(self.root, "checkout", "-qf", commit)
        git(self.root, "clean", "-qfd")

    def replay(self, commit: Commit) -> Record:
        return self._scripted("replay", commit, "\n".join(_fenced(file.reply()) for file in commit.source))

    def do_nothing(self, commit: Commit) -> Record:
        """The old function, with one more statement that has no effect."""
        [(file, target)] = commit.targets
        old = next(
            t for t in self.codebase.targets(file.old) if (t.name, t.occurrence) == (target.name, target.occurrence)
        )
        head = max(
            lines[-1]
            for lines in file.codebase.language(old.path).headings(file.old, old.lines)
            if lines[0] in old.lines[:9]
        )
        rest = file.old.between(head + 1, old.lines[-1])
        margin = re.match(r"\s*?([ \t]*)\S", rest)[1]
        code = f"{file.old.between(old.first_line, head)}{margin}len([])\n{rest}"
        return self._scripted("nothing", commit, _fenced(code))

    def ask(self, commit: Commit, url: str) -> Record:
        """Judged by the maintainers' files of tests, which the model never sees."""
        self.go_to(commit.id)
        expected = self.passing(commit)
        result, seconds = self._fix(commit, url, [])
        if result["status"] == "held":
            subprocess.run(["git", "apply"], cwd=self.root, input=result["diff"].encode(), check=True)
        others = git(self.root, "show", "--name-only", "--diff-filter=AM", "--format=", commit.id).split()
        git(self.root, "checkout", commit.id, "--", *{*others} - {file.new.path for file in commit.source})
        return self._record("model", commit, result, seconds, expected <= self.passing(commit), has_their_tests=False)

    def objecting(self, commit: Commit) -> set[str]:
        """Those of its tests that, here and today, pass with it and not without. Its source is left taken out."""
        self.go_to(commit.id)
        passing = self.passing(commit)
        for file in commit.source:
            if file.old.text:
                (self.root / file.old.path).write_bytes(file.old.data)
            else:
                (self.root / file.old.path).unlink()
        return passing - self.passing(commit)

    def passing(self, commit: Commit) -> set[str]:
        argv = [self.codebase.python, "-B", "-m", "pytest", "-q", "-rp", "-p", "no:cacheprovider"]
        files = [file.new.path for file in commit.tests if file.new.text]
        try:
            output = subprocess.run([*argv, *files], cwd=self.root, capture_output=True, text=True, timeout=60).stdout
        except subprocess.TimeoutExpired:
            return set()
        return set(re.findall(r"^PASSED (.*)", output, re.MULTILINE))

    def _scripted(self, trial: str, commit: Commit, code: str) -> Record:
        tests = "\n".join(_fenced(f"# {file.new.path}\n{file.reply()}") for file in commit.tests)

        def answer(request: Received) -> str:
            return tests if request.body["messages"][0]["content"] in (WRITES_TESTS, UPDATES_TESTS) else code

        with Endpoint(answer) as endpoint:
            result, seconds = self._fix(commit, endpoint.url, ["--allow", _LEAVE])
        is_same = all(
            file.meaning(self.codebase.read(file.new.path)) == file.meaning(file.new) for file in commit.source
        )
        written = "".join(line for line in result["diff"].splitlines(True) if line.startswith("+"))
        edited = " ".join(part["target"] for part in result["edited"])
        has_tests = all(name in written or name in edited for _, name in commit.test_names)
        is_applied = result["status"] == "applied"
        return self._record(trial, commit, result, seconds, is_applied and is_same, is_applied and has_tests)

    def _fix(self, commit: Commit, url: str, flags: Sequence[str]) -> tuple[dict, float]:
        self.go_to(f"{commit.id}^")
        if not commit.targets:
            return {"status": "error", "message": "no definition changes", "diff": "", "edited": []}, 0
        first, *others = (
            target.address if file.is_new(target) else file.address(target) for file, target in commit.targets
        )
        flags = [*flags, *(word for target in others for word in ("--also", target))]
        flags += ["--new"] if any(file.is_new(target) for file, target in commit.targets) else []
        argv = [self.program, "--prove", "--update-tests", "--yes", "--json", *flags, "--", first, commit.message]
        env, started = variables(url, CAVEMAN_PYTHON=self.codebase.python), time.monotonic()
        done = subprocess.run(argv, cwd=self.root, env=env, capture_output=True, text=True)
        if not done.stdout:
            raise SystemExit(f"{commit.id}: {done.stderr}")
        return json.loads(done.stdout), time.monotonic() - started

    def _record(
        self, trial: str, commit: Commit, result: dict, seconds: float, is_right: bool, has_their_tests: bool
    ) -> Record:
        proof = result.get("proof") or {}
        said = " | ".join(
            [result["message"], proof.get("detail", ""), *result.get("errors", ())[:1], *result.get("notes", ())]
        )
        about = self.name, commit.id[:8], trial, commit.is_of_one_function, result["status"]
        is_proven = proof.get("outcome") == "proven"
        return Record(*about, is_proven, is_right, has_their_tests, self._tokens(result), round(seconds, 1), said)

    def _tokens(self, result: dict) -> int:
        """By our own estimate, as a relay reports none."""
        if not result.get("id"):
            return 0
        with closing(Journal(self.root / ".caveman")) as journal:
            return sum(size(past.messages) + estimate(past.completion.text) for past in journal.rounds(result["id"]))


def clones(repositories: Sequence[Path], python: str, program: str) -> Iterator[Clone]:
    for repository in repositories:
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch).resolve() / repository.resolve().name
            git(Path.cwd(), "clone", "-q", str(repository), str(root))
            yield Clone(root.name, Codebase(root, python), program)


def _fenced(code: str) -> str:
    return f"`````\n{code.rstrip()}\n`````"
