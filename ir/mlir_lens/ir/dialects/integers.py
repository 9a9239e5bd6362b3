"""What ops compute with integers, and what their branches test."""

# Each takes two operands, in order. The meanings are those of `analysis/arithmetic.py`.
BINARY = {
    **{f"arith.{name}i": name for name in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    **{
        f"{dialect}.{name}": name
        for dialect in ("index", "llvm")
        for name in ("add", "sub", "mul", "and", "or", "xor", "shl")
    },
    **{
        op: name
        for name in ("divs", "divu", "rems", "remu", "mins", "minu", "maxs", "maxu", "shrs", "shru")
        for op in (f"arith.{name}i", f"index.{name}")
    },
    "llvm.ashr": "shrs",
    "llvm.lshr": "shru",
    "llvm.sdiv": "divs",
    "llvm.srem": "rems",
    "llvm.udiv": "divu",
    "llvm.urem": "remu",
}
# Whether each extends the sign.
CASTS = {
    "arith.extsi": True,
    "arith.extui": False,
    "arith.index_cast": True,
    "arith.index_castui": False,
    "arith.trunci": False,
    "index.casts": True,
    "index.castu": False,
    "llvm.sext": True,
    "llvm.trunc": False,
    "llvm.zext": False,
}
# With the attribute that holds the predicate. All three number their predicates alike.
COMPARISONS = {"arith.cmpi": "predicate", "index.cmp": "pred", "llvm.icmp": "predicate"}
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
# How each combines the results of its map.
AFFINE = {"affine.apply": "mins", "affine.max": "maxs", "affine.min": "mins"}
# Their results depend on the program's data, not on what it has decided so far.
MEASUREMENTS = frozenset({"arith.cmpf", "llvm.fcmp", "memref.dim", "tensor.dim"})
# The least that each of these sizes, counts and positions can be.
LEAST = {
    **dict.fromkeys(("memref.dim", "tensor.dim", "linalg.index"), 0),
    **dict.fromkeys(("gpu.block_id", "gpu.global_id", "gpu.lane_id", "gpu.thread_id"), 0),
    **dict.fromkeys(("gpu.cluster_block_id", "gpu.cluster_id", "gpu.subgroup_id"), 0),
    **dict.fromkeys(("gpu.block_dim", "gpu.grid_dim", "gpu.num_subgroups", "gpu.subgroup_size"), 1),
    **dict.fromkeys(("gpu.cluster_dim", "gpu.cluster_dim_blocks"), 1),
    **dict.fromkeys(("llvm.intr.vscale", "vector.vscale"), 1),
    **{
        f"{register}.{axis}": least
        for register, least in (
            ("nvvm.read.ptx.sreg.ctaid", 0),
            ("nvvm.read.ptx.sreg.nctaid", 1),
            ("nvvm.read.ptx.sreg.ntid", 1),
            ("nvvm.read.ptx.sreg.tid", 0),
            ("rocdl.workgroup.dim", 1),
            ("rocdl.workgroup.id", 0),
            ("rocdl.workitem.id", 0),
        )
        for axis in "xyz"
    },
}

# The first region or successor is taken if the first operand is true.
TWO_WAY = frozenset({"cf.cond_br", "llvm.cond_br", "scf.if"})
# With the attribute that lists the cases in generic form.
SWITCHES = {"cf.switch": "case_values", "llvm.switch": "case_values", "scf.index_switch": "cases"}
AFFINE_IF, IF = "affine.if", "scf.if"
ASSERTIONS = frozenset({"cf.assert", "llvm.intr.assume"})
