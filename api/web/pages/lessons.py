"""Lessons, playbooks and private notes."""

from api.web.page import Context, Nav, Visit, page
from api.web.pages.shared import gather, replies

_ANY_STEPS = ["-"]


@page("/lessons", "lessons.html", Nav("Lessons", "book", "Work", 40, key="e", needs="learnings"))
async def lessons(visit: Visit) -> Context:
    where = visit.here.given("project")
    if query := visit.here.query.get("query", "").strip():
        projects = where.values() or [each.project for each in await gather(visit, "projects", "projects", rows=20)]
        readable = [key for key in projects if where or visit.may("lessons", key)]
        found = [await visit.ask("lessons", project=key, query=query) for key in readable]
        playbooks, cursor = [each for reply in found for each in reply.playbooks], None
    else:
        found = await replies(visit, "learnings", "lessons", rows=30, **where, **visit.here.given("cursor"))
        first = "cursor" not in visit.here.query
        playbooks = await gather(visit, "playbooks", "playbooks", rows=100, **where) if first else []
        cursor = found[-1].cursor
    return {"lessons": [each for reply in found for each in reply.lessons], "playbooks": playbooks, "cursor": cursor}


@page("/lessons/{learning:str}", "lesson.html")
async def lesson(visit: Visit) -> Context:
    it = await visit.ask("learning_get", learning=visit.params["learning"], full=True)
    at = {"learning": it.learning, "version": it.version}
    if it.state == "published":
        visit.rehearse("unshare", "learning_unshare", **at)
        visit.rehearse("adopt", "playbook_adopt", **at, steps=_ANY_STEPS)
    else:
        visit.rehearse("publish", "learning_publish", **at)
    return {"it": it, "at": at, "project": it.task.rpartition("-")[0]}


@page("/notes", "notes.html", Nav("Notes", "lock", "Work", 45, key="w", needs="notes"))
async def notes(visit: Visit) -> Context:
    return {"found": await visit.ask("notes", limit=50, **visit.here.given("project", "task", "cursor"))}


@page("/notes/{note:str}", "note.html")
async def note(visit: Visit) -> Context:
    return {"it": await visit.ask("note_get", note=visit.params["note"], full=True)}
