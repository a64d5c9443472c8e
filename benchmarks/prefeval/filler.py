"""The unrelated chat around a preference."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Literal

from memsys import InputError, Observe, stable_id, terms

from .forms import as_session, revealing_exchange
from .release import FILLER, Chat, Item, content_hash, data_file, read_filler

Source = Literal["auto", "official", "other"]

TASTE = re.compile(
    r"\b(prefer|avoid|(dis)?like|love|hate|enjoy|favou?rite|fan\b|aver(se|sion)|allerg|refuse|can't stand)",
    re.IGNORECASE,
)
_COMMON = 0.05  # A word in more of the exchanges than this share, such as "use", names no preference.


class OtherChats:
    """Stands in for the official filler: other items' persona chats, up to where any taste comes up."""

    def __init__(self, items: Sequence[Item]) -> None:
        ordered = sorted(items, key=lambda item: stable_id(item.id))
        self._openings = [(item.group, chat) for item in ordered if (chat := _opening(item))]
        self._terms = {one: set(terms(" ".join(one))) for _, chat in self._openings for one in chat}
        counts = Counter(term for found in self._terms.values() for term in found)
        self._common = {term for term, count in counts.items() if count > max(1, _COMMON * len(self._terms))}

    def unrelated_to(self, item: Item) -> Iterator[Chat]:
        """Those of other topic groups, which have none of the preference's telling words."""
        telling = set(terms(f"{item.preference} {item.statement}")) - self._common
        for group, chat in self._openings:
            if group != item.group and all(telling.isdisjoint(self._terms[one]) for one in chat):
                yield chat


def _opening(item: Item) -> Chat:
    earlier = item.persona_chat[: revealing_exchange(item) or 0]
    return tuple(takewhile(lambda exchange: not TASTE.search(exchange.user), earlier))


class Filler:
    def __init__(self, items: Sequence[Item], data: Path | None, source: Source) -> None:
        self._path = _official_file(data, source)
        self._official = read_filler(self._path) if self._path else []
        self._others = None if self._path else OtherChats(items)
        self.is_official = bool(self._path)
        self._sessions: dict[Chat, Observe] = {}
        # Both have a hash, so that runs with different fillers are never compared.
        self.hash = content_hash(self._official)
        self.description = "the official filler, from LMSYS-Chat-1M"
        if not self._path:
            cause = "filler=other" if source == "other" else f"--data has no {FILLER}"
            self.description = (
                f"not the official filler ({cause}), but the start of other topic groups' chats"
            )

    def around(self, item: Item, before: int, after: int) -> tuple[list[Observe], list[Observe]]:
        """The sessions on each side of the preference. The first exchanges follow it, as in the paper."""
        later: list[Chat] = []
        earlier: list[Chat] = []
        chats: Iterable[Chat] = self._others.unrelated_to(item) if self._others else self._official
        missing_after, missing_before = after, before
        for chat in chats:
            later.append(head := chat[:missing_after])
            earlier.append(tail := chat[missing_after:][:missing_before])
            missing_after, missing_before = missing_after - len(head), missing_before - len(tail)
            if not (missing_after or missing_before):
                break
        if missing := missing_after + missing_before:
            raise InputError(
                f"The filler in {self._path or 'the other chats'} has {before + after - missing} exchanges "
                f"for {item.id}, and between={after} with before={before} takes {before + after}."
            )
        return self._observed(earlier), self._observed(later)

    def _observed(self, chats: Iterable[Chat]) -> list[Observe]:
        """Thousands of episodes share one copy of each session."""
        chats = list(filter(None, chats))
        for chat in chats:
            if chat not in self._sessions:
                self._sessions[chat] = Observe(as_session(chat, "filler"), is_filler=True)
        return [self._sessions[chat] for chat in chats]


def _official_file(data: Path | None, source: Source) -> Path | None:
    if source == "other":
        return None
    try:
        return data_file(FILLER).get(data)
    except InputError as error:
        # A download that fails must not change what is measured.
        if source == "official" or data is None:
            raise InputError(f"{error} To do without that file: prefeval:filler=other") from None
        return None
