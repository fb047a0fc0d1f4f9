"""GitHub's REST API. `repository` is `owner/name`."""

from base64 import b64encode
from typing import Any
from urllib.parse import quote

from commands.outside.link import Link
from commands.outside.network import Failure


async def open_pull(link: Link, repository: str, head: str, base: str, title: str, body: str) -> dict[str, Any]:
    pull = await _ask(link, "POST", f"{repository}/pulls", {"head": head, "base": base, "title": title, "body": body})
    return {"number": pull["number"], "url": pull["html_url"], "head": pull["head"]["sha"]}


async def merge(link: Link, repository: str, number: int, head: str, method: str) -> dict[str, Any]:
    """GitHub answers 409 if the head has moved."""
    merged = await _ask(link, "PUT", f"{repository}/pulls/{number}/merge", {"sha": head, "merge_method": method})
    return {"merged": merged["merged"], "commit": merged["sha"]}


async def put_file(
    link: Link, repository: str, path: str, branch: str, content: str, message: str, replaces: str | None
) -> dict[str, Any]:
    body = {"branch": branch, "message": message, "content": b64encode(content.encode()).decode()}
    put = await _ask(
        link, "PUT", f"{repository}/contents/{quote(path)}", body | ({"sha": replaces} if replaces else {})
    )
    return {"commit": put["commit"]["sha"], "url": put["commit"]["html_url"]}


async def deploy(link: Link, repository: str, commit: str, description: str) -> dict[str, Any]:
    # By default GitHub would first merge the default branch in, and so deploy something else.
    body = {"ref": commit, "environment": "production", "auto_merge": False, "description": description[:140]}
    made = await _ask(link, "POST", f"{repository}/deployments", body)
    if "id" not in made:
        raise Failure("outside.refused", str(made.get("message")))
    return {"deployment": made["id"], "commit": made["sha"]}


async def _ask(link: Link, method: str, path: str, body: Any) -> Any:
    headers = {
        "authorization": f"Bearer {link.key}",
        "accept": "application/vnd.github+json",
        "x-github-api-version": "2022-11-28",
    }
    return await link.json(method, f"/repos/{path}", headers, body)
