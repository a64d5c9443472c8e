"""Recognising a user or a conversation again, whatever id a data set gives it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from memsys.evaluation.benchmark import Episode, Load, Observe
from memsys.io.files import read_text
from memsys.records import Turn, stable_id
from memsys.runtime import registry

TRAINED_ON = "trained_on.txt"

# Copies of a conversation may go on differently, and strangers may open with the same greeting.
_OPENING = 500
_SHORTEST = 60


def marks(benchmark: str, episode: Episode) -> set[str]:
    """Hashes of the user's id, the conversations' openings and the telltales. Related episodes share one."""
    if benchmark == "labelled" or registry.is_own_file(benchmark):
        # Unrelated files may use the same names, so the chat, whose id covers its user, stands for the name.
        names = {turns[0].session for turns in _conversations(episode) if turns}
    else:
        names = {stable_id(benchmark.partition("/")[0], episode.user)}
    openings = (_opening(turns) for turns in _conversations(episode))
    texts = [*episode.telltales, *(text for text in openings if len(text) >= _SHORTEST)]
    return names | {stable_id(text) for text in texts}


def _conversations(episode: Episode) -> Iterator[Sequence[Turn]]:
    for step in episode.steps:
        if isinstance(step, Observe) and not step.is_filler:
            yield step.turns
        elif isinstance(step, Load):
            yield step.origin


def _opening(turns: Sequence[Turn]) -> str:
    return " ".join(word for turn in turns[:_OPENING] for word in turn.text.casefold().split())[:_OPENING]


def trained_on(models: Iterable[str]) -> dict[Path, set[str]]:
    """For each of the models that memsys has trained, the marks of what it has seen."""
    # A retriever's models lie in folders of their own, beside the record.
    folders = [Path(name).expanduser() for name in models]
    records = (one / TRAINED_ON for model in folders if model.is_dir() for one in (model, model.parent))
    return {record.parent: set(read_text(record).split()) for record in records if record.is_file()}


def overlap_warnings(models: Iterable[str], benchmark: str, episodes: Sequence[Episode]) -> Iterator[str]:
    """One for each of the models that was trained or tuned on some of the episodes."""
    for folder, seen in trained_on(models).items():
        if users := {episode.user for episode in episodes if marks(benchmark, episode) & seen}:
            yield (
                f"Not a fair score: {folder} was trained on the conversations or topics of "
                f"{len(users):,} of the {len({episode.user for episode in episodes}):,} users of "
                f"{benchmark} here."
            )
