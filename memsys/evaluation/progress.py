"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from tqdm import tqdm


@contextmanager
def progress(total: int) -> Iterator[Callable[[], object]]:
    """Gives the function to call for each finished episode.

    Episodes finish in bursts, a batch at a time. So the time left comes from the average pace, and a
    timer redraws the bar: during a long batch its clock keeps going.
    """
    done = Event()
    with tqdm(total=total, unit="episode", smoothing=0, mininterval=float("inf"), disable=not total) as bar:

        def redraw() -> None:
            while not done.wait(1 if sys.stderr.isatty() else 30):
                bar.refresh()

        timer = Thread(target=redraw, daemon=True)
        timer.start()
        try:
            yield bar.update
        finally:
            done.set()
            timer.join()
