"""Taking in a batch of tasks from another tracker."""

from graphlib import CycleError, TopologicalSorter
from hashlib import sha256
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from commands.action import command
from commands.fields import Command, ProjectKey, Prose, Title, about, shaped
from commands.log.batch import Tx
from commands.planning.tags import Due, Labels, TagName
from commands.tasks.create import Criteria, Priority
from commands.wakes.raising import follow_dependencies
from domain.access import MAINTAINER
from domain.planning.editing import DEFAULT_CRITERION, cycle
from domain.planning.tags import LabelSaved, MilestoneSaved, Tag, plain_name, tag_id
from domain.refusals import invalid
from domain.tasks.events import TaskCreated, TaskEdited, TaskImported
from domain.tasks.state import Task
from domain.threads import CommentCreated, Thread
from projections.planning.rows import ABOVE
from projections.reader import Reply
from projections.tasks.rows import TASK_COUNT
from projections.tasks.sources import KNOWN, Known

MOST_EVENTS = 5000
MOST_DEPENDENCIES = 200

Source = Annotated[str, shaped("^[A-Za-z0-9_.:/#@+~%-]{1,200}$", "an id such as jira:WEB-12, with no spaces")]
Sources = Annotated[list[Source], Meta(max_length=MOST_DEPENDENCIES)]
Count = Annotated[int, Meta(ge=0, le=10**7)]


class Item(Struct):
    source: Annotated[Source, about("Its id where it came from. A project takes each once.")]
    title: Title
    description: Prose | None = None
    criteria: Criteria = []
    state: Literal["ready", "done", "cancelled"] = "ready"
    priority: Priority = 2
    labels: Labels = []
    milestone: TagName | None = None
    due: Due | None = None
    parent: Annotated[Source, about("An earlier item, of this call or another.")] | None = None
    dependencies: Annotated[Sources, about("Earlier items.")] = []
    blocks: Annotated[Sources, about("Earlier items that depend on this one, unless claimed since.")] = []
    comments: Annotated[list[Prose], Meta(max_length=500)] = []
    comment_count: Annotated[Count, about("If later calls bring more comments, how many there are in all.")] = 0
    first_comment: Annotated[Count, about("How many of them come before these.")] = 0


class Import(Command):
    project: ProjectKey | None = None
    items: Annotated[list[Item], Meta(max_length=500), about("Up to 500 tasks.")] = msgspec.field(default_factory=list)
    find: Annotated[list[Source], Meta(max_length=2000), about("Sources to look up first.")] = msgspec.field(
        default_factory=list
    )


class Made(Struct):
    source: str
    task: str


class Imported(Reply):
    found: list[Known]
    created: list[Made]


@command("task_import", MAINTAINER, rare=True)
def import_tasks(tx: Tx, args: Import) -> Imported:
    """Add a batch of tasks from elsewhere, leaving alone those that the project has. `crewlog import` calls this."""
    assert args.project
    if sum(1 + len(item.comments) + len(item.labels) + len(item.blocks) for item in args.items) > MOST_EVENTS:
        raise invalid("items", f"hold over {MOST_EVENTS:,} tasks, comments, labels and `blocks`", "Send fewer a call.")
    if args.items:
        tx.settle(Task, Thread)  # so that the views have every source and number that is taken
    importing = _Importing(tx, args.project, args)
    found = [importing.known[source] for source in args.find if source in importing.known]
    for index, item in enumerate(args.items):
        importing.take(item, f"items[{index}]")
    importing.refuse_cycles()
    return Imported(found, importing.made)


class _Importing:
    def __init__(self, tx: Tx, project: str, args: Import) -> None:
        """All is read here, before any event is made, since each miss starts the command again."""
        self.tx, self.project = tx, project
        self.made: list[Made] = []
        edges = [source for item in args.items for source in (item.parent, *item.dependencies, *item.blocks) if source]
        sources = {*args.find, *edges, *(item.source for item in args.items)}
        tx.prefetch([(TASK_COUNT, (project,)), *((KNOWN, (project, source)) for source in sources)])
        self.count = tx.ask(TASK_COUNT, project)
        self.known = {source: known for source in sources if (known := tx.ask(KNOWN, project, source))}
        self.keys = {source: known.task for source, known in self.known.items()}
        named = {self.keys[source] for source in (*edges, *(item.source for item in args.items)) if source in self.keys}
        tags = {tag for item in args.items for tag in self._tags(item)}
        tx.get_many(*((kind, key) for key in named for kind in (Task, Thread)), *((Tag, tag) for tag in tags))
        # Only by way of these can a task that is already here come to wait for a new one.
        waiting = {self.keys[s] for item in args.items for s in (item.parent, *item.blocks) if s and s in self.keys}
        self.above = [key for key in waiting if not tx.known(Task, key).closed]
        tx.prefetch((ABOVE, (key,)) for key in self.above)

    def take(self, item: Item, field: str) -> None:
        if item.source not in self.keys and not item.first_comment:
            self._create(item, field)
        elif (known := self.known.get(item.source)) and known.titles and _hash(item.title) not in known.titles:
            next = "Give each backlog sources of its own."
            raise invalid(f"{field}.source", f"is that of {known.task}, which came with another title", next)
        self._comment(self._task(item.source, f"{field}.source"), item)

    def _task(self, source: str, field: str) -> Task:
        if source not in self.keys:
            raise invalid(field, "names a source that is not imported", "Send that item first.")
        return self.tx.known(Task, self.keys[source])

    def _tags(self, item: Item) -> dict[str, LabelSaved | MilestoneSaved]:
        labels = {tag_id(self.project, "label", name): LabelSaved() for name in item.labels}
        return labels | (
            {tag_id(self.project, "milestone", item.milestone): MilestoneSaved()} if item.milestone else {}
        )

    def _create(self, item: Item, field: str) -> None:
        tx, key = self.tx, f"{self.project}-{self.count + len(self.made) + 1}"
        for id, saved in self._tags(item).items():
            if not (tag := tx.known(Tag, id)).exists:
                tx.emit(tag, saved, self.project)
        dependents = [self._task(source, f"{field}.blocks") for source in dict.fromkeys(item.blocks)]
        task = tx.create(Task, key, self._created(item, field), self.project)
        if item.state != "ready":
            tx.emit(task, TaskImported(item.state), self.project)
        tx.nothing_yet(Thread.blank(key))
        self.keys[item.source] = key
        self.made.append(Made(item.source, key))
        for each in dependents:
            if len(each.dependencies) >= MOST_DEPENDENCIES:
                raise invalid(f"{field}.blocks", f"names {each.id}, which has {MOST_DEPENDENCIES} dependencies")
            if item.state != "cancelled" and (each.imported or each.stage == "ready"):
                edited = tx.emit(each, TaskEdited(dependencies=(*each.dependencies, key)), self.project)
                follow_dependencies(tx, each, edited)

    def _created(self, item: Item, field: str) -> TaskCreated:
        tx, named = self.tx, [self._task(source, f"{field}.dependencies") for source in item.dependencies]
        dependencies = {task.id: task.stage for task in named}
        if "cancelled" in dependencies.values():
            raise invalid(f"{field}.dependencies", "names a task that is cancelled", "Leave that one out.")
        return TaskCreated(
            title=tx.text(item.title),
            criteria=tuple(map(tx.text, item.criteria or [DEFAULT_CRITERION])),
            priority=item.priority,
            description=tx.optional_text(item.description),
            dependencies=tuple(dependencies),
            waiting_on=tuple(key for key, stage in dependencies.items() if stage != "done" and item.state == "ready"),
            parent=item.parent and self._task(item.parent, f"{field}.parent").id,
            labels=tuple(sorted(set(map(plain_name, item.labels)))),
            milestone=item.milestone and plain_name(item.milestone),
            due=item.due,
            source=item.source,
            source_comments=max(item.comment_count, len(item.comments)),
        )

    def _comment(self, task: Task, item: Item) -> None:
        """Each that the task's first item announced is taken once, in order, and no other."""
        for number, text in enumerate(item.comments, item.first_comment):
            thread = self.tx.known(Thread, task.id)
            if thread.imported == number < task.source_comments:
                self.tx.emit(thread, CommentCreated(self.tx.text(text), imported=True), self.project)

    def refuse_cycles(self) -> None:
        """Once for the whole batch, where a check for each task would walk the same graph again."""
        graph: TopologicalSorter[str] = TopologicalSorter()
        for row in (row for key in self.above for row in self.tx.ask(ABOVE, key)):
            for waiter in filter(None, (row.parent, *row.dependents)):
                graph.add(waiter, row.task)
        changed = [task for task in self.tx.states.values() if isinstance(task, Task) and not task.closed]
        still_open = {*self.above, *(task.id for task in changed)}
        for task in changed:
            graph.add(task.id, *task.dependencies)
            if task.parent and task.parent in still_open:
                graph.add(task.parent, task.id)
        try:
            graph.prepare()
        except CycleError as error:
            names = {made.task: made.source for made in self.made}
            raise cycle("items", [names.get(key, key) for key in error.args[1][:0:-1]]) from None


def _hash(title: str) -> str:
    return sha256(title.encode()).hexdigest()
