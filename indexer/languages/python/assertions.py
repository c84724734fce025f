"""Hold an edited test to what it claimed before. Only its calls to the changed functions may differ."""

import ast
import copy
import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from indexer.errors import UnusableCode
from indexer.languages.assertions import WAY_OUT
from indexer.languages.python.syntax import BLOCKS, last_name, parse_alone

_CALLS_ITS_ARGUMENT = re.compile(r"raises|warns|partial|submit|thread|executor", re.IGNORECASE)


def refuse_weakening(old: str, new: str, callees: Collection[str], python: str) -> None:
    before, after = (_WithoutArguments(callees).visit(_fresh_tree(text, python)) for text in (old, new))
    for _, claim in Counter(_claims(before)) - Counter(_claims(after)):
        raise UnusableCode(f"The test must keep `{claim}`. Change only the arguments of its calls.")
    for word in Counter(WAY_OUT.findall(ast.unparse(after))) - Counter(WAY_OUT.findall(ast.unparse(before))):
        raise UnusableCode(f"The test may not gain `{word}`. Change only the arguments of its calls.")
    for name in _assigned(after) - _assigned(before):
        if re.search(rf"\b{name}\b", ast.unparse(before)):
            raise UnusableCode(f"The test may not give `{name}` another value. Change only the arguments of its calls.")


def _fresh_tree(text: str, python: str) -> ast.AST:
    return copy.deepcopy(parse_alone(text, python))  # parsed trees are shared


def _claims(node: ast.AST, within: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each statement with the heads of those around it: any of them may feed or guard an assertion."""
    yield from ((within, f"@{ast.unparse(decorator)}") for decorator in getattr(node, "decorator_list", ()))
    for block in BLOCKS:
        for child in getattr(node, block, ()):
            head = ast.unparse(child).partition("\n")[0]
            yield within, head
            yield from _claims(child, (*within, block, head))


def _assigned(tree: ast.AST) -> Counter[str]:
    stores = (node for node in ast.walk(tree) if isinstance(getattr(node, "ctx", None), ast.Store))
    return Counter(re.split(r"\W", ast.unparse(node))[0] for node in stores if not isinstance(node, ast.Tuple))


class _WithoutArguments(ast.NodeTransformer):
    def __init__(self, callees: Collection[str]) -> None:
        self._callees = callees

    def visit_Call(self, node: ast.Call) -> Any:
        if last_name(node.func) in self._callees:
            return ast.Call(self.visit(node.func), [ast.Constant(...)], [])
        passed = [last_name(arg) in self._callees and not isinstance(arg, ast.Call) for arg in node.args]
        if any(passed) and _CALLS_ITS_ARGUMENT.search(last_name(node.func)):
            return ast.Call(node.func, node.args[: passed.index(True) + 1], [])
        is_run = ast.unparse(node.func) == "asyncio.run" and node.args and last_name(node.args[0]) in self._callees
        return self.visit(node.args[0]) if is_run else self.generic_visit(node)

    def visit_Await(self, node: ast.Await) -> Any:
        return self.visit(node.value) if last_name(node.value) in self._callees else self.generic_visit(node)
