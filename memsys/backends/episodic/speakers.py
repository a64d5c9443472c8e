"""The speakers that a query names."""

from collections.abc import Iterable

import regex

from memsys.io.text import SPACED_LETTER


def split_speakers(query: str, speakers: Iterable[str]) -> tuple[set[str], str]:
    """Those that it names, and the query without them.

    People say "I" of themselves, so a speaker's name in a query would match the turns that address them.
    """
    flags = regex.IGNORECASE if query[1:].islower() else 0  # Otherwise "will" is not Will.
    named, rest = set(), query
    for name in sorted(speakers, key=lambda name: (-len(name), name)):
        forms = "|".join(map(regex.escape, (name, name.title())))
        rest, found = regex.subn(
            rf"(?<!{SPACED_LETTER})(?:{forms})(?:['’]s)?(?!{SPACED_LETTER})", "", rest, flags=flags
        )
        if found:
            named.add(name)
    return named, " ".join(rest.split()) if regex.search(r"\w", rest) else query
