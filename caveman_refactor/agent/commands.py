"""Run a model's command: tests in the copy, a few that only read as they are, and any other only with a yes."""

import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from caveman_refactor.agent.paths import SECRET_FILES, SECRET_FOLDERS, Paths
from caveman_refactor.agent.toolbox import Toolbox
from caveman_refactor.config.options import Options
from caveman_refactor.edit.session import open_session
from caveman_refactor.errors import UsageError
from verifiers.errors import Unavailable
from verifiers.sandbox.confinement import NoSandbox
from verifiers.sandbox.runner import Runner

SECONDS = 30
# Each command with the only options that it may have. Any other word must be a path that the model may read.
_READ_ONLY = {
    "pwd": "",
    "ls": "-[1aAlhFRtS]+",
    "cat": "-n",
    "head": r"-n?\d*",
    "tail": r"-n?\d*",
    "wc": "-[lwc]+",
    "grep": r"-[rnilwcEFH]+|-[ABC]\d*|--include=[\w*.]+",
    "find": "-i?name|-path|-type|-m(ax|in)depth|-not|-o|-print",
    "git status": "-[sb]+|--short|--porcelain",
    "git ls-files": "",
    "git diff": "--(stat|cached|staged|name-only|name-status)?",
    "git log": r"-n?\d*|-p|--(oneline|stat)?",
}
_TEST_RUNNERS = {
    ".py": r"(python3? -m )?pytest|python3? -m unittest",
    ".go": r"go test( \./\.\.\.)?",
    ".js": r"(npm|pnpm|yarn)( run)? test|node --test|(npx )?(jest|vitest( run)?)",
}
_IDLE_OPTION = re.compile("-[qvxs]+|--tb=.*")  # of a test runner; the report is ours anyway
_SHELL = re.compile(r"&&?|\|\|?|;|\d?>>?(&\d)?|<")


def run(toolbox: Toolbox, typed: str, permits: Callable[[str], bool]) -> str:
    try:
        words = shlex.split(typed)
    except ValueError as error:
        raise UsageError(f"Cannot read the command: {error}.") from None
    if not words or "\0" in typed or any(_SHELL.fullmatch(word) for word in words):
        raise UsageError("There is no shell: give one command, without pipes or redirection.")
    if (report := _as_tests(toolbox, words)) is not None:
        return report
    argv = _as_read_only(toolbox.paths, words)
    if not argv and not permits(shlex.join(words)):
        raise UsageError(f"Refused. {_why_refused(words)}")
    try:
        command = toolbox.command
        # These are not checks: the user has listed or allowed each, to work in the project itself.
        runner = Runner(command.settings.secrets, lambda: command.observer.is_cancelled, NoSandbox())
        done = runner.run(argv or words, command.root, SECONDS)
    except Unavailable as error:
        raise UsageError(str(error)) from None
    if done.timed_out:
        return f"{done.output}(stopped after {SECONDS} s)"
    return f"{done.output}(exit code {done.code})" if done.code else done.output or "(no output)"


def _why_refused(words: Sequence[str]) -> str:
    name, arguments = _name_and_arguments(words)
    if name in _READ_ONLY:
        options = (word for word in arguments if word.startswith("-") and not re.fullmatch(_READ_ONLY[name], word))
        option = next(options, "")
        return f"{name} may not have the option {option}." if option else f"{name} may not read that."
    runs_tests = any(re.match(runner, shlex.join(words)) for runner in _TEST_RUNNERS.values())
    options = (word for word in words[1:] if word.startswith("-") and word not in ("-m", "--test"))
    if runs_tests and (option := next((word for word in options if not _IDLE_OPTION.fullmatch(word)), "")):
        return f"Tests may not have the option {option}. Name files, or tests as file::name."
    return f"Unasked, only the tests run, and plain uses of: {', '.join(_READ_ONLY)}."


def _name_and_arguments(words: Sequence[str]) -> tuple[str, Sequence[str]]:
    return (" ".join(words[:2]), words[2:]) if words[0] == "git" else (words[0], words[1:])


def _as_read_only(paths: Paths, words: Sequence[str]) -> list[str] | None:
    """Return the command as it is safe to run, if it is."""
    name, arguments = _name_and_arguments(words)
    options = [word for word in arguments if word.startswith("-")]
    others = [word for word in arguments if not word.startswith("-")]
    if name not in _READ_ONLY or not all(re.fullmatch(_READ_ONLY[name], option) for option in options):
        return None
    with suppress(UsageError):
        # grep's first word is a pattern or a count, never a path.
        for word in others[1:] if name == "grep" else others:
            paths.readable(word)
        if name == "grep":
            hidden = [f"--exclude={_any_case(pattern)}" for pattern in SECRET_FILES]
            hidden += [f"--exclude-dir={folder}" for folder in SECRET_FOLDERS]
            return [*words, *hidden, "--exclude-dir=node_modules", "--exclude-dir=.venv", "-I"]
        if name in ("git diff", "git log"):  # a word with a colon, or an object's id, can name any file's content
            if any(":" in word or re.search(r"(^|\.\.)[0-9a-f]{4,}($|[\^~.])", word) for word in others):
                return None
            hidden = [f":(exclude,glob,icase)**/{p}" for p in (*SECRET_FILES, *(f"{f}/**" for f in SECRET_FOLDERS))]
            safely = ["--no-ext-diff", "--no-textconv", "--relative"]
            return ["git", "--no-optional-locks", words[1], *safely, *arguments, *hidden]
        return ["git", "--no-optional-locks", *words[1:]] if words[0] == "git" else list(words)
    return None


def _any_case(pattern: str) -> str:
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", pattern)


def _as_tests(toolbox: Toolbox, words: Sequence[str]) -> str | None:
    """Run a test command through the verifier, and report what failed. None if it is no test command."""
    command, typed = toolbox.command, shlex.join(word for word in words if not _IDLE_OPTION.fullmatch(word))
    runners = list(_TEST_RUNNERS.items())
    if command.settings.test_command:
        runners.append((".py", re.escape(shlex.join(command.settings.test_command))))
    for suffix, runner in runners:
        if match := re.fullmatch(rf"(?:{runner})(?P<tests>( [^- ]\S*)*)", typed):
            tests = [
                test for test in shlex.split(match["tests"]) if toolbox.paths.readable(test.partition("::")[0]) != "."
            ]
            return failure_of(toolbox, tests, suffix, command.settings.test_timeout or SECONDS) or "No test fails."
    return None


def failure_of(toolbox: Toolbox, tests: Sequence[str], suffix: str, timeout: float | None) -> str:
    """Run these tests, or else all of the language with this suffix. Empty if none fails."""
    command = replace(toolbox.command, options=Options(dry_run=True, tests=tests))
    command = command.with_settings(verify="tests", test_timeout=timeout)
    with open_session(command, toolbox.writer, [f"_{suffix}"]) as session:
        failure = session.failing if tests else session.run_tests()
        return failure.detail if failure else ""
