"""The lists of people, projects, agents and tokens."""

import pytest

from tests.projections.pages import LONGEST_TITLE, many, walk

NAMES = [f"n{number:02}" for number in range(60)]


@pytest.mark.parametrize("paging", [{}, {"limit": 7}])
def test_walking_a_list_gives_each_row_once_in_small_pages(crew, paging):
    many(crew, "team_member", [{"handle": name, "role": "member", "name": LONGEST_TITLE} for name in NAMES])
    many(crew, "project_create", [{"key": name, "name": LONGEST_TITLE} for name in NAMES])
    many(crew, "agent_create", [{"handle": f"bot-{name}"} for name in NAMES])
    minted = many(crew, "token_create", [{"agent": "bot-n00", "projects": NAMES}] * 60)

    def column(query, name, **args):
        return [row[name] for row in walk(crew.ana, query, query, **args, **paging)]

    assert column("people", "handle") == ["ana", *NAMES]
    assert column("projects", "project") == [*map(str.upper, NAMES), "WEB"]
    assert column("agents", "handle") == [f"bot-{name}" for name in NAMES]
    assert sorted(column("tokens", "token_id", handle="bot-n00")) == sorted(token["token_id"] for token in minted)


def test_an_agent_with_large_tokens_still_fits_a_page(crew):
    keys = [name.ljust(20, "x") for name in NAMES]
    many(crew, "project_create", [{"key": key, "name": "A project"} for key in keys])
    crew.ana.agent_create(handle="ace")
    many(crew, "token_create", [{"agent": "ace", "projects": keys}] * 10)
    [ace] = walk(crew.ana, "agents", "agents")
    assert ace["more_tokens"]


def test_an_agents_last_use_counts_its_oldest_token(crew):
    ace = crew.agent("ace", crew.ana)
    many(crew, "token_create", [{"agent": "ace", "projects": ["*"]}] * 12)
    assert crew.ana.agents()["agents"][0]["last_used_at"] is None
    ace.board()
    [shown] = crew.ana.agents()["agents"]
    assert len(shown["tokens"]) == 10
    assert shown["last_used_at"] == crew.ana.tokens(handle="ace")["tokens"][-1]["last_used_at"] is not None


def test_tokens_are_shown_only_to_their_owner_admins_and_auditors(crew):
    assert crew.bot
    seen = [len(client.agents()["agents"][0]["tokens"]) for client in (crew.mia, crew.ana, crew.aud, crew.max)]
    assert seen == [1, 1, 1, 0]
    crew.max.refused("access.role", "tokens", handle="bot")


def test_lists_name_no_project_that_the_caller_cannot_read(crew):
    crew.ana.project_create(key="API", name="API")
    assert [project["project"] for project in crew.bot.projects()["projects"]] == ["WEB"]
    assert crew.bot.people()["people"][0]["projects"] == {"WEB": "maintainer"}
