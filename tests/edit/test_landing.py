"""A verdict lets only the change that it judged land, and only on the project that it judged."""

import pytest

from caveman_refactor.edit.candidates import candidate_of
from caveman_refactor.edit.session import open_session
from caveman_refactor.edit.splicing import make_edit
from caveman_refactor.job import Proposal
from caveman_refactor.project.command import Command
from caveman_refactor.store.writer import SavedMeanwhile, open_writer
from indexer.languages.permits import Permits
from indexer.splice.parts import Part
from verifiers.change import FileChange

OLD, NEW = "export const n = 1;\n", "export const n = 2;\n"  # without a tsconfig.json, no slow checker runs


@pytest.fixture
def verified(project):
    """The destination, and a change with its verdict."""
    project.write_all({"m.js": OLD, "other.js": ""})
    command = Command.open(project.root, {"verify": "types"})
    with open_writer(command) as writer, open_session(command, writer, ["m.js"]) as session:
        proposal = Proposal([Part.whole_file(session.destination.read("m.js"), NEW)])
        edit = make_edit(session, proposal, Permits(), {})
        candidate, _ = candidate_of(command.codebase, [edit], session.destination)
        session.verifier.look()
        yield session.destination, candidate.change, session.verifier.verify(candidate)


def test_a_verdict_outlasts_a_change_to_a_log(project, verified):
    destination, change, verdict = verified
    project.write("server.log", "started\n")
    destination.land(change, verdict, {})
    assert project.read("m.js") == NEW


@pytest.mark.parametrize("saved", ["other.js", "pyproject.toml"])
def test_a_verdict_does_not_outlast_a_source_or_settings_file(project, verified, saved):
    destination, change, verdict = verified
    project.write(saved, b"\n")
    with pytest.raises(SavedMeanwhile):
        destination.land(change, verdict, {})
    assert project.read("m.js") == OLD


def test_a_verdict_does_not_cover_another_change(project, verified):
    destination, _, verdict = verified
    with pytest.raises(ValueError, match="only a change that has passed"):
        destination.land({"m.js": FileChange(OLD.encode(), b"export const n = 3;\n")}, verdict, {})
    assert project.read("m.js") == OLD
