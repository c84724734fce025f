"""An edit that carries its callers: each is asked for on its own, and all are verified and landed as one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from caveman_refactor.edit.context import Briefing
from caveman_refactor.edit.gate import judge
from caveman_refactor.edit.outcomes import is_test, refused
from caveman_refactor.edit.prompt import Prompt
from caveman_refactor.edit.rounds import Dialogue, Task
from caveman_refactor.edit.session import Session
from caveman_refactor.llm import Model
from caveman_refactor.result import Result, Usage
from caveman_refactor.store.journal import Plan, new_id
from caveman_refactor.tasks.uses import left_alone, references_to
from indexer.model import Function, Proposal, UnusableCode
from indexer.source import Source
from indexer.splice.parts import Step, spliced

MOST_FUNCTIONS = 100


@dataclass(frozen=True)
class _Cause:
    """A signature that has changed, as seen by a function that has to follow."""

    function: Function
    old: str
    new: str
    is_overridden: bool = False

    def __str__(self) -> str:
        order = "match the method that it overrides" if self.is_overridden else "call it correctly"
        return f"{order}. {self.function.short_name} was `{self.old}` and is now `{self.new}`"


class _Stuck(Exception):
    """One function has no usable edit, so the whole has none."""

    def __init__(self, result: Result) -> None:
        self.result = result


def edit_with_callers(session: Session, task: Task, models: Sequence[Model]) -> Result:
    team, steps = _Team(session, new_id(), task, {task.source.path: task.source}), list[Step]()
    session.journal.begin(team.run, session.batch, task.target, task.instruction, task.function)
    try:
        for model in (model for model in models for _ in range(session.project.settings.rounds)):
            steps = team.gather(model)
            result = judge(session, team.run, steps, team.read)
            if not any(check.outcome == "failed" for check in result.checks):
                break
            for dialogue in team.blamed_for(result.message):
                dialogue.reject(result)
        else:
            result = replace(result, message="Gave up: the edits did not pass together.")
    except _Stuck as stuck:
        result = stuck.result
    result = replace(
        result,
        id=team.run,
        target=task.target,
        rounds=sum(dialogue.result.rounds for dialogue in team.dialogues.values()),
        usage=sum((dialogue.result.usage for dialogue in team.dialogues.values()), Usage()),
        errors=tuple(dict.fromkeys(f.reason for dialogue in team.dialogues.values() for f in dialogue.failures)),
        unresolved=tuple(team.unresolved),
    )
    session.journal.finish(result, Plan(steps, preserve=False) if steps else None)
    return result


@dataclass
class _Team:
    session: Session
    run: str
    task: Task
    sources: dict[str, Source]
    dialogues: dict[tuple[Function, tuple[_Cause, ...]], Dialogue] = field(default_factory=dict)
    members: dict[Function, Dialogue] = field(default_factory=dict)
    unresolved: dict[str, None] = field(default_factory=dict)
    spellings: dict[Function, set[str]] = field(default_factory=dict)  # what each caller calls the changed functions

    def read(self, path: str) -> Source:
        return self.sources.get(path) or self.sources.setdefault(path, self.session.project.codebase.read(path))

    def gather(self, model: Model) -> list[Step]:
        """An edit for the function, and for each that a changed signature reaches. Good replies are kept."""
        causes: dict[Function, dict[Function, _Cause]] = {self.task.function: {}}
        self.members, self.unresolved, pending = {}, {}, [self.task.function]
        for function in pending:
            dialogue = self.members[function] = self._answered(function, (*causes[function].values(),), model)
            for follower, cause in self._followers(dialogue):
                if follower != self.task.function and cause.function not in causes.setdefault(follower, {}):
                    causes[follower][cause.function] = cause
                    pending.append(follower)
            if len(causes) > MOST_FUNCTIONS:
                too_many = f"Over {MOST_FUNCTIONS} functions would have to change. Give the new parameter a default."
                raise _Stuck(Result(status="rejected", message=too_many))
        changed = [d for f, d in self.members.items() if d.result.status == "proposed" or f == self.task.function]
        return [Step(dialogue.task.function, dialogue.proposal) for dialogue in changed if dialogue.proposal]

    def blamed_for(self, failure: str) -> list[Dialogue]:
        """Those that a type error lies in, or that a traceback ends in. Failing that, the function itself."""
        codebase, blamed = self.session.project.codebase, list[Function]()
        proposed = [Step(f, d.proposal) for f, d in self.members.items() if d.proposal]
        after = {splice.after.path: splice.after for splice in spliced(codebase, proposed, self.read)}
        for part in re.split(r" failed:\n|\n(?=\S+:\d+: (?!in ))", failure):
            for path, line, name in reversed(re.findall(r"^(.+?):(\d+): (?:in (\w+)$)?", part, re.MULTILINE)):
                inside = codebase.enclosing(after[path], int(line)) if path in after and not name else None
                names = inside.name.split(".") if inside else [name]
                if here := [f for f in self.members if f.path == path and f.short_name in names]:
                    blamed += here
                    break
        return [self.members[function] for function in dict.fromkeys(blamed or [self.task.function])]

    def _answered(self, function: Function, causes: tuple[_Cause, ...], model: Model) -> Dialogue:
        if (function, causes) not in self.dialogues:
            self.dialogues[function, causes] = self._dialogue(function, causes)
        dialogue = self.dialogues[function, causes]
        if dialogue.result.status == "rejected":
            dialogue.hold([model])
        if dialogue.result.status not in ("proposed", "unchanged"):
            raise _Stuck(replace(dialogue.result, message=f"{function.name}: {dialogue.result.message}"))
        return dialogue

    def _dialogue(self, function: Function, causes: tuple[_Cause, ...]) -> Dialogue:
        project, source, task = self.session.project, self.read(function.path), self.task
        if not causes:
            briefing = Briefing.gather(project, source, function, task.instruction, self.session.choices.include)
            prompt = Prompt(briefing, task.instruction, self.session.failing_test)
            return Dialogue(self.session, self.run, task, prompt, partial(self._draft, function, ()))
        instruction = f"{'; and '.join(map(str, causes))}. The reason for the change: {task.instruction}"
        new_words = {word for c in causes for word in re.findall(r"\b[A-Z]\w+", c.new) if word not in c.old}
        briefing = Briefing.gather(project, source, function, " ".join(f"`{w}`" for w in sorted(new_words)), ())
        outdated = {(cause.function.path, cause.function.name) for cause in causes}
        briefing = replace(briefing, snippets=tuple(s for s in briefing.snippets if (s.path, s.name) not in outdated))
        its_task = Task(task.target, instruction, source, function)
        session, decide = replace(self.session, failing_test=""), partial(self._draft, function, causes)
        return Dialogue(session, self.run, its_task, Prompt(briefing, instruction), decide)

    def _draft(self, function: Function, causes: Sequence[_Cause], proposal: Proposal) -> Result:
        """Whether a reply can be part of the whole. Nothing is run yet."""
        from indexer.languages.python.assertions import refuse_weakening

        project = self.session.project
        try:
            [splice] = spliced(project.codebase, [Step(function, proposal)], self.read)
            if causes and is_test(function.path) and not any(cause.is_overridden for cause in causes):
                refuse_weakening(function.text, splice.new.text, self.spellings[function], project.python)
        except UnusableCode as error:
            return refused(error)
        return Result(status="unchanged" if splice.after.text == splice.before.text else "proposed", message="")

    def _followers(self, dialogue: Dialogue) -> Iterator[tuple[Function, _Cause]]:
        project, function = self.session.project, dialogue.task.function
        codebase, source = project.codebase, self.read(function.path)
        assert dialogue.proposal
        [splice] = spliced(codebase, [Step(function, dialogue.proposal)], self.read)
        old, new = codebase.signature(source, function), codebase.signature(splice.after, splice.new)
        for reference in references_to(project, source, function) if old != new else ():
            functions = (found for _, found in codebase.functions(self.read(reference.path)))
            outermost = next((found for found in functions if reference.line in found.lines), None)
            is_edited_base = reference.role == "overridden" and outermost in self.members
            if reference.role in ("definition", "link") or outermost == function or is_edited_base:
                continue
            if not reference.is_certain:
                self.unresolved[left_alone(reference)] = None
            elif not outermost:
                self.unresolved[left_alone(reference, "is outside any function")] = None
            elif outermost.path == self.task.function.path and self.task.function.first_line in outermost.lines:
                self.unresolved[left_alone(reference, "is in or around the edited function")] = None
            else:
                self.spellings.setdefault(outermost, set()).add(reference.spelling)
                yield outermost, _Cause(function, old, new, is_overridden=reference.role == "override")
