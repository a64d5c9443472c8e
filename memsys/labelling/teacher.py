"""`memsys label`: a model writes the labels, for the user to correct."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from memsys.environment import Environment
from memsys.errors import InputError, first_problem
from memsys.io.chats.conversation import Skipped
from memsys.io.chats.external_sort import sampled
from memsys.io.chats.labelled import LabelledChat, as_row, has_labels, read_labelled
from memsys.io.chats.settings import AS_WRITTEN, ReadSettings
from memsys.io.files import refuse_to_overwrite, write_jsonl
from memsys.labelling.citations import Citations
from memsys.labelling.gold import Gold
from memsys.labelling.order import Row, by_user, oldest_first, out_of_order
from memsys.labelling.speakers import sole_writer
from memsys.protocols import Extractor
from memsys.records import Memory
from memsys.runtime import registry
from memsys.runtime.progress import progress
from memsys.runtime.scheduler import interleave
from memsys.runtime.usage import Usage, metering

_MOST_NAMED = 20
_FAILED = "It failed on lines {}: see `label_error`. Label or delete them, or let it try again."
_WAITING = "Lines {} are not labelled either, since they follow a failed chat of the same user."
_OWED = "Lines {} hold a memory in your words, since a label or probe of yours below them names it."
_OVERRULED = "On lines {} it would have ended a memory that a label or probe of yours still names. It stays."
_UNFOUNDED = "Lines {} name a memory that no label or message above them gives. Correct them."
_LATE = (
    "Lines {} are older than a chat above them, and could not move past labels or probes. "
    "An older statement replaces no newer one, so check their labels."
)


def label_chats(
    path: Path,
    environment: Environment,
    out: Path,
    limit: int | None = None,
    assistant: bool = False,
    settings: ReadSettings = AS_WRITTEN,
) -> list[str]:
    """Rows that have labels are copied. Gives what there is to tell the user."""
    refuse_to_overwrite(out)
    skipped = Skipped()
    given, moved = oldest_first(_read(path, limit, environment.seed, skipped, settings))
    teacher = _Teacher(environment, given, assistant)
    teacher.label()
    write_jsonl(out, teacher.rows)
    notes = teacher.notes | {_LATE: out_of_order(given)}
    return [
        *skipped.lines(),
        f"{environment.model.name} labelled {teacher.labelled:,} of the {len(given):,} rows in {out}.",
        *(note.format(_lines(positions)) for note, positions in notes.items() if positions),
        *([f"{moved:,} chats were moved, so that each user's oldest comes first."] if moved else []),
        f"To label the rest, run: memsys label {out} --out FILE"
        if _FAILED in notes
        else f"Correct its mistakes, then run: memsys train extractor {out} --out DIR",
    ]


def _read(path: Path, limit: int | None, seed: int, skipped: Skipped, settings: ReadSettings) -> list[Row]:
    if not has_labels(path):
        chats = sampled([path], limit, seed, skipped, settings)
        return [LabelledChat.model_validate(as_row(one)) for one in chats]
    if limit:
        raise InputError(f"{path} has labels, so all its rows are copied. --limit is for exports.")
    if settings != AS_WRITTEN:
        raise InputError(f"{path} has labels, so its rows are copied. --map and --timezone are for exports.")
    rows = [row for _, row in read_labelled(path)]
    unread = (key for row in rows if isinstance(row, LabelledChat) for key in row.unread_keys)
    skipped.name("Keys that are copied, but not read", (key for key in unread if key != "label_error"))
    return rows


def _lines(positions: Iterable[int]) -> str:
    lines = [str(position + 1) for position in sorted(positions)]
    more = f" and {len(lines) - _MOST_NAMED:,} more" if len(lines) > _MOST_NAMED else ""
    return ", ".join(lines[:_MOST_NAMED]) + more


class _Teacher:
    """Everything is by the position of a row."""

    def __init__(self, environment: Environment, given: Sequence[Row], assistant: bool) -> None:
        self._environment, self._given = environment, given
        self._extractor = registry.with_options("llm", {"assistant": True}) if assistant else "llm"
        self._found: dict[int, list[Memory]] = {}
        self._errors: dict[int, str] = {}
        self.rows = [row.model_dump(mode="json", exclude_unset=True) for row in given]
        self.notes: dict[str, list[int]] = defaultdict(list)
        self.labelled = 0

    def label(self) -> None:
        """Reading a chat needs no history, so even one user's chats are batched. Updating goes in order."""
        wanted = {
            position: row
            for position, row in enumerate(self._given)
            if isinstance(row, LabelledChat) and row.memories is None
        }
        width = self._environment.runtime.jobs_in_flight
        with progress(len(wanted), "chats read") as advance:
            for _ in interleave((partial(self._extract, *chat) for chat in wanted.items()), width):
                advance()
        with progress(len(wanted), "chats labelled") as advance:
            list(interleave((partial(self._follow, one, advance) for one in by_user(self._given)), width))

    def _extract(self, position: int, chat: LabelledChat) -> None:
        extractor: Extractor = self._environment.context.build("extractor", self._extractor)
        turns = list(chat.turns(position).values())
        user_spoke = any(turn.role == "user" and turn.text.strip() for turn in turns)
        with metering(Usage()) as usage:
            self._found[position] = extractor.extract(turns) if user_spoke else []
        if usage.failed_calls:
            self._errors[position] = usage.failed_calls[0]

    def _follow(self, history: Mapping[int, Row], advance: Callable[[], None]) -> None:
        chats = {position: row for position, row in history.items() if isinstance(row, LabelledChat)}
        writer = sole_writer(turn for chat in chats.values() for turn in chat.turns().values())
        context = self._environment.context
        gold, citations = Gold(context, writer), Citations(context, history)
        failed: int | None = None
        for position, chat in chats.items():
            if chat.held:
                gold.start_from(chat.held, chat.turns(position))
                failed = None
            if chat.memories is not None:
                gold.follow(chat, chat.turns(position))
                continue
            row = self.rows[position]
            row.pop("label_error", None)
            if failed is not None:  # The failed chat may have changed what this one must be held against.
                row["label_error"] = f"It follows line {failed + 1}, on which the teacher failed."
                self.notes[_WAITING].append(position)
            else:
                row |= self._labels(position, chat, gold, citations)
                if "label_error" in row:
                    self.notes[_FAILED].append(failed := position)
            advance()
        self.notes[_UNFOUNDED] += citations.unfounded

    def _labels(self, position: int, chat: LabelledChat, gold: Gold, citations: Citations) -> dict[str, Any]:
        """A failure gives no `memories`. An empty list would teach that there is nothing to remember."""
        if position in self._errors:
            return {"label_error": self._errors[position]}
        kept, owed = citations.kept[position], citations.owed[position]
        with metering(Usage()) as usage:
            labels = gold.label(chat.turns(position), self._found[position], kept, owed)
        if usage.failed_calls:
            return {"label_error": usage.failed_calls[0]}
        try:
            LabelledChat.model_validate(self.rows[position] | labels)
        except ValidationError as error:
            return {"label_error": first_problem(error)}
        self.labelled += 1
        if owed:
            self.notes[_OWED].append(position)
        if gold.overruled:
            self.notes[_OVERRULED].append(position)
        return labels | {"labelled_by": f"model-labelled: {self._environment.model.name}"}
