"""Give the copy a git repository of its own, which reads the user's objects and shares nothing else."""

import os
import re
import shutil
from pathlib import Path

_FORMAT = re.compile(rb"^\s*((?:objectformat|refstorage)\s*=.*\n?)", re.IGNORECASE | re.MULTILINE)


def top_of(project: Path) -> Path:
    """Find the root of the repository, or the project if it is in none. One of dot files at home does not count."""
    folders = (folder for folder in (project, *project.parents) if folder not in (Path.home(), Path("/")))
    return next((folder for folder in folders if (folder / ".git").exists()), project)


def mirror(top: Path, copy: Path) -> None:
    """Keep only its formats, and so no remote, hook or work tree through which a test could reach the original."""
    mirrored, own = copy / ".git", _pointed_to(top / ".git")
    shutil.rmtree(mirrored, ignore_errors=True)
    if not (own / "HEAD").is_file():
        return
    common = _pointed_to(own / "commondir") if (own / "commondir").is_file() else own  # that of a linked work tree
    (mirrored / "objects/info").mkdir(parents=True)
    (mirrored / "objects/info/alternates").write_bytes(bytes(common / "objects") + b"\n")
    for folder in (common / "refs", common / "reftable"):
        if folder.is_dir():
            shutil.copytree(folder, mirrored / folder.name)
    if (common / "config").is_file() and (formats := _FORMAT.findall((common / "config").read_bytes())):
        (mirrored / "config").write_bytes(b"[core]\nrepositoryformatversion = 1\n[extensions]\n" + b"".join(formats))
    for file in (own / "HEAD", own / "index", *own.glob("sharedindex.*"), common / "packed-refs", common / "shallow"):
        if file.is_file():
            shutil.copyfile(file, mirrored / file.name)


def _pointed_to(place: Path) -> Path:
    if not place.is_file():
        return place
    return (place.parent / os.fsdecode(place.read_bytes().removeprefix(b"gitdir:").strip())).resolve()
