"""Find a language's server, and run it in the sandbox of the checks."""

import json
import logging
import os
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from pylsp_jsonrpc.endpoint import Endpoint
from pylsp_jsonrpc.exceptions import JsonRpcException, JsonRpcInternalError
from pylsp_jsonrpc.streams import JsonRpcStreamReader, JsonRpcStreamWriter

from caveman_refactor.edit.session import Session
from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event
from caveman_refactor.tasks.servers.client import Server
from indexer.codebase import family_of
from indexer.errors import Refused
from verifiers.errors import Unavailable
from verifiers.sandbox.runner import Stopped

logging.getLogger("pylsp_jsonrpc").addHandler(logging.NullHandler())  # it would log a message that ending cuts off

_SECONDS = 300
_FIRST_TYPESCRIPT_WITH_A_SERVER = 7  # earlier ones have a language service, which typescript.cjs serves
_CAPABILITIES: object = {
    "textDocument": {"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}}
}


@dataclass(frozen=True)
class _Program:
    name: str
    argv: Sequence[str]
    variables: dict[str, str] = field(default_factory=dict)


@contextmanager
def open_server(session: Session, path: str) -> Iterator[Server]:
    """Start the server for a file's language. Raises UsageError if it is missing, or does not answer."""
    root, runner = session.codebase.root, session.verifier.context.runner
    program = _gopls() if family_of(path) == ".go" else _typescript(root / path)
    session.command.observer.tell(Event("step", f"Asking {program.name}"))
    try:
        with runner.conversation(program.argv, root, program.variables) as process:
            endpoint = Endpoint(_Agreeing(), JsonRpcStreamWriter(process.input).write)
            listening = threading.Thread(target=_listen, args=[process.output, endpoint], daemon=True)
            listening.start()

            def request(method: str, parameters: object) -> Any:
                answer, deadline = endpoint.request(method, parameters), time.monotonic() + _SECONDS
                while not wait([answer], 0.05).done:
                    if runner.is_called_off():
                        raise Stopped
                    if not listening.is_alive() or time.monotonic() > deadline:
                        raise Unavailable(process.last_words)
                try:
                    return answer.result()
                except JsonRpcException as error:
                    raise Refused(f"{program.name} refuses: {error.message}".replace(f"{root}/", "")) from None

            folders = [{"uri": root.as_uri(), "name": root.name}]
            opening = {"processId": os.getpid(), "rootUri": root.as_uri(), "workspaceFolders": folders}
            offered = request("initialize", opening | {"capabilities": _CAPABILITIES})["capabilities"]
            endpoint.notify("initialized", {})
            server = Server(session, request, endpoint.notify)
            server.can_move = bool(offered.get("cavemanMove"))
            for unwritten in session.destination.unwritten:
                if family_of(unwritten) == family_of(path):
                    server.source(unwritten)
            yield server
    except Unavailable as error:
        raise UsageError(f"{program.name} gave no answer: {error}") from None


def _listen(output: IO[bytes], endpoint: Endpoint) -> None:
    def consume(message: dict[str, Any]) -> None:
        if "error" in message:  # gopls gives the code 0, which the library cannot take
            message["error"]["code"] = message["error"].get("code") or JsonRpcInternalError.CODE
        endpoint.consume(message)

    JsonRpcStreamReader(output).listen(consume)


class _Agreeing(dict[str, Any]):
    """Answers whatever a server asks or tells with nothing, which leaves it to its defaults."""

    def __missing__(self, method: str) -> Any:
        return lambda asked: [None] * len(asked["items"]) if method == "workspace/configuration" else None


def _gopls() -> _Program:
    installed = Path(os.environ.get("GOBIN") or Path(os.environ.get("GOPATH") or Path.home() / "go", "bin"))
    if not (gopls := shutil.which("gopls") or shutil.which("gopls", path=installed)):
        raise UsageError("This needs gopls, which is not installed: go install golang.org/x/tools/gopls@latest")
    return _Program("gopls", [gopls, "serve"], {"GOPROXY": "off", "GOTELEMETRY_CHILD": "2"})


def _typescript(file: Path) -> _Program:
    """Take the project's TypeScript, or else the one on the PATH."""
    packages = [folder / "node_modules/typescript" for folder in file.parents]
    packages += [Path(tsc).resolve().parents[1]] if (tsc := shutil.which("tsc")) else []
    package = next((folder for folder in packages if (folder / "package.json").is_file()), None)
    if not package:
        raise UsageError("This needs TypeScript, which is not installed: npm install --save-dev typescript")
    major = int(json.loads((package / "package.json").read_bytes())["version"].partition(".")[0])
    if major >= _FIRST_TYPESCRIPT_WITH_A_SERVER:
        return _Program("TypeScript", ["node", str(package / "bin/tsc"), "--lsp", "--stdio"])
    return _Program("TypeScript", ["node", str(Path(__file__).with_name("typescript.cjs")), str(package), str(file)])
