"""Read a tool's stated arguments by a table of its options."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

_SWITCH_VALUES = ("true", "false", "new", "all", "none")


@dataclass(frozen=True)
class Arguments:
    words: tuple[str, ...] = ()  # as stated and in order, less what is dropped and the places
    places: tuple[str, ...] = ()  # the files, folders and patterns
    unclear: str = ""  # an unknown option, if the word after it may be its value or a place. That word is in `words`


@dataclass(frozen=True)
class Options:
    """The options of one tool. Any other is kept as it is stated. Each field holds names, with spaces between."""

    flags: str = ""
    valued: str = ""
    lists: str = ""  # they take every word up to the next option
    switches: str = ""  # they take a number, or a word such as `false`, if one follows
    # These say what to do with the result, which is for us to say. One that takes a value is also listed above.
    dropped: str = ""
    subcommands: Collection[str] = ()

    def read(self, stated: Sequence[str]) -> Arguments:
        rest, words, places, unclear = list(stated), list[str](), list[str](), ""
        while rest:
            word = rest.pop(0)
            if word == "--":
                places += rest
                break
            if not word.startswith("-"):
                places.append(word)
                continue
            count = self.values_taken(word, rest)
            if count is None:
                count, unclear = 1, unclear or word
            if not _is_among(word, self.dropped):
                words += [word, *rest[:count]]
            del rest[:count]
        if places and places[0] in self.subcommands:
            del places[0]
        return Arguments(tuple(words), tuple(places), unclear)

    def values_taken(self, option: str, following: Sequence[str]) -> int | None:
        """Count the following words that belong to the option. None if the table cannot tell."""
        bare = next((number for number, word in enumerate(following) if word.startswith("-")), len(following))
        if _is_among(option, self.lists):
            return bare
        if "=" in option:
            return 0
        if _is_among(option, self.valued):
            return 1
        if not bare:
            return 0
        if _is_among(option, self.switches):
            return int(following[0].replace(".", "").isdigit() or following[0] in _SWITCH_VALUES)
        is_flag = _is_among(option, self.flags) or _is_among(option, self.dropped) or option.startswith("--no-")
        return 0 if is_flag else None


def _is_among(option: str, names: str) -> bool:
    """Tell whether an option is listed, spelt `--max-workers` or `--maxWorkers`. A final * stands for any ending."""

    def spelling(name: str) -> str:
        return "--" + name.replace("-", "").lower() if name.startswith("--") else name

    wanted = spelling(option.partition("=")[0])
    for name in map(spelling, names.split()):
        if wanted == name or (name.endswith("*") and wanted.startswith(name[:-1])):
            return True
    return False
