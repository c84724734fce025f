"""Who uses a Python function."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from caveman_refactor.project.command import Command
from indexer.index.text_search import TextSearch, search_text
from indexer.languages.python import Python
from indexer.languages.python.ancestry import Libraries
from indexer.languages.python.hooks import Hooks
from indexer.languages.python.installed import Installed
from indexer.languages.python.namesakes import has_rival, may_name_a_field
from indexer.languages.python.references import Reference
from indexer.languages.python.scopes import Scope
from indexer.languages.python.syntax import defined_name
from indexer.source import Source
from indexer.source.target import Target
from verifiers.report import first_few

_MOST_NAMED = 20


class Uses:
    """The search for one Python function. Each part of it is done when it is first needed."""

    def __init__(self, command: Command, source: Source, function: Target) -> None:
        python = command.codebase.language(source.path)
        assert isinstance(python, Python), "other languages are turned away before this"
        self.command, self.function, self.finder = command, function, python.finder(source, function)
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
        if function.short_name == "__init__":  # a subclass may inherit it, and be built anywhere
            paths |= {symbol.path for symbol in index.symbols()} - index.out_of_reach([function.path])
        return {module.source.path: module for module in [self.finder.home.module, *self._load(paths)]}

    @cached_property
    def text_search(self) -> TextSearch:
        return search_text(self.command.root, self.written_name, self.pattern)

    @cached_property
    def references(self) -> list[Reference]:
        found = [reference for module in self.modules.values() for reference in self.finder.references(module)]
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

    def settings_naming_the_class(self) -> list[str]:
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
