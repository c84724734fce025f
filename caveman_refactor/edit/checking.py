"""Set the checks up for one command: their settings, their copy, and their sandbox."""

from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from caveman_refactor.edit.reach import IndexReach
from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event
from caveman_refactor.project.command import Command
from caveman_refactor.project.interpreter import interpreter_beside
from caveman_refactor.project.roots import is_loose
from indexer.index.files import Ignored
from verifiers.sandbox.baselines import Cache
from verifiers.sandbox.confinement import Isolation, Landlock, NoSandbox, Sandbox, SandboxUnavailable
from verifiers.sandbox.copy_plan import CopyPlan
from verifiers.sandbox.repository import top_of
from verifiers.sandbox.runner import Runner
from verifiers.sandbox.workspace import Workspace, claim_home
from verifiers.settings import CheckSettings
from verifiers.verifier import Verifier, cache_folders


@contextmanager
def open_verifier(
    command: Command, paths: Collection[str], is_over: Callable[[], bool] = lambda: False
) -> Iterator[Verifier]:
    """Open the checks for changes to these files. They are cut short once `is_over`, or the command is cancelled."""

    def is_cancelled() -> bool:
        return is_over() or command.observer.is_cancelled

    def show(activity: str) -> None:
        command.observer.tell(Event("step", activity))

    settings, root = _check_settings(command, paths), command.root
    command.observer.tell(Event("trace", f"PYTHONHASHSEED for tests, unless you have set it: {settings.hash_seed}"))
    with claim_home(root, command.state) as home, closing(_sandbox(command, home, paths)) as sandbox:
        copy_plan = CopyPlan(top_of(root), root, settings, sandbox, paths, Ignored(root))
        with closing(Workspace(home, copy_plan, settings)) as workspace:
            cache, reach = Cache(command.state / "baselines"), IndexReach(command, settings.is_loose)
            passed, memory_limit = command.settings.pass_env, command.settings.memory_limit
            runner = Runner(settings.secrets, is_cancelled, sandbox, passed, memory_limit, command.stopwatch)
            with closing(Verifier(workspace, runner, cache, reach, paths, show)) as verifier:
                yield verifier


def _sandbox(command: Command, home: Path, paths: Collection[str]) -> Sandbox:
    isolation, root = _isolation(command), command.root
    if command.settings.sandbox == "off":
        return NoSandbox(isolation)
    try:
        sandbox = Landlock(top_of(root), [home, *cache_folders(root, paths)], isolation)
    except SandboxUnavailable as lack:
        _refuse_if_required(command, str(lack))
        return NoSandbox(isolation)
    if sandbox.opening:
        if command.settings.sandbox == "required":
            sandbox.close()
        _refuse_if_required(command, sandbox.opening)
        command.warn(f"The sandbox is not in force: {sandbox.opening}.")
    return sandbox


def _refuse_if_required(command: Command, lack: str) -> None:
    if command.settings.sandbox == "required":
        raise UsageError(f"{command.settings.origins['sandbox']} requires the sandbox, but {lack}.") from None


def _isolation(command: Command) -> Isolation:
    isolation = Isolation(has_network=command.settings.network)
    if not isolation.has_network:
        try:
            isolation.require()
        except SandboxUnavailable as lack:
            raise UsageError(
                f"{command.settings.origins['network']} closes the network, but {lack}. "
                "Use a container that has no network, with CAVEMAN_NETWORK=true."
            ) from None
    return isolation


def _check_settings(command: Command, paths: Collection[str]) -> CheckSettings:
    settings, options = command.settings, command.options
    inner = None if settings.python else interpreter_beside(command.root, paths)
    return CheckSettings(
        python=inner or command.codebase.python,
        last_tier=settings.verify,
        preserve=options.preserve,
        finder=options.finder,
        test_command=settings.test_command,
        test_timeout=settings.test_timeout,
        test_budget=settings.test_budget,
        format_command=settings.format_command,
        lint_command=settings.lint_command,
        check_command=settings.check_command,
        is_loose=is_loose(command.root),
        exclude=settings.exclude,
        secrets=settings.secrets,
    )


def named_tests(command: Command) -> tuple[str, ...]:
    """Return the tests that --test names."""
    return tuple(_from_root(command, test) for test in command.options.tests)


def _from_root(command: Command, test: str) -> str:
    """Return a test's id with its file counted from the root. Another runner's labels stay as they are."""
    typed, separator, name = test.partition("::")
    for base in (command.cwd, command.root):
        path = (base / typed.replace("\\", "/")).resolve()
        if path.exists() and path.is_relative_to(command.root):
            return path.relative_to(command.root).as_posix() + separator + name
    if not command.settings.test_command or test.startswith("-"):
        raise UsageError(f"--test {test}: there is no {typed} in this project. Write tests/test_x.py::test_name.")
    return test
