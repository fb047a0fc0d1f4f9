"""Cards: on a page of their own, and for the pages that hold them."""

import contextlib
from collections.abc import Iterable
from typing import Any

from api.web.page import Context, Visit, page
from domain.refusals import Refusal
from projections.abilities.cards import Card


@page("/approvals/{approval:str}", "card.html")
async def card(visit: Visit) -> Context:
    return {"card": await _whole(visit, visit.params["approval"])}


async def cards_among(visit: Visit, items: Iterable[Any]) -> dict[str, Card]:
    """The cards that these messages or inbox items stand for, by id."""
    found = {}
    for id in filter(None, (item.approval for item in items)):
        with contextlib.suppress(Refusal):  # an admin who is one no longer keeps the item, and cannot read its card
            found[id] = await _whole(visit, id)
    return found


async def _whole(visit: Visit, id: str) -> Card:
    """Not from `approvals`, which cuts long text. `verdicts` says whether the reader may decide it."""
    card: Card = await visit.ask("approval_wait", approval=id)
    if card.pending:
        for decision in ("allow", "deny"):
            visit.rehearse(f"{decision}-{card.approval}", f"approval_{decision}", approval=card.approval)
    return card
