"""The fields that are read from AlpsBench's files.

This is the allow-list. Whatever is not declared here (`stratum`, `metadata`, `source_memory_id` and the
like, several of which give the answer away) is gone once a row is parsed.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, Field

Content = TypeVar("Content")


class Item(BaseModel):
    """A memory item, gold or predicted. The official scorers accept any JSON in these fields."""

    memory_id: Any = None
    type: Any = None
    label: Any = None
    value: Any = None
    confidence: Any = None
    time_scope: Any = None
    emotion: Any = None
    preference_attitude: Any = None


class StoredItem(Item):
    memory_id: str
    value: str
    evidence: Any = Field(default=None, exclude=True)


class Utterance(BaseModel):
    role: Annotated[Literal["user", "assistant"], BeforeValidator(lambda role: str(role).strip().lower())]
    text: str


@dataclass(frozen=True, slots=True)  # Lighter than a model: a split has a million of them.
class Candidate:
    memory_id: str
    value: str
    label: str | None = None


class ExtractionInput(BaseModel):
    dialogue: list[Utterance]


class ExtractionGold(BaseModel):
    memory_items: list[StoredItem]


class UpdateInput(BaseModel):
    memory: list[StoredItem]
    old_dialogue: list[Utterance] = []
    new_dialogue: list[Utterance]


class UpdateGold(BaseModel):
    answer: list[StoredItem]


class RetrievalInput(BaseModel):
    query: str
    candidate_memories: list[Candidate] = Field(min_length=1)


class RetrievalGold(BaseModel):
    selected_memory_id: str


class Query(BaseModel):
    query: str


class History(BaseModel):
    conversation: list[Utterance]


class UtilizationInput(Query):
    """Not `model_input`: for ability 1 it holds the gold."""

    queries: list[Query] = []
    audit_context: History


class Valued(BaseModel):
    value: str


class UtilizationGold(BaseModel):
    selected_memory: Valued
    extracted_memory: list[Valued] = []


class Keyed(BaseModel):
    benchmark_id: str


class InputRow(Keyed, Generic[Content]):
    session_id: str | None = None
    input: Content


class ReferenceRow(Keyed, Generic[Content]):
    gold: Content


class ItemsPrediction(Keyed):
    memory_items: list[Annotated[Item | Any, Field(union_mode="left_to_right")]]


class TaughtItem(Item):
    value: str
    evidence: Any = None
    evidence_text: str | None = None


class TeacherRow(Keyed):
    memory_items: list[TaughtItem]

    def items(self) -> list[StoredItem]:
        return [
            StoredItem(
                memory_id=str(number),
                type=item.type,
                label=item.label,
                value=item.value,
                evidence=item.evidence or {"text": item.evidence_text},
            )
            for number, item in enumerate(self.memory_items)
        ]


class RetrievalPrediction(Keyed):
    selected_memory_id: str | None


class UtilizationPrediction(Keyed):
    answer: str | None
    used_memory_fact: str | None
