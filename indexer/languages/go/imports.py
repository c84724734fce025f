"""A Go file's imports, kept as gofmt and goimports would have them."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from indexer.languages.treesitter.file import WHOLE_MODULE, File, Import, field, text_of, walk


def imports(file: File) -> Iterator[Import]:
    return map(_import, _specs(file))


def spell(wanted: Import) -> str:
    path = f'"{wanted.module}"'
    return path if wanted.name == usual_name(wanted.module) and not wanted.is_aliased else f"{wanted.name} {path}"


def usual_name(module: str) -> str:
    last = re.sub(r"[./]v\d+$", "", module).rpartition("/")[2]
    return last.removeprefix("go-").removesuffix("-go").replace("-", "")


def with_import(file: File, wanted: Import) -> str:
    """Add the import in order, within its group: the standard library comes first, then all else."""
    source, specs = file.source, [spec for spec in _specs(file) if _import(spec).module != "C"]

    def put(first: int, last: int, text: str) -> str:
        return source.with_lines(first, last, text.replace("\n", source.newline)).text

    if not specs:
        above = [node for node in file.root.children if node.type in ("package_clause", "import_declaration")]
        line = file.line_at(above[-1].end_byte - 1) if above else 0
        return put(line + 1, line, f"\nimport {spell(wanted)}\n")
    same_group = [spec for spec in specs if _is_standard(_import(spec)) == _is_standard(wanted)]
    earlier = [spec for spec in same_group if _import(spec).module < wanted.module]
    if same_group:
        beside, goes_after, gap = (earlier[-1], True, "") if earlier else (same_group[0], False, "")
    else:
        beside, goes_after, gap = (specs[0], False, "\n") if _is_standard(wanted) else (specs[-1], True, "\n")
    line, entry = file.line_at(beside.start_byte), f"\t{spell(wanted)}\n"
    if beside.parent and beside.parent.type == "import_spec_list" and not file.margin(beside.start_byte).strip():
        return put(line + 1, line, gap + entry) if goes_after else put(line, line - 1, entry + gap)
    if not (alone := re.fullmatch(r"import\s+([^(;]*?)\s*", source.lines[line - 1])):
        return put(line + 1, line, f"import {spell(wanted)}\n")
    both = [f"\t{alone[1]}\n", entry] if goes_after else [entry, f"\t{alone[1]}\n"]
    return put(line, line, f"import (\n{gap.join(both)})\n")


def without_import(file: File, unwanted: Import) -> str:
    specs, source = _specs(file), file.source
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
    module, alias = text_of(field(spec, "path")).strip('"`'), text_of(field(spec, "name"))
    return Import(alias or usual_name(module), module, WHOLE_MODULE, is_aliased=bool(alias))


def _is_standard(found: Import) -> bool:
    return "." not in found.module.partition("/")[0]
