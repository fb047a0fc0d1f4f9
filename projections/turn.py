"""Whose turn it is: everything that waits on one caller, in one small reply."""

from datetime import datetime

from msgspec import Struct

from domain.text import Text
from projections.inbox import ALERTS, NOT_ASKED, addressee
from projections.people import SOLE_PERSON
from projections.reader import Reader, View
from projections.talk.messages import where
from projections.text import Said

EACH = 6
_TITLE_CUT = 80
_RECENT_WAKES = 50


class Turn(Struct, omit_defaults=True):
    kind: str
    project: str
    task: str | None = None
    title: Said | None = None
    version: int | None = None
    state: str | None = None
    stale: bool | None = None
    parked: bool | None = None
    lease_until: datetime | None = None
    session_ref: str | None = None
    branch: str | None = None
    channel: str | None = None
    to: str | None = None
    question: str | None = None
    wake: str | None = None
    item: str | None = None


class Turns(View):
    handle: str
    items: list[Turn]
    more: list[str]  # the groups that have more than is shown
    next: str


class _Row(Struct):
    part: str
    kind: str
    project: str
    place: str
    id: str | None
    key: str | None
    title: Text | None
    version: int | None
    stage: str | None
    lease_until: datetime | None
    session_ref: str | None
    branch: Text | None
    assignee: str | None
    answers: str | None  # the question whose answer raised this wake


_TASKS = "project, key, NULL FROM views.tasks WHERE team = %(team)s AND project = ANY(%(projects)s)"
_OPEN = "coalesce((SELECT stage FROM views.tasks WHERE team = %(team)s AND key = {}), '') NOT IN ('done', 'cancelled')"
# Panel.basis, as a filter: a person may have had a part in any number of reviews ahead of those that are theirs.
_MAY_APPROVE = f"""NOT coalesce((doc -> 'workers')::jsonb ? %(handle)s, false) AND (
    (SELECT doc ->> 'review_policy' FROM views.projects p WHERE p.team = %(team)s AND p.key = project) = 'owner_reviews'
    OR {SOLE_PERSON}
    OR NOT coalesce((doc -> 'sponsors')::jsonb ? %(handle)s, false) AND NOT EXISTS (
        SELECT FROM views.agents a WHERE a.team = %(team)s
          AND a.handle = ANY(ARRAY(SELECT json_array_elements_text(tasks.doc -> 'agents')))
          AND (a.doc -> 'inherited')::jsonb @> jsonb_build_array(jsonb_build_array(key, %(handle)s::text))))"""
_PARTS = {
    "holding": f"""SELECT 'holding', {_TASKS} AND stage IN ('active', 'blocked', 'review') AND holder = %(handle)s
                   ORDER BY stage, since""",
    "assigned": f"""SELECT 'assigned', {_TASKS} AND stage = 'ready' AND assignee <> '' AND assignee = ANY(%(names)s)
                    ORDER BY waiting, rank""",
    "wakes": f"""SELECT doc -> 'raised' ->> 'kind', project, place, id FROM (
                     SELECT * FROM views.wakes WHERE team = %(team)s AND agent = %(woken)s AND stage = 'pending'
                     ORDER BY position DESC LIMIT {_RECENT_WAKES}) w
                 WHERE project = ANY(%(projects)s)
                   AND doc -> 'raised' ->> 'kind' NOT IN ('assignment', 'changes_requested')
                   AND {_OPEN.format("w.place")}
                 ORDER BY position""",
    # For an agent that no wake reached.
    "answers": """SELECT 'answer', t.project, t.key, q.id FROM views.tasks t
                  JOIN views.questions q ON q.team = t.team AND q.task = t.key AND q.asker = t.holder
                  WHERE t.team = %(team)s AND t.project = ANY(%(projects)s) AND stage IN ('active', 'blocked')
                    AND holder = %(handle)s AND (q.doc -> 'answer' ->> 'position')::bigint
                                                > (t.doc -> 'attempts' -> -1 ->> 'position')::bigint
                  ORDER BY q.position DESC""",
    "asked": f"""SELECT 'asked', project, task, id FROM views.questions q
                 WHERE team = %(team)s AND asker = %(handle)s AND open AND project = ANY(%(projects)s)
                   AND {_OPEN.format("q.task")}
                 ORDER BY position""",
    # Sorted first, so that the dear test stops at the first few that pass it.
    "reviews": f"""SELECT 'review', project, key, NULL FROM (
                       SELECT project, key FROM views.tasks
                       WHERE team = %(team)s AND project = ANY(%(maintained)s) AND stage = 'review'
                       ORDER BY since OFFSET 0) queue
                   WHERE (SELECT {_MAY_APPROVE} FROM views.tasks WHERE team = %(team)s AND key = queue.key)""",
    "stuck": f"""SELECT CASE stage WHEN 'active' THEN 'stale' ELSE stage END, {_TASKS} AND owner = %(handle)s
                 AND holder <> %(handle)s AND (stage = 'blocked' OR (stage = 'active' AND lease_until <= %(now)s))
                 AND stage IN ('active', 'blocked') AND {NOT_ASKED} ORDER BY since""",
    "inbox": f"SELECT kind, project, place, item FROM ({ALERTS}) a ORDER BY since",
}
_EVERY_PART = " UNION ALL ".join(
    f"SELECT {order} AS ordinal, row_number() OVER () AS n, '{part}' AS part, * "
    f"FROM ({sql} LIMIT {EACH + 1}) p (kind, project, place, id)"
    for order, (part, sql) in enumerate(_PARTS.items())
)
_TURNS = f"""
    SELECT i.*, t.key, t.title, t.version, t.stage, t.lease_until,
           t.doc -> 'hold' ->> 'session_ref' AS session_ref, t.doc -> 'branch' AS branch, t.assignee,
           (SELECT doc -> 'raised' ->> 'question' FROM views.wakes WHERE team = %(team)s AND id = i.id) AS answers
    FROM ({_EVERY_PART}) i
    LEFT JOIN LATERAL (SELECT * FROM views.tasks WHERE team = %(team)s AND key = i.place LIMIT 1) t ON true
    ORDER BY ordinal, n"""

_NEXT = {
    "holding": "Carry on with the task whose session_ref is yours. If you have lost its attempt, or it is stale or "
    "parked, claim it again with `takeover` and that session_ref.",
    "assigned": "Take an assigned task with `task_claim_next`.",
    "wakes": "Read what you were sent, with `comments`, `wait_for_answer` or `wake_get`; `wake_finish` then clears it.",
    "asked": "Your questions are still open. Check with `wait_for_answer`, or stop: an answer wakes you.",
}


async def whose_turn(reader: Reader, project: str | None) -> Turns:
    caller, projects = reader.caller, await reader.projects(project)
    found = await reader.rows(
        _Row,
        _TURNS,
        projects=projects,
        handle=caller.handle,
        names=list(caller.names),
        woken=caller.handle if "wakes:run" in caller.scopes else "",
        **addressee(reader, project),
        maintained=[key for key in projects if not caller.agent and caller.role_in(key) == "maintainer"],
    )
    woken_for = {row.answers for row in found if row.part == "wakes"}
    found = [row for row in found if row.part != "answers" or row.id not in woken_for]
    parts = {part: [row for row in found if row.part == part] for part in _PARTS}
    shown = [row for rows in parts.values() for row in rows[:EACH]]
    texts = await reader.texts((text for row in shown for text in (row.title, row.branch)), _TITLE_CUT)
    items = []
    for row in shown:
        at = where(row.project, row.place, caller.handle)
        turn = Turn(row.kind, row.project, row.key, texts.said(row.title), row.version, row.stage)
        turn.channel, turn.to = at.channel, at.to
        turn.question = row.answers or (row.id if row.kind in ("asked", "question", "answer") else None)
        turn.wake, turn.item = row.id if row.part == "wakes" else None, row.id if row.part == "inbox" else None
        if row.part == "holding" and row.lease_until:
            turn.parked, turn.lease_until = bool(row.assignee) or None, row.lease_until
            turn.stale = row.lease_until <= reader.now and not turn.parked
            turn.session_ref, turn.branch = row.session_ref, texts.plain(row.branch)
        items.append(turn)
    idle = "Nothing waits on you." + (" `task_claim_next` takes new work." if "tasks:write" in caller.scopes else "")
    next = _NEXT.get(shown[0].part, "Open each with `task_get` or `inbox`.") if shown else idle
    return Turns(caller.handle, items, [part for part, rows in parts.items() if len(rows) > EACH], next)
