"""Any text as LaTeX that prints it, with every engine and with no package."""

import re
import unicodedata
from itertools import groupby

from memsys.reporting.line_breaks import one_line, pieces

# pdfLaTeX stops at a character that it has no font for. So it prints code points, and the others the text.
UNICODE_MACRO = r"\providecommand{\memsysunicode}[2]{\ifdefined\Umathchar#1\else#2\fi}"

_SPECIAL = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # At the start of a row, the line break before it would take these for its arguments.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "†": r"\textsuperscript{\ensuremath{\dagger}}",
    "−": r"\ensuremath{-}",
    "×": r"\ensuremath{\times}",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "‘": r"\textquoteleft{}",
    "’": r"\textquoteright{}",
    "“": r"\textquotedblleft{}",
    "”": r"\textquotedblright{}",
    **{
        letter: f"\\{command}{{}}"
        for letter, command in zip("ßøØæÆœŒłŁı", "ss o O ae AE oe OE l L i".split(), strict=True)  # noqa: SIM905
    },
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_LIGATURE = re.compile(r"([-',])(?=\1)")


def escaped(text: str) -> str:
    """A line may break inside a long name."""
    parts = pieces(unicodedata.normalize("NFC", one_line(text)))
    joined = "".join(
        _piece(part) + r"\allowbreak{}" * (number < len(parts) and not part.endswith(" "))
        for number, part in enumerate(parts, 1)
    )
    return _LIGATURE.sub(r"\1\\kern0pt{}", joined)


def as_printed(text: str) -> str:
    """What pdfLaTeX shows, to estimate its width."""
    return "".join(one if _character(one) else f"[U+{ord(one):04X}]" for one in one_line(text))


def _piece(text: str) -> str:
    parts = []
    for is_known, run in groupby(text, lambda character: bool(_character(character))):
        characters = "".join(run)
        if is_known:
            parts.append("".join(map(_character, characters)))
        else:
            points = "".join(rf"\allowbreak{{[}}U+{ord(character):04X}{{]}}" for character in characters)
            parts.append(rf"\memsysunicode{{{characters}}}{{{points}}}")
    return "".join(parts)


def _character(character: str) -> str:
    """Empty for one that TeX's own fonts lack."""
    if character in _SPECIAL or character.isascii():
        return _SPECIAL.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return ""
