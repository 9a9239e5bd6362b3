"""What ops do to the lifetime of memory, beyond their effects on single operands."""

# Frees each of `memrefs` whose condition holds, unless it is also among `retained`.
CONDITIONAL_DEALLOC = "bufferization.dealloc"
# The one op whose stack memory lowering releases before the function returns.
ALLOCA_SCOPE, ALLOCA_SCOPE_RETURN = "memref.alloca_scope", "memref.alloca_scope.return"
# Gives its `container` with `value` in the field at `position`.
INSERT_FIELD = "llvm.insertvalue"
FUNCTION_RETURNS = frozenset({"async.return", "func.return", "gpu.return", "llvm.return"})
ASYNC_CALL = "async.call"  # its callee may run after it has returned
DEAD_ENDS = frozenset({"llvm.unreachable", "ub.unreachable"})

# Functions of the C library, when they are declared without a body.
FREEING_FUNCTIONS = frozenset({"@free", "@realloc"})
EXITING_FUNCTIONS = frozenset({"@abort", "@exit", "@_exit", "@_Exit", "@__assert_fail"})
