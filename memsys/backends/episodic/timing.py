"""How well each chunk fits the time that a query asks about."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cache

import numpy as np

from .asked import asked_periods
from .chunks import Chunk
from .index import Scores
from .periods import Period, day

_HALF_LIFE_DAYS = 3  # An event is often told a few days after it.
_ASKS_WHEN = re.compile(r"\W*(when|how long|(on |in )?(what|which) (date|day|month|year))\b", re.IGNORECASE)
_DATED, _DATED_IF_ASKED_WHEN = 0.15, 0.6  # A chunk with a date in it tends to tell of an event.


def time_scores(chunks: Sequence[Chunk], query: str, today: date | None) -> Scores:
    """1 for a chunk that was said in that time or speaks of it. Any date in it adds a little."""
    share = _DATED_IF_ASKED_WHEN if _ASKS_WHEN.match(query) else _DATED
    scores = np.array([share * bool(chunk.periods) for chunk in chunks], float)
    said = [chunk.memory.time.date() if chunk.memory.time else None for chunk in chunks]
    asked = asked_periods(query, today, {one.year for one in said if one})
    if not asked:
        return scores

    @cache
    def nearness(period: Period) -> float:
        # "Last year" says little about any one day of it.
        fitting = (one for one in asked if period.days <= max(31, one.days + 1))
        return max((0.5 ** (one.days_from(period) / _HALF_LIFE_DAYS) for one in fitting), default=0.0)

    for position, (chunk, when) in enumerate(zip(chunks, said, strict=True)):
        if when:
            scores[position] += max(map(nearness, (day(when), *chunk.periods)))
    return scores
