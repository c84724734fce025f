"""The ways of installing it. These need the package index."""

import subprocess
import sys
from functools import cache

import pytest

from tests.endpoint import replacing
from tests.project import REPOSITORY, Project
from tests.tools import bare_environment, needs_node

pytestmark = pytest.mark.live

GUARD = replacing("    total =", "    assert amounts\n    total =")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("install")


@cache
def clone_in(folder):
    """Commit the working tree to a repository of its own."""
    clone = Project(folder / "clone")
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=REPOSITORY, text=True)
    clone.write_all({path: file.read_bytes() for path in listed.splitlines() if (file := REPOSITORY / path).exists()})
    clone.commit_all()
    return clone


@pytest.fixture
def programs(shop, folder, monkeypatch):
    """Have pre-commit install the clone for the shop, which it does with pip and only once."""
    monkeypatch.setenv("PRE_COMMIT_HOME", str(folder / "pre-commit"))
    monkeypatch.setenv("PIP_COMPILE", "false")
    clone = clone_in(folder)
    revision = clone.git("rev-parse", "HEAD").strip()
    hooks = "[{id: caveman, args: [-m, add validation, --require, tested]}]"
    shop.write(".pre-commit-config.yaml", f"repos: [{{repo: {clone.root}, rev: '{revision}', hooks: {hooks}}}]")
    shop.commit_all()
    installed = shop.run("pre-commit", "install", "--install-hooks")
    assert installed.code == 0, installed.out + installed.err
    [programs] = folder.glob("pre-commit/repo*/py_env-*/bin")
    return programs


def test_an_install_from_git_works_away_from_the_checkout(programs, shop, model, monkeypatch):
    whereabouts = shop.run(programs / "python", "-c", "import caveman_refactor; print(caveman_refactor.__file__)")
    assert "site-packages" in whereabouts.out
    model.will(GUARD)
    assert shop.run(programs / "caveman-fix", "shop/money.py::average", "go", "--json").json["evidence"] == "tested"
    monkeypatch.delenv("CAVEMAN_API_BASE")
    ran = shop.run(programs / "caveman-fix", "shop/money.py::average", "go")
    assert ran.code == 2
    assert "CAVEMAN_API_BASE" in ran.err
    assert "--local" in ran.err


@needs_node
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_a_wheel_and_a_git_url_each_give_the_whole_product(folder, cart, model, way):
    clone, python = clone_in(folder), bare_environment(folder / way)
    pip = [sys.executable, "-m", "pip", "-q"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", folder / "wheels", clone.root], check=True)
    source = next(folder.glob("wheels/*.whl")) if way == "wheel" else f"git+{clone.root.as_uri()}"
    subprocess.run([*pip, "--python", python, "install", "--no-compile", source], check=True)
    caveman = folder / way / "bin/caveman"
    model.will(replacing("net +", "0 + net +"))
    assert cart.run(caveman, "fix", "src/cart.ts::Cart.total", "go", "--json").json["status"] == "applied"
    assert cart.run(caveman, "rename", "src/cart.ts::Cart", "Basket", "--json").json["status"] == "applied"


def test_a_real_commit_through_pre_commit(programs, shop, model, monkeypatch):
    monkeypatch.delenv("CAVEMAN_PYTHON")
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
