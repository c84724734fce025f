"""Who uses a Python definition."""

import ast
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from caveman_refactor.project.command import Command
from caveman_refactor.tasks.targets import module_name
from indexer.errors import SourceError
from indexer.index.files import Ignored
from indexer.index.testing import is_test
from indexer.index.text_search import TextSearch, search_text
from indexer.languages.python import Python
from indexer.languages.python.ancestry import Libraries
from indexer.languages.python.hooks import Hooks
from indexer.languages.python.installed import Installed
from indexer.languages.python.namesakes import has_rival, may_name_a_field
from indexer.languages.python.refactor.effects import computed_lookups
from indexer.languages.python.refactor.files import Files
from indexer.languages.python.references import Reference
from indexer.languages.python.scopes import Scope
from indexer.languages.python.syntax import PLAIN_DECORATORS, defined_name
from indexer.source import Source
from indexer.source.target import Target
from verifiers.report import first_few

_MOST_NAMED = 20
_PAGE = re.compile(r"\.(md|rst|txt|doctest)$")
_HISTORY = re.compile(r"(?i)(^|/)(change|history|news|release)[^/]*$")


class Uses:
    """The search for one Python definition. Each part of it is done when it is first needed."""

    def __init__(self, command: Command, source: Source, function: Target, unwritten: Sequence[Source] = ()) -> None:
        """The `unwritten` files stand in for those on the disk."""
        python = command.codebase.language(source.path)
        assert isinstance(python, Python), "other languages have a server"
        self.command, self.function, self.unwritten, self._python = command, function, unwritten, python
        self.finder = python.finder(source, function, unwritten)
        self._installed = Installed(command.codebase.python)
        name = function.short_name
        self.is_special = self.finder.home.is_class and name.startswith("__") and name.endswith("__")
        # Nobody writes __init__ to use one.
        self.written_name = defined_name(self.finder.home.node) if name == "__init__" and self.is_special else name
        end = r"(?!\w)" if self.written_name == name else r"(?=\()"
        # In a string or a notebook, it may follow a \n.
        self.pattern = re.compile(rf"(?:(?<!\w)|(?<=\\[nrt])){self.written_name}{end}")

    @cached_property
    def modules(self) -> dict[str, Scope]:
        """The modules that may use it, its own first."""
        index, function = self.command.index, self.function
        paths = index.mentioning(function.name) | index.mentioning(function.short_name)
        paths |= {source.path for source in self.unwritten if function.short_name in source.text}
        if function.short_name == "__init__":  # a subclass may inherit it, and be built anywhere
            paths |= {symbol.path for symbol in index.symbols()} - index.out_of_reach([function.path])
        return {module.source.path: module for module in [self.finder.home.module, *self._load(paths)]}

    @cached_property
    def text_search(self) -> TextSearch:
        search = search_text(self.command.root, self.written_name, self.pattern)
        search.texts |= {source.path: source.text for source in self.unwritten}
        return search

    def read(self, path: str) -> Source:
        """Read any file. One that does not exist is empty."""
        if unwritten := next((source for source in self.unwritten if source.path == path), None):
            return unwritten
        return (
            self.command.codebase.read_any(path) if (self.command.root / path).exists() else Source(path, "", "utf-8")
        )

    def files(self) -> Files:
        return self._python.files(self.read, self.unwritten)

    @cached_property
    def own_texts(self) -> list[str]:
        """The files that hold the name, without those that git ignores and those in hidden folders."""
        is_ignored, own = Ignored(self.command.root, self.command.codebase.exclude), []
        for path in self.text_search.texts:
            folders = [f"{folder}/" for folder in PurePosixPath(path).parents[:-1]]
            if not (any(map(is_ignored, [*folders, path])) or re.search(r"(^|/)\.[^/]*/", path)):
                own.append(path)
        return own

    @cached_property
    def pages_and_stubs(self) -> dict[str, Scope]:
        """The other files with code that may use it: stubs, and pages with doctests. A changelog is history."""
        files, found = self.files(), {}
        for path in self.own_texts:
            has_doctests = _PAGE.search(path) and ">>> " in self.text_search.texts[path]
            if path.endswith(".pyi") or (has_doctests and not _HISTORY.search(path)):
                with suppress(SourceError):
                    found[path] = files.module(path)
        return found

    @cached_property
    def homes(self) -> list[str]:
        """Its module, and that module's stub if that declares it too."""
        stub = self.pages_and_stubs.get(f"{self.function.path}i")
        return [self.function.path, *([stub.source.path] if stub and list(stub.named(self.function.name)) else [])]

    @cached_property
    def holders(self) -> list[str]:
        """The dotted names of the modules from which it can be imported."""
        paths = [self.function.path, *(r.path for r in self.references if r.role == "link" and r.path in self.modules)]
        return [self.finder.resolver.modules.dotted_name(path) for path in dict.fromkeys(paths)]

    @property
    def is_a_field(self) -> bool:
        bindings = self.finder.home.bindings.get(self.function.short_name, []) if self.finder.home.is_class else []
        return any(binding.annotation or isinstance(binding.value, ast.Call) for binding in bindings)

    @property
    def registering_decorators(self) -> list[str]:
        return [name for name in self.finder.decorators() if name not in PLAIN_DECORATORS]

    def doubts_about_lookups(self, verb: str) -> list[str]:
        """Word, to follow "the edit", that code may put its name together to look it up, as in `globals()[kind]`."""
        if self.finder.home.parent:
            return []
        index, target = self.command.index, self.function
        paths = (index.mentioning(module_name(target.path)) & index.mentioning("getattr")) - {target.path}
        places = []
        for user in (self.finder.home, *self._load(paths)):
            places += [f"{user.source.path}:{line}" for line in computed_lookups(self.finder.resolver, user, target)]
        return [f"{verb} {target.name}, which may be looked up by a made name at {first_few(places)}"] if places else []

    def claim_from_outside(self) -> str:
        """Say, as a clause, why code that no search finds may reach this member by its name. Empty if none may."""
        name = self.function.short_name
        if claim := self.hooks.claim_on(name):
            return claim
        settings = [path for path in self._settings_naming_the_class() if not is_test(path)]
        if settings and self.is_known_outside:
            return f"{settings[0]} names its class in a string, and a library has a method '{name}'"
        return ""

    @cached_property
    def references(self) -> list[Reference]:
        found = [reference for module in self.modules.values() for reference in self.finder.references(module)]
        for path, scope in self.pages_and_stubs.items():
            finder = self.finder
            if path in self.homes:
                finder = replace(
                    finder, function=replace(self.function, path=path), home=next(scope.named(self.function.name))[1]
                )
            found += [
                reference
                for reference in finder.references(scope)
                if reference.role != "unresolved" or reference.access
            ]
        if not (any(reference.access for reference in found) and self._is_unique()):
            return found
        followed = ("call",) if self._may_be_a_field() else ("call", "attribute", "label")
        # A library that is not installed cannot be searched for the name.
        unseen = {r.library for r in found if r.library and not self._installed.has_module(r.library)}
        return [replace(r, role="unique") if r.access in followed and r.library not in unseen else r for r in found]

    @property
    def by_name_alone(self) -> list[Reference]:
        return [reference for reference in self.references if reference.role == "unique"]

    @cached_property
    def subclasses(self) -> list[Scope]:
        """The method's class, and each class of the project that inherits from it."""
        subclasses = [self.finder.home] if self.finder.home.is_class else []
        searched = set[str]()
        for subclass in subclasses:
            paths = self.command.index.mentioning(defined_name(subclass.node)) - searched
            searched |= paths
            for module in self._load(paths):
                subclasses += [cls for cls in self.finder.heirs(module) if cls not in subclasses]
        return subclasses

    @cached_property
    def hooks(self) -> Hooks:
        return Hooks(Libraries(self.finder.resolver.modules, self._installed), self.subclasses)

    @cached_property
    def is_known_outside(self) -> bool:
        """Whether Python or a package that the project imports has a member of this name."""
        return self._installed.has_member(self.function.short_name, self.command.index.imported_packages())

    def _settings_naming_the_class(self) -> list[str]:
        """List the files with a string such as "app.auth.Backend", by which a class is handed to a framework."""
        files = set[str]()
        for subclass in self.subclasses:
            name, module = defined_name(subclass.node), self.finder.resolver.modules.dotted_name(subclass.source.path)
            dotted = re.compile(rf"""["']{re.escape(module)}[.:]{name}["']""")
            files.update(search_text(self.command.root, name, dotted, suffix=".py").texts)
        return sorted(files)

    def star_importers(self) -> list[Scope]:
        """List every module that has a star import, from wherever."""
        found = search_text(self.command.root, "*", re.compile(r"import[\s\\]*\*"), suffix=".py")
        return [module for module in self._load(found.texts) if "*" in module.bindings]

    def doubts(self, followed: Iterable[Reference]) -> list[str]:
        """Word notes on those of these references that rest on the name alone."""
        guessed = [reference for reference in followed if reference.role == "unique"]
        if not guessed:
            return []
        lines = list(dict.fromkeys(f"{reference.path}:{reference.line}" for reference in guessed))
        places = first_few(lines, _MOST_NAMED)
        notes = [f"Uncertain, and followed because nothing else is called {self.function.short_name}: {places}."]
        imported = {name for module in {r.scope.module for r in guessed} for name in self.finder.libraries(module)}
        if missing := sorted(name for name in imported if not self._installed.has_module(name)):
            notes.append(f"Not installed, and so not searched for that name: {', '.join(missing)}.")
        return notes

    def _is_unique(self) -> bool:
        name = self.function.short_name
        if not self.finder.home.is_class or name.startswith("__"):
            return False
        if any(has_rival(self.finder, module) for module in self.modules.values()):
            return False
        for path, text in self.text_search.texts.items():
            is_unindexed_code = path not in self.modules and not path.endswith((".pyi", ".md", ".rst"))
            if is_unindexed_code and re.search(rf"def {name}\b|self\.{name} *=[^=]", text):
                return False
        return not self.is_known_outside

    def _may_be_a_field(self) -> bool:
        """Tell whether a field may have this name too. A command-line option spells it with hyphens."""
        name = self.function.short_name
        options = search_text(self.command.root, "--", re.compile(f"--{name.replace('_', '-')}"), suffix=".py")
        return any(may_name_a_field(module, name) for module in [*self.modules.values(), *self._load(options.texts)])

    def _load(self, paths: Iterable[str]) -> list[Scope]:
        found = {path: self.finder.resolver.modules.at(path) for path in sorted(paths) if path.endswith(".py")}
        return [module for path, module in found.items() if module and module.source.path == path]
