"""`memsys label`: a model writes the labels, for the user to correct."""

from functools import partial
from pathlib import Path
from typing import Any

from memsys.backends.structured import Structured
from memsys.environment import Environment
from memsys.errors import InputError
from memsys.io.chats.conversation import Skipped
from memsys.io.chats.external_sort import sampled
from memsys.io.chats.labelled import LabelledChat, LabelledProbe, as_row, has_labels, read_labelled
from memsys.io.files import refuse_to_overwrite, write_jsonl
from memsys.records import Memory, stable_id
from memsys.runtime.progress import progress
from memsys.runtime.scheduler import interleave
from memsys.runtime.usage import Usage, metering


def label_chats(
    path: Path, environment: Environment, out: Path, limit: int | None = None, assistant: bool = False
) -> list[str]:
    """Rows that have labels are copied. Gives what there is to tell the user."""
    refuse_to_overwrite(out)
    skipped = Skipped()
    given: list[LabelledChat | LabelledProbe]
    if not has_labels(path):
        given = [
            LabelledChat.model_validate(as_row(one))
            for one in sampled([path], limit, environment.seed, skipped)
        ]
    elif limit:
        raise InputError(f"--limit would leave labelled rows of {path} behind. It is for exports.")
    else:
        given = [row for _, row in read_labelled(path)]
    rows = [row.model_dump(mode="json", exclude_unset=True) for row in given]
    wanted = {n: row for n, row in enumerate(given) if isinstance(row, LabelledChat) and row.memories is None}
    failed: list[int] = []

    def fill(position: int) -> None:
        with metering(Usage()) as usage:
            labels = _labels(wanted[position], environment, assistant)
        rows[position].pop("label_error", None)
        if usage.failed_calls:  # An empty list would teach that there is nothing to remember.
            failed.append(position + 1)
            labels = {"label_error": usage.failed_calls[0]}
        rows[position] |= labels

    with progress(len(wanted), "chats") as advance:
        for _ in interleave(
            (partial(fill, position) for position in wanted), environment.runtime.jobs_in_flight
        ):
            advance()
    write_jsonl(out, rows)
    lines = ", ".join(map(str, sorted(failed)))
    name = environment.model.name
    return [
        *skipped.lines(),
        f"{name} labelled {len(wanted) - len(failed):,} of the {len(rows):,} rows in {out}.",
        *([f"It failed on lines {lines}: see `label_error`. Label or delete them."] if failed else []),
        f"Correct its mistakes, then run: memsys train extractor {out} --out DIR",
    ]


def _labels(chat: LabelledChat, environment: Environment, assistant: bool) -> dict[str, Any]:
    turns, before = chat.turns(), {stable_id(value): Memory(stable_id(value), value) for value in chat.held}
    numbers = {turn.id: number for number, turn in turns.items() if turn.role == "user"}
    backend = Structured(environment, "llm", "llm", "bm25", assistant, expire=False)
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
        {
            "value": "The assistant said: " * (new.speaker == "assistant") + new.value,
            "label": new.label,
            "type": new.type,
        }
        # Only a message of the user's can be cited. The rest of a held memory has none.
        | next(({"message": numbers[key]} for key in new.evidence if key in numbers), {})
        | ({"replaces": origins[new.id]} if new.id in origins else {})
        for new in backend.memories()
        if new.id not in before
    ]
    return {
        "memories": memories,
        "forget": forget,
        "labelled_by": f"model-labelled: {environment.model.name}",
    }
