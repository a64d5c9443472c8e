"""From files of chats to a store, one committed step at a time."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from os import PathLike

from memsys.errors import Failure, InputError, unknown_name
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
    users: dict[str, int] = field(default_factory=dict)
    """How many turns are new, for each user whose chats were read."""


Add = Callable[[Sequence[Entry]], int]
"""Stores entries as one user's, and says how many are new."""


def ingest(
    user: str | None,
    files: Sequence[str | PathLike[str]],
    adding: Callable[[str], AbstractContextManager[Add]],
    in_bulk: bool,
    show_progress: bool,
) -> Ingested:
    """Without a `user`, for all that the files name. Nothing is stored until every file has been read."""
    done = Ingested()
    with sorted_chats(files, done.skipped, guess_users=user is not None) as chats, metering(done.usage):
        if user is None:
            histories = {name: chats.of(name) for name in _named(chats, files)}
        else:
            _choose(chats, user, files)
            histories = {user: iter(chats)}
        with progress(len(chats) * show_progress, "conversations") as advance:
            for name, conversations in histories.items():
                before = done.turns
                with adding(name) as add:
                    for step in _steps(conversations, _STEP_CHARACTERS * in_bulk):
                        _store(step, add, done)
                        for _ in step:
                            advance()
                done.users[name] = done.turns - before
    return done


def _store(step: Sequence[Conversation], add: Add, done: Ingested) -> None:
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


def check_name(user: object) -> None:
    if not isinstance(user, str) or not user.strip() or not user.isprintable():
        raise InputError(f"A user needs a name of printable characters, not {user!r}.")


def _named(chats: SortedChats, files: Sequence[object]) -> list[str]:
    """A chat that names nobody is given to nobody."""
    users: set[str] = set()
    for number, file in enumerate(files):
        if not (named := chats.users(number)):
            raise InputError(f"{file} names no user. Say whose chats they are, with --user.")
        users |= named
    for user in users:
        check_name(user)
    chats.keep_named()
    return sorted(users)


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
