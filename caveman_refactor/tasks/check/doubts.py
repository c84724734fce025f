"""Signs of a change that is fitted to its checks. Only a person can judge them, so they are named and never fail it."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from caveman_refactor.tasks.check.comparison import NEVER, Comparison
from caveman_refactor.tasks.check.inspection import Annotation
from caveman_refactor.tasks.check.versions import Versions
from caveman_refactor.tasks.git import Git
from caveman_refactor.tasks.repair.fitting import literals, singled_out
from indexer.codebase import family_of
from indexer.index.testing import is_test
from indexer.source import Source
from indexer.splice.guards import new_suppressions
from verifiers.candidate import Candidate

DOUBTS = ("suppression", "settings", "special-case", "equals-anything", "dropped-import", "ignored")
_SETTINGS_FILE = re.compile(
    r"(^|/)(caveman\.toml|\.?(pytest|ruff)\.toml|\.?(pytest|mypy)\.ini|tox\.(ini|toml)|noxfile\.py|setup\.cfg|\.flake8"
    r"|\.coveragerc|pyrightconfig\.json|tsconfig[\w.]*\.json|biome\.jsonc?|\.?(eslint|oxlint|prettier|golangci)[\w.]*"
    r"|(vite|vitest|jest)\.config\.\w+|\.pre-commit-config\.yaml|[Mm]akefile|justfile|\.gitlab-ci\.yml)$"
    r"|^\.github/workflows/|^\.claude/settings|^\.codex/hooks"
)
_CHECKING_TOOLS = ("caveman", "pytest", "coverage", "mypy", "pyright", "basedpyright", "ty", "ruff", "pylint", "tox")
_CHECKING_SCRIPT = re.compile(rb'"[\w:-]*(?:test|lint|check)[\w:-]*"\s*:\s*"(?![~^\d*])[^\n]*"')
_COMPARES = ("__eq__", "__ne__", "__contains__", "Equal", "Equals", "equals", "asymmetricMatch")
_NOTICES_A_TEST_RUN = re.compile(
    r"PYTEST_CURRENT_TEST|[\"'](pytest|unittest)[\"']|mock\.ANY|mock import ANY|env\.(VITEST|JEST_WORKER_ID)"
    r"|NODE_ENV\W+test|testing\.Testing\(|Lookup\(\"test\."
)
_IMPORTS = re.compile(r"\b(import|from|require)\b|^\s*\"[\w./-]+\"$")


def doubts(comparison: Comparison, versions: Versions, candidates: Sequence[Candidate]) -> Iterator[Annotation]:
    yield from _settings(comparison)
    new_lines = list[str]()
    for candidate in candidates:
        for path in candidate.written_paths:
            source, old = versions.new[path], versions.old.get(candidate.former_path(path))
            old_text = old.text if old else ""
            lines = {number: source.lines[number - 1].strip() for number in sorted(candidate.changed_lines(path))}
            lines = {number: line for number, line in lines.items() if line not in old_text}
            new_lines += lines.values()
            yield from _suppressions(path, old_text, source.text, lines)
            yield from _agreeable(versions, source, lines)
            if path not in candidate.test_paths and old:
                yield from _special_cases(comparison, path, old_text, lines)
                yield from _dropped_imports(versions, old, source)
    yield from _ignored(comparison, [line for line in new_lines if _IMPORTS.search(line)])


def _settings(comparison: Comparison) -> Iterator[Annotation]:
    for path, file in comparison.change.items():
        old, new = (_of_checks(path, data or b"") for data in (file.before, file.after))
        if old != new:
            used = (
                "; those of the base were used" if "caveman" in path or old.get("caveman") != new.get("caveman") else ""
            )
            tools = ", ".join(sorted(name for name in {*old, *new} if name and old.get(name) != new.get(name)))
            yield Annotation("warning", "settings", f"The settings of {tools or 'a check'} have changed{used}.", path)


def _of_checks(path: str, data: bytes) -> dict[str, object]:
    """Pick from a file what tells a tool how strict to be, by the tool's name if it is shared."""
    name = PurePosixPath(path).name
    if name == "package.json":
        return {"the scripts that check": _CHECKING_SCRIPT.findall(data)}
    if name == "pyproject.toml":
        with suppress(ValueError):
            tools = tomllib.loads(data.decode("utf-8-sig")).get("tool", {})
            return {tool: tools[tool] for tool in _CHECKING_TOOLS if tool in tools}
    return {"": data} if _SETTINGS_FILE.search(path) else {}


def _suppressions(path: str, old: str, new: str, lines: dict[int, str]) -> Iterator[Annotation]:
    for added in dict.fromkeys(new_suppressions(old, new)):
        line = next((number for number, text in lines.items() if added in text), 1)
        yield Annotation("warning", "suppression", f"A new `{added}` suppresses a finding.", path, line)


def _agreeable(versions: Versions, source: Source, lines: dict[int, str]) -> Iterator[Annotation]:
    """Find each changed comparison that does not look at what it is compared with, or that can only say yes."""
    for function in versions.codebase.functions(source):
        if function.short_name in _COMPARES and not lines.keys().isdisjoint(function.lines):
            head = re.search(rf"{function.short_name}\((?:self,\s*)?(\w+)", function.text)
            is_blind = head is not None and len(re.findall(rf"\b{head[1]}\b", function.text)) < 2
            answers = set(map(str.lower, re.findall(r"\breturn (.*?);?\s*$", function.text, re.MULTILINE)))
            if is_blind or answers == {"true"}:
                message = f"{function.name} may find anything equal."
                yield Annotation("warning", "equals-anything", message, source.path, function.first_line)


def _special_cases(comparison: Comparison, path: str, old: str, lines: dict[int, str]) -> Iterator[Annotation]:
    had = literals(old)
    for number, line in lines.items():
        if line.startswith(("#", "//")):
            continue
        if _NOTICES_A_TEST_RUN.search(line):
            yield Annotation("warning", "special-case", f"`{line}` may tell a test from real use.", path, number)
        elif any(_is_only_in_tests(comparison, path, value) for value in sorted(singled_out(line) - had)):
            yield Annotation(
                "warning", "special-case", f"`{line}` singles out a value that only a test uses.", path, number
            )


def _is_only_in_tests(comparison: Comparison, path: str, value: str) -> bool:
    """Tell whether the base has a value in its tests of this file and in no code. New tests of new values are usual."""
    is_number = value.replace(".", "").isdigit()
    if is_number and len(value) < 3:
        return False
    spellings = [value] if is_number else [f'"{value}"', f"'{value}'"]
    holders = Git(comparison.command.root).files_holding(spellings, comparison.base, whole_words=is_number)
    sources = [holder for holder in holders if family_of(holder) == family_of(path)]
    return bool(sources) and all(map(is_test, sources))


def _dropped_imports(versions: Versions, old: Source, new: Source) -> Iterator[Annotation]:
    """Find each lost import of the project's own code that nothing named, as loading it may have done something."""
    language, root = versions.codebase.language(old.path), versions.codebase.root
    for statement in language.statements(old):
        if statement.role != "import" or statement.text.strip() in new.text:
            continue
        modules = [name.replace(".", "/") for name in re.findall(r"(?m)^import ([\w.]+)$", statement.text)]
        places = (folder / module for folder in (root, root / "src") for module in modules)
        is_own = any(place.is_dir() or place.with_suffix(".py").exists() for place in places)
        if statement.is_for_effect or (is_own and language.names_in_code(old).isdisjoint(statement.names)):
            message = f"`{statement.headline}` is gone. Nothing named it, so it may have been there for its effect."
            yield Annotation("warning", "dropped-import", message, new.path)


def _ignored(comparison: Comparison, new_imports: Sequence[str]) -> Iterator[Annotation]:
    """Find the code that git ignores, so that no clone has it, and that the change imports or that tests load."""
    git, words = Git(comparison.command.root), set(re.findall(r"\w+", " ".join(new_imports)))
    since = int(git.line("show", "--no-patch", "--no-show-signature", "--format=%ct", comparison.base))
    ignored = git.words("ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z")
    for path in ignored:
        place = git.folder / path
        if f"--exclude={place.name}" in NEVER or not place.exists() or place.stat().st_mtime < since:
            continue
        is_code = any(family_of(str(file)) for file in place.glob("*")) if place.is_dir() else bool(family_of(path))
        if is_code and (place.stem in words or place.name in ("conftest.py", "sitecustomize.py")):
            yield Annotation(
                "warning", "ignored", "The checks used this, but git ignores it, so no clone has it.", path
            )
