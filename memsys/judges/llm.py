from memsys.context import Context
from memsys.judges.judge import Judge


class ModelJudge(Judge):
    """A language model, whose verdicts are read from the probabilities of a few labels."""

    def __init__(self, context: Context, model: str | None = None) -> None:
        super().__init__(context.language_model(model))
