"""A lesson's life, its playbook, and who is shown which."""

import pytest

from commands.log import facts, rebuild
from tests.support.actions import stored
from tests.support.crew import REVISION, at, passing
from tests.support.lessons import adopted, change_task, done, drafted, of, published
from tests.support.mcp import McpClient


def texts(reply):
    return [each["lesson"]["text"] for each in reply["lessons"]]


def test_a_lesson_records_its_finished_task(crew):
    wording = {"lesson": "A", "applies_when": "B", "limitations": "C"}
    crew.bot.refused("task.state", "learning_draft", task=crew.submitted()["task"], **wording)
    read = crew.bot.learning_get(learning=drafted(crew, crew.bot)["learning"].lower())
    assert (read["task"], read["task_version"], read["revision"], read["state"]) == (done(crew), 4, REVISION, "draft")


def test_an_owner_publishes_an_agents_draft_and_it_stays_agent_text(crew):
    lesson = of(crew.mia.learning_edit(**drafted(crew, crew.bot), limitations="Only on Linux"))
    crew.mia.refused("version.stale", "learning_publish", **lesson | {"version": 1})
    lesson = of(crew.mia.learning_publish(**lesson))

    [read] = crew.vic.lessons()["lessons"]
    assert read["lesson"] == {"kind": "agent_text", "by": "bot", "text": "Warm the cache"}
    assert read["limitations"] == {"kind": "human_text", "by": "mia", "text": "Only on Linux"}
    crew.mia.refused("learning.state", "learning_publish", **lesson)
    for action in ("learning_edit", "learning_unshare", "learning_delete"):
        crew.max.refused("learning.author", action, **lesson)


def test_three_lessons_come_best_first_and_published_before_drafts(crew):
    for words in ("Retry the webhook with backoff", "Pin the font", "A webhook needs a signature"):
        published(crew, crew.rival, words)
    for words in ("Retry webhook backoff, retry again", "Something on a webhook"):
        drafted(crew, crew.bot, words)

    shared = ["Retry the webhook with backoff", "A webhook needs a signature"]
    assert texts(crew.bot.lessons(query="webhook retry")) == [*shared, "Retry webhook backoff, retry again"]
    assert texts(crew.vic.lessons(query="webhook retry")) == shared
    assert texts(crew.bot.lessons()) == ["A webhook needs a signature", "Pin the font", shared[0]]
    for odd in ("absent", "'", "\\", "a & !b | (c:*", "the"):
        assert texts(crew.vic.lessons(query=odd)) == [], odd


@pytest.mark.parametrize(
    ("words", "query"),
    [
        ("Call parseConfigFile first", "parseConfigFile"),
        ("Call parseConfigFile first", "config"),
        ("See src/auth/token_store.py", "token_store"),
        ("部署之前先清理缓存目录", "缓存"),
        ("デプロイの前にキャッシュを消す", "キャッシュ"),
    ],
)
def test_identifiers_and_words_without_spaces_are_found(crew, words, query):
    published(crew, crew.ana, words)
    published(crew, crew.ana, "Something else")
    assert texts(crew.ana.lessons(query=query)) == [words]


def test_search_finds_a_lesson_while_it_is_published_and_current(crew):
    first, second = (of(crew.mia.learning_publish(**drafted(crew, crew.bot))) for _ in range(2))
    crew.mia.learning_unshare(**first)
    [hit] = crew.vic.search(query="warm cache")["results"]
    assert (hit["kind"], hit["id"], hit["excerpt"]["kind"]) == ("lesson", second["learning"], "agent_text")
    assert crew.agent("blind", crew.mia, capabilities=["tasks:read"]).search(query="cache")["results"] == []
    change_task(crew, done(crew))
    assert crew.vic.search(query="warm cache")["results"] == []


def test_a_packet_carries_what_is_relevant_and_published_cut_short(crew):
    published(crew, crew.rival, "A webhook needs a signature. " + "More. " * 200)
    playbook = adopted(crew, published(crew, crew.rival, "Pin the font"), ["Step"] * 9)
    drafted(crew, crew.bot, "My webhook draft")

    task = crew.task(title="Add the webhook", criteria=["It is sent"])
    claim = McpClient(crew.mia).task_claim(**at(task))

    [lesson], [guide] = claim["lessons"], claim["playbooks"]
    assert (lesson["lesson"]["truncated"], lesson["lesson"]["text"][:9]) == (True, "A webhook")
    assert (guide["playbook"], len(guide["steps"]), guide["step_count"]) == (playbook, 5, 9)
    read = crew.bot.task_get(task=task["task"])
    assert (read["lessons"], read["playbooks"]) == ([lesson], [guide])
    blind = crew.agent("blind", crew.mia, capabilities=["tasks:read", "tasks:write"])
    for packet in (blind.task_get(task=task["task"]), blind.task_claim(**at(crew.task(title="Webhook")))):
        assert packet["lessons"] == packet["playbooks"] == []


def test_a_claim_in_a_project_without_lessons_takes_no_round_trip_for_them(crew, monkeypatch):
    trips, answer = [], facts.answer

    def counted(conn, team, position, needs):
        trips.append(["views.lessons" in lookup.sql for lookup, _ in needs])
        return answer(conn, team, position, needs)

    bot, tasks = crew.bot, [crew.task(), crew.task()]
    monkeypatch.setattr(facts, "answer", counted)
    for task in tasks:
        bot.task_claim(**at(task))
    assert [trip for trip in trips if any(trip)] == [[True, False]]  # once, along with the reviewers


def test_another_servers_lesson_reaches_the_next_claim(crew, other_server):
    done(crew)
    adopted(crew, published(crew, crew.mia.on(other_server)))
    assert crew.bot.task_claim(**at(crew.task()))["playbooks"]


CHANGES = {
    "revised": lambda crew, lesson, playbook: adopted(crew, lesson, ["Anew"]),
    "archived": lambda crew, lesson, playbook: crew.max.playbook_archive(playbook=playbook),
    "edited": lambda crew, lesson, playbook: crew.bot.learning_edit(**lesson, lesson="Not so"),
    "unshared": lambda crew, lesson, playbook: crew.bot.learning_unshare(**lesson),
    "deleted": lambda crew, lesson, playbook: crew.bot.learning_delete(**lesson),
    "outdated": lambda crew, lesson, playbook: change_task(crew, done(crew)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_change_of_guidance_means_resubmitting(crew, change):
    lesson, held = published(crew, crew.bot), crew.submitted()
    playbook = adopted(crew, lesson)
    for then in (lambda: CHANGES[change](crew, lesson, playbook), lambda: None):
        crew.max.refused("review.guidance", "task_approve", **at(held), revision=REVISION)
        held |= at(crew.bot.task_submit(**held, revision=REVISION, evidence=passing()))
        then()

    crew.max.task_approve(**at(held), revision=REVISION)
    assert [each["version"] for each in crew.vic.lessons()["playbooks"]] == ([2] if change == "revised" else [])


def test_a_lesson_without_a_playbook_is_not_guidance(crew):
    held = crew.submitted()
    crew.bot.learning_delete(**published(crew, crew.bot))
    crew.max.task_approve(**at(held), revision=REVISION)


def test_only_a_published_lesson_at_the_version_read_is_adopted(crew):
    crew.max.refused("learning.state", "playbook_adopt", **drafted(crew, crew.max), steps=["Go"])
    crew.max.refused("learning.not_found", "playbook_adopt", **drafted(crew, crew.mia), steps=["Go"])
    crew.max.refused("version.stale", "playbook_adopt", **published(crew, crew.mia) | {"version": 1}, steps=["Go"])


def test_a_lesson_whose_task_changed_is_left_out_until_it_is_renewed(crew):
    shared, draft = published(crew, crew.bot)["learning"], drafted(crew, crew.bot)["learning"]
    crew.ana.task_archive(task=done(crew))
    assert len(crew.bot.lessons()["lessons"]) == 2
    change_task(crew, done(crew))

    assert crew.bot.lessons()["lessons"] == []
    assert [each["current"] for each in crew.bot.learnings()["lessons"]] == [False, False]
    crew.max.refused("learning.outdated", "playbook_adopt", **of(crew.max.learning_get(learning=shared)), steps=["Go"])
    crew.bot.refused("learning.outdated", "learning_publish", **(draft := of(crew.bot.learning_get(learning=draft))))
    crew.bot.learning_publish(**of(crew.bot.learning_edit(**draft)))
    assert [each["task_version"] for each in crew.vic.lessons()["lessons"]] == [5]


def test_a_maintainer_unshares_a_leavers_lesson(crew):
    lesson = published(crew, crew.bot)
    crew.ana.team_member(handle="mia", role="remove")
    crew.person("mia", project_role="member").refused("learning.author", "learning_delete", **lesson)
    crew.max.learning_unshare(**lesson)
    crew.max.refused("learning.not_found", "learning_get", learning=lesson["learning"])


def test_redacted_words_leave_the_index_and_a_rebuild_agrees(crew):
    async def again():
        async with await crew.server.gate.db.connect() as conn:
            await rebuild.rebuild(conn, crew.team)

    adopted(crew, published(crew, crew.bot, "Use hunter"), ["Type swordfish"])
    crew.bot.learning_edit(**published(crew, crew.bot), lesson="Again")
    draft = drafted(crew, crew.bot, "Or plugh")
    for word, type in (("hunter", "learning.published"), ("swordfish", "playbook.adopted"), ("plugh", None)):
        assert word in str(stored(crew, "views"))
        event = crew.events(type)[0] if type else crew.events("learning.drafted")[-1]
        crew.ana.text_redact(position=event["position"], reason="A password")
        assert word not in str(stored(crew, "views"))

    crew.bot.refused("text.not_found", "learning_publish", **draft)
    live = stored(crew, "views")
    crew.server.wait(again())
    assert stored(crew, "views") == live


def test_lists_page_through_everything_once(crew):
    made = [(published if n % 2 else drafted)(crew, crew.ana)["learning"] for n in range(5)]
    first = crew.ana.learnings(limit=3)
    rest = crew.ana.learnings(limit=3, cursor=first["cursor"])
    assert ([each["learning"] for each in first["lessons"] + rest["lessons"]], rest["cursor"]) == (made[::-1], None)
    assert len(crew.ana.learnings(state="draft")["lessons"]) == 3
