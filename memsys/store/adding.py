"""Adds turns to a user's memory.

A writer works without a lock, and commits only if the user's version is still the one that it started from.
Otherwise it starts again. So a slow model blocks nobody, and no update is lost. Only a writer that keeps
losing to others takes the lock for the whole of its work.
"""

from collections.abc import Sequence

from memsys.errors import Failure
from memsys.models.blocks import MEAN_TEXTS
from memsys.runtime.usage import Usage, metering
from memsys.store.access import Access
from memsys.store.erasure import new_entries
from memsys.store.pages import write_pages
from memsys.store.tables import Entry
from memsys.store.views import View

INDEX_EVERY = 8 * MEAN_TEXTS
"""Turns. What was added since is indexed at a process's first recall, which takes no time to speak of."""

_OVERLAP = 4 * MEAN_TEXTS  # So that the block which was open last time is seen from its start.
_TRIES_WITHOUT_LOCK = 2


def add(access: Access, user: str, entries: Sequence[Entry], era: str | None = None) -> int:
    """How many of them are new."""
    for _ in range(_TRIES_WITHOUT_LOCK):
        if (added := _try_to_add(access, user, entries, era)) is not None:
            return added
    with access.writing():
        return _try_to_add(access, user, entries, era) or 0


def _try_to_add(access: Access, user: str, entries: Sequence[Entry], era: str | None) -> int | None:
    """None if another process has changed the user meanwhile."""
    with access.reading() as stored:
        version, count, first_era = stored.version(user), stored.count_turns(user), stored.era(user)
        new = new_entries(stored, user, entries, era)
    if not new:
        return 0
    view, is_whole = _for_writing(access, user, version)
    is_index_due = not is_whole and count % INDEX_EVERY + len(new) >= INDEX_EVERY
    with view.closed_on_error():
        if is_index_due:
            view.observe(_not_indexed(access, user, count))
        _observe(access, view, new)
        if is_index_due or (not is_whole and access.has_embedder):
            view.index()
        changed, gone = view.changes()
        with access.writing() as stored:
            has_erased = stored.era(user) != first_era
            if is_current := stored.version(user) == version == view.version:
                stored.append(user, new)
                stored.change_memories(user, changed, gone)
                access.calls.save(stored)
                write_pages(stored, user, view.backend)
                view.version = stored.new_version(user)
    if is_current and is_whole:
        access.views.put(user, view)
        access.calls.clear()
    else:
        view.close()
        if is_current or has_erased:  # Otherwise the next try can use the calls again.
            access.forget()
    return len(new) if is_current else None


def _for_writing(access: Access, user: str, version: str | None) -> tuple[View, bool]:
    """A view, and whether it holds the user's earlier turns."""
    if view := access.views.take(user, version):
        return view, True
    if (blank := access.blank(version)).appends_only:
        return blank, False
    blank.close()
    return access.loaded(user), True


def _not_indexed(access: Access, user: str, count: int) -> list[Entry]:
    """The latest turns, in whole batches, since part of one would make model calls that are not cached."""
    with access.reading() as stored:
        return stored.journal(user, max(0, count - count % INDEX_EVERY - _OVERLAP))


def _observe(access: Access, view: View, new: Sequence[Entry]) -> None:
    with metering(Usage(), passed_on=True) as usage:
        view.observe(new)
    if len(usage.failed_calls) >= usage.model_calls > 0:  # Stored, they would never be read again.
        raise Failure("every_call_failed", usage.failed_calls[0])
    if usage.model_calls and (model := access.environment.context.model).is_fetched:
        access.settings.setdefault("model", model.name)
