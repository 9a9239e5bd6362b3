-- Neovim bundles no parser for diffs, so it shows a `diff` fence in one colour.
local M = {}

local namespace = vim.api.nvim_create_namespace("mlir-lens.hover")
local GROUPS = { ["+"] = "Added", ["-"] = "Removed", ["@"] = "Comment", [" "] = "Comment" }

local function is_mlir_hover(buffer)
  local source = vim.b.lsp_floating_preview
  return vim.bo.filetype == "mlir" and vim.list_contains(vim.fn.win_findbuf(buffer), source)
end

function M.colour_diffs(buffer)
  if not is_mlir_hover(buffer) then
    return
  end
  local fence -- the backticks that end the diff; outside one, `-` starts a list item
  for number, line in ipairs(vim.api.nvim_buf_get_lines(buffer, 0, -1, true)) do
    if not fence then
      fence = line:match("^(```+)diff$")
    elseif line == fence then
      fence = nil
    else
      vim.api.nvim_buf_set_extmark(buffer, namespace, number - 1, 0, {
        end_col = #line,
        hl_group = GROUPS[line:sub(1, 1)],
      })
    end
  end
end

return M
