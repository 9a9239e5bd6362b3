"""Two transforms as one: the second takes the op that the first leaves, or neither applies."""

from collections.abc import Callable
from dataclasses import replace

from mlir_lens.ir.model import Operation
from mlir_lens.ir.snapshot import Snapshot
from mlir_lens.transforms.driver import Rounds, plan_for, unless_assuming
from mlir_lens.transforms.options import Options
from mlir_lens.transforms.outcomes import Outcome, Plan, Refusal
from mlir_lens.transforms.rewriter import Rewriter
from mlir_lens.transforms.transform import Transform


def chain(
    name: str,
    title: str,
    first: Transform,
    second: Transform,
    is_relevant: Callable[[Operation], bool],
) -> Transform:
    def plan(op: Operation, options: Options) -> Plan | Refusal:
        rounds = Rounds(Snapshot.of(op), options, unsafe=True)
        [between] = rounds.run(first, [op])
        if between is None:
            return rounds.refusals[0]
        last = plan_for(second, between, options)
        if isinstance(last, Refusal):
            return replace(last, span=rounds.original(last.span))
        rounds.run(replace(second, plan=lambda *_: last), [between])

        def rewrite(rewriter: Rewriter) -> None:
            for edit in rounds.edits:
                rewriter.replace(*edit)

        subject = f" `{op.result.name}`" if op.result and op.result.name else ""
        heading = f"{title}{subject}" + (f" by {options.factor}" * ("factor" in second.options))
        return Plan(op, heading, rewrite, rounds.assumptions, last.notes, last.tally)

    def everywhere(snapshot: Snapshot, options: Options, unsafe: bool) -> Outcome:
        ops, refusals = list(transform.candidates(snapshot)), []
        while True:
            # Take the first step for all; if some cannot take the second, start again without.
            rounds, able = Rounds(snapshot, options, unsafe), []
            between = rounds.run(first, ops)
            refusals += rounds.refusals
            for op, moved in zip(ops, between, strict=True):
                last = moved and unless_assuming(plan_for(second, moved, options), unsafe)
                if isinstance(last, Refusal):
                    refusals.append(replace(last, span=rounds.original(last.span)))
                elif last:
                    able.append(op)
            if len(able) == len(list(filter(None, between))):
                rounds.applied, rounds.refusals = 0, refusals
                rounds.run(second, filter(None, between))
                return rounds.outcome()
            ops = able

    transform = Transform(
        name=name,
        title=title,
        op_names=first.op_names,
        plan=plan,
        is_relevant=is_relevant,
        options=(*first.options, *second.options),
        variants=second.variants,
        everywhere=everywhere,
    )
    return transform
