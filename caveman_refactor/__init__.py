"""Change one function with a language model, and verify it before it is written.

The names in `__all__` are the public API. Everything else, `indexer` and `verifiers` included, is private.
"""

import importlib.util
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from caveman_refactor.api import fix
    from caveman_refactor.result import Check, Edited, Result, Usage

__all__ = ["Check", "Edited", "Result", "Usage", "fix"]

NOT_ON_WINDOWS = "caveman does not run on Windows itself. Use WSL: https://learn.microsoft.com/windows/wsl/install"


def __getattr__(name: str) -> object:
    """Load a public name on first use, so that each command pays only for what it needs."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "fix" and sys.platform == "win32":
        raise ImportError(NOT_ON_WINDOWS)
    return getattr(importlib.import_module(f"{__name__}.{'api' if name == 'fix' else 'result'}"), name)


def _load_sibling(name: str) -> None:
    """Import one of our packages by its place, as the user may have a package of the same name."""
    file = Path(__file__).parents[1] / name / "__init__.py"
    if name not in sys.modules and (spec := importlib.util.spec_from_file_location(name, file)) and spec.loader:
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    if Path(sys.modules[name].__file__ or "").resolve() != file.resolve():
        raise ImportError(f"This program has its own `{name}`, a name that caveman_refactor needs. Run caveman-fix.")


_load_sibling("indexer")
_load_sibling("verifiers")
