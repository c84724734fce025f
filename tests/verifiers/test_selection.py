"""Which tests of a slow suite are run. Here every suite counts as slow, and each test file notes that it ran."""

import pytest

from tests.endpoint import replacing
from tests.samples import BREAKS, DOUBLE, KEEPS

pytestmark = pytest.mark.without("types", "sandbox")


OTHER = "def other(x):\n    return x\n"


@pytest.fixture
def slow(project, model, tmp_path, monkeypatch):
    monkeypatch.setattr("verifiers.testing.batches.QUICK_SECONDS", 0)
    note = f"open({str(tmp_path / 'ran')!r}, 'a').write(request.path.stem[5:] + ' ')"
    project.write_all(
        {
            "conftest.py": f"import pytest\n@pytest.fixture(autouse=True)\ndef note(request): {note}\n",
            "calc.py": f"{DOUBLE}\n\n{OTHER}",
            "front.py": "import calc\n\ndef show(x):\n    return x + 2\n",
            "test_calc.py": "import calc\ndef test_it(): assert calc.double(0) == 0\n",
            "test_front.py": "import front\ndef test_it(): assert front.show(2) == 4\n",
        }
    )

    def run(reply, target="calc.py::double", **options):
        (tmp_path / "ran").write_text("")
        model.will(reply)
        result = project.fix(target, rounds=1, yes=True, **options)
        return result, (tmp_path / "ran").read_text().split()

    return run


def test_the_nearest_test_refuses_a_first_edit_alone(project, slow):
    project.write("test_zz_double.py", "from calc import double\ndef test_it(): assert double(2) == 4\n")
    project.write("test_calc.py", "import calc\ndef test_it(): assert calc.other(1)\n")
    result, ran = slow(BREAKS)
    assert result.status == "rejected"
    assert set(ran) == {"zz_double"}


def test_a_save_renews_only_what_it_touches(project, slow):
    assert slow(KEEPS)[1] == ["calc", "front"]
    project.change("front.py", "import calc\n", "import calc  # a comment\n\ndef unused(): pass\n")
    project.write("README.md", "Words.")
    result, ran = slow(replacing("2 * x", "x + x"))
    assert result.evidence == "tested"
    assert ran == ["calc"]
    assert slow(replacing("return x", "return +x"), "calc.py::other")[1] == []

    project.change("front.py", "x + 2", "calc.double(x)")
    result, ran = slow(replacing("x + x", "x * 3"))
    assert result.status == "rejected"
    assert "front" in ran


@pytest.mark.parametrize(
    ("test", "path", "text"),
    [
        ("assert not doctest.testfile('../guide.rst').failed", "guide.rst", ">>> import calc\n>>> calc.double(2)\n4\n"),
        ("assert all(calc.double(2) == 4 for _ in Path('local').glob('*.json'))", "local/a.json", "{}"),
        (
            "assert all(getattr(front, name)(2) == 4 for name in dir(front) if name.startswith('show'))",
            "front.py",
            "import calc\n\ndef show(x):\n    return x + 2\n\ndef show_too(x):\n    return calc.double(x)\n",
        ),
    ],
    ids=["prose", "ignored data", "a new function"],
)
def test_a_save_that_is_usually_harmless_counts_for_a_test_that_goes_looking(project, slow, test, path, text):
    looking = f"import calc, doctest, front\nfrom pathlib import Path\ndef test_it(): {test}\n"
    project.write_all({"tests/test_look.py": looking, ".gitignore": "local/\n", "guide.rst": "", "local/keep": ""})
    assert slow(KEEPS)[0].status == "applied"
    project.write(path, text)
    assert slow(replacing("2 * x", "3 * x"))[0].status == "rejected"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("way.py", "import calc\nWAY = calc.double\n"),
        ("way.cfg", "double"),
        ("test_front.py", "import calc\ndef test_it(): assert calc.double(2) == 4\n"),
    ],
)
def test_a_save_outside_any_function_can_lead_a_test_to_the_edit(project, slow, path, text):
    show = "getattr(calc, open('way.cfg').read(), WAY)(x)"
    project.write("front.py", f"import calc\nfrom way import WAY\n\ndef show(x):\n    return {show}\n")
    project.write_all({"way.py": "WAY = lambda x: 4\n", "way.cfg": "none"})
    assert slow(KEEPS)[0].evidence == "tested"
    project.write(path, text)
    assert slow(replacing("2 * x", "3 * x"))[0].status == "rejected"


HAND_MADE = "_known = {}\ndef four():\n    if not _known:\n        _known[2] = calc.double(2)\n    return _known[2]\n"
POOL = "__import__('multiprocessing').get_context('spawn').Pool(1)"
STARTS = "subprocess.check_output([sys.executable, '-c', 'import calc; print(calc.double(2))'])"


@pytest.mark.parametrize(
    "four",
    [
        pytest.param("@functools.cache\ndef four(): return calc.double(2)\n", id="a standard cache"),
        pytest.param("def slow(): return calc.double(2)\nfour = functools.lru_cache()(slow)\n", id="a cache by a call"),
        pytest.param(HAND_MADE, id="a cache by hand"),
        pytest.param("FOUR = calc.double(2)\ndef four(): return FOUR\n", id="an import"),
        pytest.param(f"def four(): return int({STARTS})\n", id="a subprocess"),
        pytest.param(f"def four():\n    with {POOL} as pool: return pool.apply(calc.double, [2])\n", id="a pool"),
        pytest.param("def four(): return runpy.run_path('calc.py')['double'](2)\n", id="a file run by its path"),
        pytest.param("def four(): return ThreadPoolExecutor().submit(calc.double, 2).result()\n", id="a thread"),
    ],
)
def test_a_test_that_depends_on_the_function_in_a_hidden_way_is_run(project, slow, four):
    imports = "import calc, functools, runpy, subprocess, sys\nfrom concurrent.futures import ThreadPoolExecutor\n"
    project.write_all({"front.py": imports + four, "test_early.py": "import front\ndef test_it(): front.four()\n"})
    project.write("test_front.py", "import front\ndef test_it(): assert front.four() == 4\n")
    assert slow(replacing("return x", "return +x"), "calc.py::other")[0].status == "applied"
    assert slow(BREAKS)[0].status == "rejected"


def test_a_session_fixture_counts_for_the_tests_that_use_it(project, slow):
    fixture = "import calc\n@pytest.fixture(scope='session')\ndef four(): return calc.double(2)\n"
    project.write("conftest.py", project.read("conftest.py") + fixture)
    project.write_all({"test_a.py": "def test_it(four): pass\n", "test_b.py": "def test_it(four): assert four == 4\n"})
    slow(KEEPS)
    assert sorted(slow(replacing("2 * x", "x + x"))[1]) == ["a", "b", "calc"]


SESSION = "@pytest.fixture(scope='session')\n"
MAKER = "def four():\n    made = []\n    return lambda: made[0] if made else made.append(calc.double(2)) or made[0]\n"


@pytest.mark.parametrize(
    "fixtures",
    [
        f"{SESSION}def four():\n    yield lambda: 4\n    assert calc.double(2) == 4\n",
        f"{SESSION}def early(): return calc.double(2)\n{SESSION}def four(request): return request.getfixturevalue('early').conjugate\n",
        f"{SESSION}{MAKER}",
        "import functools\n@functools.cache\ndef load(): return calc.double(2)\n@pytest.fixture\ndef four(): return load\n",
    ],
    ids=["in its teardown", "through another", "that remembers", "with a cache"],
)
def test_a_fixture_that_runs_the_function_at_another_time_counts(project, slow, fixtures):
    project.write("conftest.py", f"import calc, pytest\n@pytest.fixture\ndef early(): pass\n{fixtures}")
    project.write("test_a.py", "def test_early(early): pass\ndef test_it(four): four()\n")
    project.write("test_b.py", "def test_it(four): assert four() == 4\n")
    assert slow(KEEPS)[0].status == "applied"
    assert slow(replacing("2 * x", "3 * x"))[0].status == "rejected"


@pytest.mark.parametrize(
    ("condition", "path", "text"),
    [
        ("os.environ.get('WAY')", "", ""),
        ("open('way.md').read()", "way.md", "double"),
        ("os.path.exists('local.json')", "local.json", "{}"),
        ("pow(0, 1)", "front.py", "def pow(*_): return 1\n"),
        ("max(0, 0) is True", "front.py", "from operator import eq as max\n"),
    ],
    ids=["a variable", "prose", "ignored data", "a new function", "a standard import"],
)
def test_what_the_code_itself_looks_at_can_lead_a_test_to_the_edit(project, slow, monkeypatch, condition, path, text):
    front = f"import calc, os\n\ndef show(x):\n    return calc.double(x) if {condition} else 4\n"
    project.write_all({"front.py": front, "way.md": "", ".gitignore": "local.json\n"})
    assert slow(KEEPS)[0].status == "applied"
    if path:
        project.write(path, front * (path == "front.py") + text)
    else:
        monkeypatch.setenv("WAY", "double")
    assert slow(replacing("2 * x", "3 * x"))[0].status == "rejected"


def test_damage_to_a_modules_state_is_seen(project, slow):
    project.write(
        "calc.py", "BASE = {'n': 1}\n\ndef options():\n    found = dict(BASE)\n    found['n'] = 5\n    return found\n"
    )
    project.write("test_calc.py", "import calc\ndef test_it(): assert calc.options() == {'n': 5}\n")
    project.write("test_front.py", "import calc\ndef test_it(): assert calc.BASE == {'n': 1}\n")
    assert slow(replacing("return found", "return dict(found)"), "calc.py::options")[0].status == "applied"
    assert slow(replacing("dict(BASE)", "BASE"), "calc.py::options")[0].status == "rejected"


@pytest.mark.parametrize("way", ["link", "ignored"])
def test_an_import_through_what_is_not_indexed_is_followed(project, slow, way):
    project.write("test_front.py", "from alias import double\ndef test_it(): assert double(2) == 4\n")
    if way == "link":
        (project.root / "alias.py").symlink_to("calc.py")
    else:
        project.write_all({".gitignore": "alias.py\n", "alias.py": "from calc import double\n"})
    assert slow(BREAKS)[0].status == "rejected"


def test_a_skip_is_believed_only_under_the_same_variables(project, slow, monkeypatch):
    skip = "@pytest.mark.skipif('RUN_SLOW' not in os.environ, reason='slow')"
    project.write("test_front.py", f"import calc, os, pytest\n{skip}\ndef test_it(): assert calc.double(2) == 4\n")
    slow(KEEPS)
    monkeypatch.setenv("RUN_SLOW", "1")
    assert slow(replacing("2 * x", "3 * x"))[0].status == "rejected"


def test_the_budget_cuts_a_run_short_and_says_what_is_left(project, slow):
    project.write("test_front.py", "import calc, time\ndef test_a(): time.sleep(600)\ndef test_b(): pass\n")
    result, _ = slow(KEEPS, test_budget=12)
    assert (result.status, result.evidence) == ("applied", "partly-tested")
    assert "left 1 test file unrun" in result.checks[2].detail


def test_a_quick_suite_runs_whole(project, slow, monkeypatch):
    monkeypatch.setattr("verifiers.testing.batches.QUICK_SECONDS", 600)
    project.write("test_apart.py", "def test_it(): pass\n")
    slow(KEEPS)
    assert slow(replacing("2 * x", "x + x"))[1] == ["apart", "calc", "front"]


SLOW_TESTS = """import calc, pytest, time
{top}
def note(name):
    time.sleep(0.08)
    open({log!r}, "a").write(name + " ")

def test_double({fixture}):
    note("double")
    {first}

def test_other({fixture}):
    note("other")
    {second}
"""


@pytest.fixture
def by_test(project, slow, tmp_path):
    def write(first="assert calc.double(0) == 0", second="assert calc.other(1)", top="", fixture=""):
        text = SLOW_TESTS.format(log=str(tmp_path / "ran"), first=first, second=second, top=top, fixture=fixture)
        project.write_all({"test_calc.py": text, "conftest.py": ""})
        assert slow(KEEPS)[1] == ["double", "other"]

    return write


def test_a_slow_test_runs_only_if_it_reached_the_edit_or_a_save(project, slow, by_test):
    by_test()
    result, ran = slow(replacing("2 * x", "x + x"))
    assert (result.evidence, ran) == ("tested", ["double"])
    assert slow(replacing("return x", "return +x"), "calc.py::other")[1] == ["other"]
    project.change("calc.py", "return +x", "return double(x) == 2")
    result, ran = slow(replacing("x + x", "x * 3"))
    assert result.status == "rejected"
    assert "other" in ran


@pytest.mark.parametrize(
    ("top", "fixture"), [("kept = []", ""), ("@pytest.fixture(scope='module')\ndef kept(): return []", "kept")]
)
@pytest.mark.parametrize(
    "steps",
    [
        ("kept.append(calc.double(2))", "assert kept == [4]"),
        ("kept.append(2)", "assert {*map(calc.double, kept)} <= {4}"),
    ],
)
def test_slow_tests_that_may_hand_things_on_are_not_spared(slow, by_test, top, fixture, steps):
    by_test(*steps, top, fixture)
    assert slow(replacing("2 * x", "3 * x"))[0].status == "rejected"


def test_a_spared_test_runs_after_all_if_another_needs_it(slow, by_test):
    by_test("open('made', 'w').close()", "assert open('made') and calc.other(1)")
    result, ran = slow(replacing("return x", "return +x"), "calc.py::other")
    assert (result.status, result.evidence, ran[-2:]) == ("applied", "tested", ["double", "other"])


@pytest.mark.parametrize(("first", "status"), [("calc.double(2) == 4", "rejected"), ("False", "applied")])
def test_a_batch_stops_at_a_failure_and_goes_on_if_that_is_old(project, slow, first, status):
    for name, condition in {"a": first, "b": "calc.double(0) == 0"}.items():
        project.write(f"test_{name}.py", f"import calc\ndef test_it(): assert {condition}\n")
    result, ran = slow(BREAKS, tests=["test_front.py"])
    assert (result.status, "b" in ran) == (status, status == "applied")


def test_the_run_that_finds_the_failing_tests_teaches_what_the_others_reach(project, slow):
    project.write("test_calc.py", "import calc\ndef test_it(): assert calc.double(2) == 6\n")
    project.write("test_apart.py", "import calc\ndef test_it(): assert calc.other(1)\n")
    assert project.caveman("locate").code == 0
    result, ran = slow(BREAKS)
    assert (result.status, set(ran)) == ("applied", {"calc"})
