"""The user's own labelled chats."""

from collections.abc import Sequence
from dataclasses import dataclass

from memsys import Change, Context, InputError, Memory
from memsys.evaluation.benchmark import Benchmark, Episode, Load, Observe, Output, Probe, Selection, Step
from memsys.evaluation.samples import Score
from memsys.files import sha256
from memsys.records import fresh_id
from memsys.training.chats import LabelledChat, read_chats

from .alpsbench import metrics
from .alpsbench.rows import StoredItem
from .ranking import rank_scores

_ENOUGH_USERS = 10


@dataclass(frozen=True)
class _Case:
    before: Sequence[Memory]
    changes: Sequence[Change]

    @property
    def after(self) -> dict[str, Memory]:
        """Under the ids by which AlpsBench's metrics tell the actions apart."""
        gone = {change.target for change in self.changes}
        new = {
            f"{change.target}_updated" if change.target else change.memory.id: change.memory
            for change in self.changes
            if change.action != "delete"
        }
        return {memory.id: memory for memory in self.before if memory.id not in gone} | new


class Labelled(Benchmark):
    """Your own chats, in the format that `memsys train` reads. --data names the file."""

    def __init__(self, context: Context, selection: Selection) -> None:
        if not selection.data or selection.data.is_dir():
            raise InputError("`labelled` needs your .jsonl file as --data.")
        rows = read_chats(selection.data, LabelledChat)
        by_user = len({chat.user for _, chat in rows} - {None}) >= _ENOUGH_USERS
        episodes = [_episode(f"row-{count}", chat, by_user) for count, (_, chat) in enumerate(rows, 1)]
        self.episodes = selection.spread(episodes, lambda episode: episode.user)
        self.data = {f"labelled/{selection.data.name}": sha256(selection.data)}
        self.headlines = {"extraction": "semantic_f1", "update": "action_accuracy"}
        self.notes = [f"Labels: {by}." for by in sorted({c.labelled_by for _, c in rows if c.labelled_by})]
        if not by_user:
            self.notes += [f"With fewer than {_ENOUGH_USERS} users, each conversation counts as a user."]
        self._embedder = context.embedder(metrics.MATCHER)

    def score(self, probe: Probe, output: Output) -> list[Score]:
        if probe.stage == "retrieval":
            return rank_scores((memory.value == probe.gold for memory in output.memories), (1, 10))
        case: _Case = probe.gold
        gold = [StoredItem(memory_id=key, value=memory.value) for key, memory in case.after.items()]
        final, before = _items(output.memories), _items(case.before)
        f1 = metrics.semantic_f1(self._embedder, gold, final)
        scores = [Score("semantic_f1", float(not final) if f1 is None else f1)]
        if probe.stage == "extraction":
            return scores
        outcomes = metrics.action_accuracy(self._embedder, before, gold, final)
        kept = {item.value for item in gold}
        others = [item.value for item in final if item.value not in kept]
        for change in (change for change in case.changes if change.action == "delete"):
            lingers = (self._embedder.similarity([change.memory.value], others) >= metrics.MIN_COSINE).any()
            # A store that holds nothing has not deleted anything.
            outcomes.append(("deletion", float(not lingers and bool(final or not gold))))
        return [*(Score("action_accuracy", credit, action) for action, credit in outcomes), *scores]


def _items(memories: Sequence[Memory]) -> list[StoredItem]:
    return [StoredItem(memory_id=memory.id, value=memory.value) for memory in memories]


def _episode(key: str, chat: LabelledChat, by_user: bool) -> Episode:
    turns, case = tuple(chat.turns().values()), _Case(chat.before(), tuple(chat.changes()))
    after = tuple(case.after.values())
    steps: list[Step] = [Load(tuple(case.before))] if case.before else []
    steps.append(Observe(turns, changes=tuple(case.changes)))
    steps.append(Probe(key, "update" if case.before else "extraction", ideal=after, gold=case))
    steps += [Load(after)] if chat.queries else []
    for number, asked in enumerate(chat.queries, 1):
        wanted = tuple(memory for memory in after if memory.value == asked.memory)
        steps.append(Probe(f"{key}/{number}", "retrieval", asked.query, ideal=wanted, gold=asked.memory))
    user = chat.user if by_user and chat.user else fresh_id([turn.text for turn in turns])
    return Episode(user, tuple(steps))
