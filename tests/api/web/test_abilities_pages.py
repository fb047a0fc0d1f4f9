from playwright.sync_api import expect

from tests.support.outside import KEY, tool

COMMENT = "integration-linear-comment"


def test_an_admin_sets_a_level_and_a_connection_and_everyone_reads_them(crew, tab, visit):
    crew.vendor.add(crew.ana, "linear")
    assert crew.envoy
    page = tab(crew.ana, "/agents")
    page.get_by_label("Abilities of envoy").click()
    expect(page.locator("#summary")).to_contain_text("asks before linear comment")

    page.get_by_label("Level of integration:linear:comment").select_option("never")
    page.get_by_label("Connection of integration:linear:comment").select_option("asker")
    page.click(f"#set-{COMMENT} button")

    expect(page.locator("#summary")).to_contain_text("never uses linear comment")
    expect(page.locator("#changes")).to_contain_text("integration:linear:comment Never, asker’s connection")
    theirs = visit(crew.mia).get("/abilities/envoy")
    assert "never uses linear comment" in theirs.text
    assert not any("agent_update" in form.action for form in theirs.forms.values())


def test_an_owner_edits_their_personal_agent_within_the_gates_rules(crew, visit):
    crew.vendor.add(crew.ana, "linear")
    mia, path = visit(crew.mia), f"/abilities/{crew.bot.handle}"
    form = mia.get(path).forms[f"set-{COMMENT}"]
    refused = mia.submit(form, **{"abilities[integration:linear:comment].credentials": "team"})
    assert (refused.status, "Only an admin puts an agent" in refused.text) == (403, True)

    mia.submit(mia.get(path).forms["set-crewlog-task_create"], **{"abilities[crewlog:task_create].level": "never"})
    crew.bot.refused("crewlog:task_create=never", "task_create", title="New", criteria=["Works"])


def test_a_server_is_added_refreshed_connected_and_removed(crew, visit):
    ana = visit(crew.ana)

    def press(form, **typed):
        assert ana.submit(ana.get("/connectors").forms[form], **typed).status == 303
        return " ".join(ana.get("/connectors").text.split())

    crew.tool_server.key = KEY
    assert "Needs a key" in press("add-server", connector="tools", url=crew.tool_server.url)
    assert "search Alonesend_mail After asking" in press("connect-team-tools", key=KEY)
    crew.tool_server.tools.append(tool("fresh", True))
    assert "fresh After asking" in press("refresh-tools")
    assert "Your own connectionConnected" in press("connect-asker-tools", key=KEY)
    assert "Your own connectionNo key" in press("disconnect-asker-tools")
    offered = {form.action.partition("_do=")[2] for form in visit(crew.mia).get("/connectors").forms.values()}
    assert {each for each in offered if each.startswith("connector")} == {"connector_connect"}
    assert "No connectors yet" in press("remove-tools")


def test_a_key_is_never_sent_back_whatever_comes_of_its_form(crew, visit):
    crew.vendor.add(crew.ana, "jira")
    ana, key = visit(crew.ana), "typed-key-0123456789"
    forms = ana.get("/connectors").forms
    pages = [
        ana.submit(forms["connect-team-jira"], key=key),
        ana.submit(forms["add-service"], connector="jira", url=crew.vendor.url, key=key),
        ana.submit(forms["add-server"], connector="tools", url=f"{crew.tool_server.url}?key={key}", key=key),
        ana.submit(forms["connect-asker-jira"], key=key, _csrf="wrong"),
    ]
    crew.ana.connector_remove(connector="jira")
    pages.append(ana.submit(forms["connect-asker-jira"], key=f"ana:{key}"))  # its form has gone

    assert [(page.status >= 400, key in page.source) for page in pages] == [(True, False)] * 5
