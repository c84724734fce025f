"""The functions that are given to a function as arguments. They report each call that they get."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Listener = Callable[["Callback", tuple[Any, ...], dict[str, Any]], None]


@dataclass(eq=False, repr=False)
class Callback:
    name: str
    text: str
    function: Callable[..., Any]
    is_async: bool
    listener: Listener

    def __post_init__(self) -> None:
        self.__name__ = self.__qualname__ = "<lambda>"

    def __call__(self, /, *positional: Any, **keywords: Any) -> Any:
        if self.is_async:
            return self._when_awaited(positional, keywords)
        return self._answer(positional, keywords)

    def __repr__(self) -> str:
        return f"async {self.text}" if self.is_async else self.text

    def __deepcopy__(self, memo: dict[int, Any]) -> Callback:
        return self  # as a function does

    async def _when_awaited(self, positional: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return self._answer(positional, keywords)

    def _answer(self, positional: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        self.listener(self, positional, keywords)
        return self.function(*positional, *(keywords[name] for name in sorted(keywords)))
