// Three allocations to transform, an error and a warning.
func.func @kernel(%input: memref<64xf32>, %output: memref<64xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %small = memref.alloc() : memref<64xf32>
  memref.copy %input, %small : memref<64xf32> to memref<64xf32>
  memref.dealloc %small : memref<64xf32>
  %tile = memref.alloc() {note = "größe 😀"} : memref<64xf32>
  scf.for %i = %c0 to %n step %c1 {
    memref.copy %input, %tile : memref<64xf32> to memref<64xf32>
    memref.copy %tile, %output : memref<64xf32> to memref<64xf32>
  }
  memref.dealloc %tile : memref<64xf32>
  %large = memref.alloc() : memref<512xf32>
  memref.dealloc %large : memref<512xf32>
  return
}

func.func @faults(%flag: i1, %x: f32) -> f32 {
  %freed = memref.alloc() : memref<f32>
  memref.dealloc %freed : memref<f32>
  memref.store %x, %freed[] : memref<f32>
  cf.cond_br %flag, ^double, ^done
^double:
  %twice = arith.addf %x, %x : f32
  cf.br ^done
^done:
  return %twice : f32
}
