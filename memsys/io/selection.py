"""Which of a data set's rows the user asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from memsys.records import stable_id

Item = TypeVar("Item")


@dataclass(frozen=True)
class Selection:
    """The user's `--data`, `--split`, `--limit` and `--seed`, with methods that draw a seeded sample."""

    data: Path | None = None
    split: str | None = None
    limit: int | None = None
    seed: int = 0

    def sample(self, items: Iterable[Item], user: Callable[[Item], str]) -> list[Item]:
        """Return all items of `limit` users. A smaller limit gives a subset of a larger one.

        The choice of users does not depend on the order of the items.
        """
        items = list(items)
        users = self.shuffled({user(item) for item in items}, lambda name: name)
        chosen = set(users[: self.limit])
        return [item for item in items if user(item) in chosen]

    def shuffled(self, items: Iterable[Item], key: Callable[[Item], str]) -> list[Item]:
        """Return the items in a seeded order, which does not depend on the order given."""
        return sorted(items, key=lambda item: stable_id(self.seed, key(item)))

    def spread(self, items: Iterable[Item], user: Callable[[Item], str]) -> list[Item]:
        """Return `limit` items, one from each user in turn. A user's items are taken in the order given."""
        by_user: dict[str, list[Item]] = {}
        for item in items:
            by_user.setdefault(user(item), []).append(item)
        ranked = [
            ((place, stable_id(self.seed, name)), item)
            for name, listed in by_user.items()
            for place, item in enumerate(listed)
        ]
        return [item for _, item in sorted(ranked, key=lambda pair: pair[0])[: self.limit]]
