"""Notes, and whose they are."""

from tests.support.actions import stored
from tests.support.crew import Client
from tests.support.lessons import drafted
from tests.support.mcp import McpClient


def ids(client, **filters):
    return [each["note"] for each in client.notes(**filters)["notes"]]


def test_a_person_and_their_agents_share_notes(crew):
    task = crew.task()["task"]
    first = crew.bot.note_save(decisions="Use a queue", attempts="Polling", task=task)
    second = crew.mia.note_save(title="Later", session_ref="s1")["note"]
    for reader in (crew.mia, crew.agent("other", crew.mia), McpClient(crew.mia)):
        assert ids(reader) == [second, first["note"]]
    assert (ids(crew.bot, task=task), ids(crew.bot, session_ref="s1")) == ([first["note"]], [second])

    crew.mia.note_save(**first, outcomes="It works", clear=["attempts"])
    crew.bot.refused("version.stale", "note_save", **first, outcomes="It fails")
    read = crew.bot.note_get(note=first["note"])
    assert (read["decisions"]["by"], read["attempts"], read["outcomes"]["text"]) == ("bot", None, "It works")


def test_a_note_needs_words_and_one_project(crew):
    crew.ana.project_create(key="API", name="API")
    note = crew.ana.note_save(title="One", task=crew.task()["task"])
    for field, args in (
        ("project", {"title": "Where"}),
        ("title", {"project": "WEB"}),
        ("title", {**note, "clear": ["title"]}),
        ("version", {"note": note["note"], "title": "Two"}),
        ("note", {"version": 1, "title": "Two"}),
        ("task", {**note, "task": crew.task(project="API")["task"]}),
    ):
        assert crew.ana.refused("input.invalid", "note_save", **args)["field"] == field


def test_deleting_erases_every_version(crew):
    note = crew.bot.note_save(**crew.bot.note_save(title="plugh one"), title="plugh two")
    crew.mia.note_delete(**note)
    lesson = crew.bot.learning_edit(**drafted(crew, crew.bot, "plugh three"), lesson="plugh four")
    lesson = crew.bot.learning_publish(learning=lesson["learning"], version=2)
    crew.bot.learning_delete(learning=lesson["learning"], version=3)

    assert "plugh" not in str(stored(crew, "crewlog", "views"))
    crew.mia.refused("note.not_found", "note_get", note=note["note"])
    assert crew.mia.notes()["notes"] == crew.mia.learnings()["lessons"] == []


def test_a_token_that_others_can_use_or_overhear_reaches_only_what_it_wrote(crew):
    handed = Client(crew.server, crew.ana.token_create(agent=crew.bot.handle, projects=["*"])["token"])
    for confined, owner in ((handed, crew.mia), (crew.assigned(), crew.ana)):
        theirs, own = owner.note_save(title="Mine"), confined.note_save(title="Its own")
        draft = drafted(crew, owner)
        assert (ids(confined), ids(owner)) == ([own["note"]], [own["note"], theirs["note"]])
        confined.refused("note.not_found", "note_save", **theirs, title="Taken")
        confined.refused("learning.not_found", "learning_publish", **draft)
        confined.learning_publish(**drafted(crew, confined))
        owner.note_save(**own, outcomes="Now with my words")
        assert ids(confined) == []
