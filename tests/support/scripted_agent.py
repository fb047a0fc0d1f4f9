"""A stand-in for a model's client, launched by the runner: `python scripted_agent.py SCRIPT [ARGUMENT...]`.

It knows only what the runner gives it, and calls Crewlog through the official MCP client.
"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

QUESTION, CHOICES, REVISION = "Which colour should the button be?", ["Green", "Blue"], "a1b2c3d"


async def ask_then_submit(call):
    """Claim, ask and exit. When woken by the answer, submit with the answer as the summary."""
    task = os.environ["CREWLOG_TASK"]
    claim = await call("task_claim", task=task, version=(await call("task_get", task=task))["version"])
    held = {"task": task, "version": claim["version"], "attempt": claim["attempt"]}
    if os.environ["CREWLOG_KIND"] == "assignment":
        await call("ask_human", task=task, question=QUESTION, choices=CHOICES)
        await call("task_checkpoint", **held, checkpoint="All but the colour is done.", next_step="Set the colour.")
        return
    summary = "Changed as asked."
    if question := os.environ.get("CREWLOG_QUESTION"):
        summary = (await call("wait_for_answer", question=question))["answer"]["text"]
    evidence = [{"criterion": 0, "check": "pytest", "status": "pass", "revision": REVISION}]
    await call("task_submit", **held, revision=REVISION, evidence=evidence, summary=summary)


async def reply(call, text):
    """Answer a chat message, and then try to answer it again."""
    heard = (await call("wake_get"))["messages"][-1]
    await call("chat_post", text=f"{text} (to {heard['message']})")
    await call("chat_post", text="And another thing.", refused="wake.answered")


async def main(script, *arguments):
    headers = {"Authorization": f"Bearer {os.environ['CREWLOG_TOKEN']}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(os.environ["CREWLOG_URL"] + "/mcp", http_client=http)) as client,
    ):

        async def call(tool, refused=None, **args):
            body = json.loads((await client.call_tool(tool, args)).content[0].text)
            assert body.get("rule") == refused, body
            return body

        await {"ask_then_submit": ask_then_submit, "reply": reply}[script](call, *arguments)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
