"""The toolbox as an MCP server on stdio. The client's model writes the code; we gate, verify and apply it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from caveman_refactor.agent.toolbox import Toolbox
from caveman_refactor.errors import EXPECTED, explain
from caveman_refactor.options import Options
from caveman_refactor.project import Project
from caveman_refactor.store.writer import open_writer
from caveman_refactor.tasks import undo as undoing
from caveman_refactor.tasks.uses import callers_of

_ADVICE = "To change a function, call context and then replace_function. A target is path::name or path:LINE."


def serve(open_project: Callable[[], Project], options: Options) -> None:
    server = MCPServer("caveman", instructions=_ADVICE, log_level="WARNING")

    @contextmanager
    def opened(chosen: Options = options) -> Iterator[Toolbox]:
        """A new one for each call, as files and settings change while the server runs."""
        try:
            project = open_project()
            with open_writer(project) as writer:
                yield Toolbox(replace(project, cwd=project.root), writer, chosen)
        except EXPECTED as error:
            raise ToolError(explain(error)) from None

    @server.tool(structured_output=False)
    def outline(path: str = ".") -> str:
        """The signatures in a file or folder."""
        with opened() as toolbox:
            return toolbox.outline(path)

    @server.tool(structured_output=False)
    def context(target: str, instruction: str = "") -> str:
        """A function's source, with the signatures and types that it uses."""
        with opened() as toolbox:
            return toolbox.context(target, instruction)

    @server.tool()
    def callers(target: str) -> dict[str, Any]:
        """The places that use a function."""
        with opened() as toolbox:
            toolbox.find(target)
            return {"callers": [*map(asdict, callers_of(toolbox.project, target))]}

    @server.tool()
    def replace_function(
        target: str, code: str, instruction: str = "", dry_run: bool = False, preserve: bool = False
    ) -> dict[str, Any]:
        """Verify a whole new function, with any new imports above it, and write it if it passes.

        `instruction` says what the edit is for. `preserve` demands the same behaviour as before (Python).
        Only the status `applied` has changed a file. `held` is too large an edit: the user must apply it.
        """
        with opened(replace(options, dry_run=dry_run, preserve=preserve)) as toolbox:
            return toolbox.replace_function(target, code, instruction).to_dict()

    @server.tool()
    def undo(id: str = "") -> dict[str, Any]:
        """Take back the edit with this id, or the last one."""
        with opened() as toolbox:
            return asdict(undoing.undo(toolbox.project, toolbox.writer, id, check_path=toolbox.paths.writable))

    server.run("stdio")
