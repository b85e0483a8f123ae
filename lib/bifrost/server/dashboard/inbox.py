"""The first page: every undecided task. Its other lists are a group, a search and the decided."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from bifrost.base.config import Config
from bifrost.server.dashboard import families
from bifrost.server.dashboard.address import LISTS, Address
from bifrost.server.dashboard.index import Entry, Index
from bifrost.work.review import loaded, night, rows, words
from bifrost.work.review.rows import Row

# Each row's seal is checked. With more undecided than this, a group shows only its newest.
_MOST_AT_ONCE = 300
_ROWS_IN_A_GROUP = 6
_ROWS_IN_A_PAGE = 50
_EARLIER_TRIES = 3
_GROUPS = {"related": "To decide together"} | words.STANDINGS
_HEADINGS = _GROUPS | LISTS | {"found": "Found, among all tasks"}


def page(config: Config, index: Index, at: Address) -> dict[str, object]:
    undecided = index.undecided()
    found, summed, has_next_page = _listed(index, at, undecided)
    in_sight = _rows(index, found)
    rows.explain_waits(config, in_sight)
    # Only now, since a row's check may have moved its task to another group.
    counts, shown = (Counter(it.facts.standing for it in each) for each in (undecided, found))
    cut = {name: n for name, n in counts.items() if n > shown[name] and summed is undecided}
    return {
        "groups": [
            (name, _HEADINGS[name], [_family(index, each) for each in members], cut.get(name))
            for name, members in _arranged(at, in_sight).items()
            if members or name in cut
        ],
        "counts": {standing: counts[standing] for standing in words.STANDINGS},
        "decided": max(len(index.tasks.ids()) - len(undecided), 0),
        "has_next_page": has_next_page,
        "totals": [*_totals_by_agent(summed)],
        "night": night.summary([entry.facts for entry in undecided]),
        "notices": night.notices(config, bool(counts["waiting"])),
        "search": at.search,
        "agents": list(config.agents),
        "commands": list(config.test_commands[:1]),
    }


def after(index: Index, at: Address, task_id: str) -> str | None:
    """The next task to decide in the reader's list, going round from its end to its start."""
    undecided = index.undecided()
    listed = {e.id: e for e in (*_listed(index, at, undecided)[0], *index.entries([task_id]))}
    arranged = _arranged(at, _rows(index, [listed[name] for name in sorted(listed, reverse=True)]))
    order = [row.task for members in arranged.values() for family in members for row in family]
    start = next((n for n, task in enumerate(order) if task.id == task_id), 0)
    others = (task for task in order[start:] + order[:start] if task.id != task_id)
    return next((task.id for task in others if task.ended and listed[task.id].is_open), None)


def _members(entries: list[Entry], standing: str) -> list[Entry]:
    members = [entry for entry in entries if entry.facts.standing == standing]
    # The next to start comes first.
    return members[::-1] if standing == "waiting" else members


def _listed(
    index: Index, at: Address, undecided: list[Entry]
) -> tuple[list[Entry], list[Entry], bool]:
    """The page's tasks, those of the whole list if they were read, and whether more follow."""
    start, end = at.page * _ROWS_IN_A_PAGE, (at.page + 1) * _ROWS_IN_A_PAGE
    if at.search or at.show == "all":
        terms, every = at.search.casefold().split(), sorted(index.tasks.ids(), reverse=True)
        whole = index.entries(every)
        if terms:
            ranks = {entry.id: rank for entry in whole if (rank := entry.rank(terms))}
            whole = sorted(
                (e for e in whole if e.id in ranks), key=lambda e: ranks[e.id], reverse=True
            )
    elif at.show == "decided":
        names = sorted(index.tasks.ids() - {entry.id for entry in undecided}, reverse=True)
        return index.entries(names[start:end]), [], len(names) > end
    elif at.show:
        whole = _members(undecided, at.show)
    else:
        most = _ROWS_IN_A_GROUP if undecided[_MOST_AT_ONCE:] else None
        found = (entry for name in words.STANDINGS for entry in _members(undecided, name)[:most])
        return sorted(found, key=lambda entry: entry.id, reverse=True), undecided, False
    return whole[start:end], whole, len(whole) > end


def _rows(index: Index, entries: list[Entry]) -> list[Row]:
    by_id = {entry.id: entry for entry in entries}
    found = [*index.tasks.views(by_id, Row)]
    for row in found:  # A broken seal moves a task to another group.
        by_id[row.task.id].facts.standing = row.standing
    return found


def _arranged(at: Address, found: list[Row]) -> dict[str, list[list[Row]]]:
    """In the inbox, a family stands in its members' group, or apart if they are of several."""
    if at.search or at.show:
        return {"found" if at.search else at.show: [[row] for row in found]}
    groups: dict[str, list[list[Row]]] = {name: [] for name in _GROUPS}
    for family in families.grouped(found):
        standings = {row.standing for row in family}
        groups["related" if len(standings) > 1 else family[0].standing].append(family)
    groups["waiting"].reverse()
    return groups


def _family(index: Index, family: list[Row]) -> dict[str, object]:
    tasks = [row.task for row in family]
    rivals = families.compared(tasks)
    if not tasks[1:]:
        label = None
    elif len(rivals) == len(tasks) and len({task.question for task in tasks}) == 1:
        label = f"{len(tasks)} answers to one plan. Accepting one settles those in worktrees."
    elif any(task.stacked_on for task in tasks):
        label = "A stack. Accepting a task brings along those that it is built on."
    else:
        label = "Tries at one plan."
    listed = [(row, [*_earlier_tries(index, row.task)]) for row in family]
    return {"label": label, "compare": rivals[0].id if rivals else None, "rows": listed}


def _earlier_tries(index: Index, task: loaded.LoadedTask) -> Iterator[Row]:
    """Those that an undecided retry took off the list, newest first."""
    for _ in range(0 if task.decision else _EARLIER_TRIES):
        if not (before := index.tasks.find(task.request.retry_of)) or not before.decision:
            return
        yield Row(task := before)


def _totals_by_agent(entries: list[Entry]) -> Iterator[dict[str, object]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.agent].append(entry)
    for agent, group in sorted(groups.items()):
        usage = loaded.total_usage(entry.facts.usages[0] for entry in group)
        standings = Counter(entry.facts.standing for entry in group)
        yield {"agent": agent, "tasks": len(group), "standings": standings, **usage}
