"""A part of a change, and the splice that puts it into its file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from indexer.codebase import Codebase, is_source
from indexer.errors import Outdated
from indexer.languages.draft import Addition
from indexer.languages.permits import Permits
from indexer.source import Source
from indexer.source.lines import span_of_changes
from indexer.source.symbols import Shown
from indexer.source.target import Target
from indexer.splice import guards
from indexer.splice.lookalikes import restore_lookalikes
from indexer.splice.placing import place_helpers, place_new_target, refuse_early_use
from indexer.splice.sorting import sort_reply


@dataclass(frozen=True)
class Part:
    """A target, and the code on offer for it. The parts of one reply share its blocks."""

    target: Target
    blocks: Sequence[str]
    shown: Shown = field(default_factory=Shown)
    below: str = ""  # the neighbour that a new target is to follow

    @classmethod
    def whole_file(cls, before: Source, text: str) -> "Part":
        return cls(Target.whole_file(before), [text])


@dataclass(frozen=True)
class Splice:
    before: Source
    after: Source
    old: Target
    new: Target
    imports: tuple[Addition, ...] = ()
    helpers: tuple[Addition, ...] = ()  # a new target is the first of them
    notes: tuple[str, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)  # statements of the reply, each with a note on it
    tidying: tuple[Addition, ...] = ()  # what the project's formatters and linters have asked for beside these

    @property
    def additions(self) -> tuple[Addition, ...]:
        return (*self.imports, *self.helpers, *self.tidying)

    @property
    def helper_lines(self) -> list[int]:
        """The lines of the helpers, without any that `tidying` has rewritten."""
        return [line for helper in self.helpers for line in self.after.lines_of(helper.new, self.new.first_line)]


def splice(codebase: Codebase, source: Source, part: Part, permits: Permits, is_by_a_model: bool = True) -> Splice:
    """Write the part into its file, in memory. Raises Outdated, UnusableCode or SourceError."""
    target = codebase.find_again(source, part.target)
    if not target:
        raise Outdated(part.target.title)
    if target.kind == "file":
        after = replace(source, text=part.blocks[0])
        spliced = Splice(source, after, target, Target.whole_file(after))
    else:
        spliced = _splice_definition(codebase, source, replace(part, target=target), permits)
    was, now = _differing(source, spliced.after)
    guards.refuse_unwritable(was, now)
    if not (is_by_a_model and is_source(source.path)):
        return spliced
    comment_marks = codebase.language(source.path).comment_marks
    guards.refuse_elision(target.text, spliced.new.text, comment_marks)
    if not target.is_new:
        guards.refuse_elision_in_helpers(source.text, [helper.new for helper in spliced.helpers], comment_marks)
    suppressions = guards.check_suppressions(was.text, now.text, permits)
    return replace(spliced, notes=(*spliced.notes, *suppressions))


def _differing(before: Source, after: Source) -> tuple[Source, Source]:
    """Cut both down to the lines from their first difference to their last, so that a long file costs no more."""
    span = span_of_changes(before.lines, after.lines)
    was, now = before.between(span.old.start + 1, span.old.stop), after.between(span.new.start + 1, span.new.stop)
    return replace(before, text=was), replace(after, text=now)


def _splice_definition(codebase: Codebase, source: Source, part: Part, permits: Permits) -> Splice:
    draft = codebase.language(source.path).draft(source, part.target)
    reply = sort_reply(draft, part.blocks, part.shown)
    notes, helpers = [], []
    if part.target.is_new:
        helpers.append(place_new_target(draft, reply.chosen, part.below))
        used_before = frozenset[str]()
    else:
        old, old_traits = draft.current, draft.traits
        notes += draft.replace(reply.chosen, permits)
        notes += restore_lookalikes(draft, part.target.text)
        notes += guards.check_members(old, draft.current, permits)
        notes += guards.check_losses(old_traits, draft.traits, permits)
        used_before = old.uses_on_load
    imports = [draft.add_import(statement) for statement in reply.imports]
    helpers += place_helpers(draft, reply.helpers)
    refuse_early_use(draft, draft.current.uses_on_load - used_before)
    imports += draft.finish()
    return Splice(
        source, draft.source, part.target, draft.target, tuple(imports), tuple(helpers), tuple(notes), reply.left_out
    )


def notes_on(parts: Sequence[Part], splices: Sequence[Splice]) -> list[str]:
    """Gather the notes. A statement is left out only if none of the parts that share its reply took it."""
    notes = [note for spliced in splices for note in spliced.notes]
    for part, spliced in zip(parts, splices, strict=True):
        sharing = [other for peer, other in zip(parts, splices, strict=True) if peer.blocks == part.blocks]
        notes += [note for text, note in spliced.left_out.items() if all(text in s.left_out for s in sharing)]
    return list(dict.fromkeys(notes))


def ends(splices: Iterable[Splice]) -> dict[str, tuple[Source, Source]]:
    """Map each file to how it was before the first splice, and after the last."""
    found: dict[str, tuple[Source, Source]] = {}
    for spliced in splices:
        path = spliced.old.path
        first = found[path][0] if path in found else spliced.before
        found[path] = first, spliced.after
    return found
