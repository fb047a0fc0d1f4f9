"""Channels and direct conversations."""

from api.web.page import Context, Nav, Visit, page
from api.web.pages.cards import cards_among
from api.web.pages.shared import gather, messages, teammates, under_way
from projections.talk.messages import Where


@page("/chat", "chat.html", Nav("Chat", "chat", "Work", 25, key="c", needs="channels", thumb=True))
async def chat(visit: Visit) -> Context:
    channels = await gather(visit, "channels", "channels", rows=200)
    asked = visit.here.given("project", "channel", "to")
    if not channels and "project" not in asked:
        return {"place": None}
    asked = {"project": channels[0].project} | asked if channels else asked
    # The reply names the place as it is stored, however it was typed.
    named = await visit.ask("chat_read", limit=1, **asked)
    place = Where(named.project, named.channel, named.to)
    posts, earlier = await messages(visit, "chat_read", "messages", **asked, **visit.here.given("cursor"))
    wakes = await gather(visit, "wakes", "wakes", rows=100, project=place.project, live=True)
    mine = (place.to, visit.caller.handle)
    here = [wake for wake in wakes if ((wake.agent, wake.to) == mine if place.to else wake.channel == place.channel)]
    cards, runs = await cards_among(visit, posts), under_way(visit, here)
    return {"place": place, "channels": channels, "posts": posts, "earlier": earlier, "runs": runs, "cards": cards}


@page("/chat/new", "new_chat.html")
async def new_chat(visit: Visit) -> Context:
    return {"teammates": await teammates(visit)}
