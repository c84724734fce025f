"""Find which programs a line of a script or a hook's entry calls. Nothing here runs one."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from verifiers.lint.options import Options

_UV = Options(
    flags="-q --quiet --frozen --locked --active --isolated --offline --dev --all-extras --all-groups --all-packages"
    " --exact -m --module",
    valued="-p --python -w --with --from --group --only-group --extra --package",
)
_NPX = Options(flags="-y --yes --no -s --silent", valued="-p --package")
# Programs that only start the one named after their own options.
_LAUNCHERS: Mapping[tuple[str, ...], Options] = {
    ("uv", "run"): _UV,
    ("uv", "tool", "run"): _UV,
    ("uvx",): _UV,
    ("poetry", "run"): Options(),
    ("pdm", "run"): Options(),
    ("hatch", "run"): Options(),
    ("pipenv", "run"): Options(),
    ("pixi", "run"): Options(flags="--frozen --locked", valued="-e --environment"),
    ("python", "-m"): Options(),
    ("python3", "-m"): Options(),
    ("npx",): _NPX,
    ("npm", "exec"): _NPX,
    ("pnpm", "exec"): Options(),
    ("yarn", "exec"): Options(),
    ("cross-env",): Options(),
    ("env",): Options(),
}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_EXPANSION = re.compile(r"\$[\w({@*]|`")
_OPERATOR = re.compile(r"[();<>|&]+")
_SEPARATORS = ("&&", ";", "||", "|", "&")


@dataclass(frozen=True)
class Call:
    program: str  # without its folder, or a version
    arguments: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    is_plain: bool = True  # or else only a shell can tell what it is given
    reads_a_pipe: bool = False


def calls_in(script: str) -> list[Call]:
    """Split a line for a shell into its commands. None is plain after a `cd`."""
    lexer = shlex.shlex(script, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        tokens = [*lexer, ";"]
    except ValueError:
        return [Call(script, is_plain=False)]
    calls, words, has_moved, separator = [], list[str](), False, ""
    for token in tokens:
        if token not in _SEPARATORS:
            words.append(token)
        elif words:
            needs_a_shell = any(_OPERATOR.fullmatch(word) or _EXPANSION.search(word) for word in words)
            call = call_of(words, is_plain=not needs_a_shell and not has_moved)
            calls.append(replace(call, reads_a_pipe=separator == "|"))
            has_moved |= words[0] in ("cd", "pushd")
            words, separator = [], token
    return calls


def call_of(words: Sequence[str], is_plain: bool = True) -> Call:
    """Look past variables and launchers. Behind one with options that we do not know, it is the launcher's call."""
    rest, variables = list(words), dict[str, str]()
    while True:
        while rest and _ASSIGNMENT.match(rest[0]):
            name, _, value = rest.pop(0).partition("=")
            variables[name] = value
        if not (launched := _launched_by(rest)):
            break
        rest = launched
    program = PurePosixPath(rest[0]).name.partition("@")[0] if rest else ""
    return Call(program, tuple(rest[1:]), tuple(variables.items()), is_plain)


def _launched_by(words: Sequence[str]) -> list[str]:
    start = (PurePosixPath(words[0]).name, *words[1:]) if words else ()
    for launcher, options in _LAUNCHERS.items():
        if start[: len(launcher)] != launcher:
            continue
        rest = list(words[len(launcher) :])
        while rest and rest[0].startswith("-"):
            option = rest.pop(0)
            if (count := 0 if option == "--" else options.values_taken(option, rest)) is None:
                return []
            del rest[:count]
        return rest
    return []
