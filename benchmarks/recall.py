"""How many of the project's own callees that jedi resolves are in a function's context, and how much else is."""

import ast
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator

import jedi

from benchmarks.common import release, table
from caveman_refactor.llm.tokens import estimate
from caveman_refactor.project.command import Command
from caveman_refactor.prompt.context import Context
from indexer.source import Source
from indexer.source.target import Target

SAMPLES = {"click": ("src/click", 67), "rich": ("rich", 67), "django": ("django", 66)}


def callees(project: Command, source: Source, function: Target) -> Iterator[set[tuple[str, str]]]:
    """For each call, the path and name of each definition in the project that jedi says it may mean."""
    folders = [str(project.root / "src"), str(project.root)]
    script = jedi.Script(
        source.text,
        path=project.root / source.path,
        project=jedi.Project(project.root, sys_path=folders + sys.path[1:]),
    )
    lines = range(function.first_line, function.first_line + function.text.count("\n"))
    for call in ast.walk(ast.parse(source.text)):
        if isinstance(call, ast.Call) and call.lineno in lines and isinstance(call.func, ast.Name | ast.Attribute):
            names = script.goto(call.func.end_lineno, call.func.end_col_offset - 1, follow_imports=True)
            yield {
                (path, name.name)
                for name in names
                if name.type in ("function", "class")
                and name.module_path
                and name.module_path.is_relative_to(project.root)
                for path in [name.module_path.relative_to(project.root).as_posix()]
                if not (path == source.path and name.line in lines)
            }


def count(project: Command, source: Source, function: Target) -> Counter[str]:
    symbols = [
        s for s in Context.gather(project, {source.path: source}, [function], "change it").symbols if s.kind != "import"
    ]
    shown = {(symbol.path, symbol.name.rpartition(".")[2]) for symbol in symbols}
    expected = {frozenset(meanings) for meanings in callees(project, source, function) if meanings}
    counts = Counter(functions=1, callees=len(expected), found=sum(bool(meanings & shown) for meanings in expected))
    for missed in (meanings for meanings in expected if not meanings & shown):
        print(f"missed in {function.path}::{function.name}: {min(missed)}", file=sys.stderr)
    resolved, words = {pair for meanings in expected for pair in meanings}, {*re.findall(r"\w+", function.text)}
    headers = {symbol.owner for symbol in symbols}
    for symbol in symbols:
        name, size = symbol.name.rpartition(".")[2], estimate(symbol.text)
        is_known = name in {n for _, n in resolved}  # of the others, jedi cannot say whether they are the right ones
        is_twin = is_known and not any((path, name) in resolved for path, _ in shown)
        counts.update(symbols=1, known=is_known, wrong=is_twin, tokens=size)
        counts["unused"] += size * (name not in words and name != "__init__" and symbol not in headers)
    return counts


def main() -> None:
    totals = {}
    for name, (package, size) in SAMPLES.items():
        project = Command.open(release(name), {})
        paths = sorted(file.relative_to(project.root).as_posix() for file in (project.root / package).rglob("*.py"))
        sources = map(project.codebase.read, paths)
        functions = [(source, function) for source in sources for function in project.codebase.functions(source)]
        chosen = random.Random(int(sys.argv[1]) if sys.argv[1:] else 0).sample(functions, size)
        totals[name] = sum((count(project, *pair) for pair in chosen), Counter())
    totals["all"] = sum(totals.values(), Counter())
    rows = [
        [
            name,
            c["functions"],
            c["callees"],
            f"{c['found'] / c['callees']:.1%}",
            c["symbols"],
            f"{c['wrong']} of {c['known']}",
            f"{c['unused'] / c['tokens']:.0%}",
        ]
        for name, c in totals.items()
    ]
    table(
        [
            "project",
            "functions",
            "jedi's callees",
            "in the context",
            "symbols shown",
            "wrong, of those that jedi can judge",
            "tokens that the function does not name",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
