"""Notice what a model dropped from a function without being asked to."""

import ast
import tokenize
from collections import Counter

from indexer.languages.python.layout import tokens
from indexer.languages.python.reply import Piece
from indexer.languages.python.scopes import Scope
from indexer.languages.python.syntax import FunctionNode, decorators, docstring, last_name, span, statements
from indexer.model import UnusableCode
from indexer.source import indent_of
from indexer.splice.guards import asks_to_drop, asks_to_drop_docs


def refuse_lost_decorators(old: FunctionNode, new: FunctionNode, instruction: str) -> None:
    for decorator in old.decorator_list:
        name = last_name(decorator)
        if name not in decorators(new) and not asks_to_drop(name, instruction):
            raise UnusableCode(f"The reply lost the decorator @{ast.unparse(decorator)}. Keep it.")


def refuse_type_only_names(module: Scope, old: FunctionNode, new: FunctionNode, imported: set[str]) -> None:
    """mypy believes in names under TYPE_CHECKING, so it would pass a function that raises NameError."""
    guards = [node for node in module.body if isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING"]
    guarded = {node for guard in guards for node in statements(guard.body)}
    local = Scope(module.source, new).bindings
    for name in sorted(_evaluated(new) - _evaluated(old) - imported - local.keys()):
        if name in module.bindings and all(binding.node in guarded for binding in module.bindings[name]):
            raise UnusableCode(f"{name} is imported only for type checking. Import it inside the function.")


def _evaluated(function: FunctionNode) -> set[str]:
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    hints = (getattr(node, "annotation", None) or getattr(node, "returns", None) for node in nodes)
    unevaluated = {node for hint in hints if hint for node in ast.walk(hint)}
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in unevaluated}


def with_docstring(old: Piece, new: Piece, instruction: str) -> str | None:
    """The new function with the old docstring put back, if it lost that unasked. Both have one margin."""
    assert isinstance(old.node, FunctionNode) and isinstance(new.node, FunctionNode)
    lost = docstring(old.node)
    if not lost or docstring(new.node) or asks_to_drop_docs(instruction):
        return None
    first, last = span(new.node, new.lines)
    body = span(new.node.body[0], new.lines)[0]
    indent = indent_of(new.lines[body - 1])
    if len(indent) < new.node.body[0].col_offset:
        raise UnusableCode("The reply lost the docstring. Keep it.")
    while new.lines[body - 2].strip()[:1] in ("", "#"):
        body -= 1
    text = ast.get_source_segment("".join(old.lines), lost)
    return "".join([*new.lines[first - 1 : body - 1], f"{indent}{text}\n", *new.lines[body - 1 : last]])


def lost_comments(old: str, new: str) -> list[str]:
    def comments(text: str) -> Counter[str]:
        return Counter(token.string.strip() for token in tokens(text) if token.type == tokenize.COMMENT)

    return list(comments(old) - comments(new))
