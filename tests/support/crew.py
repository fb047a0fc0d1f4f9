"""A team to test with, driven over REST as its users would."""

import http.client
import itertools
import json
from functools import cached_property
from urllib.parse import urlencode

import msgspec

from commands.catalog import CATALOG
from commands.teams import found, team_id
from domain.agents import SCOPES
from domain.refusals import Refusal
from tests.support.outside import ToolServer, Vendor

REVISION = "a1b2c3d"
_numbers = itertools.count(1)


class Client:
    """`client.task_claim(...)` must succeed, and `client.refused(rule, "task_claim", ...)` must not."""

    def __init__(self, server, token, handle=None):
        self.server, self.token, self.handle = server, token, handle

    def on(self, server):
        return Client(server, self.token, self.handle)

    def request(self, method, path, body=None, headers=None):
        conn = http.client.HTTPConnection("127.0.0.1", self.server.port, timeout=60)
        try:
            auth = {"Authorization": f"Bearer {self.token}"} if self.token else {}
            conn.request(method, path, body, {**auth, **(headers or {})})
            response = conn.getresponse()
            response.body = response.read()
            return response
        finally:
            conn.close()

    def send(self, action, /, **args):
        """The status and the JSON body."""
        if CATALOG[action].kind == "query":
            given = {name: value for name, value in args.items() if value is not None}
            response = self.request("GET", f"/api/queries/{action}?{urlencode(given, doseq=True)}")
        else:
            response = self.request("POST", f"/api/commands/{action}", json.dumps(args))
        return response.status, json.loads(response.body)

    def call(self, action, /, **args):
        status, body = self.send(action, **args)
        assert status == 200, body
        return body

    def refused(self, rule, action, /, **args):
        status, body = self.send(action, **args)
        assert (status != 200, body.get("rule")) == (True, rule), body
        return body

    def __getattr__(self, action):
        if action not in CATALOG:
            raise AttributeError(action)
        return lambda **args: self.call(action, **args)


class Browser(Client):
    """A person's browser session, calling the gate as the pages do."""

    def __init__(self, person):
        super().__init__(person.server, person.browser_signin(secret=person.token)["secret"], person.handle)

    def send(self, action, /, **args):
        try:
            reply = self.server.wait(self.server.gate.call(action, args, self.token, "web"))
        except Refusal as refusal:
            return refusal.status, json.loads(msgspec.json.encode(refusal.body))
        return 200, json.loads(msgspec.json.encode(reply))


class Run(Client):
    """The run of an agent's next wake, which is `woken`, with that run's token."""

    def __init__(self, agent, **args):
        self.runner, self.woken = agent, agent.wake_next(**args)
        assert self.woken["wake"], self.woken
        super().__init__(agent.server, self.woken["token"], self.woken["agent"])

    def take(self):
        """Claim its task. Returns the arguments of its next write."""
        claim = self.task_claim(**at(self.task_get(task=self.woken["task"])))
        return {**at(claim), "attempt": claim["attempt"]}

    def finish(self, outcome="done"):
        return self.runner.wake_finish(wake=self.woken["wake"], delivery=self.woken["delivery"], outcome=outcome)


def at(reply):
    """The arguments that name a task at the version in a reply."""
    return {"task": reply["task"], "version": reply["version"]}


def kinds(reply):
    """Of the items in an inbox, or in whose_turn."""
    return [item["kind"] for item in reply["items"]]


def passing(criteria=1, revision=REVISION):
    return [{"criterion": n, "check": "pytest", "status": "pass", "revision": revision} for n in range(criteria)]


class Crew:
    """Ana is the admin, and maintains the project WEB. The others join when a test first names them."""

    def __init__(self, server):
        self.server, self.clock, self.team = server, server.clock, team_id("acme", unique=True)
        minted = server.wait(server.gate.operate(self.team, lambda tx: found(tx, "Acme", "ana")))
        self.ana = Client(server, minted.token, "ana")
        self.ana.project_create(key="WEB", name="Website")
        self.artifact = {}  # what a submission needs once WEB has a repository

    def person(self, handle, role="member", project_role=None):
        invite = self.ana.team_member(handle=handle, role=role)["invite"]
        token = Client(self.server, None).invite_accept(invite=invite)["token"]
        if project_role:
            self.ana.project_member(project="WEB", handle=handle, role=project_role)
        return Client(self.server, token, handle)

    def agent(self, handle, owner, projects=("*",), **settings):
        owner.agent_create(handle=handle, **settings)
        return Client(self.server, owner.token_create(agent=handle, projects=projects)["token"], handle)

    max = cached_property(lambda self: self.person("max", project_role="maintainer"))
    mia = cached_property(lambda self: self.person("mia", project_role="member"))
    vic = cached_property(lambda self: self.person("vic", project_role="viewer"))
    aud = cached_property(lambda self: self.person("aud", "auditor"))
    bot = cached_property(lambda self: self.agent("bot", self.mia))
    ace = cached_property(lambda self: self.agent("ace", self.ana))  # a team agent, which any member wakes
    envoy = cached_property(lambda self: self.agent("envoy", self.ana, capabilities=SCOPES))  # may go outside
    vendor = cached_property(lambda self: Vendor(self.team))
    tool_server = cached_property(lambda self: ToolServer(self.team))
    rival = cached_property(lambda self: self.agent("rival", self.max))

    def set(self, agent, abilities=None, by=None, **more):
        """Change an agent at its current version."""
        version = self.ana.abilities(agent=agent.handle, limit=1)["version"]
        return (by or self.ana).agent_update(handle=agent.handle, version=version, abilities=abilities, **more)

    def task(self, **args):
        return self.ana.task_create(
            **{"project": "WEB", "title": f"Task {next(_numbers)}", "criteria": ["Works"], **args}
        )

    def claimed(self, by=None, **args):
        """The arguments of the holder's next write to a new task."""
        claim = (by or self.bot).task_claim(**at(self.task(**args)))
        return {**at(claim), "attempt": claim["attempt"]}

    def submitted(self, by=None, **args):
        held = self.claimed(by, **args)
        evidence = passing(len(args.get("criteria", [1])))
        return {
            **held,
            **at((by or self.bot).task_submit(**held, revision=REVISION, evidence=evidence, **self.artifact)),
        }

    def assigned(self, **args):
        """The run that follows assigning a new task to Ace."""
        self.ana.task_assign(**at(self.task(**args)), assignee=self.ace.handle)
        return Run(self.ace)

    def events(self, type=None):
        """The team's whole log, read from the database."""
        rows = self.server.sql(
            "SELECT to_json(e) FROM crewlog.events e WHERE team = %s AND type = coalesce(%s, type) ORDER BY position",
            self.team,
            type,
        )
        return [event for (event,) in rows]
