from memsys import Context, InputError, Selection, sha256

from ..sessions import SessionsBenchmark, session_episode
from .benchmark import DATA
from .release import read_conversations


class LoCoMoExtraction(SessionsBenchmark):
    """One LoCoMo session at a time, with the release's observations about both speakers as the gold."""

    licence = "CC BY-NC 4.0"
    notes = ("LoCoMo's observations were written by a model, and name their speaker.",)

    def __init__(self, context: Context, selection: Selection) -> None:
        super().__init__(context)
        if selection.split:
            raise InputError("LoCoMo has no splits.")
        path, episodes = DATA.get(selection.data), []
        for conversation in read_conversations(path):
            for number, turns in enumerate(conversation.sessions, 1):
                ids = {turn.id for turn in turns}
                if gold := [memory for memory in conversation.observations if memory.evidence[-1] in ids]:
                    episodes.append(
                        session_episode(f"{conversation.name}/{number}", conversation.name, turns, gold)
                    )
        if not episodes:
            raise InputError(f"{path} has no observations.")
        shuffled = selection.shuffled(episodes, lambda episode: episode.id)
        self.episodes = selection.spread(shuffled, lambda episode: episode.user)
        self.data = {"locomo/locomo10.json": sha256(path)}
