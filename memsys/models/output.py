"""Asking a model for JSON, and finding the answer in what it wrote."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import ValidationError

from memsys.errors import Failure
from memsys.io.files import adapter_for
from memsys.records import Message
from memsys.runtime import usage

Shape = TypeVar("Shape")


def without_thinking(text: str) -> str:
    # The opening tag may be missing, because some chat templates put it in the prompt.
    answer = text.rpartition("</think>")[2].strip()
    if "<think>" in answer:
        raise Failure("unclosed_thinking", "The model was still thinking when its output ended.")
    if not answer:
        raise Failure("empty_output", "The model gave no answer.")
    return answer


def parse_json(text: str, shape: type[Shape]) -> Shape:
    """The first JSON object of the right shape. Having to dig it out of other text counts as a repair."""
    adapter = adapter_for(shape)
    with suppress(ValidationError):
        return adapter.validate_json(text)
    answer = without_thinking(text)
    for brace in re.finditer(r"\{", answer):
        with suppress(ValueError, RecursionError):
            _, end = json.JSONDecoder().raw_decode(answer, brace.start())
            parsed = adapter.validate_json(answer[brace.start() : end])
            usage.count("repaired_json")
            return parsed
    raise Failure("invalid_output", f"No JSON of the expected shape in: {answer[:200]!r}")


def few_shot(instructions: str, examples: Mapping[str, object]) -> tuple[Message, ...]:
    """Build the start of a few-shot prompt: the instructions, then each input with its output as JSON."""
    messages = [Message("system", instructions)]
    for given, answer in examples.items():
        messages += [Message("user", given), Message("assistant", json.dumps(answer))]
    return tuple(messages)


def object_schema(**properties: dict[str, Any]) -> dict[str, Any]:
    """Return the JSON schema of an object with exactly these properties, which are generated in order."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
