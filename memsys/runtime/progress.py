"""A progress bar on standard error."""

import sys
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread

from tqdm import tqdm

_FORMAT = "{percentage:3.0f}%|{bar}| {n}/{total} {desc} [{elapsed} so far{postfix}]"
_model_inputs = 0


def count_model_inputs(number: int) -> None:
    """For the bar to show. Models call it after each slice, since all of a batch can take many minutes."""
    global _model_inputs
    _model_inputs += number


def seconds_left(finish_times: Sequence[float], now: float, total: int) -> float | None:
    """From the pace in the later half of the time so far.

    That is long enough to smooth over batches, which finish in bursts, and forgets the slow start, when
    models load and nothing has been embedded yet.
    """
    recent = len(finish_times) - bisect_right(finish_times, now / 2)
    if not recent:  # What ended early, as the shortcuts' samples do at once, says nothing of the rest.
        return None
    if recent == len(finish_times) and recent < total / 10:  # Nor do the first few after long histories.
        return None
    return (total - len(finish_times)) * (now / 2) / recent


@contextmanager
def progress(total: int, what: str = "samples") -> Iterator[Callable[[], None]]:
    """Gives the function to call for each finished item. A timer redraws, also during a long batch."""
    start, inputs_before = time.monotonic(), _model_inputs
    finish_times: list[float] = []
    done = Event()
    with tqdm(total=total, desc=what, bar_format=_FORMAT, disable=not total) as bar:

        def draw() -> None:
            left = seconds_left(finish_times, time.monotonic() - start, total)
            bar.n = len(finish_times)
            news = [f"about {tqdm.format_interval(left)} left"] if left else []
            if (inputs := _model_inputs - inputs_before) and bar.n < total:
                news.append(f"{inputs:,} model inputs")  # No sample ends while long histories are being read.
            bar.set_postfix_str(", ".join(news))

        def keep_drawing() -> None:
            while not done.wait(1 if sys.stderr.isatty() else 30):
                draw()

        timer = Thread(target=keep_drawing, daemon=True)
        timer.start()
        try:
            yield lambda: finish_times.append(time.monotonic() - start)
        finally:
            done.set()
            timer.join()
            draw()
