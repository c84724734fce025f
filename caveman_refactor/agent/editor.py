"""What a model may write: edits, which are gathered and then take the one path together."""

import json
import re
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from caveman_refactor.agent.bundle import Bundle
from caveman_refactor.agent.toolbox import Toolbox
from caveman_refactor.edit.permissions import allowed_by
from caveman_refactor.edit.run import run
from caveman_refactor.edit.session import open_session
from caveman_refactor.errors import UsageError
from caveman_refactor.job import Job, Proposal
from caveman_refactor.prompt.reply import code_blocks
from caveman_refactor.result import Result
from caveman_refactor.tasks.given import Given
from caveman_refactor.tasks.proof.offers import as_parts, offered
from caveman_refactor.tasks.refactor import make_refactor
from caveman_refactor.tasks.refactor.request import refactor_named
from caveman_refactor.tasks.targets import require_one_function
from indexer.codebase import is_source
from indexer.errors import SourceError, UnusableCode
from indexer.index.lookup import path_in, target_in
from indexer.index.testing import is_test
from indexer.source import Source, ending_of, plain, split_lines
from indexer.source.symbols import Shown
from indexer.splice.parts import Part

_PARSERS: dict[str, Callable[[str], Any]] = {".json": json.loads, ".toml": tomllib.loads}


def refactor(toolbox: Toolbox, kind: str, targets: Sequence[str], to: str = "") -> Result:
    """Make a `rename`, a `move` or a `delete`, if the model may write all the files that it changes."""
    for typed in targets:
        toolbox.paths.writable(path_in(typed))
    wanted = refactor_named(toolbox.command, kind, targets, to, toolbox.command.root)
    return make_refactor(
        toolbox.command, toolbox.writer, wanted, batch=toolbox.batch, check_path=toolbox.paths.writable
    )


class Editor:
    """Edits that build on each other. Any method may raise one of errors.EXPECTED, and then nothing is written."""

    def __init__(self, toolbox: Toolbox, instruction: str) -> None:
        self._toolbox, self._instruction, self._codebase = toolbox, instruction, toolbox.command.codebase
        self._bundle = Bundle(self._codebase, allowed_by(toolbox.command.options.allow))

    def replace_definition(self, typed: str, code: str, is_new: bool = False) -> None:
        toolbox = self._toolbox
        path = ""
        with suppress(SourceError):
            path = toolbox.paths.readable(path_in(typed))
        if path not in self._bundle.seen:
            path = toolbox.find(typed, is_new)[0].path  # which knows what a model may have meant
        source = self._bundle.read(toolbox.paths.writable(path))
        target = target_in(self._codebase, source, typed, is_new)
        if is_new and not target.is_new:
            raise UsageError(f"{target.address} exists already. To change it, leave out `new`.")
        self._bundle.add(typed, Part(target, _blocks(code), toolbox.shown(source, target, self._instruction)))

    def add_tests(self, path: str, code: str) -> None:
        """Add new tests to a file, or rewrite old ones."""
        if not (is_test(path := self._toolbox.paths.writable(path)) and is_source(path)):
            raise UsageError(f"{path} is not named like a file of tests.")
        source, blocks = self._bundle.read(path), _blocks(code)
        try:
            parts = as_parts(self._codebase, source, offered(self._codebase, source, blocks), blocks, Shown())
        except UnusableCode as error:
            raise UsageError(f"{path}: {error}") from None
        if not parts:
            raise UsageError(f"The code for {path} has no new or changed test.")
        for part, _ in parts:
            self._bundle.add(path, part)

    def create_file(self, path: str, text: str) -> None:
        source = self._bundle.read(path := self._toolbox.paths.writable(path))
        if source.text.strip():
            raise UsageError(f"{path} exists. Give two blocks, the exact old text and the new, or use edit_function.")
        self._write(source, plain(text))

    def replace_text(self, path: str, old: str, new: str) -> None:
        """Replace a text that occurs once. The model was shown Unix line endings, whatever the file has."""
        source = self._bundle.read(self._toolbox.paths.writable(path))
        # A block ends with a line break, but a part of a line does not.
        if old not in source.text.replace("\r\n", "\n"):
            old, new = old.removesuffix("\n"), new.removesuffix("\n")
        found = list(re.finditer(r"\r?\n".join(map(re.escape, old.split("\n"))), source.text)) if old else []
        if len(found) != 1:
            raise UsageError(f"The old text is in {path} {len(found)} times. It must be there exactly once.")
        new = new.replace("\n", ending_of(split_lines(found[0][0])[0]) or source.newline)
        self._write(source, source.text[: found[0].start()] + new + source.text[found[0].end() :])

    def submit(self, prove: bool | None = None) -> Result:
        """Verify and land the edits as one change. If `prove` is None, the setting holds."""
        toolbox, options, (code, tests) = self._toolbox, self._toolbox.command.options, self._bundle.code_and_tests()
        if not code:
            raise UsageError("The change has no parts.")
        if options.preserve:
            require_one_function("preserve", [part.target for part in code])
        can_be_proven = is_source(code[0].target.path) and not all(is_test(part.target.path) for part in code)
        prove = can_be_proven and (toolbox.command.settings.prove if prove is None else prove)
        proposal = Proposal(code, options.allow, options.preserve, self._bundle.seen, tests=tests, prove=prove)
        proposal = replace(proposal, is_by_small_model=toolbox.serves_small_model)
        paths = [part.target.path for part in proposal.all_parts]
        with open_session(toolbox.command, toolbox.writer, paths, toolbox.batch) as session:
            job = Job(self._bundle.typed, self._instruction, (code[0].target,))
            return run(session, Given(job, proposal, notes=list(self._bundle.weakenings(code))))

    def _write(self, source: Source, text: str) -> None:
        if is_source(source.path):
            self._codebase.symbols(replace(source, text=text))  # raises if it does not parse
        _check_settings(source, text)
        self._bundle.add(source.path, Part.whole_file(source, text))


def _blocks(code: str) -> list[str]:
    return code_blocks(code) if code.lstrip().startswith("```") else [plain(code)]


def _check_settings(source: Source, text: str) -> None:
    """Refuse JSON or TOML that no longer parses, and any change to our own settings."""
    if not (parse := _PARSERS.get(Path(source.path).suffix)):
        return
    try:
        before = parse(source.text) if source.text else {}
    except ValueError:
        before = None
    try:
        after = parse(text)
    except ValueError as error:
        if before is None:
            return
        raise SourceError(f"{source.path} would not parse: {error}") from None
    if parse is tomllib.loads and _our_table(after) != _our_table(before or {}):
        raise UsageError("[tool.caveman] may not be changed.")


def _our_table(document: dict[str, Any]) -> object:
    return tools.get("caveman") if isinstance(tools := document.get("tool"), dict) else None
