"""What an expression refers to, as far as imports, annotations and plain construction tell.

Every answer is a list: empty when unknown, longer than one for a union. Nothing is guessed from a name.
"""

import ast
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from indexer.languages.python.modules import Modules
from indexer.languages.python.scopes import EACH, Binding, Scope
from indexer.languages.python.syntax import Definition, FunctionNode, decorators, last_name, statements

T = TypeVar("T")

_TRANSPARENT = {"Optional", "Union", "Final", "ClassVar", "Required", "NotRequired", "Awaitable", "Mapped"}
_MAPPINGS = {"dict", "Dict", "Mapping", "MutableMapping", "defaultdict", "DefaultDict", "OrderedDict"}
_COLLECTIONS = {
    *("list", "set", "frozenset", "deque", "sequence", "mutablesequence", "collection", "abstractset"),
    *("iterable", "iterator", "generator", "asynciterable", "asynciterator", "asyncgenerator"),
}
_SAME_ITEMS = {"list", "set", "tuple", "frozenset", "sorted", "reversed", "iter", "copy", "deepcopy"}
_MAX_DEPTH = 40


@dataclass(frozen=True)
class Instance:
    cls: Scope
    through_super: bool = False


@dataclass(frozen=True)
class Container:
    """A built-in collection: what a loop over it yields, and what a subscript does."""

    each: tuple["Value", ...]
    subscripted: tuple["Value", ...]
    positions: tuple[tuple["Value", ...], ...] = ()


Value = Scope | Instance | Container  # a Scope stands for its module, class or function
Meaning = Binding | Scope  # a Scope here is a module


def _unique(groups: Iterable[Iterable[T]]) -> list[T]:
    return list(dict.fromkeys(item for group in groups for item in group))


def _list_of(items: Iterable[Value]) -> Container:
    return Container(each := tuple(items), each)


def _tuple_of(positions: Iterable[Iterable[Value]]) -> Container:
    fixed = tuple(map(tuple, positions))
    return Container(each := tuple(_unique(fixed)), each, fixed)


def quoted(text: str) -> ast.expr | None:
    """Return the expression in a string annotation."""
    with suppress(SyntaxError, ValueError):
        expression = ast.parse(text.strip(), mode="eval").body
        for node in ast.walk(expression):
            vars(node).pop("lineno", None)
        return expression
    return None


class Resolver:
    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self._answers: dict[Hashable, list[Any]] = {}
        self._open: list[Hashable] = []

    def meanings(self, node: ast.AST, scope: Scope) -> list[Meaning]:
        """Find where a name or an attribute is defined, beyond any imports and re-exports."""
        if isinstance(node, ast.Attribute):
            return _unique(self.member(owner, node.attr) for owner in self.values(node.value, scope))
        if not isinstance(node, ast.Name):
            return []
        bindings = scope.lookup(node.id, getattr(node, "lineno", 0))
        if bindings and bindings[0].scope.parent:
            return _unique(map(self.follow, bindings))
        return self._at_top(scope.module, node.id, bindings)

    def member(self, owner: Value, name: str) -> list[Meaning]:
        if isinstance(owner, Scope) and not owner.parent:
            found = self._at_top(owner, name, owner.own(name))
            return found or [*filter(None, [self.modules.submodule(owner, name)])]
        if isinstance(owner, Container):
            return []
        mro = self.mro(owner.cls if isinstance(owner, Instance) else owner)
        if isinstance(owner, Instance) and owner.through_super:
            mro = mro[1:]
        for cls in mro:
            declared = cls.own(name)
            is_code = any(isinstance(binding.node, Definition) for binding in declared)
            assigned = cls.attributes.get(name, []) if isinstance(owner, Instance) and not is_code else []
            if declared or assigned:
                return _unique(map(self.follow, declared + assigned))
        return []

    def follow(self, binding: Binding) -> list[Meaning]:
        return self._once(("follow", binding), lambda: self._imported(binding)) if binding.alias else [binding]

    def _at_top(self, module: Scope, name: str, bindings: list[Binding]) -> list[Meaning]:
        # A star import overrides what was bound above it.
        last_bound = max((binding.line for binding in bindings), default=0)
        return self.starred(module, name, below=last_bound) or _unique(map(self.follow, bindings))

    def starred(self, module: Scope, name: str, below: int = 0) -> list[Meaning]:
        def search() -> list[Meaning]:
            for star in reversed(module.bindings.get("*", [])):
                origin = self.origin(star) if star.line > below else None
                if origin and _exports(origin, name) and (found := self.member(origin, name)):
                    return found
            return []

        return self._once(("star", module, name, below), search) if "*" in module.bindings else []

    def origin(self, binding: Binding) -> Scope | None:
        """Return the module that an import statement reads."""
        assert binding.alias
        if isinstance(binding.node, ast.ImportFrom):
            return self.modules.find(binding.node.module or "", binding.node.level, binding.scope)
        return self.modules.find(binding.alias.name if binding.alias.asname else binding.name, 0, binding.scope)

    def mro(self, cls: Scope) -> list[Scope]:
        """List a class and its bases within the project, each before its own bases."""

        def linearise() -> list[Scope]:
            if not (isinstance(cls.node, ast.ClassDef) and cls.parent):
                return []
            bases = _unique(self.values(base, cls.parent) for base in cls.node.bases)
            chain = [cls, *(up for base in bases if isinstance(base, Scope) for up in self.mro(base))]
            return list(dict.fromkeys(reversed(chain)))[::-1]

        return self._once(("mro", cls), linearise)

    def values(self, node: ast.AST | None, scope: Scope) -> list[Value]:
        return self._once(("values", node, scope), lambda: self._evaluate(node, scope))

    def instances(self, annotation: ast.AST | None, scope: Scope) -> list[Value]:
        """List the values that an annotation allows."""
        return self._once(("instances", annotation, scope), lambda: self._instances(annotation, scope))

    def _once(self, question: Hashable, answer: Callable[[], list[T]]) -> list[T]:
        """Remember answers; a question that leads back to itself has none."""
        if question in self._open or len(self._open) > _MAX_DEPTH:
            return []
        if question not in self._answers:
            self._open.append(question)
            self._answers[question] = answer()
            self._open.pop()
        return self._answers[question]

    def _imported(self, binding: Binding) -> list[Meaning]:
        if not (binding.alias and (module := self.origin(binding))):
            return []
        return self.member(module, binding.alias.name) if isinstance(binding.node, ast.ImportFrom) else [module]

    def _evaluate(self, node: ast.AST | None, scope: Scope) -> list[Value]:
        match node:
            case ast.Call(ast.Name("type"), [instance]) | ast.Attribute(instance, "__class__"):
                return [value.cls for value in self.values(instance, scope) if isinstance(value, Instance)]
            case ast.Name() | ast.Attribute():
                return _unique(map(self._value_of, self.meanings(node, scope)))
            case ast.Call():
                return self._call(node, scope)
            case ast.Await(inner) | ast.NamedExpr(value=inner):
                return self.values(inner, scope)
            case ast.IfExp(_, one, other):
                return _unique(self.values(option, scope) for option in (one, other))
            case ast.BoolOp(_, options):
                return _unique(self.values(option, scope) for option in options)
            case ast.Subscript(owner, key):
                return _unique(self._item(value, key) for value in self.values(owner, scope))
            case ast.Tuple(items):
                return [_tuple_of(self.values(item, scope) for item in items)]
            case ast.List(items) | ast.Set(items):
                return [_list_of(_unique(self.values(item, scope) for item in items))]
            case ast.ListComp(item) | ast.SetComp(item) | ast.GeneratorExp(item):
                return [_list_of(self.values(item, scope.child(node)))]
        return []

    def _value_of(self, meaning: Meaning) -> list[Value]:
        if isinstance(meaning, Scope):
            return [meaning]
        node, scope = meaning.node, meaning.scope
        if isinstance(node, FunctionNode) and any(name.endswith("property") for name in decorators(node)):
            return self._result(scope.child(node))
        if isinstance(node, Definition):
            return [scope.child(node)]
        if node is scope.receiver and scope.parent and isinstance(scope.node, FunctionNode):
            on_class = "classmethod" in decorators(scope.node) or scope.node.name == "__new__"
            return [scope.parent if on_class else Instance(scope.parent)]
        return self.instances(meaning.annotation, scope) or self.values(meaning.value, scope)

    def _call(self, call: ast.Call, scope: Scope) -> list[Value]:
        if callees := self.values(call.func, scope):
            return _unique(map(self._result, callees))
        name = last_name(call.func)
        first = call.args[0] if call.args else None
        if name == "super" and (cls := scope.enclosing_class):
            return [Instance(cls, through_super=True)]
        if name == "cast":
            return self.instances(first, scope)
        if isinstance(call.func, ast.Attribute) and (owners := self.values(call.func.value, scope)):
            return _unique(_method_result(owner, name) for owner in owners if isinstance(owner, Container))
        if name in _SAME_ITEMS:
            return self.values(first, scope)
        each = [self.values(ast.Subscript(argument, EACH), scope) for argument in call.args]
        if name in ("enumerate", "zip"):
            return [_list_of([_tuple_of([[], *each[:1]] if name == "enumerate" else each)])]
        return each[0] if name in ("next", "min", "max") and each else []

    def _result(self, callee: Value) -> list[Value]:
        if isinstance(callee, Instance):
            return self._special(callee, "__call__")
        if isinstance(callee, Container):
            return []
        if not isinstance(callee.node, FunctionNode):
            return [Instance(callee)] if callee.is_class else []
        if callee.node.returns:
            return self.instances(callee.node.returns, callee)
        returned = [node.value for node in statements(callee.body) if isinstance(node, ast.Return)]
        return _unique(self.values(value, callee) for value in returned)

    def _special(self, owner: Instance, method: str) -> list[Value]:
        functions = _unique(map(self._value_of, self.member(owner, method)))
        return _unique(self._result(function) for function in functions if isinstance(function, Scope))

    def _item(self, owner: Value, key: ast.expr) -> Iterable[Value]:
        if isinstance(owner, Scope):
            return [owner]  # Base[T]
        if isinstance(owner, Instance):
            if key is not EACH:
                return self._special(owner, "__getitem__")
            return _unique(v.each for v in self._special(owner, "__iter__") if isinstance(v, Container))
        match key:
            case ast.Slice():
                return [owner]
            case ast.Constant(int(position)) if position < len(owner.positions):
                return owner.positions[position]
        return owner.each if key is EACH else owner.subscripted

    def _instances(self, annotation: ast.AST | None, scope: Scope) -> list[Value]:
        match annotation:
            case ast.Constant(str(text)):
                return self.instances(quoted(text), scope)
            case ast.BinOp(left, _, right):
                return _unique(self.instances(option, scope) for option in (left, right))
            case ast.Tuple(options):
                return _unique(self.instances(option, scope) for option in options)
            case ast.Subscript(generic, inner):
                arguments = inner.elts if isinstance(inner, ast.Tuple) else [inner]
                return self.instances(generic, scope) or self._generic(last_name(generic), arguments, scope)
            case ast.Call(keywords=keywords) if last_name(annotation) == "TypeVar":
                return _unique(self.instances(k.value, scope) for k in keywords if k.arg == "bound")
            case ast.Name() | ast.Attribute():
                if last_name(annotation) == "Self" and (cls := scope.enclosing_class):
                    return [Instance(cls)]
                # A method's annotations are read outside the method, where its locals do not shadow.
                outer = scope.parent if isinstance(scope.node, FunctionNode) and scope.parent else scope
                meanings = self.meanings(annotation, outer) or self.meanings(annotation, scope)
                return _unique(self._instances_of(meaning) for meaning in meanings if isinstance(meaning, Binding))
        return []

    def _instances_of(self, binding: Binding) -> list[Value]:
        if isinstance(binding.node, ast.ClassDef):
            return [Instance(binding.scope.child(binding.node))]
        return self.instances(binding.value, binding.scope)  # an alias

    def _generic(self, name: str, arguments: list[ast.expr], scope: Scope) -> list[Value]:
        allowed = [self.instances(argument, scope) for argument in arguments] or [[]]
        if name in _TRANSPARENT:
            return _unique(allowed)
        if name == "Annotated":
            return allowed[0]
        if name in _MAPPINGS:
            return [Container(tuple(allowed[0]), tuple(allowed[-1]))]
        if name.lower() == "type":
            return [value.cls for value in allowed[0] if isinstance(value, Instance)]
        if name.lower() == "tuple":
            return [_tuple_of(allowed) if allowed[-1] else _list_of(_unique(allowed))]
        return [_list_of(allowed[0])] if name.lower() in _COLLECTIONS else []


def _method_result(owner: Container, method: str) -> Iterable[Value]:
    match method:
        case "get" | "pop" | "popleft" | "setdefault":
            return owner.subscripted
        case "__enter__" | "__aenter__":  # of a generator under @contextmanager
            return owner.each
        case "values":
            return [_list_of(owner.subscripted)]
        case "items":
            return [_list_of([_tuple_of([owner.each, owner.subscripted])])]
        case "keys" | "copy":
            return [owner]
    return []


def _exports(module: Scope, name: str) -> bool:
    match [binding.value for binding in module.own("__all__")]:
        case [ast.List(items) | ast.Tuple(items)] if all(isinstance(item, ast.Constant) for item in items):
            return name in map(ast.literal_eval, items)
    return not name.startswith("_")
