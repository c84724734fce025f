"""A folder with a package.json: the programs installed for it, and how it runs its tests."""

import json
import re
import shlex
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

# Options that would wait for a person, rewrite snapshots, stop early, or report in their own way.
_OVERRIDDEN = re.compile(r"run|watch|-u|-w|--(watch.*|update.*|ui|bail.*|coverage.*|reporters?=.*|test-reporter.*=.*)")
_TAKES_A_VALUE = ("--reporter", "--reporters", "--test-reporter", "--test-reporter-destination")


@dataclass(frozen=True)
class TestScript:
    name: Literal["vitest", "jest", "node"]
    arguments: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()


@dataclass
class Package:
    folder: Path
    top: Path  # the project's root, above which nothing is looked for

    def installed(self, name: str) -> Path | None:
        folders = [folder for folder in (self.folder, *self.folder.parents) if folder.is_relative_to(self.top)]
        return next(filter(Path.exists, (folder / "node_modules" / name for folder in folders)), None)

    def program(self, name: str) -> str | None:
        return str(found) if (found := self.installed(f".bin/{name}")) else shutil.which(name)

    @cached_property
    def test_script(self) -> TestScript | None:
        """As the `test` script calls it, or else as the package depends on it."""
        scripts = self._manifest.get("scripts", {})
        commands, seen = re.split(r"&&|\|\||;", scripts.get("test", "")), {"test"}
        for command in commands:
            if (other := re.match(r"\s*(?:npm|pnpm|yarn) (?:run )?(\S+)", command)) and other[1] not in seen:
                seen.add(other[1])
                commands += re.split(r"&&|\|\||;", scripts.get(other[1], ""))
            with suppress(ValueError):  # quotes that the split has torn apart
                if runner := _runner_in(shlex.split(command)):
                    return runner
        needs = {**self._manifest.get("dependencies", {}), **self._manifest.get("devDependencies", {})}
        if "vitest" in needs or "jest" in needs:
            return TestScript("vitest" if "vitest" in needs else "jest")
        return None if scripts.get("test", "echo").split()[:1] != ["echo"] else TestScript("node", ("--test",))

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads((self.folder / "package.json").read_bytes()))
        return {}


def _runner_in(words: list[str]) -> TestScript | None:
    names = [re.sub(r".*/|\.m?js$", "", word) for word in words]
    for name in ("vitest", "jest", "node"):
        if name in names and (name != "node" or "--test" in words):
            at = names.index(name)
            variables = dict(word.split("=", 1) for word in words[:at] if re.match(r"\w+=", word))
            if name != "node" and (options := [word for word in words[:at] if word.startswith("--experimental")]):
                variables["NODE_OPTIONS"] = " ".join(options)
            pairs = zip(words[at:], words[at + 1 :], strict=False)
            kept = [word for before, word in pairs if not {before, word} & {*_TAKES_A_VALUE}]
            return TestScript(name, tuple(w for w in kept if not _OVERRIDDEN.fullmatch(w)), tuple(variables.items()))
    return None
