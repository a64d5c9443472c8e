from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PositiveInt

from memsys import (
    Context,
    Failure,
    Memory,
    Message,
    Turn,
    gather,
    object_schema,
    sentences,
    stable_id,
    usage,
)
from memsys.backends.grounding import supporting
from memsys.backends.heuristics import outside_fiction
from memsys.io.text import numbered, user_parts

from .labels import is_biographical
from .prompt import Row, build_prompt

_TOKENS_PER_MEMORY = 72
_MIN_PART_TOKENS = 64


class _Answer(BaseModel):
    memories: list[Row]


class ModelExtractor:
    """The language model reads the user's turns, in parts of `part_tokens`, and lists typed memories."""

    def __init__(
        self,
        context: Context,
        part_tokens: PositiveInt = 1024,
        max_memories: PositiveInt = 6,
        adapter: str | None = None,
        model: str | None = None,
        prompt: Path | None = None,
        labels: Path | None = None,
        examples: bool | None = None,
    ) -> None:
        self._context = context
        self._part_tokens = part_tokens
        self._max_memories = max_memories
        self._model = context.language_model(model)
        self._adapter = self._model.fetch_adapter(adapter)
        # The examples teach the default task, which the user's own prompt may contradict.
        self._prompt = context.shared(
            build_prompt, prompt, labels, not prompt if examples is None else examples
        )

    def extract(self, turns: Sequence[Turn]) -> list[Memory]:
        model = self._model
        room = model.room(self._prompt.messages, self._max_memories * _TOKENS_PER_MEMORY)
        parts = user_parts(turns, min(self._part_tokens, max(room, _MIN_PART_TOKENS)), model.count_tokens)
        return [memory for found in gather([partial(self._read, part) for part in parts]) for memory in found]

    def _read(self, part: list[Turn]) -> list[Memory]:
        # A weak model fills every place that it is given, so a short part gets few.
        most = min(self._max_memories, 1 + sum(len(sentences(turn.text)) for turn in part))
        try:
            answer = self._model.generate_json(
                [*self._prompt.messages, Message("user", numbered(part))],
                _schema(len(part), most, list(self._prompt.labels)),
                _Answer,
                most * _TOKENS_PER_MEMORY,
                adapter=self._adapter,
                setting="extractor.part_tokens or extractor.max_memories",
            )
        except Failure as failure:
            usage.report(failure)
            return []
        if len(answer.memories) >= most:
            usage.count("part_at_max_memories")
        found: dict[tuple[int, str], Memory] = {}
        said = [turn.text for turn in part]
        real = [outside_fiction(text) for text in said]
        for item in answer.memories:
            value = " ".join(item.value.split())
            label = self._prompt.labels.get(item.label, item.label)
            texts = real if is_biographical(label) else said
            position = supporting(
                self._context, value, texts, self._prompt.example_values, cited=item.turn - 1
            )
            if position is None:
                usage.count("unsupported_memory")
                continue
            turn = part[position]
            found[position, value] = Memory(
                id=stable_id(turn.id, value),
                value=value,
                type=item.type,
                label=label,
                confidence=item.confidence,
                evidence=(turn.id,),
                time=turn.time,
                speaker=turn.speaker,
            )
        return [found[key] for key in sorted(found, key=lambda key: key[0])]


def _schema(turns: int, most: int, labels: list[str]) -> dict[str, Any]:
    cells = [
        {"type": "integer", "minimum": 1, "maximum": turns},
        {"type": "string", "minLength": 1, "maxLength": 160},
        {"enum": labels},
        {"enum": ["direct", "indirect"]},
        {"enum": [0.3, 0.5, 0.7, 0.9]},
    ]
    row = {"type": "array", "prefixItems": cells, "minItems": len(cells), "maxItems": len(cells)}
    return object_schema(memories={"type": "array", "items": row, "maxItems": most})
