from tests.support.actions.case import WEB, Case, name, words
from tests.support.outside import KEY, SHA


def _connected(args):
    def with_connectors(crew, me):
        if not hasattr(crew, "connected"):
            crew.connected = [crew.vendor.add(crew.ana, each) for each in ("linear", "github")]
            crew.ana.connector_add(connector="tools", url=crew.tool_server.url)
            crew.ana.project_update(**WEB, repository="https://github.com/acme/web")
            crew.artifact = {"artifact": "https://github.com/acme/web/pull/5"}
            asking = ("integration:github:deploy", "integration:github:open_pr", "integration:linear:read")
            crew.set(crew.envoy, dict.fromkeys(asking, "ask"))
        for card in crew.ana.approvals(agent="envoy", pending=True, limit=200)["approvals"]:
            crew.ana.approval_deny(approval=card["approval"])  # or the call would find its earlier card
        return args(crew)

    return with_connectors


def _outside(needs, args):
    return Case(needs, _connected(args), lambda crew: crew.envoy, rewords=True)


def _card(crew, me):
    """A card on a task, for Ana."""
    agent = crew.agent(name(), crew.ana)
    crew.set(agent, {"crewlog:task_get": "ask"})
    return {"approval": agent.task_get(task=crew.task()["task"])["approval"]}


def _server(crew, me):
    crew.ana.connector_add(
        connector=(server := name()), url=crew.tool_server.url, for_agent=crew.agent(name(), crew.ana).handle
    )
    return {"connector": server}


def _joined(crew, me):
    crew.ana.connector_connect(**(server := _server(crew, me)), key=KEY)
    return server


def _request(crew, me):
    return {**WEB, "connector": name(), "reason": words()}


def _alert(crew, me):
    return {**WEB, "alert": name(), "title": words(), "description": words()}


_DOCS = {"path": "docs/a.md", "branch": "main"}
CASES = {
    "abilities": Case("reader", lambda crew, me: {"agent": _own_agent(crew, me)}),
    "ability_history": Case("reader", lambda crew, me: {"agent": _own_agent(crew, me)}),
    "ability_request": Case("request", _request, lambda crew: crew.agent(name(), crew.ana), rewords=True),
    "approval_allow": Case("decide", _card),
    "approval_deny": Case("decide", lambda crew, me: {**_card(crew, me), "note": words()}),
    "approval_wait": Case("card", _card),
    "approvals": Case("cards"),
    "connectors": Case("person"),
    "connector_add": Case("admin", lambda crew, me: {"connector": name(), "url": crew.tool_server.url, "key": KEY}),
    "connector_refresh": Case("keeper", _server),
    "connector_remove": Case("keeper", _server),
    "connector_connect": Case("connect", lambda crew, me: {**_server(crew, me), "key": KEY}),
    "connector_disconnect": Case("connect", _joined),
    "connector_tools": Case("offer"),
    "connector_call": _outside("tool", lambda crew: {"tool": "tools__send_mail", "arguments": {"text": words()}}),
    "outside_lookup": _outside("look", lambda crew: {**WEB, "item": "ENG-1"}),
    "outside_import": _outside("act", lambda crew: {**WEB, "item": "ENG-1", "criteria": [words()]}),
    "outside_act": _outside("act", lambda crew: {**WEB, "item": "ENG-1", "act": "comment", "text": words()}),
    "github_open_pr": _outside("act", lambda crew: {**WEB, "head": "a", "base": "b", "title": words()}),
    "github_merge": _outside("act", lambda crew: {**WEB, "number": 5, "head": SHA}),
    "github_edit_docs": _outside("act", lambda crew: {**WEB, **_DOCS, "content": words(), "message": words()}),
    "github_deploy": _outside("act", lambda crew: {**WEB, "commit": SHA}),
    "alert_fire": Case("alert", _alert, rewords=True),
}


def _own_agent(crew, me):
    """One in the caller's own team, which for a stranger is not the crew's."""
    known = me.send("whoami")[1]
    return (crew.ana if known.get("team", crew.team) == crew.team else me).agent_create(handle=name())["handle"]
