"""What each transform declares about itself."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from mlir_lens.ir.model import Operation
from mlir_lens.ir.snapshot import Snapshot
from mlir_lens.transforms.options import Options
from mlir_lens.transforms.outcomes import Outcome, Plan, Refusal


@dataclass(frozen=True, kw_only=True)
class Transform:
    name: str
    title: str
    op_names: Sequence[str]  # the ops that it may concern
    plan: Callable[[Operation, Options], Plan | Refusal]
    # Whether such an op gets a preview or a reason; others are passed over in silence.
    is_relevant: Callable[[Operation], bool] = lambda op: True
    options: Sequence[str] = ()  # the fields of `Options` that it reads
    variants: Callable[[Options], list[Options]] = lambda options: [options]
    # Whether one rewrite can make another possible, so that a whole file needs further rounds.
    repeats: bool = False
    # Its own way through a whole file, if one plan for each candidate will not do.
    everywhere: Callable[[Snapshot, Options, bool], Outcome] | None = None

    def concerns(self, op: Operation) -> bool:
        return op.name in self.op_names and self.is_relevant(op)

    def candidates(self, snapshot: Snapshot) -> Iterable[Operation]:
        return filter(self.concerns, snapshot.operations(*self.op_names))
