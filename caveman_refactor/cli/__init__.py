"""The entry points. They ready the process, then hand over to typer."""

import atexit
import gc
import os
import re
import signal
import sys
from pathlib import Path

from caveman_refactor import NOT_ON_WINDOWS

_MODEL = re.compile(r"default|.*\.gguf|\w[\w.-]*/[\w.-]+(:[A-Za-z][\w.-]*)?")
_MARKS_OF_A_HOOK_ENVIRONMENT = (".install_state_v1", ".install_state_v2", ".prek-hook.json")


def caveman() -> None:
    _start()
    from caveman_refactor.cli.app import caveman_app

    caveman_app(_with_local_value(sys.argv[1:]), prog_name="caveman")


def caveman_fix() -> None:
    _start()
    from caveman_refactor.cli.app import fix_app

    fix_app(_with_local_value(sys.argv[1:]), prog_name="caveman-fix")


def _start() -> None:
    if sys.platform == "win32":
        sys.exit(NOT_ON_WINDOWS)
    # PYTHONPATH is meant for the user's project, which may well be called `rich`, or hold a `types.py`.
    theirs = {os.path.realpath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry}
    theirs.discard(os.path.realpath(Path(__file__).parents[2]))
    sys.path.sort(key=lambda entry: os.path.realpath(entry) in theirs)
    _leave_hook_environment()
    if "complete_bash" in (os.environ.get("_CAVEMAN_COMPLETE"), os.environ.get("_CAVEMAN_FIX_COMPLETE")):
        from caveman_refactor.cli.completion import rejoin_bash_words

        rejoin_bash_words()
    # httpx would load its own command line, and with it a third of our start-up time.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    gc.set_threshold(400_000)  # imports make many objects and little garbage
    atexit.register(gc.freeze)  # and none of them needs looking at on the way out
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # nohup's choice stands
            signal.signal(number, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def _leave_hook_environment() -> None:
    """Deactivate the environment that pre-commit or prek made for us. The project's tools are not in it."""
    own = Path(sys.prefix).resolve()
    if not any((own / mark).exists() for mark in _MARKS_OF_A_HOOK_ENVIRONMENT):
        return
    os.environ["PATH"] = os.pathsep.join(entry for entry in os.get_exec_path() if Path(entry).resolve().parent != own)
    if (active := os.environ.get("VIRTUAL_ENV")) and Path(active).resolve() == own:
        del os.environ["VIRTUAL_ENV"]


def _with_local_value(arguments: list[str]) -> list[str]:
    """Give a bare --local a value, as typer has no option whose value may be left out."""

    def is_model(word: str) -> bool:
        path = Path(word)
        if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a word as long as an instruction)
            return path.suffix == ".gguf"
        return bool(_MODEL.fullmatch(word)) or (bool(word) and os.path.isdir(path))  # noqa: PTH112

    following = [*arguments[1:], ""]
    return [
        "--local=default" if word == "--local" and not is_model(after) else word
        for word, after in zip(arguments, following, strict=False)
    ]
