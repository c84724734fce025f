"""How long a verdict takes beside the project's own tests, both timed in one run.

The slow suite is generated: 20 modules in one package, each with a test file that waits for 3 s.
The Django application is a checkout of healthchecks with its environment in .venv. Its edits are undone at the end.
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.common import BIN, table, timed, variables
from tests.endpoint import Endpoint, block

_FILES, _SECONDS_A_FILE = 20, 3
_MODULE = "def price_{n}(amount: int) -> int:\n    total = amount * 2\n    total += {n}\n    return total\n"
_TEST = """import time

import pytest

import shop


@pytest.mark.parametrize("amount", range(3))
def test_price(amount):
    time.sleep({pause})
    assert shop.price_{n}(amount) == amount * 2 + {n}
"""
# Each with a harmless change. The first edit of all has to run the whole suite, and is timed apart.
_DJANGO_EDITS = [
    ("hc/lib/date.py::format_duration", "remaining_seconds", "seconds_left"),
    ("hc/lib/badges.py::get_width", "total", "width"),
    (
        "hc/api/views.py::flips_by_uuid",
        "    return flips(request, check)",
        "    found = flips(request, check)\n    return found",
    ),
    ("hc/accounts/views.py::notifications", "ctx", "context"),
    ("hc/front/views.py::copy", "new_name", "copy_name"),
    ("hc/api/models.py::Check.assign_all_channels", "set(channels)", "set(list(channels))"),
]


def _edit(root: Path, python: Path, target: str, old: str, new: str, *flags: str) -> tuple[dict, float]:
    with Endpoint() as endpoint:
        endpoint.will(lambda request: block(request.function.replace(old, new)))
        argv = [BIN / "caveman-fix", target, "change it", "--json", "--yes", "--rounds", "1", *flags]
        done = timed(argv, root, variables(endpoint.url, CAVEMAN_PYTHON=python))
    return json.loads(done.output), done.seconds


def slow_suite() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root, python = Path(folder), Path(sys.executable)
        files = {"pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n'}
        files["shop/__init__.py"] = "".join(f"from shop.part_{n} import price_{n}\n" for n in range(_FILES))
        for n in range(_FILES):
            files[f"shop/part_{n}.py"] = _MODULE.format(n=n)
            files[f"tests/test_{n}.py"] = _TEST.format(n=n, pause=_SECONDS_A_FILE / 3)
        for path, text in files.items():
            (root / path).parent.mkdir(exist_ok=True)
            (root / path).write_text(text)
        whole, rows = timed([python, "-m", "pytest", "-q"], root, variables()).seconds, []

        def step(name: str, n: int, new: str, status: str) -> None:
            result, seconds = _edit(root, python, f"shop/part_{n}.py::price_{n}", "amount * 2", new)
            assert (result["status"], result["evidence"] == "tested") == (status, status == "applied"), result
            rows.append([name, f"{seconds:.1f} s", f"{seconds / whole:.2f}", result["checks"][2]["detail"][:30]])

        step("refuse a first bad edit", 13, "amount * 3", "rejected")
        step("pass a first good edit", 13, "2 * amount", "applied")
        (root / "shop/part_4.py").write_text(_MODULE.format(n=4).replace("total", "price"))
        (root / "shop/part_5.py").write_text(_MODULE.format(n=5) + "\n\ndef unused() -> None:\n    pass\n")
        (root / "README.md").write_text("A shop.\n")
        step("pass an edit after three saves elsewhere", 7, "2 * amount", "applied")
        table(["", "seconds", f"of the suite's {whole:.0f} s", "tests"], rows)


def django(root: Path) -> None:
    python = root / ".venv/bin/python"
    suite = [python, "manage.py", "test", "--noinput"]
    whole = timed(suite, root, variables()).seconds
    rows, ratios = [], []
    for target, old, new in _DJANGO_EDITS:
        result, seconds = _edit(root, python, target, old, new)
        assert result["status"] == "applied", result
        reaching = _modules_that_reach(root, target)
        theirs = timed([*suite, *reaching], root, variables()).seconds
        ratios.append(seconds / theirs)
        passed = re.match(r"[^;]*", result["checks"][2]["detail"])[0]
        rows.append([target, passed, f"{seconds:.1f} s", len(reaching), f"{theirs:.1f} s", f"{ratios[-1]:.2f}"])
    for _ in _DJANGO_EDITS:
        timed([BIN / "caveman", "undo"], root, variables())
    table(["edit", "ours", "seconds", "modules that reach it", "their seconds", "ratio"], rows)
    print(f"The whole suite: {whole:.0f} s. Median ratio of the later edits: {statistics.median(ratios[1:]):.2f}")


def _modules_that_reach(root: Path, target: str) -> list[str]:
    """As the product's own chart has them, since finding them in another way would take a run for each."""
    charts = (json.loads(file.read_text().partition("\n")[2]) for file in (root / ".caveman/baselines").iterdir())
    charts = (cache for cache in charts if isinstance(cache, dict) and "entered" in cache)
    chart = max(charts, key=lambda cache: len(cache["entered"]))
    place = chart["markers"].index(f"{target}#1")
    return [file.removesuffix(".py").replace("/", ".") for file, places in chart["entered"].items() if place in places]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--django", type=Path, metavar="CHECKOUT", help="time this, in place of the slow suite")
    options = parser.parse_args()
    django(options.django.resolve()) if options.django else slow_suite()


if __name__ == "__main__":
    main()
