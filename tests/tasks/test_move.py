"""caveman move, for Python."""

import sys
from textwrap import dedent

import pytest

pytestmark = pytest.mark.without("types", "sandbox")

SLUG = '# For addresses.\n@functools.cache\ndef slug(text):\n    return re.sub(r"\\s+", "-", text)  # noqa: E501\n'
TEXT = f"import functools\nimport math\nimport re\n\n\n{SLUG}\n\ndef pages(words):\n    return math.ceil(words / 300)\n"
MOVED = f"import functools\nimport re\n\n\n{SLUG}"


@pytest.fixture
def kit(project):
    project.write_all({"kit/__init__.py": "", "kit/text.py": TEXT})
    return project


def move(project, *names, to="kit/slugs.py", verify="syntax"):
    targets = [name if "::" in name else f"kit/text.py::{name}" for name in names]
    return project.caveman("move", *targets, to, "--json", "--verify", verify).json


def moved(project, *names, **options):
    result = move(project, *names, **options)
    assert result["status"] == "applied", result
    return result


def refusal(project, *names, **options):
    before, result = project.sources(), move(project, *names, **options)
    assert result["status"] in ("rejected", "error"), result
    assert project.sources() == before
    return result["message"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_definition_takes_its_comments_decorators_and_imports_along(kit, newline):
    kit.write("kit/text.py", TEXT.replace("\n", newline).encode())
    before = kit.sources()
    moved(kit, "slug")
    assert kit.read("kit/slugs.py") == MOVED.replace("\n", newline)
    assert kit.read("kit/text.py") == "import math\n\n\ndef pages(words):\n    return math.ceil(words / 300)\n".replace(
        "\n", newline
    )
    assert kit.caveman("undo").code == 0
    assert kit.sources() == before


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("from kit.text import pages, slug\n\nX = pages, slug\n", "from kit.slugs import slug\nfrom kit.text import pages\n\nX = pages, slug\n"),
        ("from .text import slug as s\n\nX = s\n", "from .slugs import slug as s\n\nX = s\n"),
        ("from .text import (\n    pages,  # kept\n    slug,\n)\n", "from .slugs import slug\nfrom .text import (\n    pages,  # kept\n)\n"),
        ("from .text import pages, slug  # noqa: F401\n", "from .slugs import slug  # noqa: F401\nfrom .text import pages  # noqa: F401\n"),
        ("from .text import (\n    pages,\n    slug,  # why\n)\n", "from .slugs import slug  # why\nfrom .text import (\n    pages,\n)\n"),
        ("from . import text\n\nX = text.slug\n", "from . import slugs\n\nX = slugs.slug\n"),
        ("from kit import text\n\nX = text.slug, text.pages\n", "from kit import slugs, text\n\nX = slugs.slug, text.pages\n"),
        ("import kit.text\n\nX = kit.text.slug\n", "import kit.slugs\n\nX = kit.slugs.slug\n"),
        ("import kit.text as t\n\nslugs = t.slug\n", "from kit import slugs as slugs_module\n\nslugs = slugs_module.slug\n"),
        ("def f():\n    from . import text\n\n    return text.slug\n", "def f():\n    from . import slugs\n\n    return slugs.slug\n"),
        ("try:\n    from kit.text import slug\nexcept ImportError:\n    pass\n", "try:\n    from kit.slugs import slug\nexcept ImportError:\n    pass\n"),
        ('from unittest.mock import patch\n\npatch("kit.text.slug"), patch("kit.text.re.sub")\n', 'from unittest.mock import patch\n\npatch("kit.slugs.slug"), patch("kit.slugs.re.sub")\n'),
        ('from kit import text\n\nX = getattr(text, "slug")\n', 'from kit import slugs\n\nX = getattr(slugs, "slug")\n'),
        ('"""\n>>> from kit.text import pages, slug\n"""\n', '"""\n>>> from kit.slugs import slug\n>>> from kit.text import pages\n"""\n'),
    ],
)  # fmt: skip
def test_each_user_follows_in_its_own_style(kit, was, now):
    kit.write("kit/user.py", was)
    moved(kit, "slug")
    assert kit.read("kit/user.py") == now


def test_exports_entry_points_and_pages_follow_and_prose_is_listed(kit):
    files = {
        "kit/__init__.py": 'from .{0} import slug\n\n__all__ = ["slug"]\n',
        "pyproject.toml": '[project.scripts]\nslug = "kit.{0}:slug"\n',
        "README.md": "See kit.text.slug:\n\n    >>> from kit.{0} import slug\n",
    }
    kit.write_all({path: text.format("text") for path, text in files.items()})
    kit.change("kit/text.py", "import re\n", 'import re\n\n__all__ = ["pages", "slug"]\n')
    kit.write("kit/slugs.py", '__all__ = [\n    "a",\n    "z",\n]\n\na = z = 1\n')
    result = moved(kit, "slug")
    assert {path: kit.read(path) for path in files} == {path: text.format("slugs") for path, text in files.items()}
    assert '__all__ = ["pages"]' in kit.read("kit/text.py")
    assert '__all__ = [\n    "a",\n    "slug",\n    "z",\n]' in kit.read("kit/slugs.py")
    assert result["unresolved"] == ["README.md:1 mentions it: See kit.text.slug:"]


@pytest.mark.parametrize(
    ("files", "old"),
    [
        ({"kit/__init__.py": "from .text import *\n"}, "kit/text.py"),
        ({"kit/__init__.py": TEXT}, "kit/__init__.py"),
    ],
)
def test_a_package_keeps_offering_what_it_offered(kit, files, old):
    kit.write_all(files)
    assert f"{old} still offers slug" in moved(kit, f"{old}::slug")["notes"][0]
    assert kit.run(sys.executable, "-B", "-c", "import kit; print(kit.slug.__module__)").out == "kit.slugs\n"


def test_what_a_decorator_registers_is_still_loaded_with_its_old_module(kit):
    kit.write("kit/app.py", "ROUTES = []\n")
    kit.write("kit/text.py", "from kit import app\n\n\n@app.ROUTES.append\ndef slug():\n    pass\n")
    moved(kit, "slug")
    assert kit.run(sys.executable, "-B", "-c", "import kit.text, kit.app; print(len(kit.app.ROUTES))").out == "1\n"


def test_imports_for_types_and_relative_ones_are_fitted_to_a_new_package(kit):
    kit.write("kit/models.py", "class Page: ...\n\n\nclass Site: ...\n")
    code = """
        # Copyright 2020 The Kit Authors.
        from __future__ import annotations

        import logging
        from typing import TYPE_CHECKING

        if TYPE_CHECKING:
            from .models import Page

        log = logging.getLogger(__name__)


        def slug(page: Page):
            from .models import Site

            log.info(Site)
    """
    kit.write("kit/text.py", code + "\n\n        X = slug, log\n")
    before = kit.sources()
    moved(kit, "slug", to="kit/web/slugs.py", verify="tests")
    assert kit.read("kit/web/slugs.py").split() == dedent(code).replace(".models", "..models").split()
    assert "TYPE_CHECKING" not in kit.read("kit/text.py")
    assert "from .web.slugs import slug" in kit.read("kit/text.py")
    assert kit.read("kit/web/__init__.py") == ""
    assert kit.caveman("undo").code == 0
    assert kit.sources() == before


def test_it_goes_above_what_needs_it_to_load(kit):
    kit.write("kit/slugs.py", "from kit.text import slug\n\n\ndef first():\n    pass\n\n\nHOME = slug('a b')\n")
    moved(kit, "slug", verify="tests")
    assert (
        kit.read("kit/slugs.py")
        == f"import functools\nimport re\n\n\ndef first():\n    pass\n\n\n{SLUG}\n\nHOME = slug('a b')\n"
    )


def test_tests_and_doctests_move_and_still_pass(kit):
    doctest = 'def slug():\n    """\n    >>> slug(), pages()\n    (1, 2)\n    """\n    return 1\n'
    other = 'def pages():\n    """\n    >>> slug()\n    1\n    """\n    return 2\n'
    tests = "def test_a():\n    assert 1\n\n\ndef test_b():\n    assert 2\n"
    kit.write_all(
        {
            "kit/text.py": f"{doctest}\n\n{other}",
            "test_a.py": tests,
            "pytest.ini": "[pytest]\naddopts = --doctest-modules\n",
        }
    )
    moved(kit, "slug", verify="tests")
    assert "No test runner" in refusal(kit, "test_a.py::test_b")
    moved(kit, "test_a.py::test_b", to="test_b.py", verify="tests")
    assert "4 passed" in kit.run(sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider").out


def test_a_patch_follows_the_code_that_it_is_meant_for(kit):
    kit.write(
        "kit/text.py",
        "from time import time\n\n\ndef slug():\n    return time()\n\n\ndef pages():\n    return time()\n",
    )
    test = 'def test_{0}():\n    with patch("kit.text.time", int):\n        assert {0}() == 0\n'
    kit.write(
        "test_a.py",
        f"from unittest.mock import patch\n\nfrom kit.text import pages, slug\n\n\n{test.format('slug')}\n\n{test.format('pages')}",
    )
    result = moved(kit, "slug", verify="tests")
    assert kit.read("test_a.py").count("kit.slugs.time") == 1
    assert "patches the old module" in result["unresolved"][0]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"kit/text.py": "N = M = 1\n\n\ndef slug():\n    return N\n\n\nX = slug()\n"}, "needs N. Not all of that can move"),
        ({"kit/text.py": "M = 1\nN = M\n\n\ndef slug():\n    return N\n\n\nX = slug()\n"}, "needs N. To move all that it needs there too, add --along"),
        ({"kit/slugs.py": "import kit.a\n", "kit/a.py": "from kit.text import slug\n"}, "kit/a.py -> kit/slugs.py -> kit/a.py"),
        ({"kit/text.py": "n = 0\n\n\ndef slug():\n    global n\n    n += 1\n"}, "n is assigned at kit/text.py:5"),
        ({"kit/text.py": "n = 0\n\n\ndef slug():\n    return n\n\n\ndef bump():\n    global n\n    n += 1\n"}, "n is assigned at kit/text.py:9"),
        ({"kit/text.py": "n = 0\n\n\ndef slug():\n    return n\n", "kit/a.py": "from kit import text\n\ntext.n = 1\n"}, "n is assigned at kit/a.py:3"),
        ({"kit/text.py": "slug = {}\nslug['a'] = 1\n"}, "kit/text.py:2 alters slug"),
        ({"kit/text.py": "slug = 1\nif 1:\n    slug = 2\n"}, "under a condition"),
        ({"kit/text.py": "def slug():\n    return globals()\n"}, "uses globals"),
        ({"kit/slugs.py": "def slug(): ...\n"}, "slug already means something else at kit/slugs.py:1"),
        ({"kit/slugs.py": "import regex as re\n"}, "re, which means something else at kit/slugs.py:1"),
        ({"kit/text.py": "def slug():\n    return max(1, 2)\n", "kit/slugs.py": "max = 1\n"}, "built-in max"),
        ({"kit/text.py": "def slug():\n    return pow(1, 2)\n", "kit/slugs.py": "from math import *\n"}, "may replace"),
        ({"kit/text.py": "class B:\n    def __init_subclass__(cls): ...\n\n\nclass slug(B): ...\n"}, "in a cycle"),
        ({"kit/slugs/__init__.py": ""}, "hide the other"),
        ({"kit/text.py": "class A:\n    def slug(self): ...\n"}, "lies within A"),
    ],
)  # fmt: skip
def test_a_move_that_would_change_what_the_code_does_is_refused(kit, files, reason):
    kit.write_all(files)
    assert reason in refusal(kit, "slug")


def test_a_new_file_has_its_imports_sorted_by_isort(kit):
    kit.write("pyproject.toml", "[tool.isort]\nlength_sort = true\n")
    moved(kit, "slug")
    assert kit.read("kit/slugs.py").startswith("import re\nimport functools\n")


def test_a_new_module_is_sorted_among_the_projects_own(kit):
    kit.write("pyproject.toml", '[tool.ruff.lint]\nselect = ["I"]\n')
    kit.write("tests/test_a.py", "import pytest\n\nfrom kit.text import slug\n\nX = pytest, slug\n")
    moved(kit, "slug", verify="types")
    assert kit.read("tests/test_a.py") == "import pytest\n\nfrom kit.slugs import slug\n\nX = pytest, slug\n"


@pytest.mark.parametrize("rest", ["", "\n\ndef pages():\n    return msvcrt\n"])
def test_an_import_under_a_condition_keeps_that(kit, rest):
    opening = 'import sys\n\nif sys.platform == "win32":\n    import msvcrt\n'
    code = f"{opening}\n\ndef slug():\n    return msvcrt\n"
    kit.write("kit/text.py", code + rest)
    moved(kit, "slug")
    assert kit.read("kit/slugs.py") == code
    assert kit.read("kit/text.py") == (opening + rest if rest else "")


@pytest.mark.parametrize(
    ("files", "doubt"),
    [
        (
            {"kit/text.py": "print(1)\nslug = 1\n", "main.py": "from kit.text import slug\n"},
            "main.py no longer load kit/text.py",
        ),
        ({"main.py": "from kit import text\n\ngetattr(text, input())\n"}, "a made name at main.py:3"),
        (
            {"kit/text.py": "class slug:\n    n: int\n", "kit/slugs.py": "from __future__ import annotations\n"},
            "__future__",
        ),
    ],
)
def test_a_move_that_may_change_what_the_code_does_needs_a_yes(kit, files, doubt):
    kit.write_all(files)
    result = move(kit, "slug")
    assert result["status"] == "held"
    assert doubt in result["message"]


def test_a_new_module_gets_a_docstring_if_the_linter_wants_one(kit):
    kit.write("pyproject.toml", '[tool.ruff.lint]\nselect = ["D100"]\n')
    kit.write("kit/text.py", f'"""Text."""\n\n{TEXT}')
    moved(kit, "slug", to="kit/web_slugs.py", verify="types")
    assert kit.read("kit/web_slugs.py") == f'"""Web slugs."""\n\n{MOVED}'


def test_a_type_in_a_comment_is_needed_too_and_along_leaves_what_cannot_move(kit):
    alias = "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    Kind = int\n"
    kit.write("kit/text.py", f"{alias}\nslug = []  # type: list[Kind]\n\n\ndef f(kind: 'Kind'):\n    return slug\n")
    assert kit.caveman("move", "kit/text.py::slug", "kit/slugs.py", "--along").code == 0
    assert "if TYPE_CHECKING:\n    from kit.text import Kind\n" in kit.read("kit/slugs.py")


def test_a_move_out_of_the_package_needs_a_yes(kit):
    assert "out of the package kit" in move(kit, "slug", to="slugs.py")["message"]


def test_along_takes_what_the_target_needs_by_any_chain(kit):
    needed = "M = 1\nN = M\n\n\ndef slug():\n    return N\n"
    kit.write("kit/text.py", f"{needed}\n\nX = slug()\n")
    assert kit.caveman("move", "kit/text.py::slug", "kit/slugs.py", "--along").code == 0
    assert kit.read("kit/slugs.py") == needed
    assert kit.read("kit/text.py") == "from kit.slugs import slug\n\nX = slug()\n"


@pytest.mark.without("sandbox")
def test_old_findings_move_with_their_code_and_new_imports_are_sorted(kit):
    kit.write("pyproject.toml", '[tool.ruff.lint]\nselect = ["E", "F", "I"]\n[tool.ruff.format]\n')
    kit.write("kit/text.py", 'def slug() -> int:\n    l = "a"\n    return l\n')
    kit.write("kit/user.py", "import os\n\nfrom kit.text import slug\n\nX = os, slug\n")
    checks = {check["name"]: check["detail"] for check in moved(kit, "slug", verify="types")["checks"]}
    assert "1 finding from before" in checks["lint"]
    assert "1 error from before" in checks["types"]
    assert kit.read("kit/text.py") == ""
