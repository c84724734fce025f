"""Move definitions within a package of Go."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from caveman_refactor.tasks.rewrite import Rewrite
from caveman_refactor.tasks.servers.client import Server
from caveman_refactor.tasks.servers.delete import lines_of, remove_orphans
from indexer.errors import Refused
from indexer.source.target import Target
from verifiers.candidate import NewName

_CONSTRAINTS = re.compile(r'(?m)^//go:build .*|^import "C"')
_SUFFIX = re.compile(
    r"(_(aix|android|darwin|dragonfly|\w+bsd|illumos|ios|js|linux|plan9|solaris|wasip1|windows|zos))?"
    r"(_(386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm))?(_test)?\.go$"
)


def moved(server: Server, targets: Sequence[Target], destination: str) -> Rewrite:
    """Cut and paste, as the files of a package share their names. gopls then sorts the imports out."""
    old, new = server.source(targets[0].path), server.source(destination)
    if PurePosixPath(old.path).parent != PurePosixPath(new.path).parent:
        raise Refused("gopls moves a definition only within its package, so name a file in the same folder.")
    head = re.match(r"(?s).*?^package \w+[^\n]*\n", old.text, re.MULTILINE)
    assert head, "it has been parsed"
    # The comment right above the package clause is the package's documentation, of which there is one.
    opening = new.text or re.sub(
        r"(?m)(^//[^\n]*\n)+(?=package )|(?s:/\*(?:(?!\*/).)*\*/\s*?\n)(?=package )", "", head[0]
    )
    if _terms_of(old.path, old.text) != _terms_of(new.path, opening):
        raise Refused(
            f"{new.path} is not built on the same terms as {old.path}: see their names, packages and constraints."
        )
    spans = sorted((lines for target in targets for lines in lines_of(server, target)), key=lambda lines: lines.start)
    code = "".join(old.newline + old.between(lines[0], lines[-1]).rstrip() + old.newline for lines in spans)
    language, source = server.language(old.path), old
    pasted = replace(new, text=opening.rstrip() + old.newline + code)
    if "//go:embed " in code and '"embed"' not in pasted.text:
        pasted = replace(
            pasted, text=re.sub(r"(?m)^package \w+.*\n", '\\g<0>\nimport _ "embed"\n', pasted.text, count=1)
        )
    server.put(language.with_imports_of(old, pasted, set(re.findall(r"(\w+)\.", code))))
    server.apply(server.organize_imports(new.path))
    for lines in reversed(spans):
        source = source.without_lines(lines[0], lines[-1])
    server.put(source)
    remove_orphans(server, old)
    runs = (t for t in targets if t.name == "init" or (t.kind == "assignment" and re.search(r"=.*\w\(", t.text)))
    questions = [f"moves {target.name}, and Go starts a package up in the order of its files" for target in runs]
    return Rewrite(server.changed, [NewName(old.path, destination)], questions=questions)


def _terms_of(path: str, text: str) -> tuple[object, ...]:
    suffix = _SUFFIX.search(path)
    return (
        suffix and suffix[0],
        _CONSTRAINTS.findall(text.replace("\r", "")),
        re.findall(r"(?m)^package (\w+)", text)[:1],
    )
