"""Text in a user's turn that is someone else's: pasted, quoted, or put there by an application."""

import regex

from memsys.io.text import sentences

from .languages.detection import UNDERSTOOD, language_of

_INJECTED = regex.compile(
    r"<([\w:-]+)(?: [^<>\n]*)?>.{0,20000}?</\1>|\[([\w -]{1,40})\].{0,20000}?\[/\2\]"
    r"|<!--.*?-->|```.*?(?:```"
    r"|\Z)"
    r"|^ *>.*?$|\[(?:system|note|context|memor(?:y|ies)|reminder|auto\w*|app)\b[^\]\n]*?:[^\]]*\]"
    r"|^[^\w\n]{0,8}(?:(?:system|app|automatic|automated) (?:note|message|reminder|prompt)|(?-i:SYSTEM)"
    "|(?:relevant|retrieved|recalled|stored|saved|known|previous|user) (?:user )?(?:memor(?:y|ies)|facts"
    r"|notes|context)|memories|context from)(?:[^\n:\]]{0,40}[:\]]|\W{0,3}$)[^\n]*(?:\n *(?:[-*•]"
    r"|\d+\.)[^\n]*)*",
    regex.DOTALL | regex.MULTILINE | regex.IGNORECASE,
)
_QUOTED = regex.compile(
    r'(?<!\d)"[^"]+"'
    r"|“[^“”]+”|„[^„“]+“|«[^«»]+»|「[^「」]+」|(?<!\w)['‘](?:[^'‘’]|(?<=\w)['’](?=\w))+['’](?!\w)"
)
_QUOTED_WORDS = 3
_MAIL_HEADER = regex.compile(
    r"^(?:from|subject|von|betreff|objet|asunto):(?:.*@|.*\n *(?:from|to|subject|date|sent|an|betreff|objet"
    r"|asunto):)|^-{2,} ?(?:forwarded|original)|^(?:dear|sehr geehrte\w*|estimad[oa]) (?!claude|assistant|ai"
    r"|chatgpt|bot|diary)\w[^\n]*,$",
    regex.MULTILINE | regex.IGNORECASE,
)
_OPENS_TEXT = regex.compile(r"[:：](?!\d|//)|\n")
_NEARBY = 60  # Characters after the sentence that announces it.
# "I translate novels" hands nothing over, but "how should I reply to this" does.
_OWN_DOING = regex.compile(
    r"(?<!(?:should|do|can|would|shall) )\bI(?:['’]m| am| often| also| work as)?(?: an?)? $"
)
_OWN_TEXT = regex.compile(r"\bmy (?:own )?(?:bio|cv|r[eé]sum[eé]|profile|introduction)\b", regex.IGNORECASE)
_POINTS_ON = regex.compile(
    r"(?i)\b(?:translate|proof-?read|summari[sz]e|re(?:write|phrase|ply to)|(?:fix|check"
    "|correct) the (?:grammar|spelling) (?:in|of)) (?:this|these|the following"
    r"|my \w+['’]s)\b(?: \w+){0,4}"
    r"[.?!]$|\bthis (?:sentence|paragraph|passage)\b|\bsent (?:me )?this\b"
)
_READ = 600  # An announcement comes near the start of its line.


def without_borrowed(text: str) -> str:
    text = _INJECTED.sub("\n", text)
    if header := _MAIL_HEADER.search(text):
        text = text[: header.start()]
    text = _QUOTED.sub(lambda quoted: "…" if _speaks(quoted[0][1:-1]) else quoted[0], text)
    start = _pasted_from(text)
    return text if start is None else text[:start]


def announces_text(text: str) -> bool:
    """Whether it ends by announcing a text that the next turn will bring."""
    last = "".join(sentences(text)[-1:])
    return bool(_announcement(last)) and (
        last.endswith((":", "：")) or bool(regex.search(r"\b(?:next message|paste|send it)\b", text))
    )


def hands_over(sentence: str) -> bool:
    """Whether it only introduces someone else's text."""
    announced = _announcement(sentence)
    return bool(announced and not _OWN_DOING.search(sentence[: announced.start()])) and (
        sentence.endswith((":", "："))
        or "…" in sentence
        or bool(regex.match(r"(?i)here|this is|below", sentence))
    )


def _speaks(quoted: str) -> bool:
    """A title in quotes is no one's speech."""
    language = language_of(quoted)
    is_long = len(quoted.split()) >= _QUOTED_WORDS or not language.is_spaced
    return is_long and not quoted.istitle() and language.has(language.first_person, quoted)


def _announcement(text: str) -> regex.Match[str] | None:
    found = (language.pattern(language.pasting).search(text[:_READ]) for language in UNDERSTOOD)
    return min(filter(None, found), key=lambda match: match.start(), default=None)


def _pasted_from(text: str) -> int | None:
    """Where the text starts that a sentence such as "Translate this:" hands over."""
    end = 0
    for sentence in sentences(text):
        start = text.index(sentence, end)
        end = start + len(sentence)
        if not (announced := _announcement(sentence)) or _OWN_TEXT.search(sentence) or "…" in sentence:
            continue
        if _OWN_DOING.search(sentence[: announced.start()]):
            continue
        cut = _OPENS_TEXT.search(text, start + announced.end(), end + _NEARBY)
        if cut and not text[cut.end() :].lstrip().startswith("…"):
            return int(cut.end())
        if not cut and _POINTS_ON.search(sentence):
            return end
    return None
