"""A log's names and messages come from users and models. They must not steer what displays them."""

import regex

# Escape codes, the controls that reorder the text after them, and bytes that were not UTF-8.
_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_CONTROL = regex.compile(f"[{_CONTROLS}]")
# Arabic and Hebrew need the two right-to-left marks. In other text they only move numbers about.
_CONTROL_OR_MARK = regex.compile(rf"[{_CONTROLS}\u200f\u061c]")
_RIGHT_TO_LEFT = regex.compile(
    r"[[\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Bidi_Class=AN}]--\p{Bidi_Control}]", regex.V1
)


def printable(text: str) -> str:
    """With each character that could disguise the text spelt out, as Python would write it."""
    is_right_to_left = not text.isascii() and _RIGHT_TO_LEFT.search(text)  # The search is slow.
    unsafe = _CONTROL if is_right_to_left else _CONTROL_OR_MARK
    return str(unsafe.sub(lambda character: repr(character[0])[1:-1], text))
