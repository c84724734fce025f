"""A second thread with a second copy of the project, so that the type checker and the tests need not take turns."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import TypeVar

from verifiers.checks.base import CheckContext
from verifiers.sandbox.workspace import Workspace

Answer = TypeVar("Answer")


class Beside:
    """For work that runs none of the project's tests: two runs of those could want the same port or database."""

    def __init__(self, first: CheckContext) -> None:
        workspace = Workspace(first.workspace.home / "beside", first.workspace.copy_plan, first.settings)
        toolchains = [tools.in_second_copy(workspace) for tools in first.toolchains]
        self.context = replace(first, workspace=workspace, toolchains=toolchains)
        self._first, self._thread = first, ThreadPoolExecutor(1, "beside")

    def start(self, path: str, work: Callable[[], Answer]) -> Future[Answer]:
        """Start work on the project as it was at the last look, with the tools for `path`.

        If those keep to the first copy, wait for it.
        """
        seen, watched = self._first.workspace.seen, [tools.watched for tools in self._first.toolchains]

        def run() -> Answer:
            self.context.workspace.take_in(seen)
            for tools, paths in zip(self.context.toolchains, watched, strict=True):
                tools.watched = paths
            return work()

        answer = self._thread.submit(run)
        if any(path.endswith(tools.suffixes) for tools in self.context.toolchains if tools in self._first.toolchains):
            wait([answer])
        return answer

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self.context.workspace.close()
