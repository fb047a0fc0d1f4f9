"""The promised rules for one project, written without the product's code.

A call's faults come in tiers: access, then state and holder, then version and the rest. It must be refused under a rule
of the first tier that has any.
"""

from dataclasses import dataclass, field

LEASE = 1800
LEVEL = {None: 0, "viewer": 1, "member": 2, "maintainer": 3}
PERSON_ONLY = {"task_approve", "task_request_changes", "task_transfer", "project_member", "project_update"}


class Refused(Exception):
    def __init__(self, rules):
        self.rules = rules


def tier(faults):
    if rules := {rule for rule, applies in faults.items() if applies}:
        raise Refused(rules)


@dataclass
class Task:
    key: str
    priority: int
    needs: list
    state: str = "ready"
    version: int = 1
    owner: str | None = None
    holder: str | None = None
    assignee: str | None = None
    attempt: str | None = None
    session: str | None = None
    expires: int = 0
    noted_by: str | None = None
    revision: str | None = None
    results: list = field(default_factory=list)
    guidance: int = 0
    attempts: list = field(default_factory=list)
    worked: set = field(default_factory=set)
    sponsored: set = field(default_factory=set)

    @property
    def closed(self):
        return self.state in ("done", "cancelled")

    def become(self, state):
        self.state, self.version = state, self.version + 1
        self.assignee = None
        if state != "done":
            self.revision, self.results = None, []
        if state in ("ready", "done", "cancelled"):
            self.holder = self.attempt = None
        return {"task": self.key, "version": self.version, "state": state}


class Model:
    """Ana is the only admin. Each agent's token was minted by its first owner."""

    def __init__(self, roles, owners):
        self.roles, self.owners, self.minters = dict(roles), dict(owners), dict(owners)
        self.agent_versions = dict.fromkeys(owners, 1)
        self.tasks, self.now, self.policy, self.guidance = {}, 0, "independent", 0

    def behind(self, who):
        return self.owners.get(who, who)

    def level(self, who):
        return min(LEVEL[self.roles[person]] for person in (self.behind(who), self.minters.get(who, who)))

    def stale(self, task):
        return bool(task.holder) and task.expires <= self.now

    def shown_free_for(self, who, task):
        return self.free_for(who, task) and task.assignee in (None, who)

    def waits(self, task):
        return any(self.tasks[key].state != "done" for key in task.needs)

    def free_for(self, who, task):
        if task.state == "ready":
            return not self.waits(task)
        return self.stale(task) and (task.state != "review" or task.holder == who)

    def had_a_part(self, person, task):
        return person in task.worked or (person in task.sponsored and self.policy == "independent")

    def approvers(self, task):
        maintainers = [person for person, role in self.roles.items() if role == "maintainer"]
        return [] if task.closed else sorted(person for person in maintainers if not self.had_a_part(person, task))

    def call(self, who, action, args, new_attempt):
        """Part of the reply, or `Refused`. Only the server can choose `new_attempt`."""
        self.new_attempt, args = new_attempt, dict(args)
        args.pop("project", None)
        self.admit(who, action, "task" in args)
        if "task" in args:
            args["task"] = self.tasks[args["task"]]
        return getattr(self, action)(who, **args)

    def admit(self, who, action, on_task):
        if who == "ana" and not action.startswith("task_"):
            return
        needed, level = 3 if action in PERSON_ONLY - {"task_transfer"} else 2, self.level(who)
        tier(
            {
                "access.person_only": action in PERSON_ONLY and who in self.owners,
                "task.not_found" if on_task else "access.project": level == 0,
                "access.role": 0 < level < needed,
            }
        )

    def task_create(self, who, title, criteria, priority, dependencies):
        tier({"task.dependencies": any(self.tasks[key].state == "cancelled" for key in dependencies)})
        key = f"WEB-{len(self.tasks) + 1}"
        self.tasks[key] = Task(key, priority, dependencies)
        return {"task": key, "version": 1, "state": "ready"}

    def task_claim(self, who, task, version, session_ref, takeover=False):
        tier({"task.closed": task.closed})
        retaken = takeover and (task.holder, task.session) == (who, session_ref)
        taken = task.holder and not self.free_for(who, task) and not retaken
        tier({"task.claimed": taken, "task.dependencies": self.waits(task)})
        tier({"version.stale": version != task.version})
        task.holder, task.attempt, task.session = who, self.new_attempt, session_ref
        task.attempts.append(task.attempt)
        task.owner = task.owner or self.behind(who)
        (task.sponsored if who in self.owners else task.worked).add(self.behind(who))
        return self.renewed(task, "active")

    def next_in_line(self, who):
        ready = [task for task in self.tasks.values() if task.state == "ready" and not self.waits(task)]
        mine = [task for task in ready if task.assignee in (None, who)]
        return min(mine, key=lambda task: (task.assignee is None, task.priority), default=None)

    def task_claim_next(self, who, session_ref):
        task = self.next_in_line(who)
        return self.task_claim(who, task, task.version, session_ref) if task else {"task": None}

    def renewed(self, task, state):
        task.expires = self.now + LEASE
        return task.become(state)

    def holds(self, who, task, attempt, stale_will_do=False):
        tier({"task.closed": task.closed})
        if attempt and task.attempts and attempt != task.attempt:
            raise Refused({"attempt.superseded"})
        tier({"task.state": not task.holder, "task.claimed": task.holder not in (None, who)})
        tier({"input.invalid": not attempt, "lease.expired": self.stale(task) and not stale_will_do})

    def task_checkpoint(self, who, task, version, attempt, checkpoint, next_step):
        self.holds(who, task, attempt)
        tier({"version.stale": version != task.version})
        task.noted_by = who
        return self.renewed(task, "active" if task.state == "review" else task.state)

    def task_state(self, who, task, version, attempt, state, next_step, force=False):
        if state != "cancelled":
            self.holds(who, task, attempt)
            tier({"version.stale": version != task.version})
            return self.renewed(task, state)
        tier({"access.person_only": force and who in self.owners})
        tier({"task.closed": task.closed})
        by_force = force and who == self.behind(task.holder)
        if not by_force and (attempt or (task.holder and who != self.owners.get(task.holder))):
            self.holds(who, task, attempt, stale_will_do=True)
        needed = any(task.key in other.needs and not other.closed for other in self.tasks.values())
        tier({"version.stale": version != task.version, "task.dependents": needed})
        return task.become("cancelled")

    def task_release(self, who, task, version, attempt, force=False):
        if not force:
            self.holds(who, task, attempt)
        else:
            tier({"access.person_only": who in self.owners})
            tier({"task.closed": task.closed, "task.state": task.state == "ready"})
            if who != self.behind(task.holder):
                tier({"access.role": self.level(who) < 3})
                tier({"task.claimed": task.state != "review" and not self.stale(task)})
        tier({"version.stale": version != task.version, "task.no_checkpoint": not force and task.noted_by != who})
        return task.become("ready")

    def task_submit(self, who, task, version, attempt, revision, evidence):
        self.holds(who, task, attempt)
        tier({"version.stale": version != task.version})
        reply = self.renewed(task, "review")
        task.revision, task.guidance = revision, self.guidance
        task.results = [(item["criterion"], item["status"]) for item in evidence]
        return reply

    def reviewable(self, task):
        tier({"task.closed": task.closed, "task.state": not task.closed and task.state != "review"})

    def task_approve(self, who, task, version, revision):
        self.reviewable(task)
        tier({"review.contributor": self.had_a_part(who, task)})
        tier(
            {
                "version.stale": version != task.version,
                "review.revision": revision != task.revision,
                "review.guidance": task.guidance != self.guidance,
                "review.evidence": set(task.results) != {(0, "pass"), (1, "pass")},
            }
        )
        return task.become("done")

    def task_request_changes(self, who, task, version, note):
        self.reviewable(task)
        tier({"version.stale": version != task.version})
        submitter, reply = task.holder, task.become("ready")
        task.assignee = submitter
        return reply

    def task_transfer(self, who, task, version, owner):
        tier({"access.role": who != task.owner and self.level(who) < 3})
        tier({"task.closed": task.closed})
        tier({"version.stale": version != task.version, "input.invalid": self.level(owner) < 2})
        if task.holder == who and not self.stale(task):
            task.expires = self.now + LEASE
        task.owner, task.version = owner, task.version + 1
        return {"task": task.key, "version": task.version, "state": task.state}

    def project_update(self, who, review_policy):
        changes = review_policy != self.policy
        tier({"access.role": changes and review_policy == "owner_reviews" and who != "ana"})
        self.policy, self.guidance = review_policy, self.guidance + changes
        return {}

    def project_member(self, who, handle, role):
        after = self.roles | {handle: None if role == "remove" else role}
        tier({"member.last": "maintainer" not in after.values()})
        self.roles = after
        for task in self.tasks.values() if self.level(handle) < 2 else ():
            if self.behind(task.assignee) == handle:
                task.become("ready")
            if self.behind(task.holder) == handle:
                task.become("ready")
            elif task.owner == handle and not task.closed:
                task.version += 1
            if task.owner == handle and not task.closed:
                task.owner = self.behind(task.holder)
        return {}

    def agent_update(self, who, handle, version, owner):
        tier({"version.stale": version != self.agent_versions[handle]})
        self.owners[handle] = owner
        self.agent_versions[handle] += 1
        for task in self.tasks.values():
            if task.holder == handle:
                task.sponsored.add(owner)
                if self.level(owner) < 2:
                    task.become("ready")
        return {"version": version + 1}
