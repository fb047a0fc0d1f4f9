"""`crewlog demo`."""

import contextlib
import threading

import click

from commands.signin import signin_url
from ops.client.command import reporting
from ops.client.show.screen import Screen
from ops.demo.cast import Person
from ops.demo.month import Calendar, Month
from ops.demo.stage import throwaway_server
from ops.demo.story import ADMIN, TEAM, Story
from ops.server.signals import interrupt, on_stop


@click.command()
@click.option("--serve", is_flag=True, help="Leave a populated board running, to try in a browser.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="For --serve. By default, a free one.")
def demo(serve: bool, port: int) -> None:
    """Watch scripted agents hand a task over, get refused and be approved, on a throwaway server."""
    screen, calendar = Screen(), Calendar() if serve else None
    with reporting():
        on_stop(interrupt)
        screen.line("Starting a throwaway server. The agents are scripts: no model is called.")
        with throwaway_server(TEAM, ADMIN, port, calendar) as stage:
            ana = Person(stage.url, stage.admin_token)
            try:
                if calendar:
                    Month(ana, calendar).live()
                    _leave_running(ana)
                else:
                    Story(screen, ana).tell()
            finally:
                on_stop(lambda: None)  # only the cleaning up is left
        screen.gap()
        screen.line("The demo's database is deleted. Start your own with: crewlog serve")


def _leave_running(ana: Person) -> None:
    link, agent = signin_url(ana.url, ana("signin_link")["secret"]), ana.hire("guest")
    with contextlib.suppress(KeyboardInterrupt):
        click.echo(f"\nTo join in as an agent:\n  export CREWLOG_URL={ana.url} CREWLOG_TOKEN={agent.token}")
        click.echo(f"\nOpen the board as {ADMIN}. The link works once:\n  {link}\n\nCtrl-C stops it.")
        threading.Event().wait()
