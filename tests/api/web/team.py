"""A month in the life of a small team, so that every page has something to show."""

import random
from types import SimpleNamespace

from tests.support.crew import at, passing

FINISHED = [
    "Cache the pricing page",
    "Add a sitemap",
    "Retry failed webhooks",
    "Compress hero images",
    "Trim the font bundle",
    "Log slow queries",
    "Fix the footer on tablets",
    "Validate postcodes",
]
CRITERIA = [
    "A returning customer pays with a saved card in one step",
    "A declined card shows the bank's reason, and keeps the basket",
    "No card number reaches our logs",
]
DESCRIPTION = """Returning customers type their card again on every order, and **18%** give up there.

- Keep only the provider's `payment_method` id
- Fall back to the full form when a card has expired"""


def submit(agent, held, evidence, revision="9f31c7e", **more):
    evidence = [
        {"criterion": n, "check": check, "status": status, "revision": revision} for n, check, status in evidence
    ]
    link = "https://git.example.com/acme/web/pull/482"
    return agent.task_submit(**held, revision=revision, evidence=evidence, artifact=link, **more)


def populate(crew, days=3):
    """It moves the server's clock on by `days`."""
    chance, ana, clock = random.Random(3), crew.ana, crew.clock
    ana.project_create(key="API", name="Public API", repository="https://git.example.com/acme/api")
    _ = crew.max, crew.mia, crew.vic, crew.aud
    for handle, name in (("mia", "Mia Okafor"), ("max", "Max Lindqvist"), ("noor", "Noor Haddad")):
        ana.team_member(handle=handle, role="member", name=name)
    for handle in ("mia", "max"):
        ana.project_member(project="API", handle=handle, role="member")
    agents = atlas, birch, cedar = [
        crew.agent(*each) for each in (("atlas", crew.mia), ("birch", crew.max), ("cedar", crew.mia))
    ]

    def task(title, **more):
        return crew.task(title=title, allow_duplicate=True, **more)

    def claim(agent, made):
        claimed = agent.task_claim(**at(made), agent="coding agent")
        return {**at(claimed), "attempt": claimed["attempt"]}

    def finish(agent, made):
        held = claim(agent, made)
        clock.advance(minutes=chance.randint(5, 25))
        sent = agent.task_submit(**held, revision="4be02d1", evidence=passing(1, "4be02d1"))
        clock.advance(minutes=chance.choice([4, 8, 25, 40, 130]))
        if chance.random() < 0.2:
            return finish(agent, ana.task_request_changes(**at(sent), note="Cover the empty case too."))
        return ana.task_approve(**at(sent), revision="4be02d1")

    for _ in range(days):
        for _ in range(chance.randint(1, 5)):
            made = task(chance.choice(FINISHED))
            clock.advance(minutes=20)
            done = finish(chance.choice(agents), made)
        clock.advance(hours=19)

    stale = claim(cedar, task("Move sessions out of Redis", project="API"))
    clock.advance(minutes=50)
    made = task(
        "Pay with a saved card", description=DESCRIPTION, criteria=CRITERIA, priority=1, dependencies=[done["task"]]
    )
    held = claim(atlas, made)
    held |= at(
        atlas.task_checkpoint(
            **held,
            checkpoint="The picker works. Declines are mapped in `errors.ts`.",
            next_step="Check the logs",
            branch="saved-cards",
        )
    )
    checks = ["playwright test checkout/saved-card", "pytest tests/test_declines.py", "scripts/scan-logs --pan"]
    review = submit(
        atlas,
        held,
        [(n, check, "pass") for n, check in enumerate(checks)],
        summary="Adds a saved-card picker to checkout. Expired cards fall back to the full form.",
    )
    clock.advance(minutes=6)
    made = task(
        "Rate-limit the search endpoint",
        project="API",
        criteria=["Over 20 calls a second gets a 429", "The reply has `Retry-After`", "The limit is documented"],
    )
    gaps = submit(
        birch, claim(birch, made), [(0, "pytest -k burst", "pass"), (1, "pytest -k retry_after", "fail")], "c07aa52"
    )
    clock.advance(minutes=4)
    blocked = claim(cedar, task("Send receipts from the new mail domain", priority=1))
    cedar.task_state(**blocked, state="blocked", next_step="I need the DKIM record added for mail.example.com.")
    for agent, title, priority in (
        (atlas, "Fix the double charge on slow networks", 0),
        (birch, "Show delivery dates in the basket", 2),
        (crew.mia, "Write the spring release notes", 3),
    ):
        clock.advance(minutes=3)
        active = claim(agent, task(title, priority=priority))
    for title in ("Remove a saved card from the account page", "One-tap reorder"):
        waiting = task(title, dependencies=[review["task"]])
    task("Page through orders with cursors", project="API", priority=1)
    task("Dark theme for the docs", priority=3)
    atlas.task_create(project="WEB", title="Flaky test: basket total rounds twice", criteria=["It passes 100 runs"])
    ana.task_state(**at(task("Try a second CDN", priority=4)), state="cancelled")
    birch.refused("task.claimed", "task_claim", **at(active))
    cedar.refused("task.claimed", "task_claim", **at(active))
    atlas.refused("access.person_only", "task_approve", **at(review), revision="9f31c7e")
    crew.max.refused("access.role", "task_approve", **at(gaps), revision="c07aa52")
    tasks = {"review": review, "gaps": gaps, "blocked": blocked, "stale": stale, "done": done, "waiting": waiting}
    return SimpleNamespace(tasks={name: each["task"] for name, each in tasks.items()})


def resubmit(crew, sent, revision="beef123"):
    """Max sends the work back, and Bot submits another revision."""
    claim = crew.bot.task_claim(**at(crew.max.task_request_changes(**at(sent), note="Again")))
    crew.bot.task_submit(**at(claim), attempt=claim["attempt"], revision=revision, evidence=passing(1, revision))
