from ops.bench import seed
from tests.support.crew import Client
from tests.support.logs import admin, ok


def test_a_seeded_team_has_tasks_in_every_state_and_verifies(server, monkeypatch):
    monkeypatch.setattr(seed, "_WAVE", 100)
    made = seed.seed(server.database, tasks=650)

    board = Client(server, made.tokens["maintainer"].token).board()

    assert (sum(board["counts"].values()), board["position"]) == (650, made.events)
    assert all(board["counts"].values())
    assert "views match" in ok(admin("verify", "--database-url", server.database, "--team", made.team))
