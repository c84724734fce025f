"""caveman delete, for Python."""

import pytest

pytestmark = pytest.mark.without("types", "sandbox")

SPARE = "# Half of it.\ndef spare(n):\n    return math.ceil(spare(n) / 2)\n"
KEPT = "def kept():\n    return os.sep\n"


def delete(project, *arguments):
    return project.caveman("delete", *arguments, "--json").json


def test_it_goes_with_its_comment_its_import_and_its_exports(project):
    project.write_all(
        {
            "kit/__init__.py": 'from .m import kept, spare\n\n__all__ = ["kept", "spare"]\n',
            "kit/m.py": f"import math\nimport os\n\n\n{SPARE}\n\n{KEPT}",
            "README.md": "Call spare.\n",
        }
    )
    before, result = project.sources(), delete(project, "kit/m.py::spare")
    assert project.read("kit/m.py") == f"import os\n\n\n{KEPT}"
    assert project.read("kit/__init__.py") == 'from .m import kept\n\n__all__ = ["kept"]\n'
    assert result["unresolved"] == ["README.md:1 mentions it: Call spare."]
    assert "was public" in result["notes"][0]
    assert project.caveman("undo").code == 0
    assert project.sources() == before


@pytest.mark.parametrize(
    ("path", "use"),
    [
        ("u.py", "from m import spare as s\ns(1)\n"),
        ("u.py", "import m\nx: 'm.spare'\n"),
        ("u.py", "from unittest.mock import patch\npatch('m.spare')\n"),
        ("README.md", ">>> import m\n>>> m.spare(1)\n"),
        ("pyproject.toml", '[project.scripts]\ngo = "m:spare"\n'),
    ],
)
def test_what_is_in_use_stays_and_its_users_are_named(project, path, use):
    project.write_all({"m.py": SPARE, path: use})
    result = delete(project, "m.py::spare", "--yes")
    assert result["status"] == "rejected"
    assert f"{path}:2" in result["message"]


@pytest.mark.parametrize(
    ("code", "name", "doubt"),
    [
        ("import atexit\n\n\n@atexit.register\ndef spare(): ...\n", "spare", "@register may register"),
        ("def spare(): ...\n\n\nrun = lambda: globals()['spare']\n", "spare", "may be used at m.py:4"),
        ("import threading\n\n\nclass A(threading.Thread):\n    def run(self): ...\n", "A.run", "threading.Thread"),
        ("class A:\n    def __len__(self): ...\n", "A.__len__", "Python itself"),
        ("class A:\n    def go(self): ...\n\n\nclass B(A):\n    def go(self): ...\n", "B.go", "overrides"),
        ("import os\n\nDONE = os.umask(0)\n", "DONE", "may have effects"),
        ("class A:\n    def __init_subclass__(cls): ...\n\n\nclass B(A): ...\n", "B", "base class A"),
        ("def do_a(): ...\n\n\nrun = lambda kind: globals()[f'do_{kind}']\n", "do_a", "a made name at m.py:4"),
        (
            "class A:\n    def go(self): ...\n\n\nclass M:\n    def go(self): ...\n\n\nclass B(M, A): ...\n",
            "M.go",
            "m.py:2",
        ),
        ("import plugin\n\n\ndef spare():\n    return plugin\n", "spare", "no longer load plugin.py"),
    ],
)
def test_what_may_be_used_unseen_needs_a_yes(project, code, name, doubt):
    project.write_all({"m.py": code, "plugin.py": "print(1)\n"})
    result = delete(project, f"m.py::{name}")
    assert result["status"] == "held"
    assert doubt in result["message"]
    assert project.caveman("apply", result["id"]).code == 0
    assert project.read("m.py") != code


def test_a_function_goes_with_its_test_and_a_class_keeps_a_body(project):
    tests = "from m import A, spare\n\n\ndef test_spare():\n    assert spare()\n\n\ndef test_a():\n    assert A()\n"
    project.write_all(
        {"m.py": "def spare():\n    return 1\n\n\nclass A:\n    def lone(self): ...\n", "test_m.py": tests}
    )
    assert delete(project, "m.py::spare", "test_m.py::test_spare", "m.py::A.lone")["status"] == "applied"
    assert project.read("m.py") == "class A:\n    pass\n"
    assert project.read("test_m.py") == "from m import A\n\n\ndef test_a():\n    assert A()\n"


def test_an_import_of_something_else_by_its_name_is_not_lost(project):
    user = "from m import spare\n\n\ndef run():\n    from other import spare\n\n    return spare()\n"
    project.write_all({"m.py": "def spare(): ...\n", "other.py": "def spare(): ...\n", "u.py": user})
    before, result = project.sources(), delete(project, "m.py::spare", "--yes")
    assert result["status"] == "rejected"
    assert "u.py:5" in result["message"]
    assert project.sources() == before
