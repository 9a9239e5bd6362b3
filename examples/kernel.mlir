// Try: mlir-lens --apply promote-to-stack --diff examples/kernel.mlir
// or multi-buffer, heap-to-ssa or expand-realloc; or hover over an allocation in an editor.

// Adds up a vector, one tile at a time.
func.func @sum(%input: memref<4096xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %c4096 = arith.constant 4096 : index
  %zero = arith.constant 0.0 : f32
  %total = memref.alloc() : memref<f32>
  memref.store %zero, %total[] : memref<f32>
  %tile = memref.alloc() : memref<512xf32>
  scf.for %i = %c0 to %c4096 step %c512 {
    %part = memref.subview %input[%i] [512] [1] : memref<4096xf32> to memref<512xf32, strided<[1], offset: ?>>
    memref.copy %part, %tile : memref<512xf32, strided<[1], offset: ?>> to memref<512xf32>
    scf.for %j = %c0 to %c512 step %c1 {
      %x = memref.load %tile[%j] : memref<512xf32>
      %old = memref.load %total[] : memref<f32>
      %new = arith.addf %old, %x : f32
      memref.store %new, %total[] : memref<f32>
    }
  }
  memref.dealloc %tile : memref<512xf32>
  %result = memref.load %total[] : memref<f32>
  memref.dealloc %total : memref<f32>
  return %result : f32
}

// Makes room for `%capacity` elements.
func.func @grow(%list: memref<?xf32>, %capacity: index) -> memref<?xf32> {
  %grown = memref.realloc %list(%capacity) : memref<?xf32> to memref<?xf32>
  return %grown : memref<?xf32>
}
