"""Whether code that no search of the project finds may reach a method by its name."""

import ast
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from indexer.languages.python.ancestry import Ancestry, Libraries, is_installed
from indexer.languages.python.installed import first_match
from indexer.languages.python.scopes import Scope
from indexer.languages.python.syntax import FunctionNode, last_name

_REFLECTION = {"getattr", "hasattr", "setattr", "dir", "getmembers"}
_HOLE = "*"
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[sd]|\{[\w.]*\}")


class Hooks:
    def __init__(self, libraries: Libraries, classes: Iterable[Scope]) -> None:
        # `classes` are those whose objects have the method.
        self._libraries, self._ancestry = libraries, Ancestry(libraries)
        for cls in classes:
            self._ancestry.add_class(cls)

    def claim_on(self, name: str) -> str:
        """Say, as a clause, why the name is not the project's alone. Empty if it is."""
        return next(self._claims(name), "")

    @property
    def is_test_case(self) -> bool:
        return any(cls.name == "TestCase" and is_installed(cls) for cls in self._ancestry.classes)

    def _claims(self, name: str) -> Iterator[str]:
        ancestry, installed = self._ancestry, self._libraries.installed
        theirs = [cls for cls in ancestry.classes if is_installed(cls)]
        if name in ancestry.members:
            yield f"the base class {ancestry.members[name]} has '{name}'"
        for cls in theirs:
            if name in cls.bindings or _mentions(cls.node, name):
                yield f"the base class {cls.name} has or uses '{name}'"
        for cls in ancestry.classes:
            for pattern in _looked_up(cls):
                if re.fullmatch(pattern.replace(_HOLE, r"\w+"), name):
                    yield f"{cls.name} has its methods looked up by names like '{pattern}'"
            if not is_installed(cls):
                yield from self._uses_by_fields(cls, name)
        libraries = dict.fromkeys(installed.library_of(Path(cls.source.path)) for cls in theirs)
        if file := first_match(libraries, name, rf"""(?:get|has)attr\([^()]*,\s*["']{name}["']"""):
            yield f"the library of a base class looks for '{name}', in {file}"
        for base in ancestry.unseen:
            yield f"the base class {base} cannot be looked at with {installed.python}, and may use '{name}'"

    def _uses_by_fields(self, cls: Scope, name: str) -> Iterator[str]:
        """Yield each field that looks for the name, as a field `status` may for `get_status_display`."""
        for field, bindings in cls.bindings.items():
            if field != name and field in name and isinstance(value := bindings[-1].value, ast.Call):
                kind = Ancestry(self._libraries)
                kind.add(value.func, cls)
                for owner in filter(is_installed, kind.classes):
                    if any(pattern.replace(_HOLE, field) == name for pattern in _patterns(owner.node)):
                        yield f"the field {cls.name}.{field} looks for '{name}'"


def _mentions(cls: ast.AST, name: str) -> bool:
    for node in ast.walk(cls):
        match node:
            case ast.Attribute(ast.Name("self" | "cls"), word) | ast.Constant(str(word)) if word == name:
                return True
    return False


def _looked_up(cls: Scope) -> Iterator[str]:
    """Yield the patterns by which methods are looked up. In a library, any class of the module may do that."""
    if is_installed(cls):
        dispatchers: list[ast.AST] = [node for node in cls.module.body if isinstance(node, ast.ClassDef)]
    else:
        dispatchers = [node for node in cls.body if isinstance(node, FunctionNode)]
    for dispatcher in dispatchers:
        calls = [n for n in ast.walk(dispatcher) if isinstance(n, ast.Call) and last_name(n) in _REFLECTION]
        if calls:
            yield from (pattern for pattern in _patterns(dispatcher) if "_" in pattern)
        yield from (pattern for call in calls for label in call.args[1:2] for pattern in _patterns(label))


def _patterns(top: ast.AST) -> Iterator[str]:
    """Yield the names that this code puts together, such as `visit_*`."""
    for node in ast.walk(top):
        match node:
            case ast.BinOp(op=ast.Add()) | ast.JoinedStr():
                text = spelt(node)
            case ast.Call(ast.Attribute(attr="startswith"), [ast.Constant(str(prefix))]):
                text = prefix + _HOLE
            case ast.BinOp(ast.Constant(str(form)), ast.Mod()) | ast.Attribute(ast.Constant(str(form)), "format"):
                text = _PLACEHOLDER.sub(_HOLE, form)
            case _:
                continue
        if _HOLE in text and text.replace(_HOLE, "x").isidentifier() and any(map(str.isalpha, text)):
            yield text


def spelt(node: ast.expr) -> str:
    """Return the text that an expression makes, with `*` for each part that is not known."""
    match node:
        case ast.Constant(str(text)):
            return text.replace(_HOLE, " ")
        case ast.BinOp(left, ast.Add(), right):
            return spelt(left) + spelt(right)
        case ast.JoinedStr(parts):
            return "".join(map(spelt, parts))
    return _HOLE
