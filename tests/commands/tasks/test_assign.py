from tests.support.crew import at, kinds


def test_claim_next_prefers_my_assignments_and_skips_other_peoples(crew):
    theirs, free, mine = crew.task(priority=0), crew.task(priority=1), crew.task(priority=4)
    theirs = crew.ana.task_assign(**at(theirs), assignee=crew.rival.handle)
    crew.ana.task_assign(**at(mine), assignee=crew.bot.handle)

    assert kinds(crew.bot.whose_turn()) == ["assigned"]
    assert [crew.bot.task_claim_next()["task"] for _ in range(3)] == [mine["task"], free["task"], None]
    crew.bot.refused("task.assigned", "task_claim", **at(theirs))


def test_an_assignment_never_takes_over_a_live_claim(crew):
    held = crew.claimed()
    crew.ana.refused("task.claimed", "task_assign", **at(held), assignee=crew.rival.handle)
    crew.clock.advance(minutes=31)
    assert crew.ana.task_assign(**at(held), assignee="rival")["state"] == "ready"
    crew.bot.refused("attempt.superseded", "task_checkpoint", **held, checkpoint="Late", next_step="None")


def test_requested_changes_go_back_to_the_submitter_but_can_be_claimed_by_name(crew):
    returned = crew.ana.task_request_changes(**at(crew.submitted()), note="Again")
    assert crew.ana.task_get(task="WEB-1")["assignee"] == "bot"
    assert crew.rival.task_claim_next()["task"] is None
    assert crew.rival.task_claim(**at(returned))["assignee"] is None


def test_a_leavers_assignments_are_lifted(crew):
    for assignee in (crew.mia, crew.bot):
        crew.ana.task_assign(**at(crew.task()), assignee=assignee.handle)
    crew.ana.project_member(handle="mia", role="viewer")
    assert [card["assignee"] for card in crew.ana.board()["tasks"]] == [None, None]
    crew.ana.refused("input.invalid", "task_assign", task="WEB-1", assignee="bot")
