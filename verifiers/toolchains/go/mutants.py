"""Compile many mutants into a package at once, each behind a switch that is read as the tests start."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import tree_sitter
import tree_sitter_go

from verifiers.change import Files
from verifiers.report import Diagnostic
from verifiers.toolchains.base import MutatedFile

_CHOICE = '\nimport "os"\n\nvar cavemanMutant, _ = os.ReadFile({})\n'
_CANARY = b'\nvar _ int = "cavemanCanary"\n'  # ends a build once types are checked, and shows that they were

Build = Callable[[Files, str], Sequence[Diagnostic]]  # lists the errors in the package of a file


@dataclass(frozen=True)
class _Variant:
    """A function with a mutant in it."""

    number: int
    original: range  # the bytes of its body in the file
    head: bytes  # with `_` for its name
    body: bytes


def compiled_in(files: Files, mutants: Sequence[MutatedFile], build: Build, switch: Path) -> tuple[Files, set[int]]:
    """Return the files with the mutants that compile, and their numbers. The file `switch` is to hold one of those."""
    numbers, choice = set[int](), _CHOICE.format(json.dumps(str(switch), ensure_ascii=False)).encode()
    for path in dict.fromkeys(mutant.path for mutant in mutants):
        source = files[path] or b""
        root = tree_sitter.Parser(tree_sitter.Language(tree_sitter_go.language())).parse(source).root_node
        own = (variant for n, m in enumerate(mutants) if m.path == path for variant in _variant(root, source, n, m))
        sound = _sound(files, path, list(own), build)
        clause = next(node.text or b"" for node in root.children if node.type == "package_clause")
        switched = {**files, str(PurePosixPath(path).with_name("caveman_mutant.go")): clause + choice}
        text = _with_switches(source, sound)
        if sound and [*map(_is_canary, build({**switched, path: text + _CANARY}, path))] == [True]:
            files = {**switched, path: text}
            numbers.update(variant.number for variant in sound)
    return files, numbers


def _variant(root: tree_sitter.Node, source: bytes, number: int, mutant: MutatedFile) -> Iterator[_Variant]:
    place = next((n for n, (old, new) in enumerate(zip(source, mutant.data, strict=False)) if old != new), 0)
    for function in root.children:
        name, body = function.child_by_field_name("name"), function.child_by_field_name("body")
        if name and body and body.start_byte < place < body.end_byte:
            head = source[function.start_byte : name.start_byte] + b"_" + source[name.end_byte : body.start_byte]
            mutated = mutant.data[body.start_byte : body.end_byte + len(mutant.data) - len(source)]
            yield _Variant(number, range(body.start_byte, body.end_byte), head, mutated)


def _sound(files: Files, path: str, variants: Sequence[_Variant], build: Build) -> list[_Variant]:
    """Keep the variants that compile. Each is tried as a function of its own, so that an error's line tells whose."""
    text, lines = (files[path] or b"") + _CANARY, {}
    for variant in variants:
        first = text.count(b"\n") + 1
        text += variant.head + variant.body + b"\n"
        lines[variant] = range(first, text.count(b"\n") + 1)
    errors = build({**files, path: text}, path)
    return [variant for variant in variants if not any(e.path == path and e.line in lines[variant] for e in errors)]


def _with_switches(source: bytes, variants: Sequence[_Variant]) -> bytes:
    branches = defaultdict[range, bytes](bytes)
    for variant in variants:
        branches[variant.original] += b'if string(cavemanMutant) == "%d" %s else ' % (variant.number, variant.body)
    for body in sorted(branches, key=lambda body: -body.start):
        switch = b"{\n" + branches[body] + source[body.start : body.stop] + b"\n}"
        source = source[: body.start] + switch + source[body.stop :]
    return source


def _is_canary(error: Diagnostic) -> bool:
    return "cavemanCanary" in error.message
