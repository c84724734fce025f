"""Definitions written short: no bodies, no long values, no secrets."""

import ast
import copy

from indexer.languages.python.scopes import Binding
from indexer.languages.python.syntax import Definition, FunctionNode, decorators, is_lazy, last_name
from indexer.source.secrets import looks_secret, names_a_secret

_LONGEST_VALUE = 120
_LONGEST_DEFAULT = 30
# These change how a thing is called; any other decorator is noise to a caller.
_SIGNIFICANT = ("property", "staticmethod", "classmethod", "contextmanager", "setter", "dataclass", "define")


def header(node: Definition) -> str:
    lines = [f"@{value_text(d)}" for d in node.decorator_list if last_name(d).endswith(_SIGNIFICANT)]
    if isinstance(node, ast.ClassDef):
        bases = ", ".join(value_text(base) for base in node.bases)
        return "\n".join([*lines, f"class {node.name}({bases}):" if bases else f"class {node.name}:"])
    keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return "\n".join([*lines, f"{keyword} {node.name}({_parameters(node)}){returns}: ..."])


def declaration(binding: Binding) -> str:
    """Spell a constant, a field, or an attribute that a method assigns."""
    annotation, value = binding.annotation, binding.value
    if isinstance(binding.scope.node, FunctionNode) and not annotation and isinstance(value, ast.Name):
        # self.rate = rate says most as the parameter's type.
        origins = [b for b in binding.scope.bindings.get(value.id, []) if isinstance(b.node, ast.arg)]
        annotation, value = (origins[0].annotation, None) if origins else (None, value)
    elif annotation and isinstance(binding.scope.node, FunctionNode):
        value = None
    if not isinstance(binding.node, ast.Assign | ast.AnnAssign) and type(binding.node).__name__ != "TypeAlias":
        value = None
    text = f"{binding.name}: {ast.unparse(annotation)}" if annotation else binding.name
    if value:
        return f"{text} = {value_text(value, binding.name)}"
    return text if annotation else f"{text} = ..."


def import_line(node: ast.AST, aliases: list[ast.alias]) -> str:
    """Spell the import with these names in place of its own."""
    prefix = "lazy " if is_lazy(node) else ""
    if isinstance(node, ast.ImportFrom):
        return prefix + ast.unparse(ast.ImportFrom(node.module, aliases, node.level))
    return prefix + ast.unparse(ast.Import(aliases))


def value_text(value: ast.expr, name: str = "", longest: int = _LONGEST_VALUE) -> str:
    try:
        text = ast.unparse(_censored(value, names_a_secret(name)))
    except (RecursionError, ValueError):
        return "..."
    if len(text) <= longest:
        return text
    kept, comma, _ = text[:longest].rpartition(", ")
    return f"{kept}, ...{text[-1]}" if comma else f"{text[:longest]}..."


def is_overload(node: ast.AST) -> bool:
    return isinstance(node, FunctionNode) and "overload" in decorators(node)


def _parameters(node: FunctionNode) -> str:
    def short(arg: ast.arg, default: ast.expr) -> ast.expr:
        text = value_text(default, arg.arg, _LONGEST_DEFAULT)
        return ast.Name("..." if "..." in text else text)

    args = copy.copy(node.args)
    with_defaults = (args.posonlyargs + args.args)[-len(args.defaults) :]
    args.defaults = [short(*pair) for pair in zip(with_defaults, args.defaults, strict=False)]
    args.kw_defaults = [d and short(arg, d) for arg, d in zip(args.kwonlyargs, args.kw_defaults, strict=True)]
    return ast.unparse(args)


def _censored(node: ast.AST, secret: bool) -> ast.AST:
    """Copy a tree, with `...` for each string that looks secret or is filed under a name that does."""
    if isinstance(node, ast.Constant):
        hidden = isinstance(node.value, str | bytes) and node.value and (secret or looks_secret(str(node.value)))
        return ast.Constant(...) if hidden else node
    if type(node).__name__ == "TemplateStr":  # which an older Python cannot spell
        return ast.Name('t"..."')
    if isinstance(node, ast.JoinedStr):
        return ast.Constant(...) if secret or looks_secret(ast.unparse(node)) else node
    clone = copy.copy(node)
    if isinstance(node, ast.Dict):
        labels = [names_a_secret(str(getattr(key, "value", ""))) for key in node.keys]
        vars(clone)["keys"] = [key and _censored(key, secret) for key in node.keys]
        vars(clone)["values"] = [_censored(v, secret or s) for v, s in zip(node.values, labels, strict=True)]
        return clone
    match node:
        case ast.keyword(arg=str(label)) | ast.Call(args=[ast.Constant(str(label)), _, *_]):
            secret = secret or names_a_secret(label)  # password="...", getenv("TOKEN", "...")
    for name, child in ast.iter_fields(node):
        if isinstance(child, ast.AST):
            setattr(clone, name, _censored(child, secret))
        elif isinstance(child, list):
            setattr(clone, name, [_censored(c, secret) if isinstance(c, ast.AST) else c for c in child])
    return clone
