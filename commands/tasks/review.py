"""Submitting work, and deciding on it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from commands.action import command
from commands.fields import Https, Moment, Prose, Revision, Title, about
from commands.log.batch import Tx
from commands.planning.links import require_subtasks_closed
from commands.tasks.shared import WORK, HoldersAttempt, Moved, OnTask, load, move, new_lease, panel
from commands.wakes.raising import wake_back
from domain.access import MAINTAINER
from domain.agents import Agent
from domain.projects import Project
from domain.tasks import review
from domain.tasks.events import ChangesRequested, Evidence, TaskSubmitted
from domain.tasks.holding import require_holder, require_version


class Reported(Struct):
    criterion: Annotated[int, Meta(ge=0), about("Its index, from 0.")]
    check: Annotated[Prose, about("What you ran.")]
    status: Literal["pass", "fail"]
    revision: Annotated[Revision, about("The submitted one.")]
    observed_at: Annotated[Moment, about("RFC 3339; default now.")] | None = None
    # Accepted so that a packet's evidence can be sent back, but a worker's word is always `reported`.
    source: Annotated[Title, Meta(extra_json_schema={"x-hidden": True})] | None = None


class Submit(OnTask):
    revision: Annotated[Revision, about("The exact commit to review.")]
    evidence: Annotated[list[Reported], Meta(max_length=500)]
    attempt: HoldersAttempt | None = None
    artifact: Annotated[Https, about("HTTPS link to the work; required if there is a repository.")] | None = None
    summary: Prose | None = None


@command("task_submit", WORK, positional=("task",))
def submit(tx: Tx, args: Submit) -> Moved:
    """Send your work for a person's review, with evidence for each criterion. Report failures as they are."""
    task, ask = load(tx, args)
    require_holder(task, ask)
    project = tx.known(Project, task.project)
    evidence = tuple(
        Evidence(
            item.criterion,
            tx.text(item.check),
            item.status,
            item.revision,
            item.observed_at or tx.now,
            "reported",
        )
        for item in args.evidence
    )
    artifact, summary = tx.optional_text(args.artifact), tx.optional_text(args.summary)
    event = TaskSubmitted(new_lease(tx, task), args.revision, evidence, project.guidance, artifact, summary)
    review.check_submission(task, project, event, tx.now)
    return move(tx, task, event)


class Approve(OnTask):
    revision: Annotated[Revision, about("The revision that you reviewed.")]


@command("task_approve", MAINTAINER, positional=("task",), destructive=True)
def approve(tx: Tx, args: Approve) -> Moved:
    """Accept submitted work as done. It needs passing evidence for every criterion, and no part in the work."""
    task, ask = load(tx, args)
    approved = review.approve(task, ask, args.revision, panel(tx, task))
    require_subtasks_closed(tx, task)
    return move(tx, task, approved)


class RequestChanges(OnTask):
    note: Annotated[Prose, about("What to change. The next holder finds it in the packet.")]


@command("task_request_changes", MAINTAINER, positional=("task", "note"))
def request_changes(tx: Tx, args: RequestChanges) -> Moved:
    """Send submitted work back to its submitter with a note, which wakes an agent. It clears the evidence."""
    task, ask = load(tx, args)
    review.in_review(task)
    require_version(task, ask)
    assert task.hold
    moved = move(tx, task, ChangesRequested(tx.text(args.note), task.hold.by))
    if task.hold.is_agent:
        wake_back(tx, tx.known(Agent, task.hold.by), "changes_requested", task, (tx.caller.person,), None)
    return moved
