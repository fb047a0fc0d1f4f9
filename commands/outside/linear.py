"""Linear's GraphQL API."""

import re
from typing import Any

from commands.outside.link import Item, Link, parsed, rate_limited
from commands.outside.network import Failure

KEY = re.compile("[A-Z][A-Z0-9]{0,19}-[0-9]{1,9}")
PAGE = re.compile("/[^/]+/issue/([^/]+)")

_ISSUE = "query($id:String!){issue(id:$id){identifier title description url state{name}}}"
_COMMENT = "mutation($input:CommentCreateInput!){commentCreate(input:$input){success comment{url}}}"


async def read(link: Link, key: str) -> Item:
    issue = (await _ask(link, _ISSUE, {"id": key}))["issue"]
    if issue is None:
        raise Failure("outside.not_found")
    return Item(issue["identifier"], issue["title"], issue["description"] or "", issue["state"]["name"], issue["url"])


async def comment(link: Link, key: str, text: str) -> dict[str, Any]:
    made = (await _ask(link, _COMMENT, {"input": {"issueId": key, "body": text}}))["commentCreate"]
    if not made["success"]:
        raise Failure("outside.refused")
    return {"key": key, "url": made["comment"]["url"]}


async def _ask(link: Link, query: str, variables: dict[str, Any]) -> Any:
    headers, body = {"authorization": link.key or ""}, {"query": query, "variables": variables}
    response = await link.send("POST", "", headers, body, reads=query.startswith("query"))
    # Errors come with 200 or 400, a rate limit among them.
    if response.status_code not in (200, 400) or not (errors := response.json().get("errors")):
        return parsed(response)["data"]
    message, about = str(errors[0].get("message")), str(errors[0].get("extensions")).lower()
    if "ratelimited" in about:
        raise rate_limited(response.headers)
    if "authentication" in about:
        raise Failure("connector.key_refused", message)
    if "not found" in message.lower():
        raise Failure("outside.not_found", message)
    raise Failure("outside.refused", message, unsure="internal" in about)
