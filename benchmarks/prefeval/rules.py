"""Rules that choose from the options alone. They work because the three wrong ones share a trait."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from memsys import stable_id, words

from .. import descriptions
from .release import Item

RULES = {
    "longest": descriptions.LONGEST,
    "odd_one_out": "Chooses the option that shares the fewest words with the others.",
    "word_odds": "Chooses the option whose words are most typical of right options in other topics.",
    "contrarian": "Chooses an option that longest, odd_one_out and word_odds all pass over.",
}
_WRONG_OPTIONS = 3


class Rules:
    def __init__(self, items: Sequence[Item]) -> None:
        """`items` are the whole release. No group's options are chosen by weights that were fitted on it."""
        groups = {item.group for item in items}
        self._odds = {group: _log_odds([item for item in items if item.group != group]) for group in groups}

    def picks(self, options: Sequence[str], group: str) -> dict[str, str]:
        """The option that each of `RULES` takes.

        `contrarian` takes one that the others leave. It shows what the items that they get wrong give away.
        """
        word_odds = partial(self._word_odds, group)
        merits: list[Callable[[str], float]] = [len, partial(_oddness, options), word_odds]
        taken = [_best(options, merit) for merit in merits]
        contrary = _best([option for option in options if option not in taken], word_odds)
        return dict(zip(RULES, [*taken, contrary], strict=True))

    def is_hard(self, item: Item) -> bool:
        """Whether all rules but `contrarian` get it wrong."""
        *taken, _ = self.picks(item.options, item.group).values()
        return item.right not in taken

    def _word_odds(self, group: str, option: str) -> float:
        return math.fsum(self._odds[group].get(word, 0.0) for word in set(words(option)))


def _best(options: Sequence[str], merit: Callable[[str], float]) -> str:
    """A hash breaks ties, since the order of the options may give the answer away."""
    return max(options, key=lambda option: (merit(option), stable_id(option)))


def _oddness(options: Sequence[str], option: str) -> float:
    own = set(words(option))
    others = (set(words(other)) for other in options if other != option)
    return -math.fsum(len(own & other) / max(1, len(own | other)) for other in others)


def _log_odds(items: Sequence[Item]) -> Mapping[str, float]:
    """How much likelier each word is in a right option than in a wrong one, with add-one smoothing."""
    right = Counter(word for item in items for word in set(words(item.right)))
    wrong = Counter(word for item in items for option in item.options[1:] for word in set(words(option)))
    return {word: math.log((right[word] + 1) / (wrong[word] + 1) * _WRONG_OPTIONS) for word in right | wrong}
