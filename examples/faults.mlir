// Five faults. `mlir-opt` rejects the first and accepts the others without a word.
// Try: mlir-lens --check examples/faults.mlir

func.func @scale_if(%enabled: i1, %x: f32, %factor: f32) -> f32 {
  cf.cond_br %enabled, ^scale, ^done
^scale:
  %scaled = arith.mulf %x, %factor : f32
  cf.br ^done
^done:
  return %scaled : f32
}

func.func @first_element(%input: memref<64xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %copy = memref.alloc() : memref<64xf32>
  memref.copy %input, %copy : memref<64xf32> to memref<64xf32>
  memref.dealloc %copy : memref<64xf32>
  %first = memref.load %copy[%c0] : memref<64xf32>
  return %first : f32
}

func.func @zeros() -> memref<16xf32> {
  %zero = arith.constant 0.0 : f32
  %result = memref.alloca() : memref<16xf32>
  linalg.fill ins(%zero : f32) outs(%result : memref<16xf32>)
  return %result : memref<16xf32>
}

func.func @copy_unless(%skip: i1, %from: memref<64xf32>, %to: memref<64xf32>) {
  %staging = memref.alloc() : memref<64xf32>
  cf.cond_br %skip, ^early, ^copy
^early:
  return
^copy:
  memref.copy %from, %staging : memref<64xf32> to memref<64xf32>
  memref.copy %staging, %to : memref<64xf32> to memref<64xf32>
  memref.dealloc %staging : memref<64xf32>
  return
}

func.func @repeat(%times: index, %data: memref<256xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  cf.br ^loop(%c0 : index)
^loop(%i: index):
  %scratch = memref.alloca() : memref<256xf32>
  memref.copy %data, %scratch : memref<256xf32> to memref<256xf32>
  %next = arith.addi %i, %c1 : index
  %again = arith.cmpi ult, %next, %times : index
  cf.cond_br %again, ^loop(%next : index), ^done
^done:
  return
}
