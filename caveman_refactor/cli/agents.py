"""agent, mcp, and the commands that put `check` into another agent's hooks."""

import os
import shutil
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from caveman_refactor.cli import flags
from caveman_refactor.cli.call import Call, command
from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event
from caveman_refactor.project import Project


class CodingAgent(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"


_Agent = Annotated[CodingAgent, typer.Argument(metavar="AGENT", help="Claude Code or Codex.", show_default=False)]
_ForUser = Annotated[bool, typer.Option("--user", help="In your own settings, for every repository.")]


@command(flags.JSON, flags.APPROVAL, flags.LIMITS, flags.PROOF, flags.CHECKS, flags.MODEL)
def agent(
    call: Call,
    task: Annotated[str | None, typer.Argument(metavar="TASK", help="Without one, a prompt opens.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the last conversation.")] = False,
) -> int:
    """Work on a task of several steps. Each edit is verified.

    Exits 0 if the model says it is done, 1 if a limit stopped it, 3 if an edit is held, 4 if the endpoint failed.
    """
    from caveman_refactor.agent.conversation import Conversation
    from caveman_refactor.agent.loop import Agent
    from caveman_refactor.agent.toolbox import Toolbox
    from caveman_refactor.cli.chat import Chat
    from caveman_refactor.llm.choose import open_models

    if task is not None and not task.strip():
        raise UsageError('The task is empty. Say what to do, such as "make refunds refuse negative amounts".')
    conversation = Conversation.resumed(call.command) if resume else Conversation(call.command)
    with open_models(call.command) as models, call.open_writer() as writer:
        if call.command.settings.prove and models[0].is_small:
            raise UsageError("The embedded model cannot send an edit and its test in one reply. Add --no-prove.")
        toolbox = Toolbox(call.command, writer, serves_small_model=models[0].is_small)
        return Chat(call, Agent(toolbox, models[0], conversation)).run(task)


@command(flags.APPROVAL, flags.PROOF, flags.CHECKS)
def mcp(
    call: Call,
    project: Annotated[str, typer.Option(metavar="FOLDER", help="Serve the project in this folder.")] = ".",
) -> int:
    """Serve reading, verified changes and undo to another agent, over stdio. Needs no model."""
    if not find_spec("mcp"):
        raise UsageError('The MCP server is not installed. Install caveman-refactor from its clone again, as ".[mcp]".')
    from caveman_refactor.agent.mcp_server import serve

    folder = Path(os.path.expanduser(project))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    if not folder.is_dir():
        raise UsageError(f"--project {project}: there is no such folder.")
    os.chdir(folder)
    serve(Project(Path.cwd()), call.flags, call.options)
    return 0


@command()
def install_hooks(call: Call, agent: _Agent, user: _ForUser = False) -> int:
    """Have a coding agent run `caveman check` whenever it wants to stop. Its other settings stay."""
    from caveman_refactor.tasks.agent_hooks import install

    file = _settings_file(agent, user)
    call.terminal.line(f"Added the hooks to {file}." if install(file) else f"{file} has the hooks already.")
    if not shutil.which("caveman"):
        call.terminal.tell(Event("warning", "`caveman` is not on your PATH, so the agent will not find it."))
    trust = " Codex runs them once you trust them, in /hooks." if agent is CodingAgent.CODEX else ""
    call.terminal.line(
        f"They count from the next session.{trust} To remove them: caveman uninstall-hooks {agent}" + " --user" * user
    )
    return 0


@command()
def uninstall_hooks(call: Call, agent: _Agent, user: _ForUser = False) -> int:
    """Take `caveman check` out of a coding agent's hooks."""
    from caveman_refactor.tasks.agent_hooks import uninstall

    file = _settings_file(agent, user)
    call.terminal.line(f"Removed the hooks from {file}." if uninstall(file) else f"{file} has no hook of caveman's.")
    return 0


def _settings_file(agent: CodingAgent, is_for_user: bool) -> Path:
    from caveman_refactor.tasks.agent_hooks import settings_file
    from caveman_refactor.tasks.check.comparison import repository

    return settings_file(agent, None if is_for_user else repository(Path.cwd()).top)
