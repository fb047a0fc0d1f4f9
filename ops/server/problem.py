"""What stops an operator's command."""

import click


class Problem(click.ClickException):
    """Shown as a message with no traceback. It names the cause and the next step."""
