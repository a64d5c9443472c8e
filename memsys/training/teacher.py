"""`memsys label`: a model writes the labels, for the user to correct."""

import json
import os
from functools import partial
from pathlib import Path
from typing import Any

from memsys.backends.structured import Structured
from memsys.context import Context
from memsys.errors import InputError
from memsys.evaluation.progress import progress
from memsys.files import write_atomically
from memsys.scheduler import interleave
from memsys.training.chats import Chat, read_chats
from memsys.usage import Usage, metering


def label_chats(path: Path, context: Context, out: Path) -> list[str]:
    """Rows that have labels are copied. Gives what there is to tell the user."""
    if out.exists():
        raise InputError(f"{out} exists, and may hold your corrections. Choose a new file for --out.")
    folder = next(filter(Path.exists, out.absolute().parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write {out}: {folder} is no folder that you can write to.")
    chats = read_chats(path, Chat)
    rows = [chat.model_dump(exclude_unset=True) for _, chat in chats]
    wanted = [position for position, (_, chat) in enumerate(chats) if chat.memories is None]
    failed: list[int] = []

    def fill(position: int) -> None:
        with metering(Usage()) as usage:
            labels = _labels(chats[position][1], context)
        rows[position].pop("label_error", None)
        if usage.failed_calls:  # An empty list would teach that there is nothing to remember.
            failed.append(position + 1)
            labels = {"label_error": usage.failed_calls[0]}
        rows[position] |= labels

    with progress(len(wanted), "chats") as advance:
        for _ in interleave((partial(fill, position) for position in wanted), context.runtime.jobs_in_flight):
            advance()
    write_atomically(out, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    lines = ", ".join(map(str, sorted(failed)))
    return [
        f"{context.model_name} labelled {len(wanted) - len(failed):,} of the {len(rows):,} chats in {out}.",
        *([f"It failed on lines {lines}: see `label_error`. Label or delete them."] if failed else []),
        f"Correct its mistakes, then run: memsys train extractor {out} --out DIR",
    ]


def _labels(chat: Chat, context: Context) -> dict[str, Any]:
    turns, before = chat.turns(), {memory.id: memory for memory in chat.before()}
    numbers = {turn.id: number for number, turn in turns.items()}
    backend = Structured(context, "llm", "llm", "bm25")
    backend.load(list(before.values()))
    backend.observe(list(turns.values()))
    # A memory may be replaced twice in one chat. Only the last counts, against what was held before.
    origins: dict[str | None, str] = {key: memory.value for key, memory in before.items()}
    forget = []
    for change in backend.changes:
        if (origin := origins.get(change.target)) and change.action == "modify":
            origins[change.memory.id] = origin
        elif origin and change.action == "delete":
            forget.append({"value": origin, "message": numbers[change.memory.evidence[0]]})
    memories = [
        {"value": new.value, "message": numbers[new.evidence[0]], "label": new.label, "type": new.type}
        | ({"replaces": origins[new.id]} if new.id in origins else {})
        for new in backend.memories()
        if new.id not in before
    ]
    return {"memories": memories, "forget": forget, "labelled_by": f"model-labelled: {context.model_name}"}
