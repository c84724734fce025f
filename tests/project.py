"""A user's project in a scratch folder, and the installed commands run inside it."""

import json
import subprocess
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from textwrap import dedent

import caveman_refactor

REPOSITORY = Path(__file__).parents[1]
KEY = "sk-test-5f1d0c9e7b3a42d8"


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


def _run(argv, cwd, stdin):
    done = subprocess.run(argv, cwd=cwd, input=stdin, capture_output=True, text=True, timeout=600)
    return done.returncode, done.stdout, done.stderr


class Project:
    run_caveman = staticmethod(_run)  # conftest.py has a quicker way

    def __init__(self, root, fixture=None):
        self.root = root
        if fixture:
            # As git has it staged, so that edits which someone has tried out in fixtures/ change no test.
            listed = subprocess.check_output(
                ["git", "ls-files", "-z"], cwd=REPOSITORY / "fixtures" / fixture, text=True
            )
            for path in listed.split("\0")[:-1]:
                self.write(path, _staged(f"fixtures/{fixture}/{path}"))
        else:
            self.write("pyproject.toml", "")

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return file

    def write_all(self, files):
        for path, content in files.items():
            self.write(path, content)

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def change(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new, 1).encode())

    def sources(self):
        files = (file for file in self.root.rglob("*") if file.is_file())
        ours = {".caveman", ".git", "__pycache__", "node_modules"}
        return {str(file.relative_to(self.root)): file.read_bytes() for file in files if not ours & {*file.parts}}

    def fix(self, target, instruction="change it", **options):
        return caveman_refactor.fix(target, instruction, cwd=self.root, **options)

    def quick_fix(self, target, instruction="change it", **options):
        return self.fix(target, instruction, **{"verify": "syntax", "yes": True} | options)

    def run(self, *argv, stdin=""):
        return Ran(*_run(argv, self.root, stdin))

    def caveman(self, *arguments, stdin=""):
        ran = Ran(*self.run_caveman(["caveman", *arguments], self.root, stdin))
        assert "Traceback (most recent" not in ran.err, ran.err
        return ran

    def start(self, *arguments):
        nothing = subprocess.DEVNULL
        return subprocess.Popen(["caveman", *arguments], cwd=self.root, stdin=nothing, stdout=nothing, stderr=nothing)

    def git(self, *arguments):
        ran = self.run("git", *arguments)
        assert ran.code == 0, ran.out + ran.err
        return ran.out

    def commit_all(self):
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", "start")


@cache
def _staged(path):
    return subprocess.check_output(["git", "show", f":{path}"], cwd=REPOSITORY)


def outcomes(result):
    return [check.outcome for check in result.checks]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
