"""Reading, importing and acting on issues in Linear, Jira and Sentry, and opening tasks for alerts."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import Meta

from commands.abilities.outward import Plan, Signature, effect
from commands.abilities.terms import agent_of, connector_for
from commands.action import command
from commands.fields import Command, Line, ProjectKey, Prose, TaskKey, about, shaped
from commands.log.batch import Tx, memo_key
from commands.outside import jira, linear, sentry
from commands.outside.link import Item, Link
from commands.tasks.create import next_key
from commands.tasks.shared import WORK, leased_task
from domain.access import Access, check
from domain.connectors import Connector, no_connector
from domain.deeds import Linked, OriginLinked
from domain.refusals import invalid, listed
from domain.tasks.events import TaskCreated
from domain.tasks.state import Task, project_of
from projections.abilities.connectors import reaches
from projections.reader import Reply

LOOK = Access(scopes=("outside:read",), role="viewer")
ACT = Access(scopes=("outside:write",), role="member")

_TRACKERS: dict[str, Any] = {"linear": linear, "jira": jira, "sentry": sentry}


class OnItem(Command, kw_only=True):
    item: Annotated[str, shaped("^[!-~]{1,2000}$", "a key such as ENG-42, or an issue's address"), about("Key or URL.")]
    connector: Annotated[Literal["linear", "jira", "sentry"], about("If a key could be in several.")] | None = None
    project: ProjectKey | None = None


def _find(tx: Tx, args: OnItem) -> tuple[Connector, Any, str]:
    """An address is only read for its key. Nothing is ever sent to it."""
    agent_of(tx.caller)
    names = [args.connector] if args.connector else list(_TRACKERS)
    mine = [each for each in tx.get_all(Connector, names) if each and reaches(tx.caller, each)]
    if not mine:
        raise no_connector(" or ".join(names))
    found = {each.id: key for each in mine if (key := _key(each, args.item))}
    if not found:
        raise invalid("item", f"is not a key or an issue's address in {listed([each.id for each in mine])}")
    if len(found) > 1:
        raise invalid("connector", f"is required, because that key could be in {listed(list(found))}")
    [(name, key)] = found.items()
    return connector_in(tx, name, args.project), _TRACKERS[name], key


def connector_in(tx: Tx, name: str, project: str | None) -> Connector:
    connector = connector_for(tx, tx.caller, name)
    if connector.setup.for_project not in (None, project):
        raise no_connector(name)
    return connector


def _key(connector: Connector, item: str) -> str | None:
    tracker = _TRACKERS[connector.id]
    if "://" in item:
        host, _, path = item.partition("://")[2].partition("?")[0].partition("#")[0].partition("/")
        site = urlsplit(connector.setup.site or "").netloc.lower()
        slug = connector.setup.url.rstrip("/").rpartition("/")[2].lower()
        hosts = (site, f"{slug}.sentry.io") if connector.id == "sentry" else (site,)
        page = tracker.PAGE.match(f"/{path}") if host.lower() in hosts else None
        item = page[1] if page else ""
    return item.upper() if tracker.KEY.fullmatch(item.upper()) else None


def _plan(connector: Connector, ability: str, args: OnItem, key: str, perform: Any, then: Any = None) -> Plan:
    assert args.project
    named = f"issues/{key}" if key.isdigit() else key  # a bare number in a request could be anything
    return Plan(connector, connector.abilities()[ability], args.project, perform, named, f"{connector.id}:{key}", then)


@effect("outside_lookup", LOOK, positional=("item",), uses=("read",))
def lookup(tx: Tx, args: OnItem) -> Plan:
    """Read an issue in Linear, Jira or Sentry."""
    connector, tracker, key = _find(tx, args)
    return _plan(connector, "read", args, key, lambda link, _: tracker.read(link, key))


class ImportItem(OnItem):
    criteria: Annotated[list[Prose], Meta(max_length=100), about("By default, that the issue is solved.")] | None = None


@effect("outside_import", Access(scopes=("outside:read",), role="member"), positional=("item",), uses=("import",))
def import_item(tx: Tx, args: ImportItem) -> Plan:
    """Make a task of an issue in Linear, Jira or Sentry, linked back. A second import gives the same task."""
    check(tx.caller, WORK, args.project)
    connector, tracker, key = _find(tx, args)

    def then(tx: Tx, link: Link, item: Item) -> str:
        assert args.project
        title, body = link.clean(f"{item.title}"), link.clean(f"Imported from {item.url}\n\n{item.description}")
        criteria, origin = args.criteria or [f"{key} is solved."], f"{connector.id}:{connector.setup.url}:{item.key}"
        return _open_once(tx, args.project, link.clean(origin), connector.id, title.strip() or key, body, criteria)[0]

    return _plan(connector, "import", args, key, lambda link, _: tracker.read(link, key), then)


class ActOnItem(OnItem):
    act: Annotated[Literal["comment", "resolve"], about("resolve is for Sentry.")]
    text: Annotated[Prose, about("The comment. Crewlog adds who it is for, and a link.")] | None = None
    task: Annotated[TaskKey, about("The task to link back to.")] | None = None


@effect("outside_act", ACT, positional=("item", "act", "text"), uses=("comment", "resolve"))
def act(tx: Tx, args: ActOnItem) -> Plan:
    """Comment on an issue in Linear, Jira or Sentry, or resolve one in Sentry. It may return pending."""
    connector, tracker, key = _find(tx, args)
    require_task(tx, args.task, args.project)
    if args.act not in connector.abilities():
        raise invalid("act", f"cannot be {args.act} in {connector.id}")
    if (args.act == "comment") != bool(args.text):
        raise invalid("text", "is required for a comment, and for nothing else")

    def perform(link: Link, signature: Signature) -> Any:
        return tracker.comment(link, key, f"{args.text}\n\n{signature}") if args.text else tracker.resolve(link, key)

    return _plan(connector, args.act, args, key, perform)


def require_task(tx: Tx, task: str | None, project: str | None) -> None:
    if task and project_of(leased_task(tx, task).id) != project:
        raise invalid("task", f"is not in {project}", "Send the task's own `project`.")


def _open_once(
    tx: Tx, project: str, origin: str, source: str, title: str, body: str | None, criteria: list[str], priority: int = 2
) -> tuple[str, bool]:
    """The task for an outside thing, and whether it is new."""
    id = memo_key(project, origin)
    if linked := tx.get(Linked, id):
        return linked.task, False
    key = next_key(tx, project)
    event = TaskCreated(
        title=tx.text(" ".join(title.split())[:500], source=source),
        criteria=tuple(map(tx.text, criteria)),
        priority=priority,
        description=tx.text(body[:100_000], source=source) if body else None,
    )
    tx.create(Task, key, event, project)
    tx.create(Linked, id, OriginLinked(key), project, key)
    return key, True


class Fire(Command):
    alert: Annotated[Line, about("The same for every firing of one alert. In Datadog, $ALERT_CYCLE_KEY.")]
    title: Prose
    description: Prose | None = None
    transition: Annotated[Line, about("Recovered, resolved and ok open no task.")] | None = None
    priority: Annotated[int, Meta(ge=0, le=4), about("0 (highest) to 4; default 1.")] = 1
    project: ProjectKey | None = None


class Fired(Reply):
    task: str | None
    created: bool


@command("alert_fire", Access(scopes=("alerts:write",), role="member"), positional=("alert", "title"))
def fire(tx: Tx, args: Fire) -> Fired:
    """Open a task for a monitor's alert, once however often it fires. Point a webhook at this action's REST route."""
    assert args.project
    if args.alert.strip().startswith("$"):  # or every alert would count as the first one again
        raise invalid("alert", "is a variable that the sender did not fill in")
    origin = f"alert:{tx.caller.handle}:{args.alert.strip()}"
    if (args.transition or "").strip().lower() in ("recovered", "resolved", "ok"):
        linked = tx.get(Linked, memo_key(args.project, origin))
        return Fired(linked.task if linked else None, False)
    criteria = ["The alert's cause is found and dealt with."]
    task = _open_once(tx, args.project, origin, tx.caller.handle, args.title, args.description, criteria, args.priority)
    return Fired(*task)
