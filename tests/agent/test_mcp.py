import asyncio
import os
from contextlib import suppress

import pytest
from mcp import Client, StdioServerParameters

from tests.project import wait_until

CLAMP = "def clamp(value: int, low: int, high: int) -> int:\n    if value < low:\n        return low\n    if {}:\n        return high\n    return value\n"


def test_another_agent_edits_through_the_sdk_without_an_endpoint(shop, tmp_path):
    (tmp_path / "outside.py").write_text("def f():\n    return 1\n")
    before, target = shop.sources(), "shop/money.py::clamp"

    async def session():
        async with Client(
            StdioServerParameters(command="caveman", args=["mcp"], cwd=shop.root, env=dict(os.environ))
        ) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                return result.structured_content or "error: " * result.is_error + result.content[0].text

            names = {tool.name for tool in (await client.list_tools()).tools}
            assert names == {
                *("outline", "context", "callers", "locate", "replace_function", "change", "check", "undo"),
                *("rename", "move", "delete"),
            }
            assert "def charge(customer: Customer" in await call("outline", path="shop")
            context = await call("context", target="shop/orders.py::pay")
            assert "order.paid = amount" in context
            assert "def charge(" in context
            assert "balance -=" not in context
            assert (await call("callers", target="shop/billing.py::charge"))["callers"][0]["function"] == "pay"
            suspects = (await call("locate", text="clamp() ignores its upper limit"))["suspects"]
            assert suspects[0]["target"] == target
            for tool, more in (("context", {}), ("callers", {}), ("replace_function", {"code": "def f(): pass"})):
                refusal = await call(tool, target="../outside.py::f", **more)
                assert refusal.startswith("error: ")
                assert "outside the project" in refusal

            wrong = await call("replace_function", target=target, code=CLAMP.format("value < high"))
            large = await call("replace_function", target=target, code="def clamp(value, low, high):\n    return 0")
            assert wrong["status"] == "rejected"
            assert large["status"] == "held"
            assert shop.sources() == before
            good = await call("replace_function", target=target, code=CLAMP.format("high < value"))
            assert good["status"] == "applied"
            assert good["evidence"] == "tested"
            assert "high < value" in shop.read("shop/money.py")
            assert (await call("undo", id=good["id"]))["targets"] == [target]

    asyncio.run(session())
    assert shop.sources() == before


ADD = "def add(a: int, b: int) -> int:\n    s = a + b\n    t = s\n    return t\n"


def test_a_client_cannot_allow_an_unchecked_edit(project):
    project.write_all({"m.py": ADD, "test_m.py": "import absent_package\nfrom m import add\n"})
    edit = {"target": "m.py::add", "code": ADD.replace("a + b", "a - b")}

    async def session():
        async with served(project) as client:
            held = await client.call_tool("replace_function", edit)
            insisted = await client.call_tool("replace_function", edit | {"allow": ["unchecked"]})
            return held.structured_content["status"], insisted.is_error

    assert asyncio.run(session()) == ("held", True)
    assert project.read("m.py") == ADD


@pytest.mark.without("sandbox")
def test_a_client_refactors_without_retyping(project):
    project.write("m.py", f"ONE = 1\n\n\n{ADD.replace('a + b', 'a + ONE')}\n\ndef spare():\n    return add(1, 2)\n")
    calls = {
        "rename": {"target": "m.py::add", "name": "plus"},
        "move": {"targets": ["m.py::plus"], "path": "n.py", "along": True},
        "delete": {"targets": ["m.py::spare"]},
    }

    async def session():
        async with served(project, "--verify", "syntax") as client:
            return [(await client.call_tool(*call)).structured_content["status"] for call in calls.items()]

    assert asyncio.run(session()) == ["applied"] * 3
    assert project.read("m.py") == ""
    assert project.read("n.py").startswith("ONE = 1\n\n\ndef plus(")


def served(project, *options):
    """From another folder, as a desktop client starts it."""
    arguments = ["mcp", "--project", str(project.root), *options]
    return Client(
        StdioServerParameters(command="caveman", args=arguments, cwd=project.root.parent, env=dict(os.environ))
    )


def test_a_change_of_several_parts_lands_with_its_tests_and_gives_its_proof(project):
    project.write("m.py", ADD)
    before = project.sources()
    parts = [
        {"target": "m.py::CAP", "code": "CAP = 9", "new": True},
        {"target": "m.py::add", "code": ADD.replace("t = s", "t = min(s, CAP)")},
    ]

    async def session():
        async with served(project) as client:

            async def change(claim):
                test = {
                    "path": "tests/test_m.py",
                    "code": f"from m import add\n\ndef test_cap():\n    assert {claim}\n",
                }
                return (await client.call_tool("change", {"parts": parts, "tests": [test]})).structured_content

            statuses = [(await change(claim))["status"] for claim in ("add(1, 1) == 2", "add(9, 9) == 18")]
            assert statuses == ["held", "rejected"]
            assert project.sources() == before
            return await change("add(9, 9) == 9")

    result = asyncio.run(session())
    assert result["status"] == "applied"
    assert result["proof"]["tests"] == ["tests/test_m.py::test_cap"]
    assert project.read("m.py").startswith("CAP = 9\n")
    assert result["proof"]["mutants"]["killed"]
    assert project.caveman("undo").code == 0
    assert project.sources() == before


def test_a_change_that_was_made_in_another_way_is_checked(project):
    project.write_all({"m.py": ADD, "test_m.py": "from m import add\n\ndef test_add():\n    assert add(1, 2) == 3\n"})
    project.commit_all()
    project.write("m.py", ADD.replace("a + b", "a - b"))

    async def session():
        async with served(project) as client:
            return [await client.call_tool("check", arguments) for arguments in ({}, {"since": "nowhere"})]

    broken, unknown = asyncio.run(session())
    assert not broken.is_error
    assert "test_m.py::test_add" in broken.content[0].text
    assert unknown.is_error
    assert "nowhere" in unknown.content[0].text


def test_the_reading_tools_say_so_and_a_missing_project_is_named(project):
    async def session():
        async with served(project) as client:
            return (await client.list_tools()).tools

    reading = {tool.name: tool.annotations.read_only_hint for tool in asyncio.run(session())}
    assert {name for name in reading if reading[name]} == {"outline", "context", "callers"}
    ran = project.caveman("mcp", "--project", "nowhere")
    assert ran.code == 2
    assert "nowhere" in ran.err


@pytest.mark.parametrize("how", ["cancels", "leaves"])
def test_a_call_shows_progress_and_once_given_up_writes_nothing(project, tmp_path, capfd, how):
    started, go_on = tmp_path / "started", tmp_path / "go on"
    project.write("m.py", ADD)
    project.write(
        "test_m.py",
        f"""
        import os, time
        from m import add

        def test_add():
            open({str(started)!r}, "w").close()
            while not os.path.exists({str(go_on)!r}):
                time.sleep(0.02)
            assert add(1, 2) == 3
        """,
    )
    steps = []

    def statuses():
        return [run["status"] for run in project.caveman("log", "--json").json["runs"]]

    async def on_progress(progress, total, message):
        steps.append(message)

    async def session():
        async with served(project) as client:
            arguments = {"target": "m.py::add", "code": ADD.replace("a + b", "b + a")}
            call = asyncio.create_task(client.call_tool("replace_function", arguments, progress_callback=on_progress))
            await asyncio.to_thread(wait_until, lambda: started.exists() and any(steps))
            if how == "cancels":
                call.cancel()
                assert not (await client.call_tool("outline", {})).is_error
                go_on.touch()
                await asyncio.to_thread(wait_until, lambda: statuses() != ["unfinished"])
        with suppress(BaseException):
            await call

    asyncio.run(session())
    assert project.read("m.py") == ADD
    assert statuses() == ["error"]
    assert "Traceback" not in capfd.readouterr().err


def test_allow_and_force_do_what_their_options_do(project):
    project.write("m.py", f"from typing import final\n\n\n@final\n{ADD}")
    before = project.read("m.py")

    async def session():
        async with served(project, "--yes", "--verify", "syntax") as client:

            async def replace(code, **more):
                return await client.call_tool("replace_function", {"target": "m.py::add", "code": code, **more})

            plain = "@staticmethod\n" + ADD.replace("b: int", "b: int, c: int = 0")
            assert "--allow decorators" in (await replace(plain)).structured_content["message"]
            assert "must be one of" in (await replace(plain, allow=["all"])).content[0].text
            assert (await replace(plain, allow=["decorators"])).structured_content["status"] == "applied"
            project.write("user.py", "from m import add\n\n\ndef use() -> int:\n    return add(1, 2, c=3)\n")
            assert "--force" in (await client.call_tool("undo", {})).structured_content["refusals"][0]
            assert (await client.call_tool("undo", {"force": True})).structured_content["targets"] == ["m.py::add"]

    asyncio.run(session())
    assert project.read("m.py") == before


def test_a_file_and_a_setting_that_change_between_two_calls_are_seen(project):
    project.write("m.py", ADD)
    edit = {"target": "m.py::add", "code": ADD.replace("a + b", "b + a"), "dry_run": True}

    async def session():
        async with served(project, "--verify", "syntax") as client:

            async def callers_and_status():
                found = await client.call_tool("callers", {"target": "m.py::add"})
                tried = await client.call_tool("replace_function", edit)
                paths = [use["path"] for use in found.structured_content["callers"]]
                return paths, tried.structured_content["status"]

            assert await callers_and_status() == ([], "proposed")
            project.write_all({"user.py": "from m import add\n\nadd(1, 2)\n", "caveman.toml": "max_diff = 0\n"})
            assert await callers_and_status() == (["user.py"], "held")

    asyncio.run(session())
