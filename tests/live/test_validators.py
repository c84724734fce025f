"""What we hand to other programs, judged by their makers' own validators. These need the package index."""

import json
import shutil
import sys

import jsonschema
import pytest
import yaml

from tests.project import REPOSITORY

pytestmark = [pytest.mark.live, pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")]


def test_claude_code_accepts_the_plugin_and_its_marketplace(project, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
    project.write("package.json", "{}")
    assert project.run("npm", "install", "@anthropic-ai/claude-code@2.1.358").code == 0
    for folder in (REPOSITORY, REPOSITORY / "plugin"):
        ran = project.run(
            "node", "node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs", "plugin", "validate", "--strict", folder
        )
        assert ran.code == 0, ran.out + ran.err


def test_sarif_is_valid_against_its_schema(shop, tmp_path):
    packed = shop.run("npm", "pack", "--silent", f"--pack-destination={tmp_path}", "@microsoft/jest-sarif@1.0.0-beta.0")
    shutil.unpack_archive(tmp_path / packed.out.strip(), tmp_path, filter="data")
    [schema] = tmp_path.glob("package/**/sarif-2.1.0*.json")
    shop.commit_all()
    shop.change("shop/money.py", "// len(amounts)", "// len(amounts) + 1  # noqa")
    log = shop.caveman("check", "--format", "sarif").json
    assert {result["level"] for result in log["runs"][0]["results"]} == {"error", "warning"}
    jsonschema.validate(log, json.loads(schema.read_bytes()))


def test_the_action_installs_caveman(project, tmp_path, monkeypatch):
    step = yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"][0]
    for name, value in {"PYTHON": sys.executable, "RUNNER_TEMP": tmp_path, "GITHUB_ACTION_PATH": REPOSITORY}.items():
        monkeypatch.setenv(name, str(value))
    assert project.run("bash", "-eo", "pipefail", "-c", step["run"]).code == 0
    assert project.run(tmp_path / "caveman/bin/caveman", "--version").code == 0
