"""The toolbox as an MCP server on stdio. The client's model writes the code; we gate, verify and apply it."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from caveman_refactor.agent.editor import Editor, refactor
from caveman_refactor.agent.toolbox import Toolbox
from caveman_refactor.config.options import UNCHECKED, Options, allow_list
from caveman_refactor.errors import EXPECTED, UsageError, explain
from caveman_refactor.events import Event, Unattended
from caveman_refactor.project import Project
from caveman_refactor.project.command import Command
from caveman_refactor.store.writer import open_writer
from caveman_refactor.tasks import locate as locating
from caveman_refactor.tasks import undo as undoing
from caveman_refactor.tasks.check.advice import advice
from caveman_refactor.tasks.check.comparison import compare
from caveman_refactor.tasks.check.inspecting import inspect
from caveman_refactor.tasks.locate.problem import Problem
from caveman_refactor.tasks.users import callers_of
from verifiers.sandbox.runner import Stopped

Answer = TypeVar("Answer", str, dict[str, Any])

_ADVICE = (
    "To change a function, call context and then replace_function; for several, or with tests, change. "
    "A target is path::name or path:LINE; locate finds one from a failure. "
    "To rename, move or delete a definition, call that tool, and retype nothing. "
    "For edits that were made by other means, call check."
)
_ONLY_THE_USER = "Only the user can allow an unchecked edit: by `caveman apply`, or the server's --allow."
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# Not read-only: a client may call such a tool unasked, and this one runs the project's code.
_RUNS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False)
_WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=False, open_world_hint=False)
_TEST_SECONDS = 40  # many clients give up on a call after a minute, whatever progress they hear of
_LOOK_SECONDS = 0.1
_REPEAT_SECONDS = 5  # a client may give up on a call that it hears nothing of


@dataclass
class NewCode:
    target: str
    code: str
    new: bool = False


@dataclass
class NewTests:
    path: str
    code: str


class _Caller(Unattended):
    """The client, for the length of one call."""

    step = ""

    def tell(self, event: Event) -> None:
        super().tell(event)
        if event.kind in ("step", "count"):
            self.step = event.text

    async def wait_for(self, work: Callable[[], Answer], ctx: Context) -> Answer:
        """Run the work on a thread of its own, so that progress goes out and a cancellation comes in."""
        working = asyncio.get_running_loop().run_in_executor(None, work)
        reports, reported, reported_at = 0, "", time.monotonic()
        try:
            while not working.done():
                await asyncio.wait([working], timeout=_LOOK_SECONDS)
                if self.step != reported or time.monotonic() > reported_at + _REPEAT_SECONDS:
                    reports, reported, reported_at = reports + 1, self.step, time.monotonic()
                    await ctx.report_progress(reports, message=reported or None)
            return working.result()
        finally:
            self.is_cancelled = True
            working.cancel()  # nobody will ask how it ended


def _with_warnings(answer: Answer, warnings: tuple[str, ...]) -> Answer:
    if isinstance(answer, str):
        return "\n".join([answer, *warnings])
    return answer | {"notes": (*answer.get("notes", ()), *warnings)} if warnings else answer


def serve(project: Project, flags: Mapping[str, Any], options: Options) -> None:
    server = MCPServer("caveman", instructions=_ADVICE, log_level="WARNING")

    async def call(ctx: Context, use: Callable[[Toolbox], Answer]) -> Answer:
        """Run one call as a command of its own. Files and settings may have changed since the last."""
        caller = _Caller()

        def work() -> Answer:
            project.refresh()
            command = Command.open(project.root, flags, caller, options, project)
            if "test_budget" not in command.settings.origins:
                command = command.with_settings(test_budget=_TEST_SECONDS)
            try:
                with open_writer(command) as writer:
                    answer = use(Toolbox(command, writer))
            except EXPECTED as error:
                raise ToolError(command.redactor(_with_warnings(explain(error), caller.warnings))) from None
            return _with_warnings(answer, command.redactor.within(caller.warnings))

        try:
            return await caller.wait_for(work, ctx)
        except EXPECTED as error:
            raise ToolError(explain(error)) from None

    @server.tool(annotations=_READS, structured_output=False)
    async def outline(ctx: Context, path: str = ".") -> str:
        """The signatures in a file or folder."""
        return await call(ctx, lambda toolbox: toolbox.outline(path))

    @server.tool(annotations=_READS, structured_output=False)
    async def context(ctx: Context, target: str, instruction: str = "") -> str:
        """A function's source, with the signatures and types that it uses."""
        return await call(ctx, lambda toolbox: toolbox.context(target, instruction))

    @server.tool(annotations=_READS)
    async def callers(ctx: Context, target: str) -> dict[str, Any]:
        """The places that use a function."""

        def use(toolbox: Toolbox) -> dict[str, Any]:
            toolbox.find(target)
            return {"callers": [*map(asdict, callers_of(toolbox.command, target))]}

        return await call(ctx, use)

    @server.tool(annotations=_RUNS)
    async def locate(ctx: Context, text: str = "", tests: list[str] | None = None, path: str = "") -> dict[str, Any]:
        """Where a fault may lie, best first: from a report, a traceback or a log, or from what failing `tests` run.

        With neither, it starts from whichever tests fail now. `path` narrows the search to a file or folder.
        """

        def use(toolbox: Toolbox) -> dict[str, Any]:
            command = toolbox.command.with_options(tests=tests or ())
            problem = Problem.read(command, text or None, toolbox.paths.readable(path))
            return command.redactor.within(locating.locate(command, toolbox.writer, problem).to_dict())

        return await call(ctx, use)

    @server.tool(annotations=_WRITES)
    async def replace_function(
        ctx: Context,
        target: str,
        code: str,
        instruction: str = "",
        dry_run: bool = False,
        preserve: bool = False,
        allow: list[str] | None = None,
    ) -> dict[str, Any]:
        """Verify a whole new function, with any new imports above it, and write it if it passes.

        `instruction` says what the edit is for. `preserve` demands the same behaviour as before (Python).
        `allow` lets it lose `decorators`, its `docstring` or `members`, change `modifiers`, or add `suppressions`.
        Only the status `applied` has changed a file. `held` is too large or unchecked: the user must apply it.
        Messages name command-line options: `--allow decorators` is allow=["decorators"] here, `--dry-run` is
        dry_run=true and `--preserve` is preserve=true. Any other, and `caveman apply`, is for the user.
        """
        parts = [NewCode(target, code)]
        return await change(ctx, parts, instruction=instruction, dry_run=dry_run, preserve=preserve, allow=allow)

    @server.tool(annotations=_WRITES)
    async def change(
        ctx: Context,
        parts: list[NewCode],
        tests: list[NewTests] | None = None,
        instruction: str = "",
        prove: bool | None = None,
        dry_run: bool = False,
        preserve: bool = False,
        allow: list[str] | None = None,
    ) -> dict[str, Any]:
        """Verify several functions, classes or constants and their tests as one change; write all of it or none.

        A part has `new`=true if its target does not exist yet. Each of `tests` is a test file, which may be new, and
        the whole tests to add to it or rewrite in it, with any imports. With tests, the result has a `proof`: which
        of them fail before and pass after, and which mutants survive. If none does, the change is `held`, unless
        `prove`=false. So is one that rewrites what a test asserts. The rest is as for replace_function.
        """

        def use(toolbox: Toolbox) -> dict[str, Any]:
            if UNCHECKED in (allowed := allow_list(allow or ())):
                raise UsageError(_ONLY_THE_USER)
            chosen = toolbox.command.with_options(dry_run=dry_run, preserve=preserve, allow=[*options.allow, *allowed])
            editor = Editor(replace(toolbox, command=chosen), instruction)
            for part in parts:
                editor.replace_definition(part.target, part.code, part.new)
            for file in tests or ():
                editor.add_tests(file.path, file.code)
            return editor.submit(True if tests and prove is None else prove).to_dict()

        return await call(ctx, use)

    async def refactoring(ctx: Context, kind: str, targets: list[str], to: str, **chosen: bool) -> dict[str, Any]:
        def use(toolbox: Toolbox) -> dict[str, Any]:
            return refactor(
                replace(toolbox, command=toolbox.command.with_options(**chosen)), kind, targets, to
            ).to_dict()

        return await call(ctx, use)

    @server.tool(annotations=_WRITES)
    async def rename(ctx: Context, target: str, name: str, dry_run: bool = False) -> dict[str, Any]:
        """Rename a function, class or constant with all its uses, verified. `unresolved` lists what did not follow."""
        return await refactoring(ctx, "rename", [target], name, dry_run=dry_run)

    @server.tool(annotations=_WRITES)
    async def move(
        ctx: Context, targets: list[str], path: str, along: bool = False, dry_run: bool = False
    ) -> dict[str, Any]:
        """Move definitions of one file to another, new or not, verified. Imports and users follow.

        `along`, which messages call --along, also moves what they need of their old file.
        """
        return await refactoring(ctx, "move", targets, path, along=along, dry_run=dry_run)

    @server.tool(annotations=_WRITES)
    async def delete(ctx: Context, targets: list[str], dry_run: bool = False) -> dict[str, Any]:
        """Delete definitions and the imports that only they need, verified. If one is in use, it names the users."""
        return await refactoring(ctx, "delete", targets, "", dry_run=dry_run)

    @server.tool(annotations=_RUNS, structured_output=False)
    async def check(ctx: Context, since: str = "", mutants: bool = False) -> str:
        """Type-check, lint and test all uncommitted changes, or all `since` a commit, however they were made.

        Call it when a task is done. It says what fails, which changed lines no test ran, and what to do next.
        """

        def use(toolbox: Toolbox) -> str:
            return advice(inspect(compare(toolbox.command, False, since), mutants))

        return await call(ctx, use)

    @server.tool(annotations=_WRITES)
    async def undo(ctx: Context, id: str = "", force: bool = False) -> dict[str, Any]:
        """Take back the edit with this id, or the last one.

        `force` does so even if later code has come to depend on it. Where a message says `--force`, pass force=true.
        """

        def use(toolbox: Toolbox) -> dict[str, Any]:
            with toolbox.writer.lock():  # the wait for it may be long
                if toolbox.command.observer.is_cancelled:
                    raise Stopped
                return asdict(
                    undoing.undo(toolbox.command, toolbox.writer, id, force, check_path=toolbox.paths.writable)
                )

        return await call(ctx, use)

    server.run("stdio")
