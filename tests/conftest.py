import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.endpoint import Endpoint
from tests.project import KEY, Project
from verifiers.sandbox.folders import user_cache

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
    monkeypatch.setenv("CAVEMAN_PYTHON", sys.executable)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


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
