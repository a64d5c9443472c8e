"""Edits and regenerations make a tree of a conversation. Only one thread of it was on the screen."""

from collections.abc import Mapping

from memsys.io.chats.conversation import Skipped


def visible_thread(parents: Mapping[str, str | None], leaf: str | None, skipped: Skipped) -> list[str]:
    """`parents` is in the order of writing. Without a `leaf`, the last one is taken."""
    if leaf not in parents:
        inner = set(parents.values())
        leaf = next((node for node in reversed(list(parents)) if node not in inner), None)
    thread: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in thread:
        thread[leaf] = None
        leaf = parents[leaf]
    skipped.add("message on an edited or regenerated branch", len(parents) - len(thread))
    return list(reversed(thread))
