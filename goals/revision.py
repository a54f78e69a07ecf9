"""Folds the user's edit of a Goal into the Goal as it stands, which the agent may have changed meanwhile."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from goals.goal import MAX_ITEMS, Goal, GoalError, Item
from goals.likeness import pair_up
from goals.markdown import read_goal, write_goal


def revise(current: Goal, shown: Goal, edited: str) -> Goal:
    """Apply the differences between `write_goal(shown)` and `edited`, and nothing else."""
    # Both sides pass through the reader, so that whatever it tidies is not mistaken for an edit.
    ungrouped = replace(shown, items=tuple(replace(item, group="") for item in shown.items))
    before, after = (read_goal(text, as_written=True) for text in (write_goal(ungrouped), edited))
    if len(before.items) != len(shown.items):
        raise GoalError("The Goal that was edited is not one that a task can have. Get the task, and edit its Goal.")
    originals = [
        replace(read, id=item.id, group=item.group) for read, item in zip(before.items, shown.items, strict=True)
    ]
    live = {item.id: item for item in current.items}
    items, next_id = [], current.next_id
    for new, old in zip(after.items, _match(after.items, originals), strict=True):
        if old and old.id in live:
            items.append(_changed(live[old.id], old, new))
        elif not old:
            items.append(replace(new, id=next_id))
            next_id += 1
    items += [item for item in current.items if item.id >= shown.next_id]
    if len(items) > MAX_ITEMS:
        raise GoalError(
            f"A checklist holds at most {MAX_ITEMS} items. With those that were added while you edited, this one would "
            f"have {len(items)}. Edit it again, or split the work into several tasks."
        )

    notes = current.notes
    if after.notes != before.notes:
        notes = f"{after.notes}\n{current.notes.removeprefix(shown.notes).strip()}".strip()
    objective = current.objective if after.objective in ("", before.objective) else after.objective
    return Goal(objective, tuple(items), notes, next_id)


def _match(edited: tuple[Item, ...], originals: list[Item]) -> list[Item | None]:
    """For each edited item, the one that it was: the same text, or else a close one, and first in its own group."""
    matches: dict[int, Item] = {}
    for pair, within_groups in product((_pair_equal, pair_up), (True, False)):
        claimed = {item.id for item in matches.values()}
        sides: dict[str, tuple[list[int], list[Item]]] = defaultdict(lambda: ([], []))
        for index, item in enumerate(edited):
            if index not in matches:
                sides[item.group if within_groups else ""][0].append(index)
        for item in originals:
            if item.id not in claimed:
                sides[item.group if within_groups else ""][1].append(item)
        for changed, unclaimed in sides.values():
            pairs = pair([edited[index].text for index in changed], [item.text for item in unclaimed])
            matches |= {changed[new]: unclaimed[old] for new, old in pairs.items()}
    return [matches.get(index) for index in range(len(edited))]


def _pair_equal(texts: Sequence[str], originals: Sequence[str]) -> dict[int, int]:
    places: dict[str, list[int]] = {}
    for place, text in reversed(list(enumerate(originals))):
        places.setdefault(text, []).append(place)
    return {index: same.pop() for index, text in enumerate(texts) if (same := places.get(text))}


def _changed(live: Item, old: Item, new: Item) -> Item:
    if new.text != old.text:
        live = replace(live, text=new.text)
    if new.group != old.group:
        live = replace(live, group=new.group)
    if new.check != old.check:
        live = replace(live, check=new.check, checked=False)
    if (new.status, new.reason) != (old.status, old.reason):
        live = replace(live, status=new.status, reason=new.reason, checked=False, moved_to=None)
    return live
