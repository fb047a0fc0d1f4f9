"""Comments and chat, as they are read: the latest page first, and each page in the order it was said."""

from datetime import datetime

from msgspec import Struct

from domain.chat import GENERAL, QUESTIONS, channel_place, participants
from domain.text import Text
from domain.threads import Question
from projections.reader import Page, Reader, View
from projections.talk.questions import Asked, asked, texts_of
from projections.text import Said

MESSAGE_CUT = 2000


class Posted(Struct, omit_defaults=True):
    message: int
    author: str
    text: Said
    reply_to: int | None = None
    question: Asked | None = None
    approval: str | None = None  # the card that this message stands for


class _MessageRow(Struct):
    position: int
    text: Text
    reply_to: int | None
    question: Question | None
    approval: str | None


async def messages(
    reader: Reader, project: str, place: str, page: Page, *, full: bool
) -> tuple[list[Posted], str | None]:
    found = await reader.rows(
        _MessageRow,
        """SELECT position, text, reply_to, approval,
                  (SELECT doc FROM views.questions q WHERE q.team = m.team AND q.id = m.question) AS question
           FROM views.messages m
           WHERE team = %(team)s AND project = %(project)s AND place = %(place)s AND position < %(before)s
           ORDER BY position DESC LIMIT %(fetch)s""",
        project=project,
        place=place,
        before=page.before,
        fetch=page.fetch,
    )
    wanted = (text for row in found for text in (row.text, *texts_of(row.question)))
    texts = await reader.texts(wanted, None if full else MESSAGE_CUT, dated=True)
    posts = [
        Posted(
            row.position,
            said.by,
            said,
            row.reply_to,
            asked(row.question, texts) if row.question else None,
            row.approval,
        )
        for row in found
        if (said := texts.said(row.text))
    ]
    shown, cursor = page.of(posts, [row.position for row in found])
    return shown[::-1], cursor


class Where(Struct, omit_defaults=True):
    """A place as callers name it: a channel, or the other side of a direct conversation."""

    project: str
    channel: str | None = None
    to: str | None = None


def where(project: str, place: str, me: str) -> Where:
    if pair := participants(place):
        return Where(project, to=pair[pair[0] == me] if me in pair else None)
    return Where(project, channel=place[1:] if place.startswith("#") else None)


class Channel(Struct):
    project: str
    channel: str | None
    to: str | None
    messages: int
    last_at: datetime | None


class Channels(View):
    channels: list[Channel]
    cursor: str | None


class _ChannelRow(Struct):
    project: str
    place: str
    messages: int
    last_at: datetime | None


async def channels(reader: Reader, project: str | None, page: Page) -> Channels:
    me, run = reader.caller.handle, reader.caller.token.grant.run
    found = await reader.rows(
        _ChannelRow,
        """SELECT project, place, max(messages) AS messages, max(last_at) AS last_at FROM (
               SELECT project, place, messages, last_at FROM views.channels
               WHERE team = %(team)s AND project = ANY(%(projects)s) AND reader = ANY(%(readers)s)
               UNION ALL
               SELECT project, place, 0, NULL
               FROM unnest(%(projects)s::text[]) project, unnest(%(always)s::text[]) place) c
           WHERE project || ' ' || place > %(after)s COLLATE "C"
           GROUP BY 1, 2 ORDER BY project || ' ' || place COLLATE "C" LIMIT %(fetch)s""",
        projects=await reader.projects(project),
        readers=[""] if run else ["", me],
        always=[channel_place(GENERAL), channel_place(QUESTIONS)],
        after=page.cursor or "",
        fetch=page.fetch,
    )
    items = [
        Channel(row.project, at.channel, at.to, row.messages, row.last_at)
        for row in found
        if (at := where(row.project, row.place, me))
    ]
    return Channels(*page.of(items, [f"{row.project} {row.place}" for row in found]))
