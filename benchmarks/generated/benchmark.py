from collections.abc import Callable, Mapping, Sequence
from itertools import cycle

from memsys import (
    Benchmark,
    Change,
    Context,
    Episode,
    InputError,
    Load,
    Observe,
    Output,
    Probe,
    Score,
    Selection,
    sha256,
    stable_id,
)

from .. import descriptions
from .sessions import Session, Writer
from .topics import FILES, languages

_EPISODES = 1_500
_MOST_EPISODES = 20_000
_HASHED_EPISODES = 200
_MATCHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MIN_COSINE = 0.6


class Generated(Benchmark):
    """Synthetic sessions that add, repeat, change or forget a fact, in 14 languages. Made for training."""

    licence = "MIT"
    stages = ("update",)
    metric_descriptions: Mapping[str, str] = {
        "action_accuracy": descriptions.SESSION_ACTION_ACCURACY,
    }
    shortcut_descriptions: Mapping[str, str] = {"unchanged": descriptions.UNCHANGED}

    def __init__(self, context: Context, selection: Selection) -> None:
        count = selection.limit or _EPISODES
        if count > _MOST_EPISODES:
            raise InputError(f"generated has at most {_MOST_EPISODES:,} episodes. Lower --limit.")
        self._context = context
        episodes = _episodes(selection, max(count, _HASHED_EPISODES))
        self.episodes = episodes[:count]
        # The files stand for the wordings, and the first episodes for the code that combines them.
        first = [episode.probes[0].gold for episode in episodes[:_HASHED_EPISODES]]
        self.data = {f"generated/seed-{selection.seed}": stable_id([*map(sha256, FILES)], first)}
        self.notes = [
            *(["generated has no splits, so --split is ignored."] if selection.split else []),
            "generated is synthetic: its wordings and labels are model-written. "
            "Each topic counts as one user.",
        ]

    def score(self, probe: Probe, output: Output) -> list[Score]:
        session: Session = probe.gold
        return [Score("action_accuracy", self._credit(session, output), session.act)]

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        return {"unchanged": lambda probe: Output(probe.gold.held)}

    def _credit(self, session: Session, output: Output) -> float:
        before = {memory.id: memory.value for memory in session.held}
        after = [memory.value for memory in output.memories]
        new = [value for value in after if value not in before.values()]
        wanted = []
        for change in session.changes:
            copies = after.count(before.pop(change.target)) if change.target else 0
            if copies > (change.action == "retain"):
                return 0.0
            # A repeated fact may be kept in its new words instead of its old ones.
            if change.action != "delete" and not copies:
                wanted.append(change)
        if not set(before.values()) <= set(after):
            return 0.0
        if all(change.action == "retain" for change in wanted) and len(new) != len(wanted):
            return 0.0
        if not all(self._is_stored(change, session, new) for change in wanted):
            return 0.0
        return min(1.0, len(wanted) / len(new)) if new else 1.0

    def _is_stored(self, change: Change, session: Session, new: Sequence[str]) -> bool:
        said = (turn.text for turn in session.turns if turn.id in change.memory.evidence)
        gold = [change.memory.value, *said]
        if any(text in new for text in gold):
            return True
        return bool((self._context.embedder(_MATCHER).similarity(gold, new) >= _MIN_COSINE).any())


def _episodes(selection: Selection, count: int) -> list[Episode]:
    """Two in three are in English. They take the topics in turn, as the rest do those of their languages."""
    pairs = [(language, topic) for language in languages().values() for topic in language.topics]
    pairs = selection.shuffled(pairs, lambda pair: f"{pair[0].code}/{pair[1].name}")
    english = cycle(pair for pair in pairs if pair[0].code == "en")
    other = cycle(pair for pair in pairs if pair[0].code != "en")
    episodes = []
    for number in range(count):
        language, topic = next(other if number % 3 == 2 else english)
        key = f"{selection.seed}-{number}/{language.code}/{topic.name}"
        session = Writer(key, language).session(topic)
        # All topics share their small talk, which would otherwise link them into one group in a split.
        observe = Observe(session.turns, changes=session.changes, is_filler=True)
        probe = Probe(key, "update", ideal=session.ideal, gold=session)
        episodes.append(Episode(topic.name, (Load(session.held), observe, probe)))
    return episodes
