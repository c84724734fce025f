"""The record of every run, in .caveman/journal.sqlite. docs/reference.md describes the format."""

import json
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from caveman_refactor.errors import UsageError
from caveman_refactor.job import Job, Proposal
from caveman_refactor.llm import Completion, Message
from caveman_refactor.project.redaction import Redactor
from caveman_refactor.result import Result, Usage
from caveman_refactor.store.migrations import MIGRATIONS
from indexer.languages.draft import Addition
from indexer.source.symbols import Shown
from indexer.source.target import Target
from indexer.splice.parts import Part
from verifiers.candidate import NewName
from verifiers.settings import FinderCommand

FORMAT = 2
COMMANDS_KEPT = 500
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, batch TEXT, started REAL, target TEXT, instruction TEXT, path TEXT, name TEXT,
    definition TEXT, status TEXT, change TEXT, result TEXT);
CREATE TABLE IF NOT EXISTS rounds (
    run TEXT REFERENCES runs ON DELETE CASCADE, number INT, time REAL, model TEXT, messages TEXT, reply TEXT,
    finish TEXT, prompt_tokens INT, completion_tokens INT, cost REAL, verdict TEXT);
CREATE TABLE IF NOT EXISTS edits (
    run TEXT REFERENCES runs ON DELETE CASCADE, path TEXT, backup TEXT, old TEXT, new TEXT, additions TEXT);
CREATE TABLE IF NOT EXISTS unfinished_write (stage TEXT, status TEXT, runs TEXT, files TEXT);
CREATE INDEX IF NOT EXISTS runs_by_function ON runs (path, name);
CREATE INDEX IF NOT EXISTS runs_by_batch ON runs (batch);
CREATE INDEX IF NOT EXISTS rounds_by_run ON rounds (run);
CREATE INDEX IF NOT EXISTS edits_by_run ON edits (run);
CREATE INDEX IF NOT EXISTS edits_by_path ON edits (path);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_KEPT_OF_A_PROPOSAL = (
    *("parts", "allow", "preserve", "renames", "tests", "prove", "finder", "rules"),
    *("dissenting", "required_tests", "gone_tests", "is_mechanical"),
)
_WAITING = ("held", "proposed", "conflict")
_RUNS = "SELECT id, batch, started, target, instruction, status, definition, change, result FROM runs"


@dataclass(frozen=True)
class Run:
    id: str
    batch: str  # shared by the runs of one command
    started: float
    target: str
    instruction: str
    status: str  # a result's or an agent's status, `unfinished` or `undone`
    definition: Target | None  # an agent's task has none
    proposal: Proposal | None
    result: dict[str, Any]

    @property
    def is_waiting(self) -> bool:
        """Whether it waits for someone to apply it or drop it."""
        return bool(self.proposal and self.definition) and self.status in _WAITING


@dataclass(frozen=True)
class Round:
    number: int
    model: str
    messages: list[Message]
    completion: Completion
    verdict: str


@dataclass(frozen=True)
class Written:
    """One part of a change as it went to disk, with all that undoing it needs."""

    run: str
    backup: str  # empty if the edit made the file
    old: Target
    new: Target
    additions: Sequence[Addition]


@dataclass(frozen=True)
class Spending:
    day: str
    model: str
    requests: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None


def new_id() -> str:
    return secrets.token_hex(4)


class Journal:
    def __init__(self, state: Path, redact: Redactor | None = None) -> None:
        self._redact = redact or Redactor()
        self._lock = threading.RLock()
        self._db = sqlite3.connect(state / "journal.sqlite", timeout=60, check_same_thread=False)
        [(version,)] = self.rows("PRAGMA user_version")
        if version > FORMAT:
            raise UsageError(f"The journal in {state} has format {version}, from a newer caveman. Upgrade.")
        if not version:
            self._db.executescript(_SCHEMA)
        elif version < FORMAT:
            self._migrate()
        self.rows("PRAGMA foreign_keys = ON")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db:
            yield self._db

    def rows(self, query: str, *values: object) -> list[Any]:
        with self.transaction() as db:
            return db.execute(query, values).fetchall()

    def begin(self, run: str, batch: str, job: Job) -> None:
        """Record the start of a run. One that is taken up again keeps its record."""
        row = run, batch, time.time(), job.typed, self._redact(job.instruction), *_about(job)
        self.rows("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'unfinished', NULL, '{}')", *row)

    def add_round(self, run: str, model: str, messages: Sequence[Message], reply: Completion) -> int:
        """Record a request and its reply, and return the round's number."""
        texts = to_json(self._redact.within(messages)), self._redact(reply.text)
        spent = reply.usage.prompt_tokens, reply.usage.completion_tokens, reply.cost
        with self._lock:  # an edit and its tests are asked for at the same time
            [(number,)] = self.rows("SELECT count(*) + 1 FROM rounds WHERE run = ?", run)
            row = run, number, time.time(), model, *texts, reply.finish, *spent
            self.rows("INSERT INTO rounds VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '')", *row)
        return int(number)

    def set_verdict(self, run: str, number: int, verdict: str) -> None:
        self.rows("UPDATE rounds SET verdict = ? WHERE run = ? AND number = ?", self._redact(verdict), run, number)

    def finish(self, result: Result, job: Job, proposal: Proposal | None) -> None:
        """Record a result. Only the writer sets `applied`, and a change that fails when tried again stays on offer."""
        query = """UPDATE runs SET result = ?1, change = coalesce(?2, change),
                   status = CASE WHEN 'applied' IN (status, ?3) THEN status ELSE ?3 END
                   WHERE id = ?4 AND (status = 'unfinished' OR ?3 IN ('applied', 'proposed', 'unchanged', 'held'))"""
        stored = json.dumps(self._redact.within(result.to_dict()) | {"diff": self._redact(result.diff)})
        kept = proposal and to_json({key: getattr(proposal, key) for key in _KEPT_OF_A_PROPOSAL})
        self.rows(query, stored, kept, result.status, result.id)
        # A run that had to find its target is listed under it from now on.
        retarget = "UPDATE runs SET target = ?, path = ?, name = ?, definition = ? WHERE id = ? AND definition IS NULL"
        self.rows(retarget, job.typed, *_about(job), result.id)

    def set_status(self, run: str, status: str) -> None:
        """End a run that wrote nothing itself: an agent's, whose edits are runs of their own."""
        self.rows("UPDATE runs SET status = ? WHERE id = ?", status, run)

    def find(self, id: str) -> list[Run]:
        """Return the run with this id, or the runs of the batch with it."""
        if runs := self._runs("WHERE id = ?", id) or self._runs("WHERE batch = ? ORDER BY started", id):
            return runs
        raise UsageError(f"There is no run {id} in this project. `caveman log` lists them.")

    def waiting(self) -> list[Run]:
        return self._runs("WHERE status IN (?, ?, ?) AND change IS NOT NULL ORDER BY started", *_WAITING)

    def drop(self, run: str) -> None:
        result = "json_set(result, '$.status', 'rejected', '$.message', 'It was dropped.')"
        self.rows(f"UPDATE runs SET status = 'rejected', result = {result} WHERE id = ? AND status != 'applied'", run)

    def latest(self, count: int) -> list[Run]:
        return self._runs("ORDER BY started DESC LIMIT ?", count)[::-1]

    def last_applied(self) -> list[Run]:
        """List the runs that are still applied, of the command that wrote last."""
        last = "SELECT batch FROM edits JOIN runs ON run = id WHERE status = 'applied' ORDER BY edits.rowid DESC"
        return self._runs(f"WHERE status = 'applied' AND batch = ({last} LIMIT 1)")

    def history(self, target: Target, instruction: str) -> list[Run]:
        """List earlier runs of this instruction on a target of this name, the latest first."""
        where = "WHERE path = ? AND name = ? AND instruction = ? ORDER BY started DESC"
        return self._runs(where, target.path, target.name, self._redact(instruction))

    def rounds(self, run: str) -> list[Round]:
        columns = "number, model, messages, reply, finish, prompt_tokens, completion_tokens, verdict"
        rows, rounds = self.rows(f"SELECT {columns} FROM rounds WHERE run = ? ORDER BY number", run), []
        for number, model, sent, text, finish, *used, verdict in rows:
            messages = [Message(**message) for message in json.loads(sent)]
            rounds.append(Round(number, model, messages, Completion(text, finish, Usage(*used)), verdict))
        return rounds

    def written(self, runs: Sequence[str]) -> list[Written]:
        """List the parts that these runs wrote, in that order."""
        return self._written("run IN (SELECT value FROM json_each(?))", json.dumps(runs))

    def output_of(self, instruction: str, path: str) -> list[Written]:
        applied = "SELECT id FROM runs WHERE path = ?1 AND instruction = ?2 AND status = 'applied'"
        return self._written(f"path = ?1 AND run IN ({applied})", path, self._redact(instruction))

    def spending(self) -> list[Spending]:
        query = """SELECT date(time, 'unixepoch', 'localtime') AS day, model, count(*), sum(prompt_tokens),
                   sum(completion_tokens), sum(cost) FROM rounds WHERE prompt_tokens GROUP BY day, model"""
        return [Spending(*row) for row in self.rows(query)]

    def cost_of(self, runs: Sequence[str]) -> float | None:
        """Sum the cost of these runs. None unless prices were set."""
        query = "SELECT sum(cost) FROM rounds WHERE run IN (SELECT value FROM json_each(?))"
        [(cost,)] = self.rows(query, json.dumps(runs))
        return None if cost is None else float(cost)

    def forget_old(self) -> float | None:
        """Drop the runs of old commands. If there were any, returns when the oldest recent command began.

        An edit that waits stays. Once it is applied it can be undone, however long ago it was made.
        """
        recent = "SELECT batch FROM runs GROUP BY batch ORDER BY max(started) DESC LIMIT ?1"
        wrote = "SELECT batch FROM edits JOIN runs ON run = id GROUP BY batch ORDER BY max(edits.rowid) DESC LIMIT ?1"
        waits = "status IN (?2, ?3, ?4) AND change IS NOT NULL"
        forget = f"DELETE FROM runs WHERE batch NOT IN ({recent}) AND batch NOT IN ({wrote}) AND NOT ({waits})"
        with self.transaction() as db:
            if not db.execute(forget, [COMMANDS_KEPT, *_WAITING]).rowcount:
                return None
            [(oldest,)] = db.execute(f"SELECT min(started) FROM runs WHERE batch IN ({recent})", [COMMANDS_KEPT])
        return float(oldest)

    def _migrate(self) -> None:
        with self.transaction() as db:
            db.execute("BEGIN IMMEDIATE")
            [(version,)] = db.execute("PRAGMA user_version")  # another run may have done it meanwhile
            for earlier in range(version, FORMAT):
                with _damage_named():
                    MIGRATIONS[earlier](db)
            db.execute(f"PRAGMA user_version = {FORMAT}")

    def _runs(self, clause: str, *values: object) -> list[Run]:
        runs = []
        for *columns, definition, proposal, result in self.rows(f"{_RUNS} {clause}", *values):
            id, batch, started, typed, instruction, status = columns
            with _damage_named():
                target = Target(**json.loads(definition)) if definition else None
                kept = _proposal(json.loads(proposal)) if proposal else None
                runs.append(Run(id, batch, started, typed, instruction, status, target, kept, json.loads(result)))
        return runs

    def _written(self, where: str, *values: object) -> list[Written]:
        rows = self.rows(f"SELECT run, backup, old, new, additions FROM edits WHERE {where} ORDER BY rowid", *values)
        with _damage_named():
            return [_written(*row) for row in rows]


def _about(job: Job) -> tuple[str, str, str | None]:
    return (job.target.path, job.target.name, to_json(job.target)) if job.targets else ("", "", None)


def _written(run: str, backup: str, old: str, new: str, additions: str) -> Written:
    added = [Addition(**addition) for addition in json.loads(additions)]
    return Written(run, backup, Target(**json.loads(old)), Target(**json.loads(new)), added)


def _proposal(kept: dict[str, Any]) -> Proposal:
    """Read a stored proposal. An earlier release wrote fewer of its fields."""
    finder = kept.get("finder")
    objects: dict[str, Any] = {
        "parts": [*map(_part, kept["parts"])],
        "tests": [*map(_part, kept.get("tests", ()))],
        "renames": [NewName(**rename) for rename in kept.get("renames", ())],
        "finder": finder and FinderCommand(**finder),
    }
    return Proposal(**kept | objects)


def _part(kept: dict[str, Any]) -> Part:
    return Part(Target(**kept["target"]), kept["blocks"], Shown(**kept["shown"]), kept.get("below", ""))


@contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise sqlite3.DatabaseError("a record cannot be read") from error


def to_json(value: object) -> str:
    return json.dumps(value, default=asdict)
