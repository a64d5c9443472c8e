"""Who wrote a message that has no `name`. It matters, since an updater compares one speaker's memories."""

from collections.abc import Iterable

from memsys.records import Turn


def sole_writer(turns: Iterable[Turn]) -> str | None:
    """The name on a user's messages, if there is just one. Those without a name then count as theirs."""
    names = {turn.speaker for turn in turns if turn.role == "user" and turn.speaker}
    return names.pop() if len(names) == 1 else None
