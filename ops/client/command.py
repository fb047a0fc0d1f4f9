"""The client's commands: one for each action, built when it is invoked, and `call`."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

import click

from ops.client import settings
from ops.client.calls import perform
from ops.client.connection import Answer
from ops.client.failure import Failure, failure
from ops.client.files import read_json
from ops.client.manifest import Action, Json, actions, route
from ops.client.options import arguments, fields_of, require
from ops.client.show.replies import show_failure, show_json, show_reply
from ops.client.show.screen import Screen

_JSON_HELP = "Print the reply, or the refusal, as JSON."


@contextlib.contextmanager
def reporting(as_json: bool = False) -> Iterator[None]:
    try:
        yield
    except Failure as failed:
        show_failure(failed, as_json=as_json)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None


def command_for(action: Action, also: Sequence[str] = ()) -> click.Command:
    fields = fields_of(action)

    def run(as_json: bool, all_projects: bool = False, **given: Any) -> None:
        with reporting(as_json):
            args = arguments(action, fields, given)
            narrowed = not all_projects and _add_project(action, args)
            require(action, fields, args)
            if args.get("format") == "markdown" and not as_json and not {"limit", "cursor"} & args.keys():
                _show_document(action, args)
                return
            _show(action["name"], answer := _perform(action, args, narrowed=narrowed), as_json=as_json)
            if args.get("as_of") and not as_json:
                Screen(err=True).note(f"This is the past, at position {answer.body['position']}.")
            if narrowed and action["method"] == "GET" and not as_json:
                Screen(err=True).note(f"Only {args['project']}, as {settings.CONFIG} says. --all-projects shows all.")

    params: list[click.Parameter] = [option for field in fields.values() for option in field.options()]
    if "project" in fields and action["method"] == "GET" and not fields["project"].required:
        params.append(click.Option(["--all-projects"], is_flag=True, help="Ignore the project in the config file."))
    params.append(click.Option(["--json", "as_json"], is_flag=True, help=_JSON_HELP))
    if action["positional"]:
        params.append(click.Argument(["words"], nargs=-1, metavar=positionals(action)))
    epilog = f"See also: {', '.join(also)}." if also else None
    return click.Command(action["command"], callback=run, params=params, help=action["description"], epilog=epilog)


def positionals(action: Action) -> str:
    required = action["schema"].get("required", ())
    return " ".join(name.upper() if name in required else f"[{name.upper()}]" for name in action["positional"])


def _add_project(action: Action, args: Json) -> bool:
    """A task's key names its project, so a call about a task takes none from the folder."""
    project = settings.configured_project()
    if project and "project" in action["schema"]["properties"] and not {"project", "task"} & args.keys():
        args["project"] = project
        return True
    return False


def _perform(action: Action, args: Json, *, narrowed: bool) -> Answer:
    try:
        return perform(action, args)
    except Failure as failed:
        if narrowed and (failed.rule == "access.project" or failed.body.get("field") == "project"):
            failed.hint = f"The project came from the nearest {settings.CONFIG}."
        raise


def _show_document(action: Action, args: Json) -> None:
    """Every page, since they join into one."""
    page: Json = {"cursor": ""}
    while page["cursor"] is not None:
        page = perform(action, args | {"limit": 200, "cursor": page["cursor"]}).body
        show_reply(Screen(), action["name"], page | {"cursor": None})


def _show(name: str, answer: Answer, *, as_json: bool) -> None:
    if as_json:
        show_json(answer.raw)
    else:
        show_reply(Screen(), name, answer.body)


@click.command()
@click.argument("name", metavar="ACTION")
@click.option("--input", "path", metavar="FILE", help="A JSON object of arguments; - is standard input.")
@click.option("--idempotency-key", metavar="KEY", help="Repeat it to retry this write. By default, a new one.")
@click.option("--json", "as_json", is_flag=True, help=_JSON_HELP)
def call(name: str, path: str | None, idempotency_key: str | None, as_json: bool) -> None:
    """Call any action, such as task_create, with its arguments as JSON."""
    name = name.replace("-", "_")
    if not re.fullmatch("[A-Za-z0-9_]{1,100}", name):
        raise click.UsageError("ACTION is a name such as task_create.")
    with reporting(as_json):
        args = {} if path is None else read_json(path)
        if not isinstance(args, dict):
            raise failure("client.input", "The input is not a JSON object.", 'Write it as {"argument": "value"}.')
        if idempotency_key and args.setdefault("idempotency_key", idempotency_key) != idempotency_key:
            raise click.UsageError("--idempotency-key differs from the one in the input. Give one or the other.")
        action = actions().get(name) or _unlisted(name, "command")
        try:
            answer = _perform(action, args, narrowed=_add_project(action, args))
        except Failure as failed:
            if failed.rule != "action.unknown" or route(name, "query")[1] not in failed.body["next"]:
                raise
            answer = perform(_unlisted(name, "query"), args)
        _show(name, answer, as_json=as_json)


def _unlisted(name: str, kind: str) -> Action:
    """An action that a newer server may have."""
    method, path = route(name, kind)
    return Action(
        name=name,
        command=name,
        kind=kind,
        method=method,
        path=path,
        description="",
        on_board=False,
        positional=[],
        credential=None,
        version_of=None,
        schema={"properties": {}},
    )
