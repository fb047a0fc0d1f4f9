from tests.support.actions.case import WEB, Case, name, words
from tests.support.lessons import adopted, done, drafted, published


def _wording():
    return {"lesson": words(), "applies_when": words(), "limitations": words()}


def _note(crew, me):
    parts = {part: words() for part in ("title", "decisions", "attempts", "outcomes", "next_steps")}
    return {**WEB, **parts, "session_ref": name()}


def _saved(crew, me):
    return me.note_save(**WEB, title="To remember")


CASES = {
    "learning_draft": Case("learn", lambda crew, me: {"task": done(crew), **_wording()}),
    "learning_publish": Case("revise", drafted),
    "learning_edit": Case("revise", lambda crew, me: drafted(crew, me) | _wording()),
    "learning_unshare": Case("revise", published),
    "learning_delete": Case("revise", published),
    "learning_get": Case("recall", lambda crew, me: {"learning": published(crew, crew.ana)["learning"]}),
    "learnings": Case("study", lambda crew, me: WEB),
    "lessons": Case("study", lambda crew, me: WEB),
    "playbooks": Case("study", lambda crew, me: WEB),
    "playbook_adopt": Case("adopt", lambda crew, me: published(crew, crew.ana) | {"steps": [words()]}),
    "playbook_archive": Case("adopt", lambda crew, me: {"playbook": adopted(crew, published(crew, crew.ana))}),
    "note_save": Case("jot", _note),
    "note_delete": Case("revise", _saved),
    "note_get": Case("reread", lambda crew, me: {"note": _saved(crew, me)["note"]}),
    "notes": Case("leaf", lambda crew, me: WEB),
}
