"""Lessons and playbooks as readers get them."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from domain.lessons.learnings import Learning, Standing, Wording
from domain.lessons.playbooks import Playbook
from domain.text import Text
from projections.text import Said, Texts


class LessonCard(Struct):
    learning: str
    version: int
    state: Standing
    current: bool
    author: str
    task: str
    task_version: int
    revision: str | None
    lesson: Said
    applies_when: Said
    limitations: Said


class PlaybookCard(Struct):
    playbook: str
    version: int
    learning: str
    learning_version: int
    task: str
    applies_when: Said
    limitations: Said
    steps: list[Said]
    step_count: int


class Adopted(Struct, array_like=True):
    playbook: Playbook
    learning: Learning


# For a row `l` of views.lessons that is a playbook.
ADOPTED = """json_build_array(l.doc, (SELECT doc FROM views.lessons
                                      WHERE team = l.team AND id = l.doc -> 'adopted' ->> 'learning'))"""


def texts_of(learnings: Iterable[Learning], playbooks: Iterable[Adopted], steps: int | None) -> Iterator[Text]:
    for learning in learnings:
        yield from (*learning.wording.parts, *learning.draft.parts)
    for each in playbooks:
        yield from texts_of([each.learning], (), steps)
        yield from each.playbook.adopted.steps[:steps]


def as_drafted(parts: Iterable[Text], draft: Wording, texts: Texts) -> Iterator[Said]:
    """Labelled by who drafted them: an agent's words do not become a person's by being published."""
    for shown, drafted in zip(parts, map(texts.said, draft.parts), strict=True):
        yield replace(texts.said(shown), kind=drafted.kind, by=drafted.by)


def lesson_card(it: Learning, texts: Texts) -> LessonCard:
    source = it.source
    about = it.id, it.version, it.standing, it.current, it.keeper.person, source.task, source.version, source.revision
    return LessonCard(*about, *as_drafted(it.wording.parts, it.draft, texts))


def playbook_card(each: Adopted, texts: Texts, steps: int | None) -> PlaybookCard:
    it, adopted = each.playbook, each.playbook.adopted
    _, applies_when, limitations = as_drafted(adopted.wording.parts, each.learning.draft, texts)
    said = [texts.said(step) for step in adopted.steps[:steps]]
    about = it.id, it.version, adopted.learning, adopted.learning_version, adopted.task
    return PlaybookCard(*about, applies_when, limitations, said, len(adopted.steps))
