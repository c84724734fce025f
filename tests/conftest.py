import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests import caches, forking, forkserver
from tests.endpoint import Endpoint
from tests.parcels import PARCELS
from tests.project import KEY, Project
from tests.tools import NODE_MODULES
from verifiers.checks.types import Types
from verifiers.report import Report
from verifiers.sandbox.confinement import NoSandbox
from verifiers.sandbox.folders import user_cache
from verifiers.sandbox.runner import Runner

CAN_FORK = sys.platform == "linux"  # macOS's libraries crash in a fork

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, request):
    """No setting, key or repository of the developer's reaches a test."""
    for name in os.environ:
        if name.startswith(("CAVEMAN_", "OPENAI_", "GIT_", "PYTEST_ADDOPTS", "PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV")):
            monkeypatch.delenv(name)
    (tmp_path / "gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    if not request.node.get_closest_marker("live"):  # those keep their models in the developer's cache
        monkeypatch.setenv("GOCACHE", os.environ.get("GOCACHE") or str(user_cache().with_name("go-build")))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # with the `local` extra, `doctor` would download a model
    monkeypatch.setenv("CAVEMAN_PYTHON", sys.executable)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture(scope="session")
def shared_caches(tmp_path_factory, request):
    own = tmp_path_factory.getbasetemp()
    folder = (
        own.parent if hasattr(request.config, "workerinput") else own
    ) / "caches"  # one for all of xdist's workers
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(autouse=True)
def quick_starts(isolated, shared_caches, monkeypatch, request):
    """Spare each test the start-up costs that are the same for all."""
    if request.node.get_closest_marker("live"):
        return
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:unraisableexception")  # it collects garbage on the way out
    monkeypatch.delenv("NODE_EXTRA_CA_CERTS", raising=False)  # node would read every certificate each time
    monkeypatch.setattr("verifiers.preserve.behaviour.MOST_INPUTS", 60)  # a pass tries them all
    monkeypatch.setattr(Runner, "run", caches.sharing(Runner.run, shared_caches))
    if CAN_FORK:
        monkeypatch.setattr(Project, "run_caveman", staticmethod(forking.run))


@pytest.fixture(scope="session")
def fork_servers():
    with forkserver.serving() as addresses:
        yield addresses


@pytest.fixture(autouse=True)
def left_out(isolated, monkeypatch, request):
    """Heed the nearest `without` mark, which names what a test is not about."""
    mark = request.node.get_closest_marker("without")
    names = mark.args if mark else ()
    if "sandbox" in names:
        monkeypatch.setenv("CAVEMAN_SANDBOX", "off")
    if "sandbox" in names and CAN_FORK:
        addresses = request.getfixturevalue("fork_servers")
        monkeypatch.setattr(NoSandbox, "start", forkserver.forking(NoSandbox.start, addresses))
    if "mutants" in names:
        monkeypatch.setattr("verifiers.proof.mutants.MOST_MUTANTS", 0)
    if "types" in names:
        monkeypatch.setattr(Types, "prepare", lambda *_: None)
        monkeypatch.setattr(Types, "check", lambda *_: Report("skipped", "this test leaves it out"))


@pytest.fixture
def model(monkeypatch):
    with Endpoint() as endpoint:
        monkeypatch.setenv("CAVEMAN_API_BASE", endpoint.url)
        monkeypatch.setenv("CAVEMAN_API_KEY", KEY)
        monkeypatch.setenv("CAVEMAN_MODEL", "scripted")
        yield endpoint


@pytest.fixture
def user_settings(tmp_path):
    file = tmp_path / "config" / "caveman" / "config.toml"
    file.parent.mkdir(parents=True)
    return file


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "a project")


@pytest.fixture
def shop(tmp_path):
    return Project(tmp_path / "the shop", "shop")


@pytest.fixture
def cart(tmp_path):
    cart = Project(tmp_path / "the cart", "cart")
    (cart.root / "node_modules").symlink_to(NODE_MODULES)
    cart.change("tsconfig.json", '"strict"', '"lib": ["es2022"], "types": [], "strict"')  # it halves tsc's time
    return cart


@pytest.fixture(params=["node --test", "jest"])
def slugs(tmp_path, request):
    slugs = Project(tmp_path / "the slugs", "slugs")
    if request.param == "jest":
        (slugs.root / "node_modules").symlink_to(NODE_MODULES)
        slugs.change("package.json", "node --test test/*.test.js", "jest --watch")
        slugs.change("test/slugs.test.js", 'const { describe, it } = require("node:test");', "")
    return slugs


@pytest.fixture
def ledger(tmp_path):
    return Project(tmp_path / "the ledger", "ledger")


@pytest.fixture
def parcels(project):
    """Its fault is two calls away from the tests, and in no traceback."""
    project.write_all(PARCELS)
    return project


@pytest.fixture
def own():
    """A folder of the user's: the sandbox leaves temporary folders open, and pytest's are among them."""
    with tempfile.TemporaryDirectory(dir=Path.home(), prefix="caveman-test-") as folder:
        yield Path(folder)
