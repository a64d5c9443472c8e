"""The paper's judged score of a list of memories: 100, less a penalty for each fault that a judge finds."""

from collections.abc import Iterable, Sequence
from functools import partial

from memsys import Judge, gather, tagged

from . import metrics
from .rows import Item

Fault = tuple[str, float]
"""A kind, and its severity from 0 to 3."""

_PENALTIES = {
    "EQUIVALENT": 0,
    "VALUE_DRIFT": 12,
    "HALLUCINATION": 15,
    "LABEL_WRONG": 6,
    "TYPE_WRONG": 6,
    "OVERGENERAL": 3,
    "UNDERGENERAL": 3,
    "OTHER": 4,
    "MISSING": 10,
    "EXTRA": 15,
}
_RELATIONS = {
    "EQUIVALENT": "It means the same.",
    "VALUE_DRIFT": "It is about the same thing, but says something else.",
    "HALLUCINATION": "It says what no true memory supports.",
    "LABEL_WRONG": "It means the same, but its label does not fit.",
    "TYPE_WRONG": "It means the same, but direct and indirect are mixed up.",
    "OVERGENERAL": "It is too broad.",
    "UNDERGENERAL": "It is too narrow.",
    "OTHER": "It has some other fault.",
}
_LETTERS = tuple("ABCDEFGH")
_HOW_RELATED = "\n".join(
    [
        "How does the candidate relate to its counterpart?",
        *(f"{letter}. {meaning}" for letter, meaning in zip(_LETTERS, _RELATIONS.values(), strict=True)),
        "Answer with one letter.",
    ]
)
_IS_FAULT = {
    "MISSING": "This true memory was left out. Is it worth remembering about the user?",
    "EXTRA": "Is the candidate invented, in that none of the true memories supports it?",
}
_SEVERITY = "How much would this fault mislead an assistant? 1 is not at all, 5 is badly."
_NO_FAULT: Fault = ("EQUIVALENT", 0.0)


def score_of(faults: Iterable[Fault]) -> float:
    lost = sum(
        _PENALTIES.get(kind, _PENALTIES["OTHER"]) * (0.5 + 0.5 * severity) for kind, severity in faults
    )
    return max(0.0, 100 - lost)


def judge_score(judge: Judge, gold: Sequence[Item], predicted: Sequence[Item]) -> float | None:
    """The paper's matcher makes the pairs. The judge sees the memories, and not the dialogue."""
    pairs = dict(metrics.paper_pairs(gold, predicted).keys())
    truth = tagged("true_memories", "\n".join(map(_line, gold)))

    def shown(**items: Item) -> str:
        return "\n".join([truth, *(tagged(name, _line(item)) for name, item in items.items())])

    faults = gather(
        [
            *(
                partial(_of_pair, judge, shown(counterpart=gold[i], candidate=predicted[j]))
                for i, j in pairs.items()
            ),
            *(
                partial(_of_one, judge, "MISSING", shown(left_out=g))
                for i, g in enumerate(gold)
                if i not in pairs
            ),
            *(
                partial(_of_one, judge, "EXTRA", shown(candidate=item))
                for j, item in enumerate(predicted)
                if j not in pairs.values()
            ),
        ]
    )
    return None if None in faults else score_of(filter(None, faults))


def _of_pair(judge: Judge, material: str) -> Fault | None:
    if (letter := judge.choose(material, _HOW_RELATED, _LETTERS)) is None:
        return None
    kind = list(_RELATIONS)[_LETTERS.index(letter)]
    return _NO_FAULT if kind == "EQUIVALENT" else _graded(judge, kind, material, _RELATIONS[kind])


def _of_one(judge: Judge, kind: str, material: str) -> Fault | None:
    if (is_fault := judge.affirms(material, _IS_FAULT[kind])) is None:
        return None
    fault = "A true memory was left out." if kind == "MISSING" else "The candidate is invented."
    return _graded(judge, kind, material, fault) if is_fault else _NO_FAULT


def _graded(judge: Judge, kind: str, material: str, fault: str) -> Fault | None:
    rating = judge.rate(material, f"The fault: {fault} {_SEVERITY}")
    return None if rating is None else (kind, (rating - 1) * 3 / 4)


def _line(item: Item) -> str:
    kind, label = metrics.as_text(item.type) or "direct", metrics.as_text(item.label) or "UNMAPPED"
    return f"({kind}, {label}) {' '.join(metrics.as_text(item.value).split())}"
