"""A Go file's imports, kept as gofmt and goimports would have them."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from indexer.languages.treesitter.file import WHOLE_MODULE, File, Import, field, text_of, walk


def imports(file: File) -> Iterator[Import]:
    return map(_import, _specs(file))


def spell(wanted: Import) -> str:
    alias = f"{wanted.name} " * (wanted.name != usual_name(wanted.module))
    return f'{alias}"{wanted.module}"'


def usual_name(module: str) -> str:
    last = re.sub(r"[./]v\d+$", "", module).rpartition("/")[2]
    return last.removeprefix("go-").removesuffix("-go").replace("-", "")


def with_import(file: File, wanted: Import) -> str:
    """In order, within the group of its own sort: the standard library comes first, then all else."""
    source, specs = file.source, [spec for spec in _specs(file) if _import(spec).module != "C"]

    def put(first: int, last: int, text: str) -> str:
        return source.with_lines(first, last, text.replace("\n", source.newline)).text

    if not specs:
        above = [node for node in file.root.children if node.type in ("package_clause", "import_declaration")]
        line = file.line_at(above[-1].end_byte - 1) if above else 0
        return put(line + 1, line, f"\nimport {spell(wanted)}\n")
    akin = [spec for spec in specs if _is_standard(_import(spec)) == _is_standard(wanted)]
    earlier = [spec for spec in akin if _import(spec).module < wanted.module]
    beside = earlier[-1] if earlier else (akin or (specs if _is_standard(wanted) else specs[::-1]))[0]
    goes_after, gap = bool(earlier) or not (akin or _is_standard(wanted)), "\n" * (not akin)
    line, entry = file.line_at(beside.start_byte), f"\t{spell(wanted)}\n"
    if beside.parent and beside.parent.type == "import_spec_list" and not file.margin(beside.start_byte).strip():
        return put(line + 1, line, gap + entry) if goes_after else put(line, line - 1, entry + gap)
    if not (alone := re.fullmatch(r"import\s+([^(;]*?)\s*", source.lines[line - 1])):
        return put(line + 1, line, f"import {spell(wanted)}\n")
    both = [f"\t{alone[1]}\n", entry][:: 1 if goes_after else -1]
    return put(line, line, f"import (\n{gap.join(both)})\n")


def without_unused_import(file: File, unwanted: Import) -> str:
    specs, source = _specs(file), file.source
    code = walk(file.root, lambda node: node.type != "import_declaration")
    if any(text_of(node) == unwanted.name for node in code if node.type in ("identifier", "package_identifier")):
        return source.text
    node = next(spec for spec in specs if _import(spec) == unwanted)
    while node.parent and node.parent != file.root and node.parent.named_child_count == 1:
        node = node.parent
    first, last = file.line_at(node.start_byte), file.line_at(node.end_byte - 1)
    if source.between(first, last).partition("//")[0].split() != text_of(node).split():
        return source.text  # it shares its line
    above, below = source.between(first - 1, first - 1).strip(), source.between(last + 1, last + 1).strip()
    if not above and below in ("", ")"):
        first -= 1
    elif above.endswith("(") and not below:
        last += 1
    return source.with_lines(first, last, "").text


def _specs(file: File) -> list[Node]:
    statements = (node for node in file.root.children if node.type == "import_declaration")
    return [node for statement in statements for node in walk(statement) if node.type == "import_spec"]


def _import(spec: Node) -> Import:
    module = text_of(field(spec, "path")).strip('"`')
    return Import(text_of(field(spec, "name")) or usual_name(module), module, WHOLE_MODULE)


def _is_standard(found: Import) -> bool:
    return "." not in found.module.partition("/")[0]
