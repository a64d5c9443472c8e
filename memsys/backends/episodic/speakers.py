"""The speakers that a query names."""

from collections.abc import Iterable

import regex

_LETTER = r"[\p{Latin}\p{Cyrillic}\p{Greek}\d]"  # Of the scripts whose words always stand apart.


def split_speakers(query: str, speakers: Iterable[str]) -> tuple[set[str], str]:
    """Those that it names, and the query without them.

    People say "I" of themselves, so a speaker's name in a query would match the turns that address them.
    """
    flags = regex.IGNORECASE if query[1:].islower() else 0  # Otherwise "will" is not Will.
    named, rest = set(), query
    for name in sorted(speakers, key=lambda name: (-len(name), name)):
        forms = "|".join(map(regex.escape, (name, name.title())))
        rest, found = regex.subn(rf"(?<!{_LETTER})(?:{forms})(?:['’]s)?(?!{_LETTER})", "", rest, flags=flags)
        if found:
            named.add(name)
    return named, " ".join(rest.split()) if regex.search(r"\w", rest) else query
