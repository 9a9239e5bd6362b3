"""What we do not understand, we do not report. MLIR itself cannot read these."""

import pytest

from checks.marked import assert_marked
from mlir_lens.ir import parse
from mlir_lens.ir.checks import errors


def test_any_name_in_the_head_of_an_unknown_op_may_be_an_argument():
    assert_marked("""
        %x = arith.constant 1 : i32
        loom.kernel @k(in %x: f32, out %y: f32) {
          %sum = arith.addf %x, %y : f32
          %half = arith.mulf %sum, %gone : f32 // <- undefined-value
        }""")


def test_an_unknown_declaration_may_name_its_parameters():
    assert_marked("""
        loom.extern @port(in %x: f32, in %y "other name": f32)
        loom.print %gone : i32 // <- undefined-value""")


def test_an_unknown_op_may_start_the_names_afresh():
    assert_marked("""
        %x = arith.constant 1 : i32
        loom.isolated {
          %x = arith.constant 1.0 : f32
          %y = arith.addf %x, %x : f32
        }
        %z = arith.addi %x, %x : i32""")


def test_the_operands_of_an_unknown_op_without_regions_are_uses():
    assert_marked("""
        func.func @f() {
          loom.print %gone : i32 // <- undefined-value
          loom.print %late : i32 // <- dominance
          %late = loom.make : i32
          return
        }""")


def test_an_argument_of_an_unknown_op_ends_with_its_region():
    assert_marked("""
        func.func @f(%n: index) -> index {
          loom.for %i = %n {
            loom.use %i
          }
          return %i : index // <- out-of-scope
        }""")


def test_an_unknown_op_may_define_a_symbol_in_any_way():
    assert_marked("""
        loom.extern private @a
        %handle = loom.import "b"
        loom.library {
          func.func private @c()
          func.func @f() {
            func.call @a() : () -> ()
            func.call @b() : () -> ()
            func.call @c() : () -> ()
            func.call @d() : () -> () // <- undefined-symbol
            loom.call @e()
            return
          }
        }""")


def test_an_unknown_op_may_be_an_allocation_scope_and_use_any_sigil():
    assert_marked("""
        loom.process {
          %cell = memref.alloca() : memref<f32>
          loom.wait #ticks, !kind, ^power
        }""")


def test_a_type_of_an_unknown_dialect_may_be_any_type():
    assert_marked("""
        func.func @f(%x: !loom.int<32>) -> i32 {
          return %x : i32
        }""")


def test_the_syntax_of_another_version_is_not_an_error():
    assert_marked("""
        func.func @f(%buf: memref<4xf32>) -> tensor<4xf32> {
          %t = bufferization.to_tensor %buf : memref<4xf32>
          %u = arith.brand_new %t : tensor<4xf32>
          return %u : tensor<4xf32>
        }""")


def test_a_dump_may_name_what_it_does_not_show():
    assert_marked("""
        // -----// IR Dump After CSE (cse) //----- //
        func.func @f(%i: index) {
          %j = affine.apply #map(%i)
          call @g(%j) : (index) -> ()
          return
        }
        // -----// IR Dump After Broken (broken) //----- //
        func.func @f(%i: index) {
          call @g(%j) : (index) -> () // <- undefined-value
          return
        }""")


@pytest.mark.parametrize(
    "data", [b"ML\xefR\rMLIR22.1.0\x00\x01\x07", "module {\n}\n".encode("utf-16")]
)
def test_bytecode_and_utf_16_get_one_message(data):
    (error,) = errors(parse(data.decode("utf-8", "surrogateescape")))
    assert error.code == "syntax"
    assert "bytecode or UTF-16" in error.message
