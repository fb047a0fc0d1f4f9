"""What the actions on lessons, playbooks and notes have in common."""

from typing import Annotated

from commands.fields import about, numbered
from commands.log.batch import Tx
from domain.access import Access
from domain.events import State
from domain.redactions import Redaction, TextRedacted
from domain.refusals import Refusal
from projections.lessons.rows import WITH_TEXT

READ_LESSONS = Access(scopes=("lessons:read",), role="viewer")

LearningId = Annotated[str, numbered("L", "a lesson")]
Full = Annotated[bool, about("Do not cut text at 8000 characters.")]


def new_id(tx: Tx, project: str, letter: str) -> str:
    """Numbered by its first event's position, so that no count has to be kept."""
    return f"{project}-{letter}{tx.position + 1}"


def require_version(state: State, version: int | None, reread: str) -> None:
    if version != state.version:
        reason = f"{state.id} is at version {state.version}, not {version}."
        raise Refusal("version.stale", reason, f"Read it again with `{reread}`.", version=state.version)


def erase(tx: Tx, position: int, why: str, project: str | None = None) -> None:
    """With a `project`, its readers hear of it, and so drop the text from their pages."""
    if not tx.get(Redaction, str(position)):
        tx.create(Redaction, str(position), TextRedacted(position, tx.text(why)), project)


def erase_all(tx: Tx, state: State) -> None:
    """Every text that it has ever had."""
    tx.settle(type(state))
    positions = tx.ask(WITH_TEXT, f"{state.KIND}:{state.id}")
    tx.get_all(Redaction, map(str, positions))  # together, not one by one below
    for position in positions:
        erase(tx, position, f"The {state.KIND} was deleted.")
