"""Python's cycle collector, run when nobody is waiting.

Trees are acyclic, so reference counting frees them, and a full collection over a large one takes
hundreds of milliseconds. Long-lived objects are therefore frozen, out of the collector's sight.
"""

import asyncio
import gc
from time import perf_counter

from mlir_lens.ir.syntax.forms_cache import forms_of
from mlir_lens.ir.syntax.grammar import parse_type

_IDLE_SECONDS = 1
_LONG_IDLE_SECONDS = 60
_EDITS_BETWEEN_COLLECTIONS = 100
_EDITS_BETWEEN_FORGETTING = 1000
_QUICK_SECONDS = 0.005


class Collector:
    def __init__(self) -> None:
        gc.disable()
        gc.freeze()
        self._timer: asyncio.TimerHandle | None = None
        self._edits = 0
        self._has_closed = False

    def after_message(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._when_idle)

    def after_edit(self) -> None:
        """Bounds the garbage of a client that is never idle."""
        self._edits += 1
        if self._edits % _EDITS_BETWEEN_FORGETTING == 0:
            _forget_texts()
        if self._edits % _EDITS_BETWEEN_COLLECTIONS == 0:
            self._collect_recent()

    def after_first_check(self) -> None:
        gc.freeze()

    def after_close(self) -> None:
        self._has_closed = True

    def _when_idle(self) -> None:
        if self._has_closed:
            _forget_texts()
            self._collect_all()
            return
        self._collect_recent()
        self._timer = asyncio.get_running_loop().call_later(_LONG_IDLE_SECONDS, self._collect_all)

    def _collect_recent(self) -> None:
        start = perf_counter()
        gc.collect()
        if perf_counter() - start > _QUICK_SECONDS:
            gc.freeze()

    def _collect_all(self) -> None:
        self._has_closed = False
        gc.unfreeze()
        gc.collect()
        gc.freeze()


def _forget_texts() -> None:
    """The parser's caches are sized for whole files, and would fill with half-typed lines."""
    forms_of.cache_clear()
    parse_type.cache_clear()
