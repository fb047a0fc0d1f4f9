"""Sentry's API, under one organisation's address. A key is a short id, or the number in an issue's address."""

import re
from typing import Any

from commands.outside.link import Item, Link

KEY = re.compile("[0-9]{1,19}|[A-Z0-9][A-Z0-9_-]{0,60}-[A-Z0-9]{1,12}")
PAGE = re.compile("(?:/organizations/[^/]+)?/issues/([^/]+)")


async def read(link: Link, key: str) -> Item:
    group = await _group(link, key)
    return Item(group["shortId"], group["title"], group.get("culprit") or "", group["status"], group["permalink"])


async def comment(link: Link, key: str, text: str) -> dict[str, Any]:
    group = await _group(link, key)
    await _ask(link, "POST", f"/issues/{int(group['id'])}/comments/", {"text": text})
    return {"key": group["shortId"], "url": group["permalink"]}


async def resolve(link: Link, key: str) -> dict[str, Any]:
    group = await _group(link, key)
    changed = await _ask(link, "PUT", f"/issues/{int(group['id'])}/", {"status": "resolved"})
    return {"key": group["shortId"], "status": changed["status"], "url": group["permalink"]}


async def _group(link: Link, key: str) -> Any:
    if key.isdigit():
        return await _ask(link, "GET", f"/issues/{key}/")
    return (await _ask(link, "GET", f"/shortids/{key}/"))["group"]


async def _ask(link: Link, method: str, path: str, body: Any = None) -> Any:
    return await link.json(method, path, {"authorization": f"Bearer {link.key}"}, body)
