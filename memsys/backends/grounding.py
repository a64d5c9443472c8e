"""Checks that what a model wrote about the user rests on something that the user said."""

from collections.abc import Collection, Sequence

from memsys.context import Context
from memsys.io.text import sentences, terms
from memsys.models import defaults

_MIN_SHARE = 0.5
_MIN_COSINE = 0.4
# Any memory may use these words, so sharing one with a turn shows nothing.
_FILLER = frozenset(terms("user users like likes want wants prefers enjoys interested asks thanks please"))


def content_words(text: str) -> set[str]:
    return set(terms(text)) - _FILLER


def most_facts(text: str) -> int:
    """About how many it can hold: one for each sentence, and for each item of a list."""
    return len(sentences(text)) + sum(map(text.count, ",;，、"))


def supporting(
    context: Context,
    claim: str,
    sources: Sequence[str],
    examples: Collection[str],
    cited: int | None = None,
    min_cosine: float = _MIN_COSINE,
) -> int | None:
    """The position of a source that supports the claim: the cited one if it does, else the best one.

    Support is half of the claim's content words or, since a claim may translate or paraphrase, a similar
    meaning. A claim that repeats one of the prompt's `examples` needs all of its words. This stops
    inventions and echoes; it does not prove that the claim is true.
    """
    words = content_words(claim)
    is_echo = any(words == content_words(example) for example in examples)
    shares = [len(words.intersection(terms(source))) / max(1, len(words)) for source in sources]
    strength = [share if share >= (1.0 if is_echo else _MIN_SHARE) else 0.0 for share in shares]
    if words and not is_echo and not any(strength):
        embedder = context.embedder(defaults.MULTILINGUAL_EMBEDDER)
        cosines = embedder.similarity([claim], sources)[0].tolist()
        strength = [c if c >= min_cosine and text else 0.0 for c, text in zip(cosines, sources, strict=True)]
    if cited is not None and 0 <= cited < len(sources) and strength[cited]:
        return cited
    return strength.index(max(strength)) if any(strength) else None
