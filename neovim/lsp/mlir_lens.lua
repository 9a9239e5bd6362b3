-- Turned on by `vim.lsp.enable("mlir_lens")`.

local REFRESH = "workspace/diagnostic/refresh"

--- Neovim 0.11 lacks this, and would show the effect of a changed setting only after an edit.
local function refresh_diagnostics(_, _, context)
  local client = assert(vim.lsp.get_client_by_id(context.client_id))
  for buffer in pairs(client.attached_buffers) do
    local params = { textDocument = vim.lsp.util.make_text_document_params(buffer) }
    client:request("textDocument/diagnostic", params, nil, buffer)
  end
  return vim.NIL
end

return {
  cmd = { "mlir-lens", "--stdio" },
  filetypes = { "mlir" },
  root_markers = { "mlir-lens.toml", ".git" },
  capabilities = { workspace = { diagnostics = { refreshSupport = true } } },
  handlers = { [REFRESH] = vim.lsp.handlers[REFRESH] or refresh_diagnostics },
}
