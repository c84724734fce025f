"""An edit as a list of steps, each of which replaces one function or one whole file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from indexer.codebase import Codebase, is_source
from indexer.model import Function, Proposal, Splice, UnusableCode
from indexer.secrets import REDACTED, gains_redaction
from indexer.source import Source
from indexer.splice.guards import refuse_elision


class Outdated(Exception):
    """What a step replaces is no longer as it was."""


@dataclass(frozen=True)
class Step:
    function: Function
    proposal: Proposal

    @classmethod
    def for_file(cls, before: Source, text: str, instruction: str) -> "Step":
        return cls(Function.whole(before), Proposal([text], instruction, ()))


def spliced(codebase: Codebase, steps: Iterable[Step], read: Callable[[str], Source]) -> list[Splice]:
    """Each step on top of those before it. Raises Outdated, UnusableCode or SourceError."""
    splices, sources = [], dict[str, Source]()
    for step in steps:
        path = step.function.path
        source = sources.get(path) or read(path)
        if not (function := codebase.find_again(source, step.function)):
            raise Outdated(step.function.name or path)
        if function.name:
            splices.append(codebase.language(path).splice(source, function, step.proposal))
        else:
            splices.append(_whole_file(source, step.proposal.blocks[0]))
        if gains_redaction(source.text, splices[-1].after.text):
            raise UnusableCode(f"The code holds {REDACTED}, which stands for a secret. Leave that line as it is.")
        sources[path] = splices[-1].after
    return splices


def ends(splices: Iterable[Splice]) -> dict[str, tuple[Source, Source]]:
    """Each file as it was before the first splice, and after the last."""
    found: dict[str, tuple[Source, Source]] = {}
    for splice in splices:
        found[splice.old.path] = found.get(splice.old.path, [splice.before])[0], splice.after
    return found


def _whole_file(before: Source, text: str) -> Splice:
    after = replace(before, text=text)
    if is_source(before.path):
        refuse_elision(before.text, text, ("#",) if before.path.endswith(".py") else ("//", "/*"))
    try:
        text.encode(after.encoding)
    except UnicodeEncodeError as error:
        raise UnusableCode(f"The file is in {after.encoding}, which has no {text[error.start]!a}.") from error
    return Splice(before, after, Function.whole(before), Function.whole(after), (), (), ())
