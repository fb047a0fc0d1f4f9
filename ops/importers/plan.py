"""All that an import will do, decided before anything is written."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import quote

from ops.client.manifest import Json
from ops.importers.fitting import fit, most
from ops.importers.order import Edge, in_order
from ops.importers.records import Backlog, Record, quoted, unreadable, without_tokens

Find = Callable[[list[str]], dict[str, Json]]  # sources, to what the project has for each that it knows

_LONGEST_SOURCE = 200
_UNCHANGED = "The task was imported before, and stays as it is."


@dataclass
class Plan:
    backlog: Backlog
    tasks: list[Record]  # in the order to send them, with edges as sources
    known: dict[str, Json]


def plan(backlog: Backlog, prefix: str, find: Find, *, renamed: bool) -> Plan:
    """`prefix` starts the source id of each record."""
    tasks = _identified(backlog.records, prefix)
    skipped = {record.id: record.skip for record in backlog.records if record.skip}
    ids = {record.id: record.source for record in tasks.values() if record.id}
    named = {id for record in tasks.values() for id in (record.parent, *record.blocked_by) if id}
    ids |= {id: _source(prefix, id) for id in named.difference(ids)}
    known = find(list({*tasks, *ids.values()}))
    for source in known.keys() & tasks.keys():
        tasks[source].notes.clear()  # they tell of text that is not sent
    _compare_titles(tasks.values(), known, strict=backlog.local_ids, renamed=renamed)
    states: dict[str, str] = {source: record.state for source, record in tasks.items()}
    states |= {source: found["state"] for source, found in known.items()}
    for record in tasks.values():
        _resolve(record, ids, states, skipped)
    return Plan(backlog, _ordered(tasks, known), known)


def _source(prefix: str, id: str) -> str:
    """With no prefix, `id` is an export's source, and is escaped already."""
    source = quote(without_tokens(prefix + id), safe=":/#@+" if prefix else ":/#@+%", errors="replace")
    return source if len(source) <= _LONGEST_SOURCE else f"{source[:150]}~{_hash(source)[:32]}"


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def _identified(records: list[Record], prefix: str) -> dict[str, Record]:
    tasks: dict[str, Record] = {}
    twins: Counter[str] = Counter()
    for record in records:
        record.skip = record.skip or ("" if record.title.strip() else "It has no title.")
        if record.skip:
            continue
        fit(record)
        id = record.id
        if not id:  # its place in the file would change with sorting, and be the same in another file
            content = _hash(" ".join(record.title.split()) + "\0" + " ".join(record.description.split()))[:16]
            twins[content] += 1
            id = f"~{content}.{twins[content]}"
        record.source = _source("", record.source) if record.source and prefix == "crewlog:" else _source(prefix, id)
        if (first := tasks.setdefault(record.source, record)) is not record:
            record.skip = f"Its id is also that of {first.where}."
    return tasks


def _compare_titles(tasks: Iterable[Record], known: dict[str, Json], *, strict: bool, renamed: bool) -> None:
    """A few other titles are renamings. Many mean another backlog, which must not pass as already imported."""
    met = [record for record in tasks if known.get(record.source, {}).get("titles")]
    other = [record for record in met if _hash(record.title) not in known[record.source]["titles"]]
    if not renamed and len(other) >= (1 if strict else 3) and 2 * len(other) >= len(met):
        first = other[0]
        raise unreadable(
            f"The id {quoted(first.id)} on {first.where} was imported before, as {known[first.source]['task']}, with "
            f"another title. That is so for {len(other)} of the {len(met)} ids that this project knows.",
            "If this is another backlog, give it a name with --source NAME. If it is the same one, add --renamed.",
        )
    for record in other:
        key = known[record.source]["task"]
        record.notes.append(f"It was imported as {key} with another title. If it is another task, use --source NAME.")


def _resolve(record: Record, ids: dict[str, str], states: dict[str, str], skipped: dict[str, str]) -> None:
    def kept(kind: str, id: str) -> bool:
        state = states.get(ids.get(id, ""))
        if state is None:
            why = f"It was skipped. {skipped[id]}" if id in skipped else "It is not in the file, nor imported before."
        elif state == "cancelled" and kind != "parent":
            why = "It is cancelled."
        else:
            return True
        record.left_out.append((f"{kind} {id}", why))
        return False

    record.parent = ids[record.parent] if record.parent and kept("parent", record.parent) else ""
    blockers, limit = [id for id in dict.fromkeys(record.blocked_by) if kept("blocked by", id)], most("dependencies")
    record.left_out += [(f"blocked by {id}", f"A task has up to {limit} dependencies.") for id in blockers[limit:]]
    record.blocked_by = [ids[id] for id in blockers[:limit]]


def _ordered(tasks: dict[str, Record], known: dict[str, Json]) -> list[Record]:
    """Of the whole file, imported or not, so that a run that resumes treats each edge the same."""
    for edge in in_order(_edges(tasks, upwards=False))[1]:
        _cut(tasks[edge.start], tasks[edge.end], parent=edge.firm)
    order, forwards = in_order(_edges(tasks, upwards=True))
    for start, end, _ in forwards:  # such as an epic that is blocked by its own subtask
        _send_with_blocker(tasks[start], tasks[end], known)
    for record in tasks.values():
        if record.source in known:
            new = [tasks[other].id for other in (record.parent, *record.blocked_by) if other and other not in known]
            record.left_out += [(f"edge to {id}", _UNCHANGED) for id in new]
    return [tasks[source] for source in order]


def _edges(tasks: dict[str, Record], *, upwards: bool) -> dict[str, list[Edge]]:
    """A parent is made before its children, and finishes after them."""
    edges: dict[str, list[Edge]] = {source: [] for source in tasks}
    for source, record in tasks.items():
        if record.parent in tasks:
            start, end = (source, record.parent) if upwards else (record.parent, source)
            edges[start].append(Edge(start, end, True))
        edges[source] += [Edge(source, other, False) for other in record.blocked_by if other in tasks]
    return edges


def _cut(waiting: Record, awaited: Record, *, parent: bool) -> None:
    why = "It would close a cycle, in which no task could ever finish."
    if parent:
        awaited.parent = ""
        awaited.left_out.append((f"parent {waiting.id}", why))
    else:
        waiting.blocked_by.remove(awaited.source)
        waiting.left_out.append((f"blocked by {awaited.id}", why))


def _send_with_blocker(waiting: Record, blocker: Record, known: dict[str, Json]) -> None:
    if known.get(waiting.source, {}).get("state", "ready") in ("ready", waiting.state):
        waiting.blocked_by.remove(blocker.source)
        blocker.blocks.append(waiting.source)
