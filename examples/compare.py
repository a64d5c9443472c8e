"""A backend of your own against two built-in ones, under two budgets: python examples/compare.py"""

import memsys


class KeywordNotes:
    """Keeps every turn, and recalls those that share the most words with the query."""

    def __init__(self, context):
        self.held = []

    def observe(self, turns):
        self.held += [memsys.Memory.from_turn(turn, turn.text) for turn in turns]

    def memories(self):
        return self.held

    def recall(self, query, budget):
        asked = set(memsys.terms(query))
        return sorted(self.held, key=lambda note: -len(asked & set(memsys.terms(note.value))))


backends = [KeywordNotes, "embedding:retriever=bm25", "structured:extractor=rules,retriever=bm25"]
run = memsys.evaluate("locomo", backends, budget=[64, 256], limit=20, out="runs/compare")
frame = run.to_pandas().query("metric == 'f1' and group == 'all' and role == 'backend'")
print(run, frame.pivot(index="backend", columns="budget", values="value"), sep="\n")
