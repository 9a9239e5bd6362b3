"""Analyses are generators that pause now and then, so that an editor can attend to keystrokes."""

from collections.abc import Generator
from typing import TypeVar

Result = TypeVar("Result")
Steps = Generator[None, None, Result]

OPS_PER_PAUSE = 64


def finish(work: Steps[Result]) -> Result:
    while True:
        try:
            next(work)
        except StopIteration as end:
            result: Result = end.value
            return result
