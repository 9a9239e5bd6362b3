- id: mlir-lens
  name: mlir-lens
  description: Report SSA errors and memory faults in MLIR files.
  entry: mlir-lens --check
  language: python
  files: \.mlir$
  # The command spreads its files over the cores itself.
  require_serial: true
