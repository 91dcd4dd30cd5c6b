"""A progress bar for each run in flight."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress

from depthlab_trainer.events import Event, Notice, Progress


@contextmanager
def watch(bars: progress.Progress, name: str) -> Iterator[Callable[[Event], None]]:
    task = None

    def show(event: Event) -> None:
        nonlocal task
        if isinstance(event, Notice):
            bars.console.print(f"{name}: {event.message}")
        elif isinstance(event, Progress):
            if task is None:  # only now, so that resumed steps do not count towards the speed
                task = bars.add_task(name, total=event.total, completed=event.steps)
            accuracy = "" if event.accuracy is None else f", validation {event.accuracy:.2%}"
            bars.update(task, completed=event.steps, description=name + accuracy)

    try:
        yield show
    finally:
        if task is not None:
            bars.remove_task(task)
