"""The whole life cycle through the official clients, on both protocol generations."""

import asyncio
import contextlib
import json
import os
import subprocess
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support import npm, programs
from tests.support.crew import REVISION, Run, at, passing
from tests.support.mcp import NEW, OLD, McpClient

TYPESCRIPT = Path(__file__).parent / "typescript"


@contextlib.asynccontextmanager
async def connected(server, token, mode):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def call(client, tool, **args):
    result = await client.call_tool(tool, args)
    reply = json.loads(result.content[0].text)
    assert (result.is_error, result.structured_content) == ((True, None) if "rule" in reply else (False, reply))
    return reply


@pytest.mark.parametrize(("mode", "protocol"), [("legacy", OLD), ("auto", NEW)])
def test_the_python_client_hands_a_task_over_and_gets_it_approved(crew, mode, protocol):
    tokens = crew.bot.token, crew.rival.token, crew.ana.token_create(mcp_as_person=True)["token"]

    async def run():
        async with contextlib.AsyncExitStack() as stack:
            bot, rival, ana = [await stack.enter_async_context(connected(crew.server, t, mode)) for t in tokens]
            assert bot.protocol_version == protocol
            assert "task_claim_next" in bot.instructions
            assert len(bot.instructions.encode()) < 2000
            assert "task_submit" in [tool.name for tool in (await bot.list_tools()).tools]
            await call(bot, "task_create", title="Ship it", criteria=["Works"])
            first = await call(bot, "task_claim_next")
            assert (await call(rival, "task_claim", **at(first)))["rule"] == "task.claimed"
            held = {**at(first), "attempt": first["attempt"]}
            held |= at(await call(bot, "task_checkpoint", **held, checkpoint="Half", next_step="Test"))
            second = await call(rival, "task_claim", **at(await call(bot, "task_release", **held)))
            assert second["checkpoint"].items() >= {"kind": "agent_text", "by": "bot", "text": "Half"}.items()
            work = {**at(second), "revision": REVISION, "evidence": passing()}
            assert (await call(bot, "task_submit", **work, attempt=first["attempt"]))["rule"] == "attempt.superseded"
            review = at(await call(rival, "task_submit", **work, attempt=second["attempt"]))
            assert (await call(rival, "task_approve", **review, revision=REVISION))["rule"] == "access.person_only"
            return await call(ana, "task_approve", **review, revision=REVISION)

    assert asyncio.run(run())["state"] == "done"
    assert {event["via"] for event in crew.events() if event["subject"] == "WEB-1"} == {"mcp"}


@pytest.fixture(scope="module")
def node():
    why = "to test with the TypeScript SDKs"
    npm.installed(TYPESCRIPT, why)
    return programs.need("node", why=why)


@pytest.mark.parametrize(("sdk", "protocol"), [("1", OLD), ("2", NEW)])
def test_a_typescript_client_works_a_task_and_gets_it_approved(crew, node, sdk, protocol):
    env = {
        "SDK": sdk,
        "MCP_URL": f"{crew.server.url}/mcp",
        "WORKER_TOKEN": crew.bot.token,
        "REVIEWER_TOKEN": crew.ana.token_create(mcp_as_person=True)["token"],
    }
    output = subprocess.check_output([node, "life_cycle.js"], cwd=TYPESCRIPT, env=os.environ | env, timeout=60)

    assert json.loads(output) == {
        "protocol": protocol,
        "tools": [tool["name"] for tool in McpClient(crew.bot).tools()],
        "steps": ["active", "review", "access.person_only", "done"],
    }


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_woken_agent_asks_sleeps_and_finishes_through_the_python_client(crew, mode):
    async def work(run, then):
        async with connected(crew.server, run.token, mode) as agent:
            [item, *_] = (await call(agent, "whose_turn"))["items"]
            packet = await call(agent, "task_claim", **at(item))
            return await then(agent, {"task": packet["task"], "attempt": packet["attempt"]}, packet)

    async def ask(agent, mine, packet):
        question = (await call(agent, "ask_human", **mine, question="Which?"))["question"]
        await call(agent, "action_call", action="chat_post", arguments={"text": "Stuck"})
        return await call(agent, "wait_for_answer", question=question)

    async def submit(agent, mine, packet):
        assert packet["questions"][0]["answer"]["text"] == "Blue"
        await call(agent, "task_status", **mine, status="Painting it blue")
        return await call(agent, "task_submit", **mine | at(packet), revision=REVISION, evidence=passing())

    first = crew.assigned()
    asked = asyncio.run(work(first, ask))
    assert (asked["pending"], first.finish()["tasks"]) == (True, {"WEB-1": "blocked"})
    crew.ana.question_answer(question=asked["question"], answer="Blue")
    second = Run(crew.ace)
    review = asyncio.run(work(second, submit))
    second.finish()

    assert crew.ana.task_approve(**at(review), revision=REVISION)["state"] == "done"
