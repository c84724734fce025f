"""agent and mcp."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from caveman_refactor.cli import flags
from caveman_refactor.cli.call import Call, command
from caveman_refactor.errors import UsageError
from caveman_refactor.project import Project


@command(flags.JSON, flags.APPROVAL, flags.LIMITS, flags.PROOF, flags.CHECKS, flags.MODEL)
def agent(
    call: Call,
    task: Annotated[str | None, typer.Argument(metavar="TASK", help="Without one, a prompt opens.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the last conversation.")] = False,
) -> int:
    """Work on a task whose function you cannot name, or that spans a few. Each edit is verified.

    Exits 0 if the model says it is done, 1 if a limit stopped it, 3 if an edit is held for your approval,
    4 if the endpoint failed.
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
