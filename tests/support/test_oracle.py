import pytest

from support.oracle import ToolFailure, execute, verify
from support.tools import require

WRITE_TO_CONSTANT = """
func.func @main() {
  %c0 = arith.constant 0 : index
  %seven = arith.constant 7 : i32
  %old = arith.constant dense<[1, 2]> : tensor<2xi32>
  %new = tensor.insert %seven into %old[%c0] : tensor<2xi32>
  %a = tensor.extract %old[%c0] : tensor<2xi32>
  %b = tensor.extract %new[%c0] : tensor<2xi32>
  vector.print %a : i32
  vector.print %b : i32
  return
}
"""


@pytest.mark.parametrize("copy_before_write", [True, False])
def test_tensors_are_values(copy_before_write):
    assert execute(WRITE_TO_CONSTANT, copy_before_write=copy_before_write) == "1\n7\n"


def test_invalid_program_fails_with_the_reason():
    with pytest.raises(ToolFailure, match="undeclared SSA value"):
        verify("func.func @f() -> i32 { return %missing : i32 }")


@pytest.mark.parametrize(("setting", "outcome"), [("", pytest.skip), ("1", pytest.fail)])
def test_missing_tool_skips_unless_required(monkeypatch, tmp_path, setting, outcome):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("MLIR_LENS_REQUIRE_TOOLS", setting)
    with pytest.raises(outcome.Exception, match="mlir-opt"):
        require("mlir-opt")


def test_alloca_scope_may_yield_an_index():
    program = """
    func.func @main() {
      %size = memref.alloca_scope -> index {
        %c3 = arith.constant 3 : index
        memref.alloca_scope.return %c3 : index
      }
      vector.print %size : index
      return
    }"""
    assert execute(program) == "3\n"


@pytest.mark.parametrize(
    "branch", ["llvm.cond_br %flag, ^left, ^right", "llvm.switch %flag : i1, ^right [1: ^left]"]
)
def test_llvm_branch_may_lead_to_blocks_that_differ_in_an_index(branch):
    program = f"""
    func.func @pick(%flag: i1, %a: index, %b: index) {{
      {branch}
    ^left:
      vector.print %a : index
      return
    ^right:
      vector.print %b : index
      return
    }}
    func.func @main() {{
      %true = arith.constant true
      %c3 = arith.constant 3 : index
      %c4 = arith.constant 4 : index
      func.call @pick(%true, %c3, %c4) : (i1, index, index) -> ()
      return
    }}"""
    assert execute(program) == "3\n"
