import random
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from memsys import (
    Benchmark,
    Context,
    Episode,
    InputError,
    Load,
    Memory,
    Output,
    Probe,
    Sample,
    Score,
    Selection,
    stable_id,
    unknown_name,
)

from ..ranking import rank_descriptions, rank_scores
from .metrics import REJECTION
from .release import Release, Row, by_id
from .rows import Candidate, RetrievalGold, RetrievalInput, RetrievalPrediction

LEVELS = (100, 300, 500, 700, 1000)

RetrievalRow = Row[RetrievalInput, RetrievalGold]


@dataclass(frozen=True)
class _Case:
    row: RetrievalRow
    level: int
    official_ids: dict[str, str]
    """The release's id for each id that a backend sees."""
    memories: tuple[Memory, ...]


class Retrieval(Benchmark):
    """AlpsBench task 3: find the one memory that a query needs among other users' memories."""

    licence = "ODC-BY"
    stages = ("retrieval",)
    leaks = ("rarest_id",)
    shortcut_descriptions: Mapping[str, str] = {
        "rarest_id": "Picks the candidate with the rarest id in the data file. Backends never see these ids.",
    }
    metric_descriptions = rank_descriptions((1, 10), "the gold memory")

    def __init__(self, context: Context, selection: Selection, distractors: str = "all") -> None:
        release = Release(selection)
        self._seed = selection.seed
        self._released: list[int] = []
        self._pool: list[Candidate] = []
        wanted = _levels(distractors)
        episodes: list[Episode] = []
        resampled = []
        rows: list[RetrievalRow] = []
        for level in LEVELS[: LEVELS.index(wanted[-1]) + 1]:
            if level not in wanted and release.has(f"task3/d{min(one for one in wanted if one > level)}"):
                continue  # A lower level is needed only to resample from.
            track = f"task3/d{level}"
            if released := level == LEVELS[0] or release.has(track):
                rows = self._read(release, track, selection)
                self._released.append(level)
            if level not in wanted:
                continue
            if released:
                episodes += [self._episode(row, level, row.input.candidate_memories) for row in rows]
            elif rows[0].gold:
                episodes += [self._episode(row, level, self._resampled(row, level)) for row in rows]
                resampled.append(f"d{level}")
            else:
                release.notes.append(f"d{level} is left out: the data lacks it, and resampling needs gold.")
        if resampled:
            release.notes.append(
                f"{', '.join(resampled)}: not in the data, so resampled from the other rows' "
                f"distractors with seed {selection.seed}. These are not the published pools."
            )
        if not episodes:
            raise InputError(release.notes[-1])
        # A user's levels side by side keep the cost of each stretch of the run the same.
        self.episodes = sorted(episodes, key=lambda episode: episode.user)
        self.split, self.data, self.notes = release.split, release.hashes, release.notes
        self.axes = {"distractors": {f"d{level}": level for level in wanted}}
        self._default_level = wanted[0]

    def _read(self, release: Release, track: str, selection: Selection) -> list[RetrievalRow]:
        rows = release.read(track, RetrievalInput, RetrievalGold)
        for row in rows:
            if row.gold and (found := len(_positives(row))) != 1:
                raise InputError(
                    f"{track}, row '{row.id}': the gold id names {found} candidates instead of one."
                )
        # From every row, so that a row's pool does not depend on --limit.
        pool = {
            candidate.value: candidate
            for row in rows
            for candidate in row.input.candidate_memories
            if row.gold and candidate.memory_id != row.gold.selected_memory_id
        }
        self._pool = [pool[value] for value in sorted(pool)]
        return selection.sample(rows, lambda row: row.user)

    def _resampled(self, row: RetrievalRow, level: int) -> list[Candidate]:
        """The row's candidates plus more, drawn with replacement as in the release. Levels are nested."""
        [positive] = _positives(row)
        pool = [candidate for candidate in self._pool if candidate.value != positive.value]
        if not pool:
            raise InputError(f"There are no distractors to resample d{level} from.")
        missing = level + 1 - len(row.input.candidate_memories)
        drawn = random.Random(f"{self._seed} {row.id}").choices(pool, k=missing)
        # An id means something only in its own row; here it could pass for the positive's.
        return [
            *row.input.candidate_memories,
            *(replace(candidate, memory_id="drawn") for candidate in drawn),
        ]

    def _episode(self, row: RetrievalRow, level: int, candidates: Sequence[Candidate]) -> Episode:
        # The positive's id is the rarest in its row, so ids are replaced. Sorting hides the order too.
        pairs = sorted((stable_id(row.id, level, i), candidate) for i, candidate in enumerate(candidates))
        memories = tuple(Memory(key, c.value, label=c.label or "UNMAPPED") for key, c in pairs)
        case = _Case(row, level, {key: candidate.memory_id for key, candidate in pairs}, memories)
        ideal = None
        if row.gold:
            ideal = tuple(m for m in memories if case.official_ids[m.id] == row.gold.selected_memory_id)
        drawn = "" if level in self._released else f"/seed-{self._seed}"  # Another seed, another pool.
        probe = Probe(f"{row.id}/d{level}{drawn}", "retrieval", row.input.query, ideal=ideal, gold=case)
        telltales = tuple(REJECTION.sub("", memory.value) for memory in ideal or ())
        return Episode(row.user, (Load(memories), probe), telltales)

    def score(self, probe: Probe, output: Output) -> list[Score]:
        if not probe.ideal:
            return []
        relevant = (
            _official_id(probe.gold, m) == probe.gold.row.gold.selected_memory_id for m in output.memories
        )
        return rank_scores(relevant, (1, 10), f"d{probe.gold.level}")

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        return {"rarest_id": _rarest_id}

    def submission(self, samples: Sequence[Sample]) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        cases: dict[str, _Case] = {episode.probes[0].id: episode.probes[0].gold for episode in self.episodes}
        files: dict[str, list[dict[str, str]]] = {}
        for sample in samples:
            case = cases[sample.id]
            if case.level in self._released:
                best = sample.memories[0] if sample.memories else None
                files.setdefault(f"task3_d{case.level}.jsonl", []).append(
                    {
                        "benchmark_id": case.row.id,
                        "answer": best.value if best else "",
                        "reason": sample.failure or ("Ranked first." if best else "Nothing was recalled."),
                        "selected_memory_id": _official_id(case, best) if best else "",
                    }
                )
        return files

    @classmethod
    def submission_options(cls, path: Path) -> Mapping[str, str]:
        named = re.findall(r"(?<![a-z\d])d(1000|[1357]00)(?!\d)", f"{path.parent.name}/{path.name}".lower())
        return {"distractors": named[-1] if named else "100"}

    def score_submission(self, path: Path) -> Mapping[str, list[Score]]:
        """A submission has one pick for each row, so there is recall@1 and no other metric."""
        level = self._default_level
        if level not in self._released:
            raise InputError(f"The data has no d{level}, so predictions for it cannot be scored.")
        probes = {
            p.gold.row.id: p for episode in self.episodes for p in episode.probes if p.gold.level == level
        }
        if not all(probe.ideal for probe in probes.values()):
            raise InputError("This split has no gold, so its predictions cannot be scored here.")
        picks = by_id(path, RetrievalPrediction, known=probes)
        scores = {}
        for key, probe in probes.items():
            gold = probe.gold.row.gold.selected_memory_id.strip().lower()
            right = (
                float((picks[key].selected_memory_id or "").strip().lower() == gold) if key in picks else None
            )
            scores[probe.id] = [Score("recall@1", right, f"d{level}")]
        return scores


def _levels(option: str) -> list[int]:
    if option.lower() == "all":
        return list(LEVELS)
    known = [str(level) for level in LEVELS]
    names = [name.strip().lower().removeprefix("d") for name in option.split("+")]
    if unknown := [name for name in names if name not in known]:
        raise unknown_name("number of distractors", unknown[0], known)
    return sorted(map(int, set(names)))


def _positives(row: RetrievalRow) -> list[Candidate]:
    gold = row.gold.selected_memory_id if row.gold else None
    return [candidate for candidate in row.input.candidate_memories if candidate.memory_id == gold]


def _official_id(case: _Case, memory: Memory) -> str:
    """By id or, for a backend that assigns its own ids, by text. Empty if it is no candidate."""
    if memory.id in case.official_ids:
        return case.official_ids[memory.id]
    return next((case.official_ids[m.id] for m in case.memories if m.value == memory.value), "")


def _rarest_id(probe: Probe) -> Output:
    ids = probe.gold.official_ids
    uses = Counter(ids.values())
    return Output(sorted(probe.gold.memories, key=lambda m: (uses[ids[m.id]], len(ids[m.id]), ids[m.id])))
