"""No secret leaves the process. Every value here is made up."""

import pytest

from caveman_refactor.project.redaction import Redactor
from tests.endpoint import replacing

pytestmark = pytest.mark.without("types", "sandbox")


SECRET = "q8Zr4Lm2Xw7Tn5Kd9Bv3Hs6J"
SIGNING = 'def sign(token):\n    kind = "Bearer"\n    return kind + " " + token\n'


@pytest.mark.parametrize("home", ["environment", ".env", "backend/.env.local"])
def test_a_secret_that_a_failing_test_prints_goes_nowhere(project, model, monkeypatch, home):
    reading = f"open({home!r}).read().split('=')[1].strip()"
    if home == "environment":
        monkeypatch.setenv("DEPLOY_TOKEN", SECRET)
        reading = "os.environ['DEPLOY_TOKEN']"
    else:
        project.write(home, f"export DEPLOY_TOKEN={SECRET}\n")
    test = f"import os\nfrom m import sign\ndef test_it():\n    assert sign({reading} * 3).startswith('Bearer')\n"
    project.write_all({"m.py": SIGNING, "test_m.py": test})
    model.will(replacing("Bearer", "Token"))
    ran = project.caveman("fix", "m.py::sign", "change it", "--rounds", "2")
    places = {
        "terminal": ran.out + ran.err,
        "request": model.received[1].prompt,
        "journal": (project.root / ".caveman/journal.sqlite").read_bytes().decode("latin-1"),
    }
    assert [name for name, text in places.items() if "[redacted]" not in text] == []
    assert [name for name, text in places.items() if SECRET[:10] in text or SECRET[-10:] in text] == []


def test_the_function_itself_is_sent_and_shown_as_it_is(project, model):
    project.write("m.py", "def connect():\n    url = 'db://me:hunter22@host'\n    return url\n")
    model.will(replacing("return url", "return url.strip()"))
    result = project.quick_fix("m.py::connect")
    assert result.status == "applied"
    assert "hunter22" in result.diff


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        (f"got {SECRET[:13]}...{SECRET[-12:]}!", "got [redacted]!"),
        (f"{SECRET[5:20]}", "[redacted]"),
        ("a correct hors...ttery staple b", "a [redacted] b"),
        ("x ghp_" + "a1" * 18, "x [redacted]"),
        ("Bearer " + "a1" * 10, "Bearer [redacted]"),
        ("db://me:hunter22@host", "db://me:[redacted]@host"),
        ("-----BEGIN PRIVATE KEY-----\n" + "A" * 64 + "\n-----END", "-----BEGIN PRIVATE KEY-----[redacted]-----END"),
        ("db://me:{password}@host, sk-learn, a horse", "db://me:{password}@host, sk-learn, a horse"),
    ],
)
def test_a_secret_is_known_by_a_piece_of_it_or_by_its_form(text, redacted):
    assert Redactor([SECRET, "correct horse battery staple"])(text) == redacted


def test_placeholders_and_paths_are_no_secrets(project, monkeypatch):
    monkeypatch.setenv("SIGNING_KEY", "/etc/keys/one")
    project.write(".env", "DB_PASSWORD=postgres\nAUTH_BACKEND=accounts.Backend2\n")
    text = "postgres accounts.Backend2 /etc/keys/one"
    assert Redactor.for_project(project.root, ())(text) == text
