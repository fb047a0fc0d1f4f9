"""Labels and milestones."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Literal

from msgspec import Meta

from commands.action import command
from commands.fields import Command, ProjectKey, Prose, about, shaped
from commands.log.batch import Tx
from domain.access import Access, allows
from domain.planning.tags import (
    LONGEST_NAME,
    MOST_LABELS,
    NOT_IN_NAMES,
    LabelRemoved,
    LabelSaved,
    MilestoneRemoved,
    MilestoneSaved,
    Tag,
    TagKind,
    not_found,
    plain_name,
    tag_id,
)
from domain.text import Text
from projections.reader import Reply

PLAN = Access(scopes=("planning:write",), role="member")
TIDY = Access(person_only=True, role="member")

TagName = Annotated[
    str,
    shaped(
        f"^[^{NOT_IN_NAMES}]{{1,{LONGEST_NAME}}}$",
        f"a name of up to {LONGEST_NAME} characters, with no comma, double quote, backtick, backslash or angle bracket",
    ),
]
Labels = Annotated[list[TagName], Meta(max_length=MOST_LABELS)]
Due = Annotated[date, about("YYYY-MM-DD.")]


def save_new_labels(tx: Tx, project: str, names: Sequence[str] | None) -> None:
    """A person may make a label by using it. Call this before `tx.text`, whose text goes to the next event."""
    if names and allows(tx.caller, TIDY, project):
        for tag in tx.known_all(Tag, list(dict.fromkeys(tag_id(project, "label", name) for name in names))):
            if not tag.exists:
                tx.emit(tag, LabelSaved(None), project)


def labels_named(tx: Tx, project: str, names: Sequence[str]) -> tuple[str, ...]:
    tags = tx.known_all(Tag, [tag_id(project, "label", name) for name in names])
    for index, tag in enumerate(tags):
        if not tag.exists:
            raise not_found(project, "label", f"labels[{index}]")
    return tuple(sorted(set(map(plain_name, names))))


def milestone_named(tx: Tx, project: str, name: str) -> str:
    if not tx.known(Tag, tag_id(project, "milestone", name)).exists:
        raise not_found(project, "milestone", "milestone")
    return plain_name(name)


class Named(Command):
    name: Annotated[TagName, about("Case is ignored.")]
    project: ProjectKey | None = None


class Tagged(Reply):
    project: str
    name: str


class SaveLabel(Named):
    description: Prose | None = None
    clear: Annotated[list[Literal["description"]], about("Fields to empty.")] | None = None


@command("label_save", PLAN, positional=("name",))
def save_label(tx: Tx, args: SaveLabel) -> Tagged:
    """Add a label to a project, or change its description."""
    tag = _tag(tx, args, "label")
    return _emit(tx, args, tag, LabelSaved(_description(tx, args, tag)))


class SaveMilestone(Named):
    description: Prose | None = None
    due: Due | None = None
    clear: Annotated[list[Literal["description", "due"]], about("Fields to empty.")] | None = None


@command("milestone_save", PLAN, positional=("name",))
def save_milestone(tx: Tx, args: SaveMilestone) -> Tagged:
    """Add a milestone to a project's roadmap, or change its description or due date."""
    tag = _tag(tx, args, "milestone")
    due = args.due or (None if "due" in (args.clear or ()) else tag.due)
    return _emit(tx, args, tag, MilestoneSaved(_description(tx, args, tag), due))


@command("label_remove", TIDY, positional=("name",))
def remove_label(tx: Tx, args: Named) -> Tagged:
    """Take a label off a project and its tasks. Saving it again puts it back."""
    return _emit(tx, args, _existing(tx, args, "label"), LabelRemoved())


@command("milestone_remove", TIDY, positional=("name",))
def remove_milestone(tx: Tx, args: Named) -> Tagged:
    """Take a milestone off the roadmap and its tasks. Saving it again puts it back."""
    return _emit(tx, args, _existing(tx, args, "milestone"), MilestoneRemoved())


def _tag(tx: Tx, args: Named, kind: TagKind) -> Tag:
    assert args.project
    return tx.known(Tag, tag_id(args.project, kind, args.name))


def _existing(tx: Tx, args: Named, kind: TagKind) -> Tag:
    assert args.project
    if not (tag := _tag(tx, args, kind)).exists:
        raise not_found(args.project, kind, "name")
    return tag


def _description(tx: Tx, args: SaveLabel | SaveMilestone, tag: Tag) -> Text | None:
    return tx.optional_text(args.description) or (None if "description" in (args.clear or ()) else tag.description)


def _emit(
    tx: Tx, args: Named, tag: Tag, event: LabelSaved | LabelRemoved | MilestoneSaved | MilestoneRemoved
) -> Tagged:
    assert args.project
    tx.emit(tag, event, args.project)
    return Tagged(args.project, plain_name(args.name))
