"""A real model, in the embedded server, llama-server and Ollama."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from caveman_refactor.events import Unattended
from caveman_refactor.llm.local.weights import gguf_file
from tests.project import REPOSITORY, Project, wait_until

pytestmark = pytest.mark.live

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
ALWAYS_THINKS = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.reasoning_content %}<think>\n{{ m.reasoning_content }}</think>\n{% endif %}"
    "{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n<think>\n{% endif %}"
)


def assert_validates(shop, good, bad):
    script = f"import pytest\nfrom shop.money import *\nassert {good}\nwith pytest.raises(ValueError):\n    {bad}"
    ran = shop.run(sys.executable, "-c", script)
    assert ran.code == 0, ran.err + shop.read("shop/money.py")


@contextmanager
def serving(program, arguments, ready):
    """`arguments` takes a free port, and gives the command's arguments and variables."""
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    argv, variables = arguments(port)

    def answers():
        assert server.poll() is None, f"{program} has ended"
        try:
            return httpx.get(f"http://127.0.0.1:{port}{ready}").is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen([program, *argv], env=os.environ | variables) as server:
        try:
            wait_until(answers)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def edit_on_both_wires(shop, url):
    for wire in ("chat", "responses"):
        result = shop.fix(
            "shop/money.py::average",
            "raise ValueError if amounts is empty",
            api_base=f"{url}/v1",
            model="smol",
            wire=wire,
            temperature=0,
            yes=True,
        )
        assert result.status == "applied" and result.usage.prompt_tokens > 50, result
        assert_validates(shop, "average([1, 3]) == 2", "average([])")
        assert shop.caveman("undo").code == 0


def test_the_demo_adds_validation_through_all_three_tiers(tmp_path, monkeypatch):
    monkeypatch.setenv("CAVEMAN_TEMPERATURE", "0")
    done = subprocess.run(["make", "demo", f"SCRATCH={tmp_path}"], cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(f"{tier:<10}passed" in done.stdout for tier in ("syntax", "types", "tests"))
    shop = Project(tmp_path / "shop")
    assert_validates(shop, "apply_discount(1000, 10) == 900", "apply_discount(1000, -5)")


def test_a_model_whose_template_always_opens_a_thought(shop, tmp_path):
    from huggingface_hub import snapshot_download

    folder = tmp_path / "thinker"
    folder.mkdir()
    original = snapshot_download(MODEL, allow_patterns=["*.safetensors", "*config.json", "tokenizer.json"])
    for file in Path(original).glob("*.*"):
        (folder / file.name).symlink_to(file)
    config = json.loads((folder / "tokenizer_config.json").read_text())
    (folder / "tokenizer_config.json").unlink()
    (folder / "tokenizer_config.json").write_text(json.dumps(config | {"chat_template": ALWAYS_THINKS}))
    instruction = "raise ValueError if amounts is empty"
    result = shop.fix("shop/money.py::average", instruction, local=str(folder), temperature=0, yes=True, rounds=2)
    assert result.status == "applied", result
    assert_validates(shop, "average([1, 3]) == 2", "average([])")


def test_llama_server(shop):
    weights = gguf_file(MODEL, Unattended())
    with serving(
        "llama-server", lambda port: (["-m", weights, "-c", "4096", "--port", str(port)], {}), "/health"
    ) as url:
        edit_on_both_wires(shop, url)


def test_ollama(shop, tmp_path):
    def arguments(port):
        return ["serve"], {"OLLAMA_HOST": f"127.0.0.1:{port}", "HOME": str(tmp_path), "OLLAMA_NO_CLOUD": "1"}

    (tmp_path / "Modelfile").write_text(f"FROM {gguf_file(MODEL, Unattended())}\n")
    with serving("ollama", arguments, "/api/version") as url:
        subprocess.run(["ollama", "create", "smol"], cwd=tmp_path, env=os.environ | {"OLLAMA_HOST": url}, check=True)
        edit_on_both_wires(shop, url)
