"""The index as the checks see it: not built until one needs it, and asked again only after files have changed."""

from collections.abc import Collection

from caveman_refactor.project import Project


class IndexReach:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._answers: dict[frozenset[str], frozenset[str]] = {}

    def out_of_reach(self, paths: Collection[str]) -> frozenset[str]:
        key = frozenset(paths)
        if key not in self._answers:
            self._project.index.refresh()
            self._answers[key] = self._project.index.out_of_reach(paths)
        return self._answers[key]

    def possible_users(self, path: str, name: str) -> list[str]:
        self._project.index.refresh()
        return self._project.index.possible_users(path, name)

    def forget(self) -> None:
        self._answers.clear()
