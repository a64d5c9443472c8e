"""PersonaMem's files, as validated rows."""

import ast
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, field_validator

from memsys import DataFile, InputError, Selection, read_csv, read_jsonl, sha256, unknown_name

LETTERS = "abcd"
REVISION = "73dfd752d477d0c466cd441f1669397f5726d7ab"
_DATA_SET = "bowen-upenn/PersonaMem-v1"

_SPLITS = {"32k": "32k", "128k": "128k", "1m": "1M"}
_HASHES = {
    "questions_32k.csv": "cccd34cf53e0bc4d9536c04cff5ca045156d9a4e227e83327112482840bbc93c",
    "shared_contexts_32k.jsonl": "217247ebfec9e8442fc53570c795ab69f21aad08745f7de78d9beab51b122d4a",
}
# One name for each type in all splits. `recall_user_shared_facts` means one type in 32k and another in
# the rest, so it is never used.
_TYPES_32K = {"recall_user_shared_facts": "acknowledge_latest_user_preferences"}
_TYPES = {
    "recall_user_shared_facts": "recalling_facts_mentioned_by_the_user",
    "revisit_reasons_behind_preference_updates": "recalling_the_reasons_behind_previous_updates",
    "generalize_to_new_scenarios": "generalizing_to_new_scenarios",
    "track_full_preference_updates": "track_full_preference_evolution",
}

_Lower = BeforeValidator(lambda text: text.lower() if isinstance(text, str) else text)


class Said(BaseModel):
    role: Annotated[Literal["system", "user", "assistant"], _Lower]
    content: str


class Question(BaseModel):
    persona_id: str
    id: Annotated[str, _Lower] = Field(validation_alias="question_id", min_length=1)
    type: Annotated[str, _Lower] = Field(validation_alias="question_type")
    text: str = Field(validation_alias="user_question_or_message")
    correct_answer: Annotated[str, _Lower] = Field(pattern=r"^\(?[a-d]\)?$")
    options: tuple[str, str, str, str] = Field(validation_alias="all_options")
    """Without their letters."""
    context: Annotated[str, _Lower] = Field(validation_alias="shared_context_id")
    end: int = Field(validation_alias="end_index_in_shared_context")
    letters: int = Field(validation_alias="context_length_in_letters")
    tokens: int = Field(validation_alias="context_length_in_tokens")
    sessions_back: int = Field(validation_alias="distance_to_ref_in_blocks")
    tokens_back: int = Field(validation_alias="distance_to_ref_in_tokens")

    @property
    def letter(self) -> str:
        return self.correct_answer.strip("()")

    @property
    def right_option(self) -> str:
        return self.options[LETTERS.index(self.letter)]

    @field_validator("options", mode="before")
    @classmethod
    def _from_python_list(cls, text: str) -> list[str]:
        try:
            options = ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            options = None
        labels = [f"({letter})" for letter in LETTERS]
        if not isinstance(options, list) or [str(option)[:3].lower() for option in options] != labels:
            raise ValueError("expected a list of four strings that begin with (a) to (d)")
        return [str(option)[3:].strip() for option in options]


class Release:
    def __init__(self, selection: Selection) -> None:
        if (wanted := (selection.split or "32k").lower()) not in _SPLITS:
            raise unknown_name("split", wanted, _SPLITS.values())
        self.split = split = _SPLITS[wanted]
        names = (f"questions_{split}.csv", f"shared_contexts_{split}.jsonl")
        sources = [DataFile("PersonaMem", n, _DATA_SET, REVISION, _HASHES.get(n), on_hub=True) for n in names]
        questions, contexts = paths = [source.get(selection.data) for source in sources]
        self.hashes = {f"personamem/{name}": sha256(path) for name, path in zip(names, paths, strict=True)}
        self.contexts = _read_contexts(contexts)
        self.questions = self._read_questions(questions)

    def visible(self, question: Question) -> int:
        """How many messages come before the question. A few rows of 128k count from the end."""
        return len(range(len(self.contexts[question.context]))[: question.end])

    def _read_questions(self, path: Path) -> list[Question]:
        questions: dict[str, Question] = {}
        for line, question in read_csv(path, Question):
            if question.id in questions:
                raise InputError(f"{path}, line {line}: question_id '{question.id}' appears twice.")
            if question.context not in self.contexts:
                raise InputError(f"{path}, line {line}: the contexts file has no '{question.context}'.")
            question.type = (_TYPES_32K if self.split == "32k" else _TYPES).get(question.type, question.type)
            questions[question.id] = question
        if not questions:
            raise InputError(f"{path} has no rows.")
        return list(questions.values())


def _read_contexts(path: Path) -> dict[str, list[Said]]:
    contexts: dict[str, list[Said]] = {}
    for line, row in read_jsonl(path, dict[str, list[Said]]):
        for key, messages in row.items():
            if contexts.setdefault(key.lower(), messages) != messages:
                raise InputError(f"{path}, line {line}: context '{key}' appears twice, with other messages.")
    return contexts
