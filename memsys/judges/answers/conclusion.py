"""The part of a reply that gives its answer. It is found without the gold, so length buys no more tries."""

import re

from memsys.io.text import terms

_THINKING = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
_BULLET = re.compile(r"^[ \t]*(?:[-•*]|\d\d?[.)])[ \t]+(?=\S)", re.MULTILINE)
_MARKUP = re.compile(r"[*`]+|^#+ *|</?answer>", re.MULTILINE)
_NO_ABBREVIATION = r"(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|vs)\.)(?<!Mrs\.)"
_SENTENCE_END = re.compile(rf"(?<=[.!?]){_NO_ABBREVIATION}\s+(?![a-z\d])|(?<=[。！？])")
_ANNOUNCES = re.compile(
    r"\b(?:answer|conclusion)\s*:|^(?:final answer|answer|conclusion)$"
    r"|\b(?:the|my|final|correct) answer (?:is|would be|must be)(?! not)\b:?",
    re.IGNORECASE | re.MULTILINE,
)
_CONCLUDES = re.compile(
    r"(?:so(?! far)|therefore|thus|hence|in (?:conclusion|short|the end)|actually|correction"
    r"|(?:that|this|which) (?:means|makes|leaves|gives)|putting (?:it|this|that|these))\b",
    re.IGNORECASE,
)
_REASONS = re.compile(
    r"(?:let me|let['’]s (?:see|think|check|look|work|go)|step 1|reasoning|first, I"
    r"|to (?:answer|find|work out)"
    r"|I(?: need to| will|['’]ll) (?:check|look|go|find|work|think)|hmm)\b",
    re.IGNORECASE,
)
_UPDATES = re.compile(r"\b(?:now|currently|latest|most recent|in total|overall|in summary)\b", re.IGNORECASE)
_GOES_ON = re.compile(r"(?:or|maybe|perhaps|possibly|alternatively|it (?:could|might|may))\b", re.IGNORECASE)

_PLEASANTRY = re.compile(
    r"(?<=[.!])\s+(?:(?:I )?hope (?:that|this)|let me know|feel free|is there anything|anything else)"
    r"[^.!?]*[.!?]*\s*$",
    re.IGNORECASE,
)
_CORRECTS = re.compile(r"actually|correction", re.IGNORECASE)

_CLOSING = 2
_SHORT_REPLY, _MOST_SENTENCES = 4, 8
_FRAGMENT_WORDS = 3


def conclusion(question: str, reply: str) -> str:
    """What follows "Answer:", else the end of a reasoned reply, else its opening.

    Empty for a long text that draws no conclusion, such as pasted notes.
    """
    text = _MARKUP.sub("", _BULLET.sub("- ", _PLEASANTRY.sub("", _THINKING.sub("", reply))))
    *before, announced = _ANNOUNCES.split(text)
    text = announced if before and announced.strip() else text
    text = re.sub(r":\s*\n", ":\n", text).lstrip("?. \n").strip()
    if not (found := sentences(text)):
        return ""
    topic = {*terms(question)}
    on_topic = [len(topic & {*terms(sentence)}) for sentence in found]
    is_remark = len(found) == 2 and _CONCLUDES.match(found[1]) and not _CORRECTS.match(found[1])
    if is_remark and on_topic[0] > 1 and not on_topic[1] and len(terms(found[1])) > 1:
        return " ".join(found)  # Even after "so", what leaves the question is an afterthought.
    for start in reversed(range(1, len(found))[-_CLOSING:]):
        if _CONCLUDES.match(found[start]):
            return " ".join(found[start:])
    if _REASONS.match(text):
        return found[-1]
    if len(found) > 2 and _UPDATES.search(found[-1]) and on_topic[-1] >= max(on_topic[0], 1):
        return found[-1]
    if len(found) > _MOST_SENTENCES:
        return ""
    # The last sentence takes up the question, as the opening did not.
    if len(found) > 2 and on_topic[-1] > max(on_topic[:2]):
        return f"{found[0]} {found[-1]}"
    if len(found) > _SHORT_REPLY or "\n" in found[0]:
        return found[0]
    return " ".join(sentences(text.split("\n\n")[0])[:2])


def sentences(text: str) -> list[str]:
    """A list counts as one sentence with the line before it, and so does a string of guesses."""
    found: list[str] = []
    previous = ""
    for line in filter(None, map(str.strip, text.splitlines())):
        is_item = line.startswith("- ")
        for sentence in [line] if is_item else filter(None, _SENTENCE_END.split(line)):
            are_fragments = max(len(previous.split()), len(sentence.split())) <= _FRAGMENT_WORDS
            if found and (is_item or are_fragments or previous.endswith(":") or _GOES_ON.match(sentence)):
                found[-1] += "\n" + sentence
            else:
                found.append(sentence)
            previous = sentence
    return found
