import asyncio
import os

from mcp import Client, StdioServerParameters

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
            assert names == {"outline", "context", "callers", "replace_function", "undo"}
            assert "def charge(customer: Customer" in await call("outline", path="shop")
            context = await call("context", target="shop/orders.py::pay")
            assert "order.paid = amount" in context and "def charge(" in context and "balance -=" not in context
            assert (await call("callers", target="shop/billing.py::charge"))["callers"][0]["function"] == "pay"
            for tool, more in (("context", {}), ("callers", {}), ("replace_function", {"code": "def f(): pass"})):
                refusal = await call(tool, target="../outside.py::f", **more)
                assert refusal.startswith("error: ") and "outside the project" in refusal

            wrong = await call("replace_function", target=target, code=CLAMP.format("value < high"))
            large = await call("replace_function", target=target, code="def clamp(value, low, high):\n    return 0")
            assert (wrong["status"], large["status"], shop.sources()) == ("rejected", "held", before)
            good = await call("replace_function", target=target, code=CLAMP.format("high < value"))
            assert (good["status"], good["evidence"], "high < value" in shop.read("shop/money.py")) == (
                "applied",
                "tested",
                True,
            )
            assert (await call("undo", id=good["id"]))["targets"] == [target]

    asyncio.run(session())
    assert shop.sources() == before
