def test_planning_from_a_shell(crew, shell):
    run = shell(crew.ana).ok
    crew.task(title="Feed the walrus")
    crew.task(title="Buy fish", parent="WEB-1")
    run("milestone", "save", "Beta 1", "--due", "2020-01-01")
    run("task", "edit", "WEB-1", "--milestone", "beta 1")
    run("task", "claim", "WEB-1", "--paths", "src/**")
    run("task", "plan", "WEB-1", "Slowly", "--checklist", '[{"text": "Thaw"}, {"text": "Wait", "parent": "1"}]')
    run("task", "plan", "WEB-1", "--tick", "2")

    packet = run("task", "get", "WEB-1")
    assert '  [ ] 1  human_text(ana) "Thaw"\n    [x] 2  human_text(ana) "Wait"' in packet
    assert '  WEB-2  ready  human_text(ana) "Buy fish"' in packet
    assert "1/2 steps, 0/1 subtasks" in run("board")
    assert "2020-01-01 (overdue)" in run("roadmap")
    assert run("search", "walrus").startswith('WEB-1  active  human_text(ana) "Feed the walrus"')
