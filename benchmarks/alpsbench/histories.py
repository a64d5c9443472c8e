from memsys import Context, Episode, InputError, Memory, Selection, stable_id

from ..sessions import SessionsBenchmark, session_episode
from .items import as_turns
from .metrics import REJECTION
from .release import Release
from .rows import UtilizationGold, UtilizationInput

# Ability 3's gold is role-play, which must not be taken for true.
_ABILITIES = (1, 2, 4, 5)


class Histories(SessionsBenchmark):
    """The conversations of AlpsBench task 4, with the memories that its authors extracted from them."""

    licence = "ODC-BY"

    def __init__(self, context: Context, selection: Selection) -> None:
        super().__init__(context)
        release, episodes = Release(selection), dict[str, Episode]()
        for track in filter(release.has_rows, (f"task4_ability{ability}" for ability in _ABILITIES)):
            for row in release.read(track, UtilizationInput, UtilizationGold):
                conversation = row.input.audit_context.conversation
                user = stable_id([said.text for said in conversation])
                values = [item.value for item in row.gold.extracted_memory] if row.gold else []
                if gold := [Memory(stable_id(user, one), one) for one in values if not REJECTION.search(one)]:
                    episodes.setdefault(user, session_episode(user, user, as_turns(user, conversation), gold))
        if not episodes:
            raise InputError(f"AlpsBench's {release.split} split has no task 4 rows with gold here.")
        self.episodes = selection.sample(episodes.values(), lambda episode: episode.user)
        self.split, self.data, self.notes = release.split, release.hashes, release.notes
