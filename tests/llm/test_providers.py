"""Each way in which an "OpenAI-compatible" endpoint differs from the next, and the settings that reach it."""

import gzip
import itertools
import json
import sys
import time
from email.utils import formatdate

import pytest

from caveman_refactor.llm.local.weights import choose_gguf
from tests.endpoint import Answer, Endpoint, block, completion, events, fault
from tests.project import KEY

pytestmark = pytest.mark.without("types", "sandbox")


GOOD = block("def f():\n    return 2")
WRONG = block("def f():\n    return 666")
AT_ONCE = {"retry-after-ms": "1"}
STREAM = {"Content-Type": "text/event-stream"}


@pytest.fixture
def ask(project):
    def ask(**settings):
        project.write("m.py", "def f():\n    return 1\n")
        return project.quick_fix("m.py::f", **settings)

    return ask


@pytest.mark.parametrize(
    "first",
    [
        *(fault(status, "later", AT_ONCE) for status in (408, 409, 429, 500, 529)),
        fault(429, "later", {"Retry-After": "0"}),
        fault(429, "later", {"Retry-After": formatdate(0, usegmt=True)}),
        fault(503, "Loading model"),
        Answer(200, {"error": {"message": "upstream", "code": 502}}),
        events({"choices": [{"delta": {"content": WRONG}}]}, {"error": {"message": "overloaded"}}),
        events({"choices": [{"delta": {"content": WRONG}}]}),
    ],
)
def test_a_passing_fault_is_retried_and_costs_no_round(ask, model, first):
    model.will(first, GOOD)
    result = ask()
    assert result.status == "applied"
    assert result.rounds == 1
    assert len(model.received) == 2
    assert "666" not in result.diff


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (fault(401, f"Bad key {KEY}"), "Check the key from CAVEMAN_API_KEY"),
        (fault(402, "Top up"), "Top up"),
        (fault(429, "No credit", code="insufficient_quota"), "No credit"),
        (fault(429, "Tomorrow", {"Retry-After": "86400"}), "wait of 86400 s"),
        (Answer(400, {"object": "error", "message": "Flat", "code": 400}), "Flat"),
        (Answer(400, [{"error": {"message": "In a list"}}]), "In a list"),
        (Answer(403, "<html><h1>Blocked</h1></html>"), ": Blocked"),
        (Answer(404, "nothing"), "ends in /v1"),
        (Answer(200, "<html>Welcome</html>"), "not in the chat format"),
        (fault(400, "Too much", type="exceed_context_size_error"), "context window"),
    ],
)
def test_a_lasting_fault_is_named_with_its_url_and_not_retried(ask, model, answer, said):
    model.will(answer)
    result = ask()
    assert result.exit_code == 4
    assert len(model.received) == 1
    assert said in result.message
    assert model.url in result.message
    assert KEY not in result.message


def test_refused_fields_are_renamed_or_dropped_and_remembered(ask, model):
    def strict(request):
        if "max_tokens" in request.body:
            return fault(400, "Unsupported parameter", param="max_tokens")
        return fault(400, "`temperature` is deprecated for this model") if "temperature" in request.body else GOOD

    model.will(strict)
    assert [ask().status, ask().status, len(model.received)] == ["applied", "applied", 4]
    assert model.received[-1].body["max_completion_tokens"] == 4096


def test_a_server_that_counts_the_room_asked_for_is_asked_for_less(ask, model):
    model.will(lambda r: GOOD if r.body["max_tokens"] < 2000 else fault(400, "maximum context length is 2048 tokens"))
    assert ask().status == "applied"


@pytest.mark.parametrize(
    "first",
    [
        completion(None),
        completion(None, refusal="I cannot"),
        completion(WRONG, "content_filter"),
        completion(WRONG, "tool_calls"),
        completion("", "length", reasoning_content=WRONG),
        completion(None, reasoning=WRONG),
        f"<think>{WRONG}",
    ],
)
def test_only_a_finished_answer_is_code_and_reasoning_is_never_sent_back(ask, model, first):
    model.will(first, GOOD)
    result = ask()
    assert (result.status, result.rounds) == ("applied", 2)
    assert "666" not in result.diff + model.received[1].prompt


def test_an_answer_that_is_not_streamed(ask, model):
    model.will(Answer(200, {"choices": [{"message": {"content": GOOD}, "finish_reason": "stop"}]}))
    result = ask()
    assert result.status == "applied"
    assert result.usage.prompt_tokens > 0


def test_keep_alives_do_not_outlast_the_deadline(ask, model):
    model.will(Answer(200, (time.sleep(0.02) or ": wait\n\n" for _ in itertools.count()), STREAM))
    assert "request_timeout" in ask(request_timeout=0.3).message


def event(payload):
    return f"data: {json.dumps(payload)}\n\n"


FILLER = "x" * 50_000


@pytest.mark.parametrize(
    ("status", "headers", "wire", "chunk", "said", "most_mb"),
    [
        (200, STREAM, "chat", event({"choices": [{"delta": {"content": FILLER}}]}), "1,000,000 characters", 1),
        (200, STREAM, "chat", event({"choices": [{"delta": {"reasoning": FILLER}}]}), "1,000,000 characters", 1),
        (200, STREAM, "responses", event({"type": "response.reasoning_text.delta", "delta": FILLER}), "1,000,000", 1),
        (200, STREAM, "chat", event({"choices": [], "padding": FILLER}), "64 MB in one stream", 64),
        (200, STREAM, "chat", FILLER, "8 MB in one piece", 8),
        (200, STREAM, "chat", f"data: {FILLER}\n", "8 MB in one piece", 8),
        (200, {}, "chat", FILLER, "8 MB in one piece", 8),
        (400, {}, "chat", FILLER, "answered 400: xxx", 1),
    ],
    ids=["text", "reasoning", "responses", "other fields", "a line", "an event", "not streamed", "an error"],
)
def test_an_endless_answer_is_cut_off_and_not_retried(ask, model, status, headers, wire, chunk, said, most_mb):
    sent = itertools.count()
    model.will(Answer(status, (chunk for _ in itertools.takewhile(lambda n: n < 3000, sent)), headers))
    result = ask(wire=wire)
    assert result.exit_code == 4, result.message
    assert said in result.message
    assert len(model.received) == 1
    assert next(sent) * len(chunk) < (most_mb + 20) * 1e6  # the sockets hold some too


def test_a_compressed_answer_is_measured_unpacked(ask, model):
    def packed(text):
        body = json.dumps({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})
        return Answer(200, iter([gzip.compress(body.encode())]), {"Content-Encoding": "gzip"})

    model.will(packed(GOOD), packed(GOOD + " " * 9_000_000))
    assert ask().status == "applied"
    assert "8 MB" in ask().message


def test_a_line_separator_does_not_split_an_event(ask, model):
    choice = {"delta": {"content": f"Here\u2028it is:\n{GOOD}"}, "finish_reason": "stop"}
    model.will(Answer(200, f"data: {json.dumps({'choices': [choice]}, ensure_ascii=False)}\n\n", STREAM))
    assert ask().status == "applied"


@pytest.mark.parametrize(("total", "received"), [(1016, 996), (444, 424), (None, 424)])
def test_thinking_that_shows_only_in_the_total_is_counted(ask, model, total, received):
    usage = {"prompt_tokens": 20, "completion_tokens": 424, "total_tokens": total}
    model.will(events({"choices": [{"delta": {"content": GOOD}, "finish_reason": "stop"}], "usage": usage}))
    assert ask().usage.completion_tokens == received


def gemini_limit(delay, quota="GenerateRequestsPerMinutePerProjectPerModel"):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]
    return Answer(429, [{"error": {"code": 429, "message": "You exceeded your current quota", "details": details}}])


def test_geminis_retry_delay_is_waited_for_but_not_a_quota_for_the_day(ask, model):
    times = []
    model.will(lambda _: times.append(time.monotonic()) or (GOOD if times[1:] else gemini_limit("1.5s")))
    assert ask().status == "applied"
    assert times[1] - times[0] >= 1.5
    model.will(gemini_limit("0s", "GenerateRequestsPerDayPerProjectPerModel"))
    assert ask().exit_code == 4
    assert len(model.received) == 1


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens=4096 cannot be greater than max_model_len=max_total_tokens=512. Please request fewer output tokens.",
        "'max_tokens' or 'max_completion_tokens' is too large: 4096. This model's maximum context length is 512 tokens",
        "`max_tokens` must be less than or equal to `512`",
    ],
)
def test_a_small_window_is_not_taken_for_a_refused_field(ask, model, message):
    refusal = fault(400, message, param="max_tokens")
    model.will(lambda request: GOOD if request.body["max_tokens"] < 200 else refusal)
    assert ask().status == "applied"
    model.will(refusal)
    assert message[:40] in ask().message
    assert all("max_tokens" in request.body for request in model.received)


def from_upstream(raw):
    return fault(400, "Provider returned error", code=400, metadata={"provider_name": "Acme", "raw": raw})


@pytest.mark.parametrize(
    "raw", ["No such region", {"message": "No such region"}, '{"error": {"message": "No such region"}}']
)
def test_openrouters_upstream_reason_is_shown(ask, model, raw):
    model.will(from_upstream(raw))
    assert "Acme: No such region" in ask().message


def test_openrouters_upstream_reason_is_acted_on(ask, model):
    refusal = from_upstream(json.dumps({"error": {"message": "Unsupported value", "param": "temperature"}}))
    model.will(lambda request: refusal if "temperature" in request.body else GOOD)
    assert ask().status == "applied"
    model.will(events({"choices": [{"delta": {}, "finish_reason": "error", "native_finish_reason": "RECITATION"}]}))
    assert "recitation" in ask(rounds=1).errors[0]


def test_moderation_of_some_functions_blames_no_key_and_stops_no_batch(project, model):
    project.write("m.py", "".join(f"def f{n}():\n    return 1\n" for n in range(5)))
    flagged = fault(403, "Your input was flagged", metadata={"reasons": ["violence"], "flagged_input": "..."})
    model.will(*[flagged] * 4, lambda request: block(request.function.replace("return 1", "return 2")))
    rows = project.caveman("batch", "m.py::*", "-m", "go", "-j", "1", "--verify", "syntax", "--yes", "--json").rows
    assert sorted(row["status"] for row in rows) == ["applied", *["error"] * 4]
    assert all("violence" in row["message"] and "key" not in row["message"] for row in rows if row["status"] == "error")


PARTS = [f"Q8_0/m-Q8_0-0000{n}-of-00002.gguf" for n in (1, 2)]
GGUFS = ["m-BF16.gguf", "m-F16.gguf", "m-Q2_K_L.gguf", "m-Q4_K_M.gguf", "m-UD-Q4_K_XL.gguf", "mmproj-F32.gguf", *PARTS]


@pytest.mark.parametrize(
    ("quantisation", "chosen"),
    [
        ("f16", ["m-F16.gguf"]),
        ("bf16", ["m-BF16.gguf"]),
        ("UD-Q4_K_XL", ["m-UD-Q4_K_XL.gguf"]),
        ("", ["m-Q4_K_M.gguf"]),
        ("q8_0", PARTS),
        ("q2_k", []),
        ("f32", []),
    ],
)
def test_a_quantisation_names_exactly_its_files(quantisation, chosen):
    assert choose_gguf(GGUFS, quantisation) == chosen


def test_a_quantisation_with_a_hyphen_is_the_value_of_local(project):
    ran = project.caveman("doctor", "--local", "owner/name:UD-Q4_K_XL")
    assert ["local", "owner/name:UD-Q4_K_XL", "--local"] in map(str.split, ran.out.splitlines())
    assert "no hub repository" not in ran.out


def test_a_prompt_that_the_server_cut_gets_a_warning(project, model):
    project.write("m.py", "def f():\n" + "    x = 1 + 1\n" * 400)
    model.will(completion(GOOD, prompt_tokens=200))
    assert "context window" in project.caveman("fix", "m.py::f", "change it", "--verify", "syntax").err


def test_the_responses_wire(ask, model):
    def response(status, text):
        output = [{"type": "reasoning"}, {"type": "message", "content": [{"type": "output_text", "text": text}]}]
        return {"status": status, "output": output, "usage": {"input_tokens": 7, "output_tokens": 3}}

    model.will(Answer(200, response("incomplete", WRONG)), events({"response": response("completed", GOOD)}))
    result, first = ask(wire="responses"), model.received[0]
    assert result.status == "applied"
    assert result.usage.total == 20
    assert "666" not in result.diff
    assert first.path == "/v1/responses"
    assert not (first.body["store"])
    assert first.body["max_output_tokens"] == 4096


def test_the_users_url_headers_and_fields_are_sent_as_given(ask, model, user_settings):
    user_settings.write_text('api_key_header = "api-key"\nheaders = {X-Team = "a"}\nextra_body = {seed = 1}\n')
    model.will(GOOD)
    ask(api_base=f"{model.url}/deployments/d/?api-version=1", prediction=True, top_p=0.5)
    [request] = model.received
    assert request.path == "/v1/deployments/d/chat/completions?api-version=1"
    assert [request.headers[name] for name in ("api-key", "X-Team", "Authorization")] == [KEY, "a", None]
    assert request.body["seed"] == 1
    assert request.body["top_p"] == 0.5
    assert request.body["prediction"]["content"] == "def f():\n    return 1\n"


def test_a_proxy_variable_is_honoured(ask, model, monkeypatch):
    with Endpoint(GOOD) as proxy:
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        assert ask().status == "applied"
    assert proxy.received[0].path == f"{model.url}/chat/completions"
    assert model.received == []


@pytest.mark.parametrize(
    ("seconds", "first", "keys"), [(3600, "No.", "11"), (200, "No.", "12"), (3600, fault(401, "old"), "12")]
)
def test_a_key_command_runs_again_near_expiry_and_on_401(ask, model, monkeypatch, tmp_path, seconds, first, keys):
    monkeypatch.delenv("CAVEMAN_API_KEY")
    answer = json.dumps({"token": "key-%d", "expires_in": seconds})
    script = f"file = open({str(tmp_path / 'count')!r}, 'a'); file.write('.'); print({answer!r} % file.tell())"
    model.will(first, GOOD)
    assert ask(api_key_command=[sys.executable, "-c", script]).status == "applied"
    assert [request.headers["Authorization"] for request in model.received] == [f"Bearer key-{n}" for n in keys]


def test_escalation_comes_after_failure_and_each_key_stays_with_its_endpoint(ask, model, user_settings):
    with Endpoint(GOOD) as strong:
        user_settings.write_text(f'[profiles.strong]\napi_base = "{strong.url}"\nmodel = "large"\n')
        model.will(GOOD, "No.")
        assert ask(escalate="strong").rounds == 1
        assert strong.received == []
        assert ask(escalate="strong", rounds=1).status == "applied"
    assert strong.received[0].body["model"] == "large"
    assert strong.received[0].headers["Authorization"] is None


def test_openai_variables_serve_only_as_a_pair(ask, model, monkeypatch):
    model.will(GOOD)
    monkeypatch.delenv("CAVEMAN_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another")
    ask()
    monkeypatch.delenv("CAVEMAN_API_BASE")
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    ask()
    assert [request.headers["Authorization"] for request in model.received] == [None, "Bearer meant-for-another"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('api_base = "http://127.0.0.1:1/v1"', "may not set api_base"),
        ('api-key-command = "true"', "may not set api_key_command"),
        ("headers = {a = 'b'}", "may not set headers"),
        ("max_dif = 1", "Did you mean max_diff?"),
        ("rounds = 0", "at least 1"),
        ("rounds = ", "not valid TOML"),
    ],
)
def test_a_bad_project_setting_is_named(ask, project, model, line, said):
    project.write("pyproject.toml", f"[tool.caveman]\n{line}\n")
    result = ask()
    assert result.exit_code == 2
    assert said in result.message
    assert model.received == []


def test_doctor_shows_where_each_setting_came_from_but_no_key(project, model, user_settings, monkeypatch):
    user_settings.write_text("rounds = 2\nbudget = 900\njobs = 3\n")
    project.write("caveman.toml", "\ufeffrounds = 3\r\nbudget = 800\r\n")
    monkeypatch.setenv("CAVEMAN_ROUNDS", "4")
    model.will("ok")
    ran = project.caveman("doctor", "--model", "chosen", "-v")
    rows = {words[0]: " ".join(words[1:]) for words in map(str.split, reversed(ran.out.splitlines())) if words}
    assert [rows[name] for name in ("model", "rounds", "budget")] == [
        "chosen --model",
        "4 CAVEMAN_ROUNDS",
        "800 budget in caveman.toml",
    ]
    assert ran.code == 0
    assert f"{model.url}/chat/completions -> 200" in ran.err
    assert KEY not in ran.out + ran.err


def test_the_key_of_a_profile_that_is_not_in_force_does_not_reach_the_tests(project, model, user_settings, monkeypatch):
    user_settings.write_text('[profiles.strong]\napi_base = "http://127.0.0.1:1/v1"\napi_key_env = "STRONG"\n')
    monkeypatch.setenv("STRONG", "a-key-of-the-other-endpoint")
    test = "import os\nfrom k import f\n\n\ndef test_f():\n    assert f() == os.environ.get('STRONG', 'absent')\n"
    project.write_all({"k.py": "def f():\n    return 'x'\n", "test_k.py": test})
    model.will("```\ndef f():\n    return 'absent'\n```")
    assert project.fix("k.py::f", escalate="strong", tests=["test_k.py"], yes=True, retries=0).status == "applied"


def test_a_misspelt_variable_is_named(project, monkeypatch):
    monkeypatch.setenv("CAVEMAN_SANDBX", "required")
    assert "CAVEMAN_SANDBX is no setting. Did you mean CAVEMAN_SANDBOX?" in project.caveman("log").err
