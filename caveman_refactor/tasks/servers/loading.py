"""What the files of TypeScript and JavaScript load, as a language server has been told them."""

import os
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from caveman_refactor.tasks.servers.client import Server
from indexer.errors import SourceError


def specifier_of(path: str, importer: str) -> str:
    """Name a file as an import does, without a suffix."""
    relative = os.path.relpath(PurePosixPath(path).with_suffix(""), PurePosixPath(importer).parent)
    return relative if relative.startswith("../") else f"./{relative}"


@dataclass(frozen=True)
class Loader:
    server: Server
    new_file: str = ""  # which may not be on the disk yet

    def loaded_by(self, path: str) -> set[str]:
        language = self.server.language(path)
        try:
            modules = {link.module for link in language.links(self.server.source(path))}
        except SourceError:
            return set()
        found = {other for module in modules for other in language.dialect.module(path, module)}
        if self.new_file and specifier_of(self.new_file, path) in {
            re.sub(r"\.[cm]?[jt]sx?$", "", one) for one in modules
        }:
            found.add(self.new_file)
        return found - {path}

    def first_effect(self, path: str) -> int:
        statements = self.server.language(path).statements(self.server.source(path))
        actions = (s for s in statements if s.role == "action" and not re.match(r"(module\.)?exports?\b", s.headline))
        return next((action.lines[0] for action in actions), 0)
