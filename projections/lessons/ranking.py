"""Finding the lessons and playbooks that best match some words, or a task."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from domain.lessons.learnings import Learning
from domain.lessons.privacy import confined_to, keeper
from domain.tasks.state import Task
from domain.text import Text
from projections.lessons.cards import ADOPTED, Adopted, LessonCard, PlaybookCard, lesson_card, playbook_card, texts_of
from projections.lessons.rows import IN_FORCE, PUBLISHED
from projections.lookups import Lookup, Need
from projections.reader import Reader, View
from projections.text import Texts

MOST = 3
MOST_RANKED = 1000  # of a shelf's matches, the newest
TASK_WORDS = 1500


class Brevity(NamedTuple):
    cut: int
    steps: int


IN_A_LIST = Brevity(300, 5)
IN_A_PACKET = Brevity(240, 5)


def _best(
    shelf: str, doc: str = "l.doc", also: str = "true", matching: str = "arg ->> 1 = '' OR terms @@ wanted"
) -> str:
    return f"""ARRAY(SELECT {doc} FROM (
                         SELECT team, doc, terms, position FROM views.lessons
                         WHERE team = %(team)s AND project = arg ->> 0 AND shelf = {shelf} AND current
                           AND {also} AND ({matching})
                         ORDER BY position DESC LIMIT {MOST_RANKED}) l
                     ORDER BY coalesce(ts_rank(terms, wanted, 1), 0) DESC, position DESC LIMIT {MOST})"""


class Best(Struct, array_like=True):
    published: list[Learning]
    drafts: list[Learning]
    playbooks: list[Adopted]

    @property
    def lessons(self) -> list[Learning]:
        return (self.published + self.drafts)[:MOST]

    def texts(self, brevity: Brevity) -> Iterator[Text]:
        return texts_of(self.lessons, self.playbooks, brevity.steps)

    def cards(self, texts: Texts, brevity: Brevity) -> tuple[list[LessonCard], list[PlaybookCard]]:
        playbooks = [playbook_card(each, texts, brevity.steps) for each in self.playbooks]
        return [lesson_card(each, texts) for each in self.lessons], playbooks


# Any of the words will do. A lone character is in most Chinese or Japanese text, so it counts only if all are such.
_WANTED = """FROM (SELECT string_agg(array_to_tsvector(ARRAY[word])::text, ' | ')::tsquery AS wanted
                   FROM (SELECT word, max(length(word)) OVER () AS longest
                         FROM unnest(tsvector_to_array(crewlog.lexemes(arg ->> 1))) AS word) w
                   WHERE length(word) > 1 OR longest = 1) q"""
_LESSONS = _best(f"'{PUBLISHED}'")
_DRAFTS = _best("arg ->> 2", also="arg ->> 3 IN ('', written_with)")
_PLAYBOOKS = _best(f"'{IN_FORCE}'", ADOPTED)
_ANY_PLAYBOOKS = _best(f"'{IN_FORCE}'", ADOPTED, matching="true")

# `arg` is the project, the words, the caller's keeper, and the token that they are confined to, if any.
_ASKED: Lookup[Best] = Lookup(Best, f"SELECT json_build_array({_LESSONS}, {_DRAFTS}, {_PLAYBOOKS}) {_WANTED}")
# Never drafts, since a packet is passed on. A playbook is guidance whether or not it shares a word with the task.
_FOR_TASK: Lookup[Best] = Lookup(Best, f"SELECT json_build_array({_LESSONS}, '[]'::json, {_ANY_PLAYBOOKS}) {_WANTED}")


def for_task(task: Task, texts: Texts) -> Need:
    said = [texts.said(text) for text in (task.title, *task.criteria, task.description) if text]
    return _FOR_TASK, (task.project, "\n".join(each.text[:TASK_WORDS] for each in said)[:TASK_WORDS] or "-")


class Lessons(View):
    project: str
    lessons: list[LessonCard]
    playbooks: list[PlaybookCard]


async def lessons(reader: Reader, project: str, query: str | None) -> Lessons:
    caller = reader.caller
    best = await reader.ask(_ASKED, project, query or "", keeper(caller.person).key, confined_to(caller) or "")
    return Lessons(project, *best.cards(await reader.texts(best.texts(IN_A_LIST), IN_A_LIST.cut), IN_A_LIST))
