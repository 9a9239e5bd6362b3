// A dialect that MLIR does not ship, for docs/dialects.md.

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Accel_Dialect : Dialect {
  let name = "accel";
  let cppNamespace = "::accel";
}

class Accel_Op<string mnemonic, list<Trait> traits = []> : Op<Accel_Dialect, mnemonic, traits>;

def Accel_DmaOp : Accel_Op<"dma"> {
  let summary = "Fill a tile from main memory";
  let description = [{
    Copies as many elements as `tile` holds, from `offset` on, and waits for the transfer.
  }];
  let arguments = (ins
    Arg<AnyMemRef, "", [MemRead]>:$source,
    Index:$offset,
    Arg<AnyMemRef, "", [MemWriteAt<0, FullEffect>]>:$tile);
  let assemblyFormat = [{
    $source `[` $offset `]` `into` $tile attr-dict `:` type($source) `,` type($tile)
  }];
}

def Accel_AccumulateOp : Accel_Op<"accumulate"> {
  let summary = "Add the elements of a tile to a total";
  let arguments = (ins
    Arg<AnyMemRef, "", [MemRead]>:$tile,
    Arg<AnyMemRef, "", [MemRead, MemWrite]>:$total);
  let assemblyFormat = "$tile `to` $total attr-dict `:` type($tile) `,` type($total)";
}
