"""What `memsys train` prints when it is done."""

from pathlib import Path

from memsys.reporting.figures import gap, number
from memsys.reporting.tables import Table, incidents, score_tables
from memsys.reporting.terminal import show
from memsys.training.card import Epoch
from memsys.training.job import Outcome
from memsys.training.verdict import Gain, verdict


def show_training(outcome: Outcome, out: Path) -> None:
    for findings in outcome.runs:
        tables = score_tables(findings.results, {}, all_groups=False)
        show(tables, [*findings.notes, *incidents(findings.run.samples), ""])
    epochs = [
        [name, str(count), number(epoch.loss), number(epoch.validation), _by_source(epoch)]
        for name, history in outcome.card.epochs.items()
        for count, epoch in enumerate(history, 1)
    ]
    columns = ["source", "trained on", "metric", "baseline", "before", "after", "gain", "verdict", "users"]
    show(
        [
            Table(
                "training",
                ["model", "epoch", "loss", "validation", "by source"],
                epochs,
                " ".join(outcome.card.notes),
            ),
            Table(
                "before and after, on users who were kept out of training and validation",
                columns,
                [_row(gain) for gain in outcome.gains],
                "Brackets hold 95% intervals of the paired difference.",
            ),
        ],
        [f"Reports: {out / 'evaluation'}", verdict(outcome.gains, outcome.usage)],
    )


def _by_source(epoch: Epoch) -> str:
    return ", ".join(f"{source} {number(score)}" for source, score in epoch.by_source.items())


def _row(gain: Gain) -> list[str]:
    board, difference = gain.board, gain.difference
    return [
        gain.source if gain.source.startswith(board.title) else f"{gain.source}: {board.stage}",
        "no" if gain.is_unseen else "other users",
        board.metric,
        difference.other,
        *(number(score or 0.0, board.top) for score in (gain.before, gain.after)),
        gap(difference, board.top),
        "failed" if gain.has_failed else difference.outcome,
        f"{difference.users:,}",
    ]
