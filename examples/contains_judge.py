"""A judge of your own: memsys run mine.jsonl --judge examples/contains_judge.py:Contains --out runs/j"""

from memsys import Context, Judge, terms


class Contains(Judge):
    """Needs no model. An answer is right if it has a given share of the gold answer's words."""

    def __init__(self, context: Context, share: float = 1.0) -> None:
        self.share = share

    def correct(self, question: str, gold: str, answer: str) -> float:
        wanted = set(terms(gold))
        return float(len(wanted & set(terms(answer))) >= self.share * max(1, len(wanted)))
