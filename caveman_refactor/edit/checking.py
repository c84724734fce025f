"""Set the checks up for one command: their settings, their copy, and the fence round them."""

from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from caveman_refactor.config.options import Options
from caveman_refactor.edit.reach import IndexReach
from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event
from caveman_refactor.project import Project
from caveman_refactor.project.interpreter import interpreter_beside
from caveman_refactor.project.roots import is_loose
from indexer.index.files import Ignored
from verifiers.sandbox.baselines import Cache
from verifiers.sandbox.confinement import Isolation, Landlock, NoSandbox, Sandbox, SandboxUnavailable, go_folders
from verifiers.sandbox.copy_plan import CopyPlan
from verifiers.sandbox.repository import top_of
from verifiers.sandbox.runner import Runner
from verifiers.sandbox.workspace import Workspace, claim_home
from verifiers.settings import CheckSettings
from verifiers.verifier import Verifier


@contextmanager
def open_verifier(
    project: Project, options: Options, paths: Collection[str], is_called_off: Callable[[], bool]
) -> Iterator[Verifier]:
    def show(activity: str) -> None:
        project.observer.tell(Event("step", activity))

    settings, root = _check_settings(project, options, paths), project.root
    project.observer.tell(Event("trace", f"PYTHONHASHSEED for tests, unless you have set it: {settings.hash_seed}"))
    with claim_home(root, project.state) as home, closing(_sandbox(project, home, paths)) as sandbox:
        copy_plan = CopyPlan(top_of(root), root, settings, sandbox, paths, Ignored(root))
        with closing(Workspace(home, copy_plan, settings)) as workspace:
            cache, reach = Cache(project.state / "baselines"), IndexReach(project, settings.is_loose)
            passed, memory_limit = project.settings.pass_env, project.settings.memory_limit
            runner = Runner(settings.secrets, is_called_off, sandbox, passed, memory_limit)
            yield Verifier(workspace, runner, cache, reach, paths, show)


def _sandbox(project: Project, home: Path, paths: Collection[str]) -> Sandbox:
    isolation, root = _isolation(project), project.root
    if project.settings.sandbox == "off":
        return NoSandbox(isolation)
    has_go = (root / "go.mod").exists() or any(path.endswith(".go") for path in paths)
    try:
        sandbox = Landlock(top_of(root), [home, *(go_folders(root) if has_go else ())], isolation)
    except SandboxUnavailable as lack:
        _refuse_if_required(project, str(lack))
        return NoSandbox(isolation)
    if sandbox.opening:
        if project.settings.sandbox == "required":
            sandbox.close()
        _refuse_if_required(project, sandbox.opening)
        project.observer.tell(Event("warning", f"The sandbox is not in force: {sandbox.opening}."))
    return sandbox


def _refuse_if_required(project: Project, lack: str) -> None:
    if project.settings.sandbox == "required":
        raise UsageError(f"{project.settings.origins['sandbox']} requires the sandbox, but {lack}.") from None


def _isolation(project: Project) -> Isolation:
    isolation = Isolation(has_network=project.settings.network)
    if not isolation.has_network:
        try:
            isolation.require()
        except SandboxUnavailable as lack:
            raise UsageError(
                f"{project.settings.origins['network']} closes the network, but {lack}. "
                "Use a container that has no network, with CAVEMAN_NETWORK=true."
            ) from None
    return isolation


def _check_settings(project: Project, options: Options, paths: Collection[str]) -> CheckSettings:
    settings = project.settings
    inner = None if settings.python else interpreter_beside(project.root, paths)
    return CheckSettings(
        python=inner or project.python,
        last_tier=settings.verify,
        required_tests=tuple(_from_root(project, test) for test in options.tests),
        preserve=options.preserve,
        finder=options.finder,
        test_command=settings.test_command,
        test_timeout=settings.test_timeout,
        test_budget=settings.test_budget,
        format_command=settings.format_command,
        lint_command=settings.lint_command,
        check_command=settings.check_command,
        is_loose=is_loose(project.root),
        exclude=settings.exclude,
        secrets=settings.secrets,
    )


def _from_root(project: Project, test: str) -> str:
    """A test's id with its file counted from the root. Another runner's labels are passed as they are."""
    typed, separator, name = test.partition("::")
    for base in (project.cwd, project.root):
        path = (base / typed.replace("\\", "/")).resolve()
        if path.exists() and path.is_relative_to(project.root):
            return path.relative_to(project.root).as_posix() + separator + name
    if not project.settings.test_command or test.startswith("-"):
        raise UsageError(f"--test {test}: there is no {typed} in this project. Write tests/test_x.py::test_name.")
    return test
