"""A benchmark of your own: memsys run examples/colours.py:Colours --backend embedding --out runs/colours"""

from memsys import Benchmark, Context, Episode, Observe, Output, Probe, Score, Selection, Turn

COLOURS = ("red", "green", "blue", "yellow")


class Colours(Benchmark):
    """Synthetic users name their favourite colour."""

    def __init__(self, context: Context, selection: Selection) -> None:
        self.episodes = selection.sample(map(episode, COLOURS), lambda one: one.user)

    def score(self, probe: Probe, output: Output) -> list[Score]:
        return [Score("accuracy", float(output.answer == probe.gold))]


def episode(colour: str) -> Episode:
    user = f"user-{COLOURS.index(colour)}"
    said = Turn(f"{user}-1", "user", f"My favourite colour is {colour}.")
    asked = Probe(user, "generation", "Which is my favourite colour?", options=COLOURS, gold=colour)
    return Episode(user, (Observe((said,)), asked))
