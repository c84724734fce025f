"""What the benchmarks share: outside projects, a clock for whole commands, and Markdown tables."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
FIXTURES = REPOSITORY / "fixtures"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "caveman-benchmarks"
BIN = Path(sys.executable).parent
VERSIONS = {"click": "8.5.1", "rich": "15.0.0", "django": "5.2.20", "jinja2": "3.1.6"}


def release(name: str) -> Path:
    """A project's unpacked source release, downloaded once. Copy it before changing it."""
    folder = CACHE / f"{name}-{VERSIONS[name]}"
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            download = ["download", "-q", "--no-deps", "--no-binary", name, f"{name}=={VERSIONS[name]}"]
            subprocess.run([sys.executable, "-m", "pip", *download], cwd=scratch, check=True)
            unpack(next(Path(scratch).glob("*.tar.gz")), folder)
    return folder


def unpack(archive: Path, folder: Path) -> None:
    shutil.unpack_archive(archive, archive.parent / "unpacked", filter="data")
    folder.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(next((archive.parent / "unpacked").iterdir()), folder)


def environment(name: str, *requirements: str) -> Path:
    """The bin folder of a virtual environment with these packages, made once."""
    programs = CACHE / f"venv-{name}" / "bin"
    if not (ready := programs / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
        subprocess.run([programs / "pip", "install", "-q", *requirements], check=True)
        ready.touch()
    return programs


@contextmanager
def scratch_copy(project: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield shutil.copytree(project, Path(folder).resolve() / project.name, symlinks=True)


def variables(url: str = "", **more: object) -> dict[str, str]:
    """For a run against a mock, whatever the user's own settings are."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("CAVEMAN_", "OPENAI_"))}
    ours = {"CAVEMAN_API_BASE": url, "CAVEMAN_MODEL": "mock", "CAVEMAN_PYTHON": sys.executable}
    isolated = {"XDG_CONFIG_HOME": os.devnull, "NO_PROXY": "127.0.0.1", "PYTHONDONTWRITEBYTECODE": ""}
    return kept | ours | isolated | {name: str(value) for name, value in more.items()}


@dataclass(frozen=True)
class Timed:
    code: int
    output: str
    seconds: float
    cpu: float  # with the processes that it waited for
    megabytes: float  # of its largest process


def timed(argv: Sequence[str | Path], cwd: Path, env: Mapping[str, str]) -> Timed:
    with tempfile.TemporaryFile("w+") as output:
        started, nothing = time.monotonic(), subprocess.DEVNULL
        child = subprocess.Popen(argv, cwd=cwd, env=env, stdin=nothing, stdout=output, stderr=nothing)
        _, status, used = os.wait4(child.pid, 0)
        child.returncode, seconds = os.waitstatus_to_exitcode(status), time.monotonic() - started
        output.seek(0)
        return Timed(child.returncode, output.read(), seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def table(head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (head, ["---"] * len(head), *rows):
        print("|", " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row), "|")
    print(flush=True)
