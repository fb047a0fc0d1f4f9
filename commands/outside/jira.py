"""Jira Cloud's REST API. Its key is `email:api_token`."""

import re
from base64 import b64encode
from typing import Any

from commands.outside.link import Item, Link

KEY = re.compile("[A-Z][A-Z0-9_]{0,19}-[0-9]{1,9}")
PAGE = re.compile("/browse/([^/]+)")

_INLINE = ("text", "mention", "emoji", "inlineCard", "status", "date")


async def read(link: Link, key: str) -> Item:
    issue = await link.json("GET", f"/rest/api/3/issue/{key}?fields=summary,description,status", _headers(link))
    fields, key = issue["fields"], issue["key"]
    description = _plain(fields.get("description") or {}).strip()
    return Item(key, fields["summary"], description, fields["status"]["name"], _page(link, key))


async def comment(link: Link, key: str, text: str) -> dict[str, Any]:
    lines = [line for line in text.splitlines() if line.strip()]
    content = [{"type": "paragraph", "content": [{"type": "text", "text": line}]} for line in lines]
    body = {"body": {"type": "doc", "version": 1, "content": content}}
    made = await link.json("POST", f"/rest/api/3/issue/{key}/comment", _headers(link), body)
    return {"key": key, "url": f"{_page(link, key)}?focusedCommentId={made['id']}"}


def _headers(link: Link) -> dict[str, str]:
    return {"authorization": "Basic " + b64encode((link.key or "").encode()).decode(), "accept": "application/json"}


def _page(link: Link, key: str) -> str:
    return f"{link.connector.setup.site}/browse/{key}"


def _plain(node: dict[str, Any]) -> str:
    """The words of an Atlassian document."""
    if node.get("type") in _INLINE:
        attributes = node.get("attrs") or {}
        return str(node.get("text") or attributes.get("text") or attributes.get("url") or "")
    inner = "".join(map(_plain, node.get("content") or ()))
    return inner if inner.endswith("\n") else inner + "\n"
