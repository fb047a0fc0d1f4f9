"""Rules about evidence, and about who may accept it."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from domain.agents import Agent
from domain.projects import Project
from domain.refusals import Refusal, invalid, listed
from domain.tasks.events import Basis, TaskApproved, TaskSubmitted
from domain.tasks.holding import Ask, refusal, require_open, require_version
from domain.tasks.state import Task

CLOCK_SKEW = timedelta(minutes=1)


class Panel(Struct, frozen=True):
    """What decides who may approve a task, beyond the task itself."""

    project: Project
    maintainers: Sequence[str]
    sole_person: bool  # the team has one person besides auditors
    agents: Sequence[Agent]  # those that ever held the task

    def basis(self, task: Task, person: str) -> Basis | None:
        """Why this person may approve, or None if they had a part in the work."""
        if person in task.workers:
            return None
        if person not in task.sponsors and not any((task.id, person) in a.inherited for a in self.agents):
            return "independent"
        if self.project.review_policy == "owner_reviews":
            return "owner_reviews"
        return "sole_person" if self.sole_person else None

    def approvers(self, task: Task) -> list[str]:
        return [person for person in self.maintainers if self.basis(task, person)]


def check_submission(task: Task, project: Project, submitted: TaskSubmitted, now: datetime) -> None:
    if project.repository and not submitted.artifact:
        raise invalid(
            "artifact",
            f"is required, because {project.id} has a repository",
            "Send the HTTPS address of the pull request or commit.",
        )
    for index, item in enumerate(submitted.evidence):
        if item.criterion >= len(task.criteria):
            last = len(task.criteria) - 1
            raise invalid(f"evidence[{index}].criterion", f"must be from 0 to {last}: criteria count from 0")
        if item.revision != submitted.revision:
            raise invalid(
                f"evidence[{index}].revision",
                "is not the submitted revision",
                "Run the check at the revision that you submit, and report that result.",
            )
        if item.observed_at > now + CLOCK_SKEW:
            raise invalid(f"evidence[{index}].observed_at", "is in the future", "Leave it out to mean now.")


def in_review(task: Task) -> TaskSubmitted:
    require_open(task)
    if task.submission is None:
        raise refusal(task, "task.state", f"{task.id} is {task.stage}, not in review.", "Wait until it is submitted.")
    return task.submission


def approve(task: Task, ask: Ask, revision: str, panel: Panel) -> TaskApproved:
    submission = in_review(task)
    basis = panel.basis(task, ask.caller.handle)
    if basis is None:
        raise _contributor(task, ask.caller.handle, panel)
    require_version(task, ask)
    if revision != submission.revision:
        raise refusal(
            task,
            "review.revision",
            f"{task.id} was submitted at revision {submission.revision}, not the one given.",
            "Review the submitted revision, and approve that.",
            revision=submission.revision,
        )
    if submission.guidance != panel.project.guidance:
        raise refusal(
            task,
            "review.guidance",
            f"The guidance of {task.project} changed after {task.id} was submitted.",
            "Have the holder submit it again, or request changes.",
        )
    _require_evidence(task)
    return TaskApproved(revision, panel.project.review_policy, basis)


def _require_evidence(task: Task) -> None:
    missing, failing = task.missing_criteria(), task.failing_criteria()
    gaps = {"no passing evidence": missing, "a failing check": failing}
    if found := [f"{gap} for criterion {listed(criteria)}" for gap, criteria in gaps.items() if criteria]:
        raise refusal(
            task,
            "review.evidence",
            f"{task.id} has {', and '.join(found)} (counting from 0).",
            "Send it back with `task_request_changes`.",
            missing_criteria=missing,
            failing_criteria=failing,
        )


def _contributor(task: Task, person: str, panel: Panel) -> Refusal:
    worked = person in task.workers
    if approvers := panel.approvers(task):
        next = f"Ask {listed(approvers)} to review it."
    else:
        next = f"Make someone who had no part in it a maintainer of {task.project} with `project_member`."
        if not worked:
            next += " Or have an admin set `review_policy` to owner_reviews, and the work submitted again."
    part = "worked" if worked else "owned an agent that worked"
    return refusal(task, "review.contributor", f"You {part} on {task.id}.", next, approvers=approvers)
