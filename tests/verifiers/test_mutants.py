"""Mutants that are tried in forks of one runner, or compiled in at once, fare as they do by themselves."""

import pytest

from tests.endpoint import block
from tests.tools import needs_go
from verifiers.toolchains.base import Patience, Toolchain
from verifiers.toolchains.go import GoTools
from verifiers.toolchains.python import PythonTools

pytestmark = pytest.mark.without("types", "sandbox")

LOOP = """def steps(n, by=1):
    count = 0
    while n > 0:
        n -= by
        count += 1
    if count > 100:
        return 100
    return count
"""
STUB = "def steps(n, by=2):\n    return 0\n"
DIRECT = "from m import steps\n\ndef test_steps():\n    assert steps(3) == 3\n"
IN_A_CHILD = """import subprocess, sys

def test_steps():
    assert subprocess.check_output([sys.executable, "-c", "import m; print(m.steps(3))"], timeout=1) == b"3\\n"
"""
ON_IMPORT = "from m import steps\n\nTHREE = steps(3)\n\ndef test_steps():\n    assert THREE == 3\n"
ONCE_ONLY = f"data = open(__file__)\n{DIRECT}    assert data.read()\n"
OTHER = "\ndef test_many():\n    import m\n    assert m.steps(500) in (0, 100)\n"


def prove(project, model, test):
    project.write_all({"m.py": STUB, "test_m.py": test + OTHER})
    model.will(block(LOOP))
    options = ["--test", "test_m.py::test_steps", "--prove", "--yes", "--dry-run", "--json", "--timings"]
    result = project.caveman("fix", "m.py::steps", "count", *options).json
    return result["proof"]["mutants"], {timing["stage"]: timing["processes"] for timing in result["timings"]}


@pytest.mark.parametrize(
    "test", [DIRECT, IN_A_CHILD, ON_IMPORT, ONCE_ONLY], ids=["direct", "child", "on_import", "once"]
)
def test_forks_give_the_same_score_in_fewer_starts(project, model, monkeypatch, tmp_path, test):
    monkeypatch.setattr("verifiers.proof.mutants._PATIENCE", Patience(grace=1, slowdown=3))
    forked, few = prove(project, model, test)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another cache"))
    monkeypatch.setattr(PythonTools, "try_mutants", lambda *_: {})
    apart, many = prove(project, model, test)
    assert forked == apart
    assert 0 < forked["killed"] < forked["tried"]
    assert few["mutants"] <= (many["mutants"] + 1 if test in (ON_IMPORT, ONCE_ONLY) else many["mutants"] / 2)


GO_FEE = """func Fee(hours int, name string) (fee int) {
	label := name + "!"
	if hours > 2 {
		return len(label) + hours
	}
	return 0
}
"""
GO_TEST = (
    'package m\n\nimport "testing"\n\nfunc TestFee(t *testing.T) {\n\tif Fee(5, "a") != 7 {\n\t\tt.Fail()\n\t}\n}\n'
)


@needs_go
def test_go_mutants_that_are_compiled_in_give_the_same_score(project, model, monkeypatch, tmp_path):
    stub = "package m\n\nfunc Fee(hours int, name string) (fee int) {\n\treturn -1\n}\n"
    project.write_all({"go.mod": "module m\n\ngo 1.21\n", "m.go": stub, "m_test.go": GO_TEST})
    model.will(block(GO_FEE))
    compiled, compile_in = [], GoTools.compile_in

    def score(way):
        monkeypatch.setattr(GoTools, "compile_in", lambda *given: compiled.append(way(*given)) or compiled[-1])
        monkeypatch.setenv("WAY", way.__qualname__)  # so that no verdict is remembered
        return project.fix("m.go::Fee", tests=["m_test.go::TestFee"], prove=True, yes=True, dry_run=True).proof.mutants

    together = score(compile_in)
    assert together == score(Toolchain.compile_in)
    assert 0 < together.killed < together.tried == len(compiled[0][1])
