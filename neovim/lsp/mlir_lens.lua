-- Turned on by `vim.lsp.enable("mlir_lens")`.
return {
  cmd = { "mlir-lens", "--stdio" },
  filetypes = { "mlir" },
  root_markers = { "mlir-lens.toml", ".git" },
}
