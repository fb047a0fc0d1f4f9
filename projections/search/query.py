"""Searching. Ranking every match of a common word would take too long, so a few bounded sets of them are ranked."""

import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from domain.lessons.learnings import Wording
from domain.refusals import invalid
from domain.tasks.state import Stage
from domain.text import Text
from projections.lessons.cards import as_drafted
from projections.reader import Page, Reader, View
from projections.search.rows import KINDS
from projections.text import Said, Texts

HITS = 10
MOST_TERMS = 20
RECENT = 2000  # the newest documents, which are read directly
SAMPLE = 200  # matches from each set
_EXCERPT = 200
_LEAD = 40
_LONGEST = 100_000


class Hit(Struct):
    kind: str
    id: str  # a task's key, a comment's `message` or a lesson's `learning`
    task: str
    state: Stage
    title: Said  # the task's
    excerpt: Said | None


class Hits(View):
    results: list[Hit]
    partial: bool  # so many match that only some were ranked
    cursor: str | None


class _Term(Struct):
    """One of the query's words: `getUser` has the parts get and user, and is whole as getuser."""

    parts: list[str]
    whole: list[str]


class _Row(Struct):
    kind: str
    id: str
    task: str
    stage: Stage
    title: Text
    body: list[Text]
    draft: Wording | None  # of a published lesson, for who wrote it
    partial: bool


_TERMS = """
    SELECT tsvector_to_array(to_tsvector('english', crewlog.words(term))) AS parts,
           tsvector_to_array(to_tsvector('english', crewlog.identifiers(term))) AS whole
    FROM unnest(%(terms)s::text[]) AS term"""

_COLUMNS = "kind, id, position, words"


def _sample(name: str, unless: str = "false") -> str:
    """Matches from the index. It is spared when the recent ones are enough, which is when it would be slowest."""
    return f"""{name} AS MATERIALIZED (
        SELECT {_COLUMNS} FROM views.search WHERE words @@ (%({name})s::tsquery && %(around)s::tsquery)
          AND (words @@ %(within)s::tsquery) IS TRUE AND %({name})s <> '' AND NOT {unless} LIMIT {SAMPLE})"""


_FOUND = f"""
    WITH recent AS MATERIALIZED (
             SELECT {_COLUMNS} FROM (
                 SELECT * FROM views.search WHERE team = %(team)s ORDER BY position DESC LIMIT {RECENT}) newest
             WHERE words @@ %(anywhere)s::tsquery AND words @@ %(within)s::tsquery LIMIT {SAMPLE}),
         {_sample("anywhere", unless=f"(SELECT count(*) = {SAMPLE} FROM recent)")},
         {_sample("in_title")},
         {_sample("exactly")},
         keyed AS (SELECT {_COLUMNS} FROM views.search WHERE team = %(team)s AND kind = 'task' AND id = ANY(%(keys)s)
                     AND (words @@ %(within)s::tsquery) IS TRUE),
         ranked AS (
             SELECT kind, id, row_number() OVER (
                        ORDER BY kind = 'task' AND id = ANY(%(keys)s) DESC, words @@ %(exactly)s::tsquery DESC,
                                 words @@ %(in_title)s::tsquery DESC, ts_rank(words, %(any_word)s::tsquery, 1) DESC,
                                 position DESC, kind, id) AS place
             FROM (SELECT DISTINCT ON (kind, id) * FROM (
                       TABLE recent UNION ALL TABLE anywhere UNION ALL TABLE in_title UNION ALL TABLE exactly
                       UNION ALL TABLE keyed) every) once
             ORDER BY place OFFSET %(skip)s LIMIT %(fetch)s)
    SELECT r.kind, r.id, d.*, {SAMPLE} IN ((SELECT count(*) FROM recent), (SELECT count(*) FROM anywhere)) AS partial
    FROM ranked r, LATERAL (
        SELECT d.task, d.body, t.stage, t.title,
               (SELECT doc -> 'draft' FROM views.lessons WHERE team = d.team AND id = d.id) AS draft
        FROM views.documents d, LATERAL (
            SELECT stage, title FROM views.tasks WHERE team = d.team AND key = d.task LIMIT 1) t
        WHERE d.team = %(team)s AND d.kind = r.kind AND d.id = r.id LIMIT 1) d
    ORDER BY place"""


async def search(reader: Reader, query: str, project: str | None, only: str | None, page: Page) -> Hits:
    projects, typed = await reader.projects(project), list(dict.fromkeys(query.split()))
    if len(typed) > MOST_TERMS:
        raise invalid("query", f"has more than {MOST_TERMS} words", "Keep the most telling ones: all must match.")
    kinds = [kind for kind, scope in KINDS.items() if scope in reader.caller.scopes and only in (None, kind)]
    [skip], page = page.numbers() or [0], replace(page, limit=page.limit or HITS)
    terms = [term for term in await reader.rows(_Term, _TERMS, terms=typed) if term.parts or term.whole]
    if not (terms and kinds and projects):
        return Hits([], False, None)
    lexemes = [lexeme for term in terms for lexeme in (*term.whole, *term.parts)]
    within = _joined("|", (f"@{reader.team}/{key}/{kind}" for key in projects for kind in kinds))
    rows = await reader.rows(
        _Row,
        _FOUND,
        within=within,
        # The index is slow to merge many alternatives, so several projects are told apart row by row.
        around=within if len(projects) == 1 else _joined("|", [f"@{reader.team}"]),
        anywhere=_every(terms),
        in_title=_every(terms, "^"),
        exactly=_every([_Term([], t.whole) if t.whole else t for t in terms]) if any(t.whole for t in terms) else "",
        any_word=_joined("|", lexemes),
        keys=[word.upper() for word in typed] if len(typed) == 1 else [],
        skip=skip,
        fetch=page.fetch,
    )
    hits, cursor = page.of(await _hits(reader, rows, [*typed, *lexemes]), range(skip + 1, skip + len(rows) + 1))
    return Hits(hits, any(row.partial for row in rows), cursor)


def _joined(operator: str, lexemes: Iterable[str]) -> str:
    return f" {operator} ".join("'" + re.sub(r"(['\\])", r"\\\1", lexeme) + "'" for lexeme in lexemes)


def _every(terms: list[_Term], mark: str = "") -> str:
    """A tsquery for all the terms, each whole or in parts."""

    def either(term: _Term) -> str:
        ways = (_joined("&", (mark + lexeme for lexeme in way)) for way in (term.parts, term.whole) if way)
        return f"({' | '.join(ways)})"

    return " & ".join(map(either, terms))


async def _hits(reader: Reader, rows: list[_Row], words: list[str]) -> list[Hit]:
    texts = await reader.texts((text for row in rows for text in _texts_of(row)), cut=_LONGEST)
    sought = re.compile("|".join(map(re.escape, words)), re.IGNORECASE)
    titles = texts.within(_EXCERPT)
    return [
        Hit(row.kind, row.id, row.task, row.stage, titles.said(row.title), _excerpt(_body(row, texts), sought))
        for row in rows
    ]


def _texts_of(row: _Row) -> tuple[Text, ...]:
    return row.title, *row.body, *(row.draft.parts if row.draft else ())


def _body(row: _Row, texts: Texts) -> Iterable[Said]:
    return as_drafted(row.body, row.draft, texts) if row.draft else map(texts.said, row.body)


def _excerpt(body: Iterable[Said], sought: re.Pattern[str]) -> Said | None:
    for said in body:
        if found := sought.search(said.text):
            start = max(0, found.start() - _LEAD)
            before, after = "…" * (start > 0), "…" * (start + _EXCERPT < len(said.text))
            text = before + said.text[start : start + _EXCERPT] + after
            return replace(said, text=text, truncated=bool(before or after))
    return None
