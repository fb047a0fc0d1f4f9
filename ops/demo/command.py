"""`crewlog demo`."""

import click

from ops.client.command import reporting
from ops.client.show.screen import Screen
from ops.demo.cast import Person
from ops.demo.stage import throwaway_server
from ops.demo.story import ADMIN, TEAM, Story
from ops.server.signals import interrupt, on_stop


@click.command()
def demo() -> None:
    """Watch scripted agents hand a task over, get refused and be approved, on a throwaway server."""
    screen = Screen()
    with reporting():
        on_stop(interrupt)
        screen.line("Starting a throwaway server. The agents are scripts: no model is called.")
        with throwaway_server(TEAM, ADMIN) as stage:
            try:
                Story(screen, Person(stage.url, stage.admin_token)).tell()
            finally:
                on_stop(lambda: None)  # only the cleaning up is left
        screen.gap()
        screen.line("The demo's database is deleted. Start your own with: crewlog serve")
