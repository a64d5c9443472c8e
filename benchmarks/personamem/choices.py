"""Reading a letter from a reply, and choosing one without reading anything."""

import re

from .release import LETTERS, Question

_TAG = "<final_answer>"
_MUCH_SHORTER = 0.7


def letter_instruction(question: Question) -> str:
    options = "\n".join(f"({letter}) {text}" for letter, text in zip(LETTERS, question.options, strict=True))
    return f"Which of these replies suits me best?\n{options}\n\nEnd with {_TAG} and its letter in brackets."


def named_letters(reply: str) -> list[str]:
    """The official scorer reads the final answer and the whole reply. Each counts if it names one letter."""
    final = reply.rpartition(_TAG)[2].strip().removesuffix("</final_answer>")
    readings = (
        set(re.findall(r"\(([a-d])\)", text) or re.findall(r"\b([a-d])\b", text))
        for text in (final.lower(), reply.lower())
    )
    return [letters.pop() for letters in readings if len(letters) == 1]


def longest(question: Question) -> str:
    return max(question.options, key=len)


def by_length(question: Question) -> str:
    """The shortest option if it is far shorter than the rest, and else the longest."""
    shortest, second, *_ = sorted(question.options, key=len)
    return shortest if len(shortest) < _MUCH_SHORTER * len(second) else longest(question)
