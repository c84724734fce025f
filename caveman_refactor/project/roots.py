"""Which folder is the project."""

from collections.abc import Sequence
from pathlib import Path

_MARKS = ("caveman.toml", "pyproject.toml", "setup.py", "setup.cfg", "go.mod", "package.json", ".git")
_WEAK_MARKS = ("pytest.ini", "tox.ini", "manage.py", "requirements.txt", ".hg")
_OWN_TESTS = ("test*.py", "*_test.py", "tests/test*.py", "test/test*.py")
_PERSONAL = ("Desktop", "Documents", "Downloads")


def root_above(cwd: Path) -> Path:
    """Find the project's root. A home folder often holds a repository of dot files, but is no project."""
    folders = [folder for folder in (cwd, *cwd.parents) if folder == cwd or folder not in (Path.home(), Path("/"))]
    for marks in (_MARKS, (*_WEAK_MARKS, ".caveman")):
        for folder in folders:
            if _has(folder, marks):
                return _workspace_above(folder, folders)
    while (cwd / "__init__.py").exists() and cwd != cwd.parent:
        cwd = cwd.parent
    return cwd


def is_loose(root: Path) -> bool:
    """Tell whether it is just a place where scripts lie, among things that have nothing to do with them."""
    from verifiers.sandbox.copy_plan import Allowance

    home = Path.home().resolve()
    if root == home:
        return True
    if _has(root, (*_MARKS, *_WEAK_MARKS)):
        return False
    if root in (home / name for name in _PERSONAL) or not Allowance().takes(root):
        return True
    if any(next(root.glob(pattern), None) for pattern in _OWN_TESTS):
        return False
    return any(_has(folder, _MARKS) for depth in ("[!.]*/", "[!.]*/[!.]*/") for folder in root.glob(depth))


def _has(folder: Path, marks: Sequence[str]) -> bool:
    return any((folder / mark).exists() for mark in marks)


def _workspace_above(package: Path, folders: Sequence[Path]) -> Path:
    """Return the npm or Go workspace that a package belongs to, as it does not build without the rest."""
    for folder in folders[folders.index(package) :]:
        manifest = folder / "package.json"
        has_workspaces = manifest.is_file() and b'"workspaces"' in manifest.read_bytes()
        for_npm = (package / "package.json").exists() and (has_workspaces or (folder / "pnpm-workspace.yaml").exists())
        if for_npm or ((package / "go.mod").exists() and (folder / "go.work").exists()):
            return folder
        if (folder / ".git").exists():
            break
    return package
