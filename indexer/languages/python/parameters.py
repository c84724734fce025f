"""Compare two versions of a function's parameters."""

import ast

from indexer.languages.python.syntax import FunctionNode, parse_alone


def takes_the_same_calls(old_text: str, new_text: str, python: str) -> bool:
    """Tell whether every call that fits the old function fits the new one."""
    before, after = parse_alone(old_text, python), parse_alone(new_text, python)
    if not (isinstance(before, FunctionNode) and isinstance(after, FunctionNode)) or type(before) is not type(after):
        return False
    old, new = before.args, after.args
    return (
        _positional(new)[: len(_positional(old))] == _positional(old)
        and len(new.posonlyargs) <= len(old.posonlyargs)
        and {arg.arg for arg in old.kwonlyargs} <= {arg.arg for arg in (*new.args, *new.kwonlyargs)}
        and _required(new) <= _required(old)
        and (not old.vararg or bool(new.vararg and _positional(new) == _positional(old)))
        and (not old.kwarg or bool(new.kwarg))
    )


def _positional(args: ast.arguments) -> list[str]:
    return [arg.arg for arg in (*args.posonlyargs, *args.args)]


def _required(args: ast.arguments) -> set[str]:
    names = _positional(args)
    by_keyword = (arg.arg for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True) if not default)
    return {*names[: len(names) - len(args.defaults)], *by_keyword}
