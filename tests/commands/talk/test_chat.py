from commands.catalog import CATALOG
from tests.support.actions import QUERIES, head
from tests.support.crew import Run
from tests.support.feed import Feed
from tests.support.mcp import McpClient


def test_posting_makes_a_channel(crew):
    first = crew.ana.chat_post(channel="#Dev", text="One")["message"]
    crew.mia.chat_post(channel="dev", text="Two", reply_to=first)
    crew.mia.refused("input.invalid", "chat_post", text="Wrong channel", reply_to=first)

    assert [post["author"] for post in crew.vic.chat_read(channel="dev")["messages"]] == ["ana", "mia"]
    listed = {each["channel"]: each["messages"] for each in crew.vic.channels()["channels"]}
    assert listed == {"agent-questions": 0, "dev": 2, "general": 0}


def test_no_query_shows_a_direct_message_to_anyone_else(crew):
    task_run = crew.assigned()
    crew.max.chat_post(to="ace", text="Hello")
    chat_run, start = Run(crew.ace), head(crew)
    crew.mia.chat_post(to="ace", text="SECRET")
    own = Run(crew.ace)
    own.chat_post(text="SECRET too")
    wake, end = own.woken["wake"], crew.ana.chat_post(text="The end")["message"]

    assert str(crew.mia.chat_read(to="ace")).count("SECRET") == 2
    assert "SECRET" in str(own.wake_get())
    for other in (crew.ana, crew.aud, crew.max, crew.bot, McpClient(crew.mia), task_run, chat_run):
        for to in ("mia", "ace", None):
            given = {"project": "WEB", "task": "WEB-1", "to": to, "wake": wake, "full": True, "after": start}
            for query in (query for query in QUERIES if to is None or "to" in CATALOG[query].schema["properties"]):
                takes = CATALOG[query].schema["properties"].keys() - ({"task"} if query == "audit" else set())
                assert "SECRET" not in str(other.send(query, **{k: v for k, v in given.items() if k in takes}))
        with Feed(other, start) as feed:
            assert "@ace+mia" not in str(feed.until(end)) or isinstance(other, McpClient)  # the feed is REST
