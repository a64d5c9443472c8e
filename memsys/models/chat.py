"""From messages to prompt tokens, whatever the model's chat template supports."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from jinja2 import TemplateError

from memsys.records import Message

# Given no date, some templates print today's, and the same run would differ from day to day.
_TEMPLATE_DATE = datetime(2025, 1, 1)
_TODAY = re.compile(r"""strftime_now\((["'])(.*?)\1\)""")
WORD_JOINER = "\u2060"  # Invisible, and it keeps a text from spelling a control token.


def defusing(added_tokens: Mapping[int, Any]) -> Callable[[str], str]:
    """Text that spells a control token stays text, so that a message cannot end its own turn."""
    special = "|".join(re.escape(token.content) for token in added_tokens.values() if token.special)
    return partial(re.compile(special or "(?!)").sub, lambda token: token[0][0] + WORD_JOINER + token[0][1:])


def is_harmony(tokenizer: Any) -> bool:
    """In gpt-oss's format, a reply has channels: first for thinking, and then the final one."""
    return {"<|channel|>", "<|message|>", "<|end|>"} <= set(tokenizer.added_tokens_encoder)


class ChatFormat:
    def __init__(self, tokenizer: Any, is_plain: bool = False) -> None:
        """A plain model, such as flan-t5, was tuned on tasks without roles."""
        self._tokenizer, self._is_plain = tokenizer, is_plain
        self._defused = defusing(tokenizer.added_tokens_decoder)

    def prompt(self, messages: Sequence[Message]) -> list[int]:
        safe = [Message(role, self._defused(content)) for role, content in messages]
        # A template writes the opening special tokens itself.
        return self._encode(self.render(safe), special=not self._tokenizer.chat_template)

    def tokens(self, text: str) -> list[int]:
        return self._encode(self._defused(text), special=False)

    def text(self, tokens: Sequence[int]) -> str:
        text: str = self._tokenizer.decode(
            tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return text

    def reply(self, text: str) -> list[int]:
        """The tokens that a model must generate to say this and stop."""
        return [*self.tokens(text), self._tokenizer.eos_token_id]

    def description(self) -> str | None:
        """The tokenizer as the `tokenizers` library reads it, if it is built on that."""
        backend = getattr(self._tokenizer, "backend_tokenizer", None)
        return None if backend is None else str(backend.to_str())

    def render(self, messages: Sequence[Message]) -> str:
        if self._is_plain and not self._tokenizer.chat_template:
            return "\n\n".join(content for _, content in messages)
        if not self._tokenizer.chat_template:
            return "".join(f"{role.title()}: {content}\n\n" for role, content in messages) + "Assistant:\n"
        if messages[0].role == "system" and not self._has_system_role:
            opening = "\n\n".join(message.content for message in messages[:2])
            messages = [Message("user", opening), *messages[2:]]
        text = self._apply_template(messages)
        if text.endswith("<|start|>assistant") and is_harmony(self._tokenizer):
            return f"{text}<|channel|>final<|message|>"
        # Templates that ignore `enable_thinking` open a think block. Closing it makes the answer come next.
        return f"{text}</think>\n\n" if text.rstrip().endswith("<think>") else text

    @cached_property
    def _has_system_role(self) -> bool:
        """Some templates refuse a system message, and some drop it without a word."""
        try:
            return "@probe@" in self._apply_template([Message("system", "@probe@"), Message("user", "Hi")])
        except TemplateError:
            return False

    @cached_property
    def _template(self) -> str:
        template: str = self._tokenizer.get_chat_template()
        return _TODAY.sub(lambda call: repr(_TEMPLATE_DATE.strftime(call[2])), template)

    def _apply_template(self, messages: Sequence[Message]) -> str:
        text: str = self._tokenizer.apply_chat_template(
            [{"role": role, "content": content} for role, content in messages],
            chat_template=self._template,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
            date_string=f"{_TEMPLATE_DATE:%d %b %Y}",
        )
        return text

    def _encode(self, text: str, special: bool) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=special, verbose=False)
        return tokens
