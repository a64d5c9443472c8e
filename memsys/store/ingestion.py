"""From files of chats to a store, one committed step at a time."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike

from memsys.errors import Failure, unknown_name
from memsys.io.chats.conversation import Conversation, Skipped
from memsys.io.chats.external_sort import SortedChats, sorted_chats
from memsys.runtime.progress import progress
from memsys.runtime.usage import Usage, metering
from memsys.store.file import Entry

_STEP_CHARACTERS = 200_000


@dataclass
class Ingested:
    conversations: int = 0
    turns: int = 0
    """How many are new."""
    known: int = 0
    """How many turns the user already had."""
    failed: int = 0
    """Conversations on which the backend or all its model calls failed. Ingesting again retries them."""
    skipped: Skipped = field(default_factory=Skipped)
    usage: Usage = field(default_factory=Usage)


def ingest(
    user: str,
    files: Sequence[str | PathLike[str]],
    add: Callable[[Sequence[Entry]], int],
    in_bulk: bool,
    show_progress: bool,
) -> Ingested:
    """Every file is read to its end before anything is stored."""
    done = Ingested()
    with sorted_chats(files, done.skipped) as chats, metering(done.usage):
        _choose(chats, user, files)
        with progress(len(chats) * show_progress, "conversations") as advance:
            for step in _steps(chats, _STEP_CHARACTERS * in_bulk):
                entries = [Entry(turn, found.turns[0].id) for found in step for turn in found.turns]
                try:
                    new = add(entries)
                except Failure as failure:
                    done.failed += len(step)
                    if failure.kind != "every_call_failed":  # Those calls are listed already.
                        done.usage.failed_calls.append(str(failure))
                else:
                    done.turns, done.known = done.turns + new, done.known + len(entries) - new
                done.conversations += len(step)
                for _ in step:
                    advance()
    return done


def _choose(chats: SortedChats, user: str, files: Sequence[object]) -> None:
    """Of a file that names several users, only this one's chats are theirs."""
    for number, file in enumerate(files):
        if len(named := chats.users(number)) > 1:
            if user not in named:
                raise unknown_name(f"user of {file}", user, sorted(named)[:50])
            chats.keep_only(user, number)
        elif named - {user}:
            logging.getLogger("memsys").warning(
                "The chats of %r in %s are stored as %r's.", *named, file, user
            )


def _steps(conversations: Iterable[Conversation], characters: int) -> Iterator[list[Conversation]]:
    step, size = [], 0
    for conversation in conversations:
        step.append(conversation)
        if (size := size + sum(len(turn.text) for turn in conversation.turns)) >= characters:
            yield step
            step, size = [], 0
    if step:
        yield step
