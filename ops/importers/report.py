"""What an import did, or would do."""

from collections.abc import Container

from ops.client.manifest import Json
from ops.client.show.values import one_line
from ops.importers.plan import Plan
from ops.importers.records import Record, without_tokens


def report(project: str, plan: Plan, created: Container[str]) -> Json:
    records = plan.backlog.records
    new = [record for record in records if not record.skip and record.source in created]
    left_out = [
        _about(record) | {"what": without_tokens(what), "reason": reason}
        for record in records
        for what, reason in ([("row", record.skip)] if record.skip else record.left_out)
    ]
    notes = [_about(record) | {"note": note} for record in records if not record.skip for note in record.notes]
    return {
        "project": project,
        "created": len(new),
        "unchanged": len(plan.tasks) - len(new),
        "skipped": len(records) - len(plan.tasks),
        "left_out": left_out,
        "notes": [*({"note": note} for note in plan.backlog.notes), *notes],
        "tasks": [_task(record) for record in new],
    }


def _about(record: Record) -> Json:
    return {"where": without_tokens(record.where), "id": without_tokens(record.id) or None}


def _task(record: Record) -> Json:
    return {
        "source": record.source,
        "title": record.title,
        "state": record.state,
        "priority": record.priority,
        "labels": record.labels,
        "milestone": record.milestone or None,
        "due": record.due and record.due.isoformat(),
        "parent": record.parent or None,
        "dependencies": record.blocked_by,
        "blocks": record.blocks,
        "criteria": len(record.criteria) or 1,
        "comments": len(record.comments),
    }


def lines(report: Json) -> list[str]:
    left_out = [f"Left out: {_place(each)}{each['what']}. {each['reason']}" for each in report["left_out"]]
    notes = [f"Note: {_place(each)}{each['note']}" for each in report["notes"]]
    counts = ", ".join(f"{report[name]} {name}" for name in ("created", "unchanged", "skipped"))
    return [one_line(line) for line in (*left_out, *notes, f"{report['project']}: {counts}.")]


def _place(entry: Json) -> str:
    id = f" ({entry['id']})" if entry.get("id") else ""
    return f"{entry['where']}{id}: " if "where" in entry else ""
