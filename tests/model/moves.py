"""Calls for the state machine: mostly the ones that a sensible crew would make next, some with one thing wrong."""

import itertools

_titles = itertools.count()

NEXT = {
    "ready": {"task_claim": 10, "cancel": 1},
    "active": {
        "task_submit": 10,
        "task_checkpoint": 3,
        "task_state": 2,
        "task_release": 3,
        "task_claim": 2,
        "cancel": 1,
    },
    "review": {"task_approve": 12, "task_request_changes": 1, "task_release": 1, "task_claim": 1, "task_submit": 1},
}
ANY = sorted({"task_transfer", *itertools.chain(*NEXT.values())})


def move(rng, model):
    """Who calls, the action and its arguments."""
    everyone, open_tasks = [*model.roles, *model.owners], [task for task in model.tasks.values() if not task.closed]
    anyone, luck = rng.choice(everyone), rng.random()
    if not open_tasks or (luck < 0.2 and len(open_tasks) < 4):
        needs = rng.sample(list(model.tasks), min(len(model.tasks), rng.choice([0, 0, 1, 2])))
        task = {"title": f"Task {next(_titles)}", "criteria": ["One", "Two"], "priority": rng.choice([0, 2, 2, 4])}
        return anyone, "task_create", {"project": "WEB", **task, "dependencies": needs}
    if luck > 0.9:
        return _change_of_access(rng, model, anyone)
    if luck > 0.82:
        return anyone, "task_claim_next", {"project": "WEB", "session_ref": rng.choice(["s1", "s2"])}
    task = rng.choice(open_tasks if rng.random() < 0.95 else list(model.tasks.values()))
    odds = NEXT.get(task.state, NEXT["active"])
    action = rng.choices(list(odds), odds.values())[0] if rng.random() < 0.85 else rng.choice(ANY)
    who, args = _on_task(rng, model, task, action)
    version = task.version - (rng.random() < 0.06)
    action = "task_state" if action == "cancel" else action
    return who if who and rng.random() < 0.85 else anyone, action, {"task": task.key, "version": version, **args}


def _change_of_access(rng, model, anyone):
    who, person, agent = (
        rng.choice(["ana", "ana", anyone]),
        rng.choice(list(model.roles)),
        rng.choice(list(model.owners)),
    )
    role = rng.choice(["maintainer", "maintainer", "member", "viewer", "remove"])
    return rng.choice(
        [
            (who, "project_member", {"project": "WEB", "handle": person, "role": role}),
            (who, "project_member", {"project": "WEB", "handle": person, "role": role}),
            (who, "project_update", {"project": "WEB", "review_policy": rng.choice(["independent", "owner_reviews"])}),
            ("ana", "agent_update", {"handle": agent, "version": model.agent_versions[agent], "owner": person}),
        ]
    )


def _on_task(rng, model, task, action):
    attempt = task.attempt if rng.random() < 0.85 else rng.choice([None, *task.attempts])
    maintainer = rng.choice([person for person, role in model.roles.items() if role == "maintainer"])
    boss = rng.choice([model.behind(task.holder), maintainer])
    match action:
        case "task_claim":
            who = rng.choice([task.holder, task.holder, *model.owners])
            return who, {"session_ref": rng.choice(["s1", "s2"]), "takeover": rng.random() < 0.5}
        case "task_checkpoint":
            return task.holder, {"attempt": attempt, "checkpoint": "Half done", "next_step": "Finish"}
        case "task_state":
            return task.holder, {"attempt": attempt, "state": rng.choice(["active", "blocked"]), "next_step": "Ask"}
        case "cancel" | "task_release":
            args = {"state": "cancelled", "next_step": None} if action == "cancel" else {}
            if rng.random() < 0.6:
                return task.holder, {**args, "attempt": attempt}
            return boss, {**args, "attempt": None, "force": rng.random() < 0.8}
        case "task_submit":
            good, revision = [(0, "pass"), (1, "pass")], rng.choice(["r1", "r2"])
            results = good if rng.random() < 0.8 else rng.choice([[], good[:1], [*good, (1, "fail")]])
            evidence = [{"criterion": n, "check": "pytest", "status": s, "revision": revision} for n, s in results]
            return task.holder, {"attempt": attempt, "revision": revision, "evidence": evidence}
        case "task_approve":
            return maintainer, {"revision": task.revision if task.revision and rng.random() < 0.9 else "r1"}
        case "task_request_changes":
            return maintainer, {"note": "Again"}
    return rng.choice([task.owner, maintainer]), {"owner": rng.choice(list(model.roles))}
