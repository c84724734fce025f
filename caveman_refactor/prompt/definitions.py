"""Which of a project's definitions a reply changes or adds, when the request has not said which it must."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from indexer.codebase import Codebase, is_source
from indexer.errors import InvalidSyntax, UnusableCode
from indexer.index.testing import is_test, names_a_test
from indexer.languages.draft import Statement
from indexer.languages.naming import naming_of
from indexer.source import Source
from indexer.source.secrets import without_secrets
from indexer.source.symbols import Shown
from indexer.source.target import Target
from indexer.splice.parts import Part

_LABEL = re.compile(r"^(?:#|//) *(?:\w+: *)?(?:\./)?([\w@./\[\]-]+\.\w+)(?:::\S+)?(?: +\(.*\))?[ \t]*\n", re.MULTILINE)
_TAKES_SELF = re.compile(r"\bdef \w+\(\s*(self|cls)\b")
_DEFINING = ("function", "class", "assignment")


@dataclass(frozen=True)
class Excerpt:
    """Code of a reply, with the file that a comment above it names."""

    path: str  # empty if none is named
    code: str


def excerpts_of(blocks: Sequence[str], paths: Collection[str]) -> list[Excerpt]:
    """Cut blocks at each comment that names one of these files, and join the pieces of one file."""
    by_path, unlabelled = dict[str, str](), []
    for block in blocks:
        labels = [label for label in _LABEL.finditer(block) if _file_called(label[1], paths)]
        starts = [*(label.start() for label in labels), len(block)]
        unlabelled.append(block[: starts[0]])
        for label, end in zip(labels, starts[1:], strict=True):
            path = _file_called(label[1], paths)
            by_path[path] = by_path.get(path, "") + block[label.end() : end]
    return [
        Excerpt(path, code) for path, code in (*by_path.items(), *(("", code) for code in unlabelled)) if code.strip()
    ]


def refuse_new_files(excerpts: Sequence[Excerpt]) -> None:
    """Refuse code under the name of a source file that does not exist, which would land in the file above it."""
    for label in (label for excerpt in excerpts for label in _LABEL.finditer(excerpt.code)):
        if is_source(label[1]) and "/" in label[1] and not is_test(label[1]):
            raise UnusableCode(
                f"There is no file {label[1]}, and none can be made. Put that code into one that exists."
            )


def _file_called(name: str, paths: Collection[str]) -> str:
    matches = [name] if name in paths else [path for path in paths if path.endswith(f"/{name}")]
    return matches[0] if len(matches) == 1 else ""


def shown_with(shown: Shown, targets: Collection[Target]) -> Shown:
    """Tell each part of a reply which definitions, and the classes around them, other parts will write."""
    names = [*shown.targets, *(name for target in targets for name in (target.name, target.owner) if name)]
    return Shown(shown.names, shown.text, list(dict.fromkeys(names)))


def with_secrets_back(code: str, originals: Collection[Target]) -> str:
    """Restore each line that was shown with a value blanked out, and has come back so, if it can be only one."""
    by_shown_form = defaultdict[str, set[str]](set)
    for line in (line.strip() for original in originals for line in original.text.splitlines()):
        by_shown_form[without_secrets(line)].add(line)
    lines = []
    for line in code.splitlines(keepends=True):
        meant = by_shown_form[line.strip()]
        lines.append(line.replace(line.strip(), min(meant)) if len(meant) == 1 else line)
    return "".join(lines)


@dataclass(frozen=True)
class DefinitionFinder:
    codebase: Codebase
    read: Callable[[str], Source]
    lead: str  # a file in the reply's language
    known: Sequence[Sequence[Target]]  # what may change, in groups. A name is sought in the first group first.

    def parts(self, excerpts: Sequence[Excerpt], shown: Shown) -> list[Part]:
        """Make a part of each definition that the excerpts change or add. Raises UnusableCode."""
        changed = {excerpt: self.changed_in(excerpt) for excerpt in excerpts}
        idle = [excerpt for excerpt in excerpts if not changed[excerpt] and not self.holds_a_test(excerpt)]
        with_imports, edited = [], {target.path for targets in changed.values() for target in targets}
        for excerpt in idle:
            self._refuse_what_cannot_be_written(excerpt)
            with_imports += [part for part in self._imports_alone(excerpt) if part.target.path not in edited]
        loose = [excerpt.code for excerpt in idle if not excerpt.path]  # such as imports in a block of their own
        homes = {target: excerpt for excerpt in excerpts for target in changed[excerpt]}
        for target in homes:
            if any(other != target and other.holds(target) for other in homes):
                raise UnusableCode(f"The reply has {target.name} both within its class and apart. Send it once.")
        shown = shown_with(shown, homes)
        code = {excerpt: with_secrets_back(excerpt.code, changed[excerpt]) for excerpt in excerpts}
        old_first = sorted(homes, key=lambda target: target.is_new)
        return [*(Part(target, (*loose, code[homes[target]]), shown) for target in old_first), *with_imports]

    def changed_in(self, excerpt: Excerpt) -> list[Target]:
        """List the known definitions that differ here, and the new ones that none of those would bring along."""
        statements, changed, users, new = self._statements(excerpt), list[Target](), list[Statement](), []
        for statement in statements:
            if statement.role == "broken" and any(self._named(name, excerpt.path) for name in statement.names):
                raise InvalidSyntax(statement.error)
            if statement.role not in _DEFINING or not statement.names or statement.is_stub:
                continue
            if cls := self._class_of(statement, excerpt.path):
                found = list(self._changed_in_class(statement, cls))
            elif old := self._original_of(statement, statement.owner, excerpt.path):
                found = [old] if self._current(old).form != statement.form else []
            else:
                new.append(statement)
                continue
            changed += found
            users += [statement] if found else []
        return [*changed, *self._unused(new, users, excerpt.path)]

    def holds_a_test(self, excerpt: Excerpt) -> bool:
        if excerpt.path:
            return is_test(excerpt.path)
        definitions = (found for statement in self._statements(excerpt) for found in (statement, *statement.members))
        return any(names_a_test(self.lead, name) for found in definitions for name in found.names)

    def _statements(self, excerpt: Excerpt) -> list[Statement]:
        path = excerpt.path or self.lead
        return self.codebase.language(path).draft(self.read(path), Target.new(path, "nothing")).read(excerpt.code)

    def _current(self, target: Target) -> Statement:
        return self.codebase.language(target.path).draft(self.read(target.path), target).current

    def _named(self, name: str, path: str, fits: Callable[[Target], bool] = lambda _: True) -> list[Target]:
        for group in self.known:
            if found := [t for t in group if t.short_name == name and path in ("", t.path) and fits(t)]:
                return list(dict.fromkeys(found))
        return []

    def _original_of(self, statement: Statement, owner: str, path: str) -> Target | None:
        """Find the one known definition of which this is a new version."""
        name = statement.names[0]

        def fits(target: Target) -> bool:
            return target.kind == statement.role and owner in ("", target.owner.rpartition(".")[2])

        found = self._named(name, path, fits)
        is_method = bool(owner or statement.is_member or _TAKES_SELF.search(statement.text))
        found = [target for target in found if bool(target.owner) == is_method] or found
        if len({target.address for target in found}) > 1:
            places = " or ".join(dict.fromkeys(target.address for target in found))
            raise UnusableCode(f"{name} may be {places}. Name its file in a comment above it, and put it in its class.")
        # A getter and its setter share an address.
        return max(reversed(found), key=lambda t: self._current(t).modifiers == statement.modifiers, default=None)

    def _class_of(self, statement: Statement, path: str) -> Target | None:
        """Find the class that a statement repeats, if it or any member of it is known."""
        if statement.role != "class":
            return None
        name = statement.names[0]
        members = (
            t for group in self.known for t in group if t.owner.rpartition(".")[2] == name and path in ("", t.path)
        )
        homes = {member.path for member in members}
        if (known := self._original_of(statement, "", path)) or len(homes) != 1:
            return known
        classes = (t for t in self.codebase.targets(self.read(homes.pop())) if t.kind == "class")
        return next((target for target in classes if target.short_name == name), None)

    def _changed_in_class(self, statement: Statement, cls: Target) -> Iterator[Target]:
        """Yield the members that differ. If the class is there whole, and more than its methods differ, yield it."""
        old = self._current(cls)
        if old.form == statement.form:
            return
        members = [member for member in statement.members if member.names and not member.is_stub]
        had = {name for member in old.members for name in member.names}
        has_methods = any(member.role == "function" for member in old.members)
        is_whole = had.issubset(name for member in members for name in member.names)
        has_other_head = not set(_words(statement.headline)).issubset(_words(old.text.partition("\n\n")[0]))
        if is_whole and (not has_methods or has_other_head or _fields(statement) != _fields(old)):
            yield cls
            return
        changed = []
        for member in members:
            original = self._original_of(member, cls.short_name, cls.path)
            if original and self._current(original).form != member.form:
                changed.append(member)
                yield original
        new = [member for member in members if had.isdisjoint(member.names)]
        for member in _not_used_by(changed, new):
            yield Target.new(cls.path, f"{cls.name}.{member.names[0]}")

    def _unused(self, new: Sequence[Statement], users: Sequence[Statement], path: str) -> Iterator[Target]:
        """Yield the new definitions that are for another file's sake. With no file named, they may be examples."""
        if path and not is_test(path):
            taken = {target.name for target in self.codebase.targets(self.read(path))}
            for statement in _not_used_by(users, new):
                if (name := f"{statement.owner}.{statement.names[0]}".lstrip(".")) not in taken:
                    yield Target.new(path, name)

    def _imports_alone(self, excerpt: Excerpt) -> Iterator[Part]:
        """Yield the whole file, if all that the excerpt does is to add or correct imports which the file needs."""
        statements = self._statements(excerpt)
        echoes = (self._named(s.names[0], "") for s in statements if s.role in _DEFINING and s.names)
        path = excerpt.path or next((found[0].path for found in echoes if found), "")
        if not path:
            return
        language, before = self.codebase.language(path), self.read(path)
        needed, after = language.names_in_code(before), before
        for name in (name for statement in statements if statement.role == "import" for name in statement.names):
            if name in needed or path.endswith(naming_of(path).package_file or "/"):
                try:
                    after = self._with_import(after, excerpt, name)
                except UnusableCode:  # the file has another of that name
                    after = self._with_import(language.without_import(after, name), excerpt, name)
        if after.text != before.text:
            yield Part.whole_file(before, after.text)

    def _with_import(self, source: Source, excerpt: Excerpt, name: str) -> Source:
        first = next(iter(self.codebase.functions(source)), Target.new(source.path, "nothing"))
        draft = self.codebase.language(source.path).draft(source, first)
        for statement in draft.read(excerpt.code):
            if statement.role == "import" and name in statement.names and not draft.has_import(statement):
                draft.add_import(statement)
        return draft.source

    def _refuse_what_cannot_be_written(self, excerpt: Excerpt) -> None:
        """Refuse code for a named file that is neither in it already nor a definition that may change."""
        if not excerpt.path:
            return
        text = _words(self.read(excerpt.path).text)
        for statement in self._statements(excerpt):
            if statement.role == "broken" and statement.error:
                raise InvalidSyntax(statement.error)
            is_known = statement.names and self._named(statement.names[0], excerpt.path)
            is_there = " ".join(_words(statement.text)) in " ".join(text)
            if not (is_known or is_there or statement.is_stub or statement.role in ("class", "import", "preamble")):
                raise UnusableCode(
                    f"`{statement.headline}` cannot be written into {excerpt.path}. Only imports, and whole "
                    "definitions that you have read, can change."
                )


def _not_used_by(users: Sequence[Statement], statements: Sequence[Statement]) -> list[Statement]:
    """List the statements that neither the users nor each other need. A splice brings the rest as helpers."""

    def is_used(statement: Statement) -> bool:
        others = (other for other in (*users, *statements) if other is not statement)
        return any((other.uses | other.attributes).intersection(statement.names) for other in others)

    return [statement for statement in statements if not is_used(statement)]


def _fields(cls: Statement) -> list[str]:
    return [member.form for member in cls.members if member.names and member.role != "function"]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)
