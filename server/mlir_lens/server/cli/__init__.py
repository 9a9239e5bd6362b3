"""The `mlir-lens` command. Only serving imports the language server and its libraries."""
