"""A report as Markdown. Its pages join into one document.

Free text is always in a fence that it cannot close. Every other value has a pattern with no backtick or line break,
and goes in a code span.
"""

from collections.abc import Iterator
from datetime import datetime

from projections.tasks.report import Custody, Overview, Report
from projections.text import NOTICE, Said


def markdown(report: Report) -> str:
    opening = _opening(report, report.overview) if report.overview else ()
    return "".join(f"{block}\n\n" for block in (*opening, *(block for step in report.steps for block in _step(step))))


def _opening(report: Report, task: Overview) -> Iterator[str]:
    yield f"# Chain of custody of `{report.task}`"
    yield NOTICE
    yield from _said("Title", task.title)
    yield _facts({"state": task.state, "version": task.version, "owner": task.owner})
    yield "## Criteria"
    for index, criterion in enumerate(task.criteria):
        yield from _said(f"Criterion {index}", criterion)
    yield "## Approval"
    if done := task.approval:
        yield _facts({name: getattr(done, name) for name in done.__struct_fields__})
    else:
        yield "None: it was imported, already closed." if task.imported else "None."
    yield "## Latest attempts"
    rows = [_row(a.number, a.by, a.person, a.started_at, a.ended_at, a.outcome) for a in task.attempts]
    head = "| Attempt | By | For | Started | Ended | Outcome |\n|---|---|---|---|---|---|"
    yield "\n".join((head, *rows)) if rows else "None."
    yield "## Steps"
    if not report.with_refusals:
        yield "Refusals are left out: only maintainers and auditors see them."


def _step(step: Custody) -> Iterator[str]:
    yield f"### {step.position}: `{step.type}`"
    who = {"by": step.actor, "for": step.on_behalf_of, "token": step.token_id, "attempt": step.attempt_number}
    yield _facts({"at": step.at, **who, **step.facts})
    for name, said in step.texts.items():
        yield from _said(name.replace("_", " ").capitalize(), said)
    for item in step.evidence:
        result = f"{item.status} at {_code(item.revision)}, {item.source}, {_code(item.observed_at)}"
        yield from _said(f"Evidence for criterion {item.criterion}: {result}", item.check)


def _said(name: str, said: Said) -> Iterator[str]:
    state = ", erased" if said.erased else ", cut short" if said.truncated else ""
    yield f"{name} ({said.kind} by `{said.by}`{state})"
    if not said.erased:
        # Longer than all of a line's backticks together, which a terminal joins by dropping what hides between them.
        fence = "`" * max([3, *(line.count("`") + 1 for line in said.text.split("\n"))])
        yield f"{fence}text\n{said.text}\n{fence}"


def _facts(facts: dict[str, object]) -> str:
    return "\n".join(f"- {name}: {_code(value)}" for name, value in facts.items() if value is not None)


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(_code, cells))} |"


def _code(value: object) -> str:
    if isinstance(value, datetime):
        value = f"{value:%Y-%m-%d %H:%M:%S} UTC"
    return "" if value is None else f"`{value}`"
