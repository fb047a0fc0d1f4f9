from playwright.sync_api import expect


def test_a_person_plans_edits_and_finds_a_task_in_the_browser(crew, tab):
    crew.claimed(crew.ana, description="Goes away")
    page = tab(crew.ana, "/roadmap")
    page.click("#new-milestone-reveal summary")
    page.fill("#new-milestone-name", "Beta 1")
    page.click("#new-milestone button")
    expect(page.locator("#milestones")).to_contain_text("beta 1")

    page.goto("/tasks/WEB-1")
    page.click("#edit-reveal summary")
    for name, value in {"title": "Feed the walrus", "description": "", "milestone": "beta 1"}.items():
        page.fill(f"#edit-{name}", value)
    page.click("#edit button")
    expect(page.locator("#properties")).to_contain_text("beta 1")
    expect(page.locator("#description")).to_have_count(0)
    page.click("#criteria-edit-reveal summary")
    page.get_by_label("A new criterion").fill("It is full")
    page.click("#criteria-edit button")
    expect(page.locator("#history")).to_contain_text("changed its criteria")
    page.click("#plan-reveal summary")
    page.fill("#plan-checklist", "Buy fish\nThrow fish")
    page.click("#plan button")
    page.click("#tick-1 button")
    expect(page.locator("#checklist")).to_contain_text("1/2 steps")

    page.click("#properties .tag")
    expect(page.locator("#card-WEB-1")).to_contain_text("1/2 steps")
    page.goto("/search")
    page.fill("[name=query]", "walrus")
    page.keyboard.press("Enter")
    expect(page.locator("#results")).to_contain_text("Feed the walrus")
    assert [each["text"] for each in crew.ana.task_get(task="WEB-1")["criteria"]] == ["Works", "It is full"]
    assert crew.events("call.refused") == []
