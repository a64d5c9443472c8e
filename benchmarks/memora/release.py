"""Reads Memora's sessions, and words each record as a memory."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from memsys import InputError, find_path, read_json, read_jsonl

Period = Literal["weekly", "monthly"]

_FOLDERS: dict[Period, tuple[str, ...]] = {
    "weekly": ("memora/data/weekly", "data/weekly", "memora", ""),
    "monthly": ("memora/data/monthly", "data/monthly", "memora_monthly"),
}
_PATTERNS = ("*.jsonl", "*.jsonl.gz", "*/conversations/session_*.json")
_LIKING_LABELS = {
    "Preferences/Reading": ("authors", "topics", "already_read_list"),
    "Preferences/Music": ("artists", "decades", "already_listened_list"),
    "Preferences/Travel_Mode": ("regions", "climates", "destination_types", "already_visited_list"),
}


class Said(BaseModel):
    speaker: Literal["user_agent", "ai_agent"]
    message: str
    share_memory: bool = False


class Session(BaseModel):
    session_id: int
    session_type: Literal["preference", "activity", "goal", "no_memory"]
    operation: Literal["add", "update", "delete"] | None = None
    operation_details: dict[str, Any] | None = None
    date: date
    persona: str
    conversation: list[Said]

    @property
    def is_document(self) -> bool:
        return bool((self.operation_details or {}).get("content_data"))


class Record(NamedTuple):
    subject: str
    """What a later operation finds it by."""
    value: str
    label: str
    keywords: str
    """What a memory of it must mention."""
    former_subject: str = ""


def files(data: Path | None, period: Period) -> list[Path]:
    for folder in filter(None, (find_path(data, name) for name in _FOLDERS[period] if data)):
        if found := sorted(path for pattern in _PATTERNS for path in folder.glob(pattern)):
            return found
    raise InputError(
        "No Memora data: --data must name a clone of github.com/geniesinc/Memora, "
        f"or a folder with {_FOLDERS[period][2]}/PERSONA.jsonl."
    )


def sessions(path: Path) -> Iterator[tuple[Session, Record | None]]:
    rows = [read_json(path, Session)] if path.suffix == ".json" else (s for _, s in read_jsonl(path, Session))
    for session in rows:
        try:
            yield session, _record(session) if session.operation and not session.is_document else None
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path}, session {session.session_id}: operation_details is not as expected ({error!r})."
            ) from None


def _record(session: Session) -> Record:
    details = session.operation_details or {}
    item = details["item"]
    if session.session_type == "preference":
        kind = details["subcategory"]
        label = next((k for k, v in _LIKING_LABELS.items() if kind in v), "Preferences/Entertainment")
        verb = {"like": "Likes", "dislike": "Dislikes"}[details["preference"]]
        former = f"{kind} {details['old_item']}" if "old_item" in details else ""
        return Record(f"{kind} {item}", f"{verb} {item}", label, str(item), former)
    if session.session_type == "goal":
        kind = details["subcategory"]
        value = (
            f"Aims for {item:,} steps a day" if kind == "daily_steps" else f"Has a {kind} budget of ${item}"
        )
        return Record(f"goal {kind}", value, "Thoughts/Goals/Short_Term", str(item))
    once = f"session {session.session_id}"
    if (category := details["category"]) == "food_expenses":
        amount = f"{item['amount']:.2f}"
        value = f"Spent ${amount} on {item['expense_type']}"
        return Record(once, value, "Preferences/Food", amount.removesuffix(".00"))
    if category == "step_tracker":
        return Record(
            once, f"Walked {item['step_count']:,} steps", "Preferences/Sports", str(item["step_count"])
        )
    if category == "todo_list":
        task = item["description"]
        return Record(f"task {task}", f"Has to do: {task}", "Plans/Commitments", task)
    # A date is given as days from now, and the dialogue often names another.
    event, verb = item["event_name"], "Has rescheduled" if session.operation == "update" else "Has scheduled"
    return Record(f"event {event}", f"{verb}: {event}", "Plans/Schedule", event)
