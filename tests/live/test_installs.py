"""The ways of installing it. These need the package index."""

import shutil
import subprocess
import sys

import pytest

from tests.endpoint import replacing
from tests.project import REPOSITORY, Project

pytestmark = pytest.mark.live

GUARD = replacing("    total =", "    assert amounts\n    total =")


@pytest.fixture
def clone(tmp_path):
    """The working tree, committed in a repository of its own."""
    clone = Project(tmp_path / "clone")
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=REPOSITORY, text=True)
    clone.write_all({path: file.read_bytes() for path in listed.splitlines() if (file := REPOSITORY / path).exists()})
    clone.commit_all()
    return clone


def test_an_install_from_git_works_away_from_the_checkout(clone, shop, model, tmp_path, monkeypatch):
    programs = tmp_path / "env" / "bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "-q", f"git+file://{clone.root}"], check=True)
    shutil.rmtree(clone.root)
    model.will(GUARD)
    assert shop.run(programs / "caveman-fix", "shop/money.py::average", "go", "--json").json["evidence"] == "tested"
    monkeypatch.delenv("CAVEMAN_API_BASE")
    ran = shop.run(programs / "caveman-fix", "shop/money.py::average", "go")
    assert ran.code == 2
    assert "CAVEMAN_API_BASE" in ran.err
    assert "--local" in ran.err


def test_a_real_commit_through_pre_commit(clone, shop, model, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    monkeypatch.delenv("CAVEMAN_PYTHON")
    revision = clone.git("rev-parse", "HEAD").strip()
    hooks = "[{id: caveman, args: [-m, add validation, --require, tested]}]"
    shop.write(".pre-commit-config.yaml", f"repos: [{{repo: {clone.root}, rev: '{revision}', hooks: {hooks}}}]")
    shop.commit_all()
    assert shop.run("pre-commit", "install").code == 0
    shop.change("shop/money.py", "// len(amounts)", "// len(amounts)  # rounded down")
    shop.git("add", "-u")
    shop.change("shop/orders.py", "The life of", "The unstaged life of")
    model.will(GUARD)

    first = shop.run("git", "commit", "-m", "round down")
    assert first.code == 1, first.err
    assert "assert amounts" in shop.read("shop/money.py")
    shop.git("add", "shop/money.py")
    shop.git("commit", "-m", "round down")
    assert len(model.received) == 1
    assert shop.git("status", "--porcelain") == " M shop/orders.py\n"
