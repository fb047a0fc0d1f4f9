"""A history with every type of event: each command in the table of valid calls, and then these steps.

A type that no valid call writes needs a step: any function of a crew, marked `@step`.
"""

from ops.admin.auditors import grant, revoke
from tests.support.actions import COMMANDS, perform
from tests.support.crew import REVISION, Crew, Run, at
from tests.support.lessons import adopted, change_task, done, published

AWKWARD = '=1+1 "quoted", tab\t back\\slash \\N\n\\.\nline\u2028 é 🧵'
STEPS = []


def step(function):
    STEPS.append(function)
    return function


def busy_crew(server):
    crew = Crew(server)
    for action in COMMANDS:
        perform(crew, action)
    for each in STEPS:
        each(crew)
    return crew


@step
def people(crew):
    crew.person("lee")
    crew.ana.team_member(handle="lee", role="auditor")
    crew.ana.team_member(handle="lee", role="remove")
    crew.aud.refused("access.role", "project_create", key="NO", name="No")


@step
def tasks(crew):
    held = crew.claimed(description=AWKWARD)
    held |= at(crew.bot.task_state(**held, state="blocked", next_step="Wait"))
    held |= at(crew.bot.task_state(**held, state="active"))
    crew.bot.task_state(**held, state="cancelled")


@step
def conversation(crew):
    crew.ana.chat_post(project="WEB", to=crew.mia.handle, text="Between us")
    agent = crew.agent("talker", crew.ana)
    crew.ana.chat_post(project="WEB", text="@talker")
    run = Run(agent)
    run.chat_post(text="Here")
    crew.ana.wake_stop(wake=run.woken["wake"])
    run.finish("stopped")


@step
def runs(crew):
    agent, first = crew.agent("asker", crew.ana), crew.submitted()
    crew.ana.task_assign(**at(crew.task(dependencies=[first["task"]])), assignee="asker")
    crew.ana.task_approve(**at(first), revision=REVISION)
    run = Run(agent)
    held = run.take()
    crew.clock.advance(minutes=11)
    agent.wake_renew(wake=run.woken["wake"])
    run.ask_human(task=held["task"], question="Which?")
    run.finish()


@step
def budgets(crew):
    agent = crew.agent("thrifty", crew.ana)
    crew.ana.agent_update(handle="thrifty", version=1, runs_per_day=1)
    for _ in range(2):
        crew.ana.chat_post(project="WEB", text="@thrifty")
        agent.wake_next()


@step
def outside_calls(crew):
    crew.ana.connector_add(connector="sampled", url=crew.tool_server.url)
    agent = crew.agent("caller", crew.ana, capabilities=["outside:read"])
    agent.connector_call(tool="sampled__search", arguments={"text": AWKWARD})


@step
def lapsed_cards(crew):
    agent = crew.agent("wary", crew.ana)
    crew.set(agent, {"crewlog:chat_post": "ask"})
    agent.chat_post(project="WEB", text="Voided")
    for paused in (True, False):
        crew.set(agent, paused=paused)
    agent.chat_post(project="WEB", text="Expired")
    crew.clock.advance(hours=24)
    agent.wake_next()


@step
def lessons(crew):
    lesson = published(crew, crew.bot)
    adopted(crew, lesson)
    crew.bot.learning_unshare(**lesson)
    change_task(crew, done(crew))


@step
def sql_logins(crew):
    for change in (lambda tx: grant(tx, "grafana", "sample_login", rotate=False), lambda tx: revoke(tx, "grafana")):
        crew.server.wait(crew.server.gate.operate(crew.team, change))


@step
def planning(crew):
    crew.agent("patient", crew.ana)
    assigned = crew.ana.task_assign(**at(crew.task()), assignee="patient")
    crew.ana.task_edit(**at(assigned), dependencies=[crew.task()["task"]])
