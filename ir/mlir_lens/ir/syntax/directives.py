"""The `custom<...>` directives of upstream's formats whose values and types matter here.

Each takes the names of the directive's arguments. Any other is skipped over (declarative.py).
"""

from collections.abc import Callable, Sequence

from mlir_lens.ir.syntax.reader import Reader


def mixed_list(reader: Reader, group: str, attribute: str) -> int:
    """`[%i, 4]` or `(%i, 4)`: values go to `group`, and the list is the attribute. Its length."""
    start, length = reader.position, 0

    def item() -> None:
        nonlocal length
        length += 1
        is_scalable = reader.accept("[")
        if reader.at("%"):
            reader.operand(group)
            if reader.accept(":"):
                reader.type(group)
        else:
            reader.atom()
        if is_scalable:
            reader.expect("]")

    opener, closer = "()" if reader.at("(") else "[]"
    reader.delimited(opener, item, closer)
    reader.note("attribute", attribute, start)
    return length


def async_dependencies(reader: Reader, token: str, dependencies: str) -> None:
    if reader.accept("async"):
        reader.imply(token, "!gpu.async.token")
    if reader.accept("["):
        reader.operands(dependencies)
        reader.expect("]")


def _dynamic_index_list(reader: Reader, names: Sequence[str]) -> None:
    mixed_list(reader, names[0], names[1])


def _gep_indices(reader: Reader, names: Sequence[str]) -> None:
    start = reader.position
    if not reader.at("]"):
        reader.separated(lambda: reader.operand(names[0]) if reader.at("%") else reader.atom())
    reader.note("attribute", names[1], start)


def _switch_op_cases(reader: Reader, names: Sequence[str]) -> None:
    """`cf.switch` has its default among the cases; `llvm.switch` brackets them itself."""

    def case() -> None:
        is_default = reader.at("default")
        reader.atom()
        reader.expect(":")
        reader.successor_with_operands("defaultOperands" if is_default else "caseOperands")

    if "defaultOperands" in names:
        reader.separated(case)
    else:
        reader.delimited("[", case, "]")


def _switch_cases(reader: Reader, names: Sequence[str]) -> None:
    while reader.accept("case"):
        reader.atom()
        reader.region(names[1])


def _global_type_and_value(reader: Reader, names: Sequence[str]) -> None:
    start = reader.position
    reader.type()
    reader.note("attribute", names[0], start)
    if reader.accept("="):
        reader.attribute(names[1])


def _semi_function_type(reader: Reader, names: Sequence[str]) -> None:
    if reader.at("("):
        reader.functional_type(names[0], names[1])
    else:
        reader.type(names[0])


def _inferred_type(reader: Reader, names: Sequence[str]) -> None:
    for name in names:
        reader.note("unsure", name, reader.position)


DIRECTIVES: dict[str, Callable[[Reader, Sequence[str]], None]] = {
    "AsyncDependencies": lambda reader, names: async_dependencies(reader, names[0], names[1]),
    "DynamicIndexList": _dynamic_index_list,
    "GEPIndices": _gep_indices,
    "GlobalMemrefOpTypeAndInitialValue": _global_type_and_value,
    "InsertExtractValueElementType": _inferred_type,
    "SemiFunctionType": _semi_function_type,
    "ShuffleType": _inferred_type,
    "SwitchCases": _switch_cases,
    "SwitchOpCases": _switch_op_cases,
}
