"""Where a name is written: in its definitions, its overrides, uses, imports, strings and doctests."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from indexer.languages.python import embedded, syntax
from indexer.languages.python.certainty import may_be_another
from indexer.languages.python.resolve import Meaning, Resolver
from indexer.languages.python.scopes import Binding, Scope
from indexer.languages.python.syntax import Definition, ImportNode
from indexer.source.target import Target

Role = Literal[
    "definition",
    "override",
    "overridden",  # a base class's method, whose callers can end up in ours
    "use",
    "link",  # it only passes the name on
    "label",  # a string that stands for it
    "unique",  # on an unknown object, but nothing else has the name
    "ambiguous",  # it means ours at times, and something else at others
    "unresolved",
]
Access = Literal["call", "attribute", "label"]
TAKES_AN_IMPORT_PATH = re.compile(r"patch|setattr|delattr|import_string|resolve_name|locate")
_TAKE_THEIR_OWN_NAME = {"TypeVar", "ParamSpec", "NewType", "NamedTuple", "namedtuple", "TypedDict", "Enum"}
BY_NAME = {"getattr", "hasattr", "setattr", "delattr", "object", "spy"}  # as in patch.object(owner, "name")


@dataclass(frozen=True)
class Reference:
    path: str
    line: int
    column: int | None  # in bytes; None where it goes by an alias
    role: Role
    scope: Scope
    spelling: str  # what a use calls it: an alias, or a class for its `__init__`
    access: Access | None = None  # how it is asked of an object, if the object is unknown
    library: str = ""  # the package that this object was taken from

    @property
    def is_followed(self) -> bool:
        return self.role not in ("overridden", "ambiguous", "unresolved")

    def is_still_in(self, new_text: str, python: str) -> bool:
        """Tell whether a new version of the function around it has the same call, or the same line if it is no call."""
        old_calls = [call for call in self._calls(self.scope.node) if self.line in (call.lineno, call.func.end_lineno)]
        if not old_calls:
            return self.scope.source.lines[self.line - 1].strip() in map(str.strip, new_text.splitlines())
        new_calls = {ast.dump(call) for call in self._calls(syntax.parse_alone(new_text, python))}
        return any(ast.dump(call) in new_calls for call in old_calls)

    def _calls(self, top: ast.AST) -> list[ast.Call]:
        return [
            node for node in ast.walk(top) if isinstance(node, ast.Call) and syntax.last_name(node) == self.spelling
        ]


@dataclass(frozen=True)
class ReferenceFinder:
    resolver: Resolver
    function: Target
    home: Scope  # where it is defined

    def references(self, module: Scope) -> Iterator[Reference]:
        callees, import_paths = set[ast.AST](), set[ast.AST]()
        for node, scope in embedded.walk_all(module):
            if isinstance(node, ast.Call):
                callees.add(node.func)
                if TAKES_AN_IMPORT_PATH.fullmatch(syntax.last_name(node)):
                    import_paths.update(node.args[:1])
                    import_paths.update(keyword.value for keyword in node.keywords if keyword.arg == "target")
            for role, line, column in self._roles(node, scope):
                if role == "label" and _may_be_any_name(node) and node not in import_paths:
                    role = "unresolved"
                access = _access(node, callees) if role in ("unresolved", "ambiguous") else None
                # Inside an f-string, older parsers give places that are not to be trusted.
                text = module.source.between(line, line).encode()
                if column is not None and not text.startswith(self._name.encode(), column):
                    role, access = "unresolved", None
                library = self._library_holding(node, scope) if access else ""
                yield Reference(module.source.path, line, column, role, scope, syntax.last_name(node), access, library)

    def heirs(self, module: Scope) -> Iterator[Scope]:
        """Yield the classes of this module that are the method's class or inherit from it."""
        for node, scope in module.walk():
            if isinstance(node, ast.ClassDef) and any(map(self._is_home, self.resolver.mro(scope.child(node)))):
                yield scope.child(node)

    def libraries(self, module: Scope) -> Iterator[str]:
        """Yield the packages from outside the project that this module imports at its top."""
        for binding in (binding for found in module.bindings.values() for binding in found):
            if binding.alias and not getattr(binding.node, "level", 0) and not self.resolver.origin(binding):
                yield getattr(binding.node, "module", binding.alias.name).partition(".")[0]

    def decorators(self) -> list[str]:
        nodes = (node for node, _ in self.home.module.named(self.function.name) if isinstance(node, Definition))
        return [name for node in nodes for name in syntax.decorators(node)]

    def means_ours(self, node: ast.AST, scope: Scope) -> bool:
        return any(map(self._is_ours, self.resolver.meanings(node, scope)))

    def _roles(self, node: ast.AST, scope: Scope) -> Iterator[tuple[Role, int, int | None]]:
        name, size = self._name, len(self._name.encode())
        match node:
            case ast.FunctionDef(word) | ast.AsyncFunctionDef(word) | ast.ClassDef(word) if (
                word == name and self.is_home_or_subclass(scope)
            ):
                yield "definition" if self._is_home(scope) else "override", node.lineno, self._name_column(node, scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef() if node.name == name and self._is_base(scope):
                yield "overridden", node.lineno, self._name_column(node, scope)
            case ast.Global(words) if name in words and self._is_home(scope.module):
                listed = re.search(rf"\b{name}\b".encode(), scope.source.lines[node.lineno - 1].encode())
                yield "use", node.lineno, listed.start() if listed else 0
            case ast.Assign([ast.Name(word)], ast.Call(maker, [ast.Constant(str(own)) as label, *_])) if (
                word == own == name and syntax.last_name(maker) in _TAKE_THEIR_OWN_NAME and self._is_home(scope)
            ):
                yield "definition", label.lineno, label.col_offset + 1
            case ast.Name(word, ast.Store()) if word == name and scope.is_class:
                if self.is_home_or_subclass(scope):
                    # A declared field gives its name to an argument or a column too.
                    is_field = any(b.annotation or isinstance(b.value, ast.Call) for b in scope.bindings.get(name, ()))
                    is_own = self._is_home(scope) and self.function.kind == "assignment"
                    yield (
                        "definition" if is_own else "ambiguous" if is_field else "override",
                        node.lineno,
                        node.col_offset,
                    )
            case ast.MatchClass(kwd_attrs=words, kwd_patterns=patterns) if name in words:
                yield "unresolved", patterns[words.index(name)].lineno, None
            case ast.Name(word) | ast.Attribute(attr=word):
                may_be_ours = word == name and not self._is_external(node, scope)
                if role := self._role(self.resolver.meanings(node, scope), "use", may_be_ours):
                    role = "ambiguous" if role == "use" and may_be_another(self.resolver, node, scope) else role
                    yield role, node.end_lineno or 0, (node.end_col_offset or 0) - size if word == name else None
            case ast.Call(callee) if name == "__init__" and syntax.last_name(callee) != name:
                classes = [value for value in self.resolver.values(callee, scope) if isinstance(value, Scope)]
                if role := self._role([m for c in classes for m in self.resolver.member(c, name)], "use", False):
                    yield role, node.lineno, None
            case ast.ImportFrom(names=aliases):
                for alias in (alias for alias in aliases if alias.name == name):
                    meanings = self.resolver.follow(Binding(name, scope, node, alias=alias))
                    if role := self._role(meanings, "link", may_be_unknown=False):
                        yield role, alias.lineno, alias.col_offset
                        if alias.asname == name:
                            yield role, alias.end_lineno or 0, (alias.end_col_offset or 0) - size
            case ast.Assign([target], value) | ast.AugAssign(target, _, value) | ast.AnnAssign(target, _, value):
                if value and syntax.last_name(target) == "__all__":
                    yield from self._in_strings(ast.walk(value), self.resolver.member(scope.module, name), "link")
            case ast.Call(callee, [owner, ast.Constant(str(word)) as label, *_]) if syntax.last_name(callee) in BY_NAME:
                if word == name:
                    meanings = [m for o in self.resolver.values(owner, scope) for m in self.resolver.member(o, name)]
                    if meanings or not self._is_external(ast.Attribute(owner, name), scope):
                        yield from self._in_strings([label], meanings)
            case ast.Constant(str(text)) if re.fullmatch(rf"\w[\w.]*[.:]{name}", text):
                yield from self._in_strings([node], self._dotted(re.split("[.:]", text), scope))
            case ast.Constant(str(text)) if f".{name}(" in text and not is_docstring(node, scope):
                lines = enumerate(scope.source.lines[node.lineno - 1 : node.end_lineno], node.lineno)
                yield from (("unresolved", number, 0) for number, line in lines if f".{name}(" in line)  # a script

    def _name_column(self, node: ast.stmt, scope: Scope) -> int:
        head = re.compile(rb"(def|class)\s+").search(scope.source.lines[node.lineno - 1].encode(), node.col_offset)
        return head.end() if head else 0

    def _in_strings(
        self, nodes: Iterable[ast.AST], meanings: list[Meaning], as_role: Role = "label"
    ) -> Iterator[tuple[Role, int, int]]:
        for node in nodes:
            is_named = isinstance(node, ast.Constant) and re.split("[.:]", str(node.value))[-1] == self._name
            if is_named and isinstance(node, ast.expr) and (role := self._role(meanings, as_role, may_be_unknown=True)):
                yield role, node.end_lineno or 0, max((node.end_col_offset or 0) - 1 - len(self._name.encode()), 0)

    def _dotted(self, parts: list[str], scope: Scope) -> list[Meaning]:
        for length in range(len(parts) - 1, 0, -1):
            if module := self.resolver.modules.find(".".join(parts[:length]), 0, scope):
                meanings: list[Meaning] = [module]
                for part in parts[length:]:
                    owners = [m.scope.child(m.node) if isinstance(m, Binding) else m for m in meanings]
                    meanings = [found for owner in owners for found in self.resolver.member(owner, part)]
                return meanings
        return []

    def _role(self, meanings: list[Meaning], role: Role, may_be_unknown: bool) -> Role | None:
        ours = [self._is_ours(meaning) for meaning in meanings]
        if any(ours):
            return role if all(ours) else "ambiguous"
        return "unresolved" if may_be_unknown and not meanings else None

    def _is_ours(self, meaning: Meaning) -> bool:
        if not isinstance(meaning, Binding) or meaning.name != self._name:
            return False
        cls = meaning.scope.parent
        if cls and cls.is_class and meaning in cls.attributes.get(self._name, ()):
            return self.is_home_or_subclass(cls)  # a subclass assigns to it
        return self.is_home_or_subclass(meaning.scope)

    def _is_external(self, node: ast.expr, scope: Scope) -> bool:
        """Tell whether a name is surely not ours, as with `json.loads`, a built-in or a string's method."""
        if self._library_holding(node, scope):
            return False
        while isinstance(node, ast.Attribute) and isinstance(node.value, ast.Attribute):
            node = node.value
        owner = node.value if isinstance(node, ast.Attribute) else node
        if not isinstance(owner, ast.Name):
            return isinstance(owner, ast.Constant | ast.JoinedStr)
        bindings = scope.lookup(owner.id)
        return all(binding.alias and not self.resolver.origin(binding) for binding in bindings)

    def _library_holding(self, node: ast.AST, scope: Scope) -> str:
        """Name the library that the owner is taken from. What it holds, such as `current_user`, may be ours."""
        owner = root = node.value if isinstance(node, ast.Attribute) and self.home.is_class else None
        while isinstance(root, ast.Attribute):
            root = root.value
        for binding in scope.lookup(root.id) if isinstance(root, ast.Name) else ():
            found, alias = binding.node, binding.alias
            if isinstance(found, ImportNode) and not (
                syntax.is_standard(found, alias) or self.resolver.origin(binding)
            ):
                return syntax.package_of(found, alias) if root is not owner or isinstance(found, ast.ImportFrom) else ""
        return ""

    def _is_home(self, scope: Scope) -> bool:
        return (scope.source.path, scope.qualify(self._name)) == (self.function.path, self.function.name)

    def _is_base(self, scope: Scope) -> bool:
        return any((b.source.path, b.name) == (scope.source.path, scope.name) for b in self.resolver.mro(self.home))

    def is_home_or_subclass(self, scope: Scope) -> bool:
        may_override = scope.is_class and self._name != "__init__"  # a subclass is built in its own way
        return self._is_home(scope) or (may_override and any(map(self._is_home, self.resolver.mro(scope))))

    @property
    def _name(self) -> str:
        return self.function.short_name


def _may_be_any_name(node: ast.AST) -> bool:
    """Tell whether a string has just one dot, and so may as well be a file or an event: "app.log"."""
    return isinstance(node, ast.Constant) and bool(re.fullmatch(r"\w+\.\w+", str(node.value)))


def _access(node: ast.AST, callees: set[ast.AST]) -> Access | None:
    if isinstance(node, ast.Attribute):
        return "call" if node in callees else "attribute"
    return "label" if isinstance(node, ast.Call) else None


def is_docstring(node: ast.Constant, scope: Scope) -> bool:
    return bool(scope.body) and getattr(scope.body[0], "value", None) is node
