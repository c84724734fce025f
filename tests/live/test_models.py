"""A real model, in the embedded server, llama-server and Ollama."""

import ast
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest

from caveman_refactor.config.settings import Settings
from caveman_refactor.events import Unattended
from caveman_refactor.llm import FENCE, Message, Request
from caveman_refactor.llm.local import LocalModel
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


def assert_validates(shop):
    script = "import pytest\nfrom shop.money import apply_discount\nassert apply_discount(1000, 10) == 900\n"
    ran = shop.run(sys.executable, "-c", f"{script}pytest.raises(ValueError, apply_discount, 1000, -5)")
    assert ran.code == 0, ran.err + shop.read("shop/money.py")


def edit(shop, **settings):
    """One that so small a model is far from getting wrong, as servers differ in the last digits."""
    result = shop.quick_fix("shop/money.py::clamp", "add a docstring", temperature=0, **settings)
    assert result.status == "applied", result
    assert result.usage.prompt_tokens > 50
    assert "lamp" in shop.run(sys.executable, "-c", "from shop.money import clamp; print(clamp.__doc__)").out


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
        edit(shop, api_base=f"{url}/v1", model="smol", wire=wire)
        assert shop.caveman("undo").code == 0


def test_the_demo_adds_validation_through_all_three_tiers(tmp_path, monkeypatch):
    monkeypatch.setenv("CAVEMAN_TEMPERATURE", "0")
    done = subprocess.run(["make", "demo", f"SCRATCH={tmp_path}"], cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(f"{tier:<10}passed" in done.stdout for tier in ("syntax", "types", "tests"))
    assert_validates(Project(tmp_path / "shop"))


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
    edit(shop, local=str(folder))


def test_a_long_docstring_is_kept_without_being_retyped(project):
    docstring = '    """Double it.\n\n' + "".join(f"    Line {n} of the story.\n" for n in range(40)) + '    """\n'
    project.write("m.py", f"def double(n):\n{docstring}    return n * 2\n")
    result = project.fix("m.py::double", "multiply by 3", local=MODEL, temperature=0, yes=True, verify="syntax")
    assert result.status == "applied"
    assert docstring in project.read("m.py")
    assert result.usage.completion_tokens < 100


def test_tests_come_to_an_end_in_each_language():
    asking = [Message("user", "Write twenty tests of add(a, b).")]
    with closing(LocalModel(Settings(local=MODEL, temperature=0), Unattended())) as model:
        for path, start in {"test_a.py": "def test", "a_test.go": "func Test", "a.test.ts": r"(test|it)\("}.items():
            reply = model.complete(Request(asking, 2000, openings=[FENCE], tests_file=path))
            assert reply.finish == "stop"
            assert 1 <= len(re.findall(f"^{start}", reply.text, re.MULTILINE)) <= 3


def test_tests_for_unittest_stand_in_a_class():
    asking = [Message("user", "Write twenty unittest tests of add(a, b).")]
    with closing(LocalModel(Settings(local=MODEL, temperature=0), Unattended())) as model:
        reply = model.complete(Request(asking, 2000, openings=[FENCE], tests_file="test_a.py", tests_need_a_class=True))
    [group] = [node for node in ast.parse(reply.text.partition("\n")[2]).body if isinstance(node, ast.ClassDef)]
    assert 1 <= len(group.body) <= 3


@pytest.mark.parametrize(
    ("path", "code", "instruction", "wanted"),
    [
        ("m.py", "from functools import cache\n\n\n@cache\ndef f(n):\n    return n * 2\n", "remove @cache", "-@cache"),
        ("m.py", 'def f(n):\n    text = """\n```\nx\n```\n"""\n    return text * 2\n', "return text * 3", "* 3"),
        ("m.js", "function f(n) {\n  return n * 2;\n}\n", "return n * 3", "* 3"),
    ],
)
def test_the_grammar_leaves_room_for_the_edit(project, path, code, instruction, wanted):
    project.write(path, code)
    assert wanted in project.quick_fix(f"{path}::f", instruction, local=MODEL, temperature=0).diff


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
