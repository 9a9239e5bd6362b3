"""The syntax of the `arith`, `bufferization`, `gpu`, `memref`, `spirv`, `tosa` and `vector` ops
that have no declarative format."""

from mlir_lens.ir.syntax.directives import async_dependencies
from mlir_lens.ir.syntax.reader import Reader
from mlir_lens.ir.syntax.shapes.scf import single_region
from mlir_lens.ir.syntax.type_rules import Derived


def _comma_separated(reader: Reader, *groups: str) -> None:
    reader.operand(groups[0])
    for group in groups[1:]:
        reader.expect(",")
        reader.operand(group)


def _subscripted(reader: Reader, base: str) -> None:
    reader.operand(base)
    reader.expect("[")
    reader.operands("indices")
    reader.expect("]")


def _colon(reader: Reader) -> None:
    reader.attr_dict()
    reader.expect(":")


def _select(reader: Reader) -> None:
    _comma_separated(reader, "condition", "true_value", "false_value")
    _colon(reader)
    only_type = reader.mark()
    reader.type("condition")
    if not reader.accept(","):
        reader.reset(only_type)
        reader.imply("condition", "i1")
    reader.type("true_value", "false_value", "result")


def _alloc_tensor(reader: Reader) -> None:
    reader.expect("(")
    reader.operands("dynamic_sizes")
    reader.expect(")")
    same_type = ["result"]
    if reader.accept("copy"):
        reader.expect("(")
        reader.operand("copy")
        reader.expect(")")
        same_type.append("copy")
    if reader.accept("size_hint"):
        reader.expect("=")
        reader.operand("size_hint")
    _colon(reader)
    reader.type(*same_type)


def _launch(reader: Reader) -> None:
    def three_indices() -> None:
        reader.argument("ids")
        reader.imply("ids", "index")

    def sizes(prefix: str) -> None:
        reader.delimited("(", three_indices, ")")
        reader.expect("in", "(")
        for axis in "XYZ":
            three_indices()
            reader.expect("=")
            reader.operand(f"{prefix}Size{axis}")
            reader.expect(")" if axis == "Z" else ",")

    async_dependencies(reader, "asyncToken", "asyncDependencies")
    for keyword, prefix in (("clusters", "cluster"), ("blocks", "grid"), ("threads", "block")):
        if reader.accept(keyword):
            sizes(prefix)
    if reader.accept("dynamic_shared_memory_size"):
        reader.operand("dynamicSharedMemorySize")
    for keyword in ("module", "function"):
        if reader.accept(keyword):
            reader.atom()
    for keyword in ("workgroup", "private"):
        if reader.accept(keyword):
            reader.delimited("(", lambda: reader.typed_argument("attributions"), ")")
    reader.region()
    reader.attr_dict()


def _dma_start(reader: Reader) -> None:
    """All operands are one group, and only the three memrefs' types are written."""
    is_memref = []

    def item() -> None:
        reader.operand("operands")
        is_memref.append(reader.at("["))
        if reader.accept("["):
            reader.operands("operands")
            reader.expect("]")
            is_memref.extend([False] * (reader.count("operand", "operands") - len(is_memref)))

    reader.separated(item)
    _colon(reader)
    for has_type in is_memref:
        if has_type:
            reader.type("operands")
            reader.accept(",")
        else:
            reader.imply("operands", "index")


def _generic_atomic_rmw(reader: Reader) -> None:
    _subscripted(reader, "memref")
    reader.expect(":")
    reader.type("memref")
    reader.region()
    reader.attr_dict()


def _prefetch(reader: Reader) -> None:
    _subscripted(reader, "memref")
    while reader.accept(","):
        reader.atom()
    _colon(reader)
    reader.type("memref")


def _transpose(reader: Reader) -> None:
    reader.operand("in")
    start = reader.position
    reader.atom()
    reader.expect("->")
    reader.atom()
    reader.note("part", "permutation", start)
    _colon(reader)
    reader.type("in")
    reader.expect("to")
    reader.type("result0")


def _transfer_read(reader: Reader) -> None:
    _subscripted(reader, "base")
    reader.expect(",")
    reader.operand("padding")
    if reader.accept(","):
        reader.operand("mask")
    _colon(reader)
    if base := reader.type("base"):
        reader.imply("padding", Derived("element", base))
    reader.expect(",")
    reader.type("vector")


def _transfer_write(reader: Reader) -> None:
    reader.operand("valueToStore")
    reader.expect(",")
    _subscripted(reader, "base")
    if reader.accept(","):
        reader.operand("mask")
    _colon(reader)
    reader.type("valueToStore")
    reader.expect(",")
    base = reader.type("base")
    if not str(base).startswith("memref"):
        reader.imply("result", base)
        reader.note("unsure", "result", reader.position)


def _contract(reader: Reader) -> None:
    if reader.at("#"):
        reader.attribute("*")
    reader.attr_dict("traits")
    _comma_separated(reader, "lhs", "rhs", "acc")
    _colon(reader)
    reader.type("lhs")
    reader.expect(",")
    reader.type("rhs")
    reader.expect("into")
    reader.type("acc", "result0")


def _outerproduct(reader: Reader) -> None:
    _comma_separated(reader, "lhs", "rhs")
    if reader.accept(","):
        reader.operand("acc")
    _colon(reader)
    reader.type("lhs")
    reader.expect(",")
    reader.type("rhs")


def _mask(reader: Reader) -> None:
    reader.operand("mask")
    if reader.accept(","):
        reader.operand("passthru")
    reader.region()
    _colon(reader)
    reader.type("mask")
    reader.arrow_types("results")


def _branch_conditional(reader: Reader) -> None:
    reader.operand("condition")
    if reader.at("["):
        reader.atom()
    for group in ("trueTargetOperands", "falseTargetOperands"):
        reader.expect(",")
        reader.successor_with_operands(group)


def _spirv_constant(reader: Reader) -> None:
    value = reader.atom().of(reader.text)
    if reader.accept(":"):
        typed = reader.mark()
        reader.type()
        if not reader.accept(":"):
            reader.reset(typed)
        reader.type("constant")
    elif value in ("true", "false"):
        reader.imply("constant", "i1")


def _functional(reader: Reader) -> None:
    reader.operands("*operands")
    _colon(reader)
    reader.functional_type("*operands", "*results")


SHAPES = {
    "arith.select": _select,
    "bufferization.alloc_tensor": _alloc_tensor,
    "gpu.launch": _launch,
    "memref.alloca_scope": single_region,
    "memref.dma_start": _dma_start,
    "memref.generic_atomic_rmw": _generic_atomic_rmw,
    "memref.prefetch": _prefetch,
    "memref.transpose": _transpose,
    "spirv.BranchConditional": _branch_conditional,
    "spirv.Constant": _spirv_constant,
    "vector.contract": _contract,
    "vector.mask": _mask,
    "vector.outerproduct": _outerproduct,
    "vector.transfer_read": _transfer_read,
    "vector.transfer_write": _transfer_write,
    **{
        f"tosa.{name}": _functional
        for name in (
            "apply_scale", "argmax", "clamp", "max_pool2d", "maximum", "minimum", "reduce_max",
            "reduce_min", "rescale", "resize",
        )
    },
}  # fmt: skip
