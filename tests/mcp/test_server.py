"""The MCP server, through the SDK's own client."""

import asyncio
import sys

import pytest
from mcp import Client, StdioServerParameters

import hornwork
from hornwork.mcp.server import create_server
from tests.support.harness import RunHarness
from tests.support.plan_builders import make_checked_plan, make_file_input, make_model_job
from tests.support.short_form_harness import ShortFormHarness

OPERATOR_TOOLS = {"judge", "waive", "cancel", "rerun", "amend"}


async def call_tool(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def get_error(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


def run_session(server, scenario):
    async def run():
        async with Client(server) as client:
            return await scenario(client)

    return asyncio.run(run())


def test_an_agent_goes_through_a_refusal_to_publication_on_stdio(tmp_path):
    harness = ShortFormHarness(
        tmp_path,
        {"note": {"contract": "contract.yaml", "inputs": {"topic": {"file": "topic.md"}}}},
        files={"contract.yaml": "sections: [Summary]\n", "topic.md": "Écluses\n"},
        publish=str(tmp_path / "published"),
    )
    good_text = "## Summary\n\nÉcluses lift boats.\n"

    async def scenario(client):
        assert (await call_tool(client, "preview"))["will_cost"] == ["note"]
        assert (await call_tool(client, "advance"))["open_attempts"] == ["note@1"]
        handout = await call_tool(client, "handout", attempt="note@1")
        assert (handout["instruction"], handout["inputs"]["topic"]) == ("Write it.\n", "file")
        topic = await call_tool(client, "read-input", attempt="note@1", name="topic")
        assert topic["content"] == "Écluses\n"
        draft = {"attempt": "note@1", "outputs": {"note": "No heading.\n"}}
        assert not (await call_tool(client, "check-output", **draft))["passed"]
        assert (await call_tool(client, "submit", **draft))["open_attempts"] == ["note@2"]
        (refusal,) = (await call_tool(client, "status"))["refusals"]
        assert "Summary" in (await call_tool(client, "show", name=refusal["id"]))["findings"]
        assert (await call_tool(client, "why", name="note@2"))["state"] == "open"
        retry = {"attempt": "note@2"}
        findings = await call_tool(client, "read-input", **retry, name="refusal")
        assert "Summary" in findings["content"]
        previous = await call_tool(client, "read-input", **retry, name="note", previous=True)
        assert previous["content"] == "No heading.\n"
        retry["outputs"] = {"note": good_text}
        assert (await call_tool(client, "check-output", **retry))["passed"]
        status = await call_tool(client, "submit", **retry, model="m-1", usage={"cost_usd": 0.5})
        assert (status["condition"], status["stops"]) == ("publishable", [])
        assert "-No heading." in (await call_tool(client, "diff", old="note"))["lines"]
        events = (await call_tool(client, "log", job="note"))["events"]
        assert [event["usage"]["cost_usd"] for event in events if event["usage"]] == [0.5]

    arguments = ["-m", "hornwork", "mcp", str(harness.run)]
    run_session(StdioServerParameters(command=sys.executable, args=arguments), scenario)
    assert (tmp_path / "published" / "note.md").read_text() == good_text


def test_only_what_a_handout_names_can_be_read_or_written(tmp_path):
    files = {"source/a.py": "0123456789", "source/b.bin": b"\xff\x00", "source/.env": "hidden"}
    files |= {"source/.gitignore": "ignored.py\n", "source/ignored.py": "", "other.md": ""}
    plan = make_checked_plan(writer=make_model_job("report", source=make_file_input("source")))
    harness = RunHarness(tmp_path, plan, files=files)
    harness.advance()
    source = {"attempt": "writer@1", "name": "source"}

    async def scenario(client):
        assert (await call_tool(client, "read-input", **source))["content"] == "a.py\nb.bin\n"
        chunk = await call_tool(client, "read-input", **source, file="a.py", offset=2, limit=3)
        assert chunk == {"content": "234", "encoding": "text", "length": 10, "next_offset": 5}
        binary = await call_tool(client, "read-input", **source, file="b.bin")
        assert (binary["encoding"], binary["content"]) == ("base64", "/wA=")
        for file in (".env", "ignored.py", "../other.md", str(harness.library / "other.md")):
            assert "has no file" in await get_error(client, "read-input", **source, file=file)
        for tool, arguments, cause in (
            ("read-input", {"name": "../other.md"}, "has no input"),
            ("read-input", {"name": "refusal"}, "is absent"),
            ("read-input", {"name": "instruction", "file": "a.py"}, "not a directory"),
            ("read-input", {"name": "source", "limit": 0}, "limit"),
            ("submit", {"outputs": {"../text": "A"}}, "has no output"),
            ("submit", {"outputs": {}}, "writer@1 is still open"),
            ("submit", {"outputs": {"text": 1}}, "outputs"),
            ("handout", {"attempt": "writer@2"}, "Did you mean writer@1"),
        ):
            assert cause in await get_error(client, tool, **{"attempt": "writer@1"} | arguments)
        status = await call_tool(client, "submit", attempt="writer@1", outputs={}, problem="No.")
        assert status["closed"] == {"writer@1": "failed"}

    run_session(create_server(str(harness.run)), scenario)


@pytest.mark.parametrize("is_operator", [False, True])
def test_the_operators_tools_are_offered_only_on_request(tmp_path, is_operator):
    harness = ShortFormHarness(tmp_path, {"note": {"approval": "required"}})
    harness.advance()
    harness.reply("note", "A note.\n")

    async def scenario(client):
        tools = (await client.list_tools()).tools
        assert all(tool.description and tool.output_schema for tool in tools)
        assert {tool.name for tool in tools} & OPERATOR_TOOLS == (
            OPERATOR_TOOLS if is_operator else set()
        )
        result = await client.call_tool("judge", {"roles": ["note"], "outcome": "accepted"})
        assert result.is_error != is_operator
        if is_operator:
            assert await call_tool(client, "rerun", jobs=["note"]) == {"jobs": ["note"]}
            assert await call_tool(client, "waive", jobs=["note"], reason="x") == {"jobs": ["note"]}
            assert not (await call_tool(client, "amend", dry_run=True))["recorded"]
            assert "template" in await get_error(client, "cancel", jobs=["note"])

    run_session(create_server(str(harness.run), is_operator=is_operator), scenario)
    assert bool(hornwork.inspect(harness.run).approvals) != is_operator
