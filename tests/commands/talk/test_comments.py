import json

from tests.model.batches import assert_views_equal_a_rebuild, in_one_batch
from tests.support.actions import head
from tests.support.crew import Client, at, kinds
from tests.support.feed import Feed


def test_talking_with_the_attempt_renews_the_lease_everywhere_and_keeps_the_version(crew, other_server):
    held = crew.claimed()
    mine = {"task": held["task"], "attempt": held["attempt"]}
    talk = {"comment_create": {"text": "Hi"}, "task_status": {"status": "On\nit"}, "ask_human": {"question": "?"}}
    for action, args in talk.items():
        crew.clock.advance(minutes=20)
        until = crew.bot.call(action, **mine, **args)["lease_until"]
        crew.clock.advance(minutes=5)
        for shown in (crew.ana.task_get(task="WEB-1"), *crew.ana.board()["tasks"], crew.bot.whose_turn()["items"][0]):
            assert (shown["lease_until"], shown["stale"], at(shown)) == (until, False, at(held))
        assert kinds(crew.ana.inbox()) == []
        crew.rival.on(other_server).refused("task.claimed", "task_claim", **at(held))

    assert crew.ana.board()["tasks"][0]["status"]["text"] == "On it"
    assert_views_equal_a_rebuild(crew)
    crew.bot.task_checkpoint(**held, checkpoint="Half", next_step="Test")
    crew.clock.advance(minutes=31)
    crew.bot.refused("lease.expired", "comment_create", **mine, text="Late")
    assert crew.rival.task_claim(**at(crew.ana.task_get(task="WEB-1")))["status"] is None
    assert crew.ana.board()["tasks"][0]["status"] is None


def test_500_comments_give_a_small_reply_that_leads_to_the_rest(crew):
    task = crew.task()["task"]
    in_one_batch(crew, *[(crew.ana, "comment_create", {"task": task, "text": f"{n} {'x' * 200}"}) for n in range(500)])
    pages = [crew.ana.comments(task=task)]
    while pages[-1]["cursor"]:
        pages.append(crew.ana.comments(task=task, cursor=pages[-1]["cursor"]))

    numbers = [int(post["text"]["text"].split()[0]) for page in pages[::-1] for post in page["comments"]]
    assert (len(numbers), len(set(numbers))) == (500, 500)
    packet = crew.ana.task_get(task=task)
    assert max(len(json.dumps(reply)) for reply in (*pages, packet)) < 10_000
    assert [said["text"] for said in packet["comments"]] == [p["text"]["text"] for p in pages[0]["comments"][-3:]]


def test_long_talk_leaves_the_packet_small(crew):
    task, long = crew.task(), "x" * 100_000
    for n in range(13):
        question = crew.bot.ask_human(task="WEB-1", question=long)["question"]
        if n < 3:
            crew.mia.question_answer(question=question, answer=long)
            crew.mia.comment_create(task="WEB-1", text=long)
    crew.bot.refused("question.limit", "ask_human", task="WEB-1", question="More")

    assert max(len(json.dumps(p)) for p in (crew.bot.task_get(task="WEB-1"), crew.bot.task_claim(**at(task)))) < 20_000
    assert crew.bot.task_get(task="WEB-1", full=True)["comments"][0]["text"] == long


def test_a_mention_stays_in_the_inbox_until_that_person_speaks_there(crew):
    task, handles = crew.task()["task"], f"@{crew.mia.handle} @{crew.person('oli').handle}"
    for _ in range(2):
        crew.ana.comment_create(task=task, text=handles)
    assert (kinds(crew.mia.inbox()), crew.events("comment.created")[0]["data"]["people"]) == (["mention"], ["mia"])
    crew.mia.comment_create(task=task, text="Seen")
    assert kinds(crew.mia.inbox()) == []


def test_a_token_for_tasks_alone_learns_nothing_of_the_conversation(crew):
    task, _, start = crew.task(), crew.mia, head(crew)
    crew.mia.comment_create(task="WEB-1", text="@ana SECRET")
    crew.mia.chat_post(text="@ana SECRET")
    question = crew.mia.ask_human(task="WEB-1", question="SECRET", mentions=["ana"])["question"]
    narrow = Client(crew.server, crew.ana.token_create(scopes=["tasks:read", "tasks:write", "questions:ask"])["token"])

    replies = [narrow.board(), narrow.inbox(), narrow.whose_turn(), narrow.task_history(task="WEB-1")]
    replies += [narrow.task_get(task="WEB-1"), narrow.task_claim(**at(task))]

    assert "SECRET" not in str(replies)
    with Feed(narrow, start) as feed:
        assert [change["type"] for change in feed.until(head(crew))] == ["task.claimed"]
    narrow.refused("question.not_found", "wait_for_answer", question=question)
