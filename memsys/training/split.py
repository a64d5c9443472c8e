"""Which users train a model, which choose its checkpoint, and which measure it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from scipy.cluster.hierarchy import DisjointSet

from memsys.errors import InputError
from memsys.evaluation.benchmark import Episode
from memsys.evaluation.overlap import marks
from memsys.records import stable_id

Part = Literal["training", "validation", "held out", "left out"]

_HELD_OUT = 0.2
_VALIDATION = 0.1
_FEWEST_GROUPS = 3
_MANY_GROUPS = 100


def split(
    sources: Mapping[str, tuple[str, Sequence[Episode]]], seed: int, unseen: Collection[str] = ()
) -> dict[str, dict[str, Part]]:
    """From each source's benchmark name and episodes to the part of each of its users.

    Users who share a conversation form a group, also across sources, and a group stays in one part.
    One that has any of the `unseen` marks is left out.
    """
    linked = DisjointSet()
    for source, (benchmark, episodes) in sources.items():
        for episode in episodes:
            linked.add(user := (source, episode.user))
            for mark in (stable_id(benchmark, episode.user), *marks(benchmark, episode)):
                linked.add(mark)
                linked.merge(user, mark)
    groups: dict[str, dict[str, float]] = {source: {} for source in sources}
    left_out: dict[str, dict[str, Part]] = {source: {} for source in sources}
    for subset in linked.subsets():
        users = [member for member in subset if isinstance(member, tuple)]
        is_barred = any(member in unseen for member in subset)
        key = _lot({user for _, user in users}, seed)
        for source, user in users:
            if is_barred:
                left_out[source][user] = "left out"
            else:
                groups[source][user] = key
    parts: dict[float, Part] = {}
    # The smallest source first: it can least afford to have its groups placed by another.
    for source in sorted(sources, key=lambda source: (len(set(groups[source].values())), source)):
        parts = _place(sorted(set(groups[source].values()))) | parts
        if len({parts[key] for key in groups[source].values()}) < _FEWEST_GROUPS:
            raise InputError(
                f"'{source}' has too few unrelated users or conversations to set some aside for validation "
                f"and for the final score. It needs at least {_FEWEST_GROUPS}."
                + (f" {len(left_out[source]):,} users overlap with --unseen." if left_out[source] else "")
            )
    return {
        source: {user: parts[key] for user, key in lots.items()} | left_out[source]
        for source, lots in groups.items()
    }


def _lot(users: Collection[str], seed: int) -> float:
    """Uniform from 0 to 1. The lowest of the users' hashes alone would hold large groups out too often."""
    lowest = min(int(stable_id(seed, user), 16) for user in users) / 2**64
    return 1 - (1 - lowest) ** len(users)


def _place(keys: Sequence[float]) -> dict[float, Part]:
    """Many groups are split at fixed thresholds, so more data moves none. A few are split by rank."""
    if len(keys) >= _MANY_GROUPS:
        held_out, set_aside = (
            sum(key < share for key in keys) for share in (_HELD_OUT, _HELD_OUT + _VALIDATION)
        )
    else:
        held_out = max(1, round(_HELD_OUT * len(keys)))
        set_aside = held_out + max(1, round(_VALIDATION * len(keys)))
    return {
        key: "held out" if rank < held_out else "validation" if rank < set_aside else "training"
        for rank, key in enumerate(keys)
    }
