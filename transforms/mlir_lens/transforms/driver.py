"""Turn plans into checked text: one plan, or every candidate in a file."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from mlir_lens.ir.checks import errors
from mlir_lens.ir.model import Operation
from mlir_lens.ir.snapshot import Snapshot
from mlir_lens.ir.text import Span, TextEdit
from mlir_lens.transforms.edit_lists import OffsetMap, compose
from mlir_lens.transforms.options import Options
from mlir_lens.transforms.outcomes import (
    Assumption,
    EarlierError,
    Outcome,
    Plan,
    Refusal,
    RewriteError,
    Rewritten,
)
from mlir_lens.transforms.rewriter import Rewriter
from mlir_lens.transforms.transform import Transform


def apply(plan: Plan) -> Rewritten:
    """Assumptions are taken as true."""
    rewriter = Rewriter(Snapshot.of(plan.op))
    rewriter.add(plan.rewrite)
    return Rewritten(checked_result(rewriter), rewriter.edits)


def checked_result(rewriter: Rewriter) -> Snapshot:
    try:
        result = rewriter.snapshot.edited(rewriter.edits)
    except ValueError as error:
        raise RewriteError(f"the rewrite contradicts itself: {error}") from error
    if found := errors(result):
        earlier = errors(rewriter.snapshot)
        for code in Counter(e.code for e in found) - Counter(e.code for e in earlier):
            if earlier:
                edited = rewriter.edits[0].span.start
                nearest = min(earlier, key=lambda error: abs(error.span.start - edited))
                reason = f"an error has to be fixed first: {nearest.message}"
                raise EarlierError(Refusal("not-understood", reason, nearest.span))
            message = next(error.message for error in found if error.code == code)
            raise RewriteError(f"the rewritten text would have a new error: {message}")
    return result


def plan_for(transform: Transform, op: Operation, options: Options) -> Plan | Refusal:
    if op.name not in transform.op_names:
        names = " or ".join(f"`{name}`" for name in transform.op_names)
        return Refusal("not-applicable", f"{transform.name} applies to {names}", op.name_span)
    if not op.is_exact:
        reason = f"this `{op.name}` is incomplete, or is not written as MLIR 22 writes it"
        return Refusal("not-understood", reason, op.name_span)
    return transform.plan(op, options)


def unless_assuming(outcome: Plan | Refusal, unsafe: bool) -> Plan | Refusal:
    """A plan with assumptions counts as a refusal until the user accepts them."""
    if isinstance(outcome, Refusal) or unsafe or not outcome.assumptions:
        return outcome
    assumed = "; and that ".join(assumption.text for assumption in outcome.assumptions)
    reason = f"it is only safe assuming that {assumed}"
    return Refusal("assumption", reason, outcome.assumptions[0].span)


class Rounds:
    """A file on its way through rounds of plans. Each round is reparsed and checked once."""

    def __init__(self, snapshot: Snapshot, options: Options, unsafe: bool) -> None:
        self.snapshot, self._options, self._unsafe = snapshot, options, unsafe
        self.applied = 0
        self.edits: list[TextEdit] = []
        self.refusals: list[Refusal] = []
        self.assumptions: list[Assumption] = []
        self.notes: list[str] = []
        self.tally = Counter[str]()
        self._offsets = OffsetMap([])

    def run(self, transform: Transform, ops: Iterable[Operation]) -> list[Operation | None]:
        """Try each op of the current snapshot. Returns what became of those that were rewritten,
        and None in the place of the others."""
        pending = dict(enumerate(ops))
        done: dict[int, Operation | None] = dict.fromkeys(pending)
        while pending:
            rewriter, waiting, taken = Rewriter(self.snapshot), {}, False
            refusals: list[Refusal] = []
            for key, op in pending.items():
                plan = unless_assuming(plan_for(transform, op, self._options), self._unsafe)
                if isinstance(plan, Refusal):
                    # An op that this run has rewritten needs no excuse for going no further.
                    refusals += [] if done[key] else [plan]
                    waiting.update({key: op} if transform.repeats else {})
                elif rewriter.add(plan.rewrite):
                    self._count(plan)
                    done[key], taken = op, True
                    refusals += plan.refusals
                else:
                    waiting[key] = op
            if not (taken and waiting and transform.repeats):
                self.refusals += [replace(r, span=self.original(r.span)) for r in refusals]
            if not taken:
                break
            self.advance(rewriter)
            pending = {key: op for key, op in self._followed(rewriter, waiting).items() if op}
            done |= self._followed(rewriter, done)
        return list(done.values())

    def _followed(
        self, rewriter: Rewriter, ops: dict[int, Operation] | dict[int, Operation | None]
    ) -> dict[int, Operation | None]:
        present = {key: op for key, op in ops.items() if op}
        return dict(zip(present, rewriter.follow(present.values(), self.snapshot), strict=True))

    def _count(self, plan: Plan) -> None:
        self.applied += 1
        self.tally.update(plan.tally)
        self.assumptions += [replace(a, span=self.original(a.span)) for a in plan.assumptions]

    def advance(self, rewriter: Rewriter) -> None:
        """Make the rewriter's edits of the current snapshot."""
        try:
            result = checked_result(rewriter)
        except EarlierError as error:
            span = self.original(error.refusal.span)
            raise EarlierError(replace(error.refusal, span=span)) from None
        self.edits = compose(self.edits, rewriter.edits, self.snapshot.text)
        self.snapshot, self._offsets = result, OffsetMap(self.edits)

    def original(self, span: Span) -> Span:
        """Where a span of the current text was at the start."""
        return self._offsets.backward(span)

    def outcome(self) -> Outcome:
        totals = [f"{what}: {count}" for what, count in self.tally.items()]
        refusals = sorted(dict.fromkeys(self.refusals), key=lambda refusal: refusal.span)
        assumptions = list(dict.fromkeys(self.assumptions))
        notes = [*self.notes, *totals]
        return Outcome(self.snapshot, self.applied, refusals, assumptions, notes, self.edits)


def run_everywhere(
    transform: Transform, snapshot: Snapshot, options: Options, unsafe: bool
) -> Outcome:
    try:
        if transform.everywhere:
            return transform.everywhere(snapshot, options, unsafe)
        rounds = Rounds(snapshot, options, unsafe)
        rounds.run(transform, transform.candidates(snapshot))
    except EarlierError as error:
        return Outcome(snapshot, 0, [error.refusal], [], [], [])
    return rounds.outcome()
