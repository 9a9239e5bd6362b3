"""A real Neovim with the plugin, driven by keys over its RPC interface."""

from contextlib import suppress

import pynvim

from editors.common import ROOT, position_of, until

# The built-in prompts block the RPC interface. These record what is asked, as UI plugins would.
_RECORD_PROMPTS = """
_G.messages = {}
vim.notify = function(message) table.insert(messages, message) end
vim.ui.select = function(items, options, on_choice)
  _G.prompt = {
    shown = vim.tbl_map(options.format_item or tostring, items),
    answer = function(index) on_choice(items[index], index) end,
  }
end
vim.ui.input = function(options, on_confirm)
  _G.prompt = { shown = { options.prompt, options.default }, answer = on_confirm }
end
"""
# `LspRequest` fires when an answer has come, before its handler runs.
_INTERRUPT = """
local method, interruption = ...
local function is_awaited(request) return request.method == method end
local client = vim.lsp.get_clients()[1]
vim.api.nvim_create_autocmd("LspRequest", { nested = true, callback = function(event)
  if is_awaited(event.data.request) and not vim.iter(vim.tbl_values(client.requests)):any(is_awaited) then
    vim.cmd(interruption)
    _G.is_interrupted = true
    return true
  end
end })
"""


class Neovim:
    def __init__(self, program):
        plugin = f"lua vim.opt.runtimepath:prepend([[{ROOT / 'neovim'}]])"
        flags = ["--clean", "--embed", "--headless", "-n", "--cmd", plugin]
        self._nvim = pynvim.attach("child", argv=[program, *flags])
        self.lua, self.command = self._nvim.exec_lua, self._nvim.command
        self.lua(_RECORD_PROMPTS)
        self.command("set columns=160 lines=80")

    def close(self):
        self.lua("for _, client in ipairs(vim.lsp.get_clients()) do client:stop(true) end")
        with suppress(EOFError):  # it exits without an answer
            self._nvim.quit()
        self._nvim.close()

    def open(self, path):
        self.lua("vim.lsp.enable('mlir_lens')")
        self.lua("vim.cmd.edit(vim.fn.fnameescape(...))", str(path))
        until(self.diagnostics)

    def keys(self, keys):
        self._nvim.feedkeys(self._nvim.replace_termcodes(keys), "mtx")

    def interrupt(self, command, method, interruption):
        """Runs `command`, and `interruption` just before the answer to its `method` is handled."""
        self._wait_for_answers()
        self.lua(_INTERRUPT, method, interruption)
        self.command(command)
        until(lambda: self.lua("return is_interrupted"))
        self._wait_for_answers()

    def _wait_for_answers(self):
        until(lambda: self.lua("return not next(vim.lsp.get_clients()[1].requests)"))

    def go_to(self, words):
        line, column = position_of(words)
        self.keys(f"{line}G{column}|")

    def text(self, window=0):
        lines = "vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(...), 0, -1, true)"
        return "\n".join(self.lua(f"return {lines}", window)) + "\n"

    def diagnostics(self):
        """The line, from 1, and the severity of each code."""
        found = self.lua("return vim.diagnostic.get(0)")
        return {d["code"]: (d["lnum"] + 1, d["severity"]) for d in found}

    def hover(self):
        """Its window."""
        self.keys("K")
        return until(lambda: self.lua("return vim.b.lsp_floating_preview"))

    def messages(self):
        return "\n".join(self.lua("return messages"))

    def prompt(self):
        """The items of a menu, or an input's question and default."""
        return until(lambda: self.lua("return prompt and prompt.shown"))

    def answer(self, value):
        self.prompt()
        self.lua("local asked = prompt; _G.prompt = nil; asked.answer(...)", value)

    def choose(self, words):
        self.answer(next(n for n, item in enumerate(self.prompt(), 1) if words in item))

    def diff(self):
        """The texts of the diff split, once there is one."""
        in_diff_mode = "vim.tbl_filter(function(w) return vim.wo[w].diff end, vim.api.nvim_tabpage_list_wins(0))"
        return [self.text(window) for window in until(lambda: self.lua(f"return {in_diff_mode}"))]
