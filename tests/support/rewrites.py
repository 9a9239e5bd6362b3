"""Shared steps of the transform tests. `$0` in a source marks the op to transform."""

from textwrap import dedent

from mlir_lens.ir import parse
from mlir_lens.transforms import Options, Plan, Refusal, apply, plan
from support.oracle import execute, verify


def source_of(text):
    return dedent(text).lstrip("\n")


def planned(name, source, **options):
    source = source_of(source)
    snapshot = parse(source.replace("$0", ""))
    return plan(name, snapshot.operation_at(source.index("$0")), Options(**options))


def rewritten(name, source, assuming=(), **options):
    """The text after the transform, which must need just the assumptions that hold these words."""
    outcome = planned(name, source, **options)
    assert isinstance(outcome, Plan), outcome
    assumed = [assumption.text for assumption in outcome.assumptions]
    assert len(assumed) == len(assuming), assumed
    assert all(words in text for words, text in zip(assuming, assumed, strict=True)), assumed
    return apply(outcome).snapshot.text


def check_rewrite(name, source, expected, **options):
    assert rewritten(name, source, **options) == source_of(expected)


def check_same_behaviour(name, source, **options):
    """The result verifies and prints what the source does. Returns the result."""
    result = rewritten(name, source, **options)
    verify(result)
    printed = execute(source_of(source).replace("$0", ""))
    assert printed and execute(result) == printed
    return result


def check_refused(name, source, code, at=None, **options):
    """`at` is the text that the refusal must point at."""
    outcome = planned(name, source, **options)
    assert isinstance(outcome, Refusal), apply(outcome).snapshot.text
    assert outcome.code == code, outcome
    if at:
        assert outcome.span.of(source_of(source).replace("$0", "")) == at
    return outcome
