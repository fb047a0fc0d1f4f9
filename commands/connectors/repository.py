"""Pull requests, docs and deployments on GitHub. An agent reaches only its project's own repository."""

import re
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from msgspec import Meta

from commands.abilities.outward import Plan, Signature, effect
from commands.abilities.terms import agent_of, words_of
from commands.connectors.trackers import ACT, connector_in, require_task
from commands.fields import Branch, Command, ProjectKey, Prose, TaskKey, Title, about, shaped
from commands.log.batch import Tx
from commands.outside import github
from commands.outside.link import Link
from domain.projects import Project
from domain.refusals import invalid

Sha = Annotated[str, shaped("^[0-9A-Fa-f]{40}$", "a full hash of 40 hex digits", "lower")]
# No part starts with a dot, which rules out `..` and .github alike.
DocPath = Annotated[
    str,
    shaped(
        r"^([A-Za-z0-9_][A-Za-z0-9._-]{0,99}/){0,20}[A-Za-z0-9_][A-Za-z0-9._-]{0,99}[.](md|rst|adoc)$",
        "the path of a .md, .rst or .adoc file outside hidden folders",
    ),
]
_NAME = r"(?!\.+(?:/|$))[\w.-]{1,100}?"


class InRepository(Command, kw_only=True):
    project: ProjectKey | None = None
    task: Annotated[TaskKey, about("The task to link back to.")] | None = None


def _plan(
    tx: Tx,
    args: InRepository,
    ability: str,
    key: str | None,
    perform: Callable[[Link, str, Signature], Awaitable[Any]],
) -> Plan:
    assert args.project
    agent_of(tx.caller)
    connector, text = connector_in(tx, "github", args.project), tx.known(Project, args.project).repository
    require_task(tx, args.task, args.project)
    site, address = connector.setup.site or "", (words_of(tx, text) if text else None) or ""
    found = re.fullmatch(rf"{re.escape(site)}/({_NAME}/{_NAME})(?:\.git)?/?", address, re.I | re.A)
    if not found or found[1].endswith("/.") or found[1].endswith("/.."):
        next = "A maintainer sets its `repository` with `project_update`."
        raise invalid("project", f"has no repository on {site}", next)
    name, chosen = found[1], connector.abilities()[ability]
    return Plan(connector, chosen, args.project, lambda link, by: perform(link, name, by), key, name)


class OpenPull(InRepository):
    head: Annotated[Branch, about("The branch that you pushed.")]
    base: Annotated[Branch, about("The branch to merge it into.")]
    title: Title
    body: Prose | None = None


@effect("github_open_pr", ACT, uses=("open_pr",), positional=("head", "base", "title"))
def open_pull(tx: Tx, args: OpenPull) -> Plan:
    """Open a pull request in the project's repository."""

    def perform(link: Link, repository: str, by: Signature) -> Awaitable[Any]:
        return github.open_pull(
            link, repository, args.head, args.base, args.title, f"{args.body or ''}\n\n{by}".lstrip()
        )

    return _plan(tx, args, "open_pr", None, perform)


class MergePull(InRepository):
    number: Annotated[int, Meta(ge=1, le=10**9)]
    head: Annotated[Sha, about("Its head commit, in full. Nothing is merged if the head has moved.")]
    method: Literal["merge", "squash", "rebase"] = "merge"


@effect("github_merge", ACT, uses=("merge",), positional=("number", "head"), destructive=True)
def merge(tx: Tx, args: MergePull) -> Plan:
    """Merge a pull request at an exact head commit. It may return pending."""
    how = args.number, args.head, args.method
    return _plan(tx, args, "merge", f"#{args.number}", lambda link, name, _: github.merge(link, name, *how))


class EditDocs(InRepository):
    path: DocPath
    branch: Branch
    content: Annotated[Prose, about("The whole file.")]
    message: Annotated[Title, about("The commit's subject.")]
    replaces: Annotated[Sha, about("The file's blob hash now, if it exists: git rev-parse BRANCH:PATH.")] | None = None


@effect("github_edit_docs", ACT, uses=("edit_docs",), positional=("path",), destructive=True)
def edit_docs(tx: Tx, args: EditDocs) -> Plan:
    """Commit one documentation file to a branch. It may return pending."""

    def perform(link: Link, repository: str, by: Signature) -> Awaitable[Any]:
        message = f"{args.message}\n\n{by}"
        return github.put_file(link, repository, args.path, args.branch, args.content, message, args.replaces)

    return _plan(tx, args, "edit_docs", args.path, perform)


class Deploy(InRepository):
    commit: Sha


@effect("github_deploy", ACT, uses=("deploy",), positional=("commit",), destructive=True)
def deploy(tx: Tx, args: Deploy) -> Plan:
    """Start a production deployment of an exact commit. It always needs a person's approval."""
    return _plan(tx, args, "deploy", None, lambda link, name, by: github.deploy(link, name, args.commit, by))
