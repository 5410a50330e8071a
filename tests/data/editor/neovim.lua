-- Drives `gpuas --lsp` with Neovim's own client, set up as docs/editors.md says.
-- Usage: nvim --headless --clean -l neovim.lua docs/editors.md SCRATCH-FILE

local manual = table.concat(vim.fn.readfile(arg[1]), "\n")
assert(load(manual:match("```lua\n(.-)```")))()

vim.fn.writefile({
  ".cpu gfx600",
  "again:",
  "/* é😀 */ v_ad_f32 v0, v1, v2",
  "s_branch again",
}, arg[2])
vim.cmd("filetype on")
vim.cmd.edit(arg[2])

local function await(what, condition)
  assert(vim.wait(20000, condition, 20), "no " .. what)
end

await("diagnostic", function() return #vim.diagnostic.get(0) == 1 end)
local mistake = vim.diagnostic.get(0)[1]
assert(mistake.code == "E0101" and mistake.lnum == 2 and mistake.col == #"/* é😀 */ ", vim.inspect(mistake))

vim.api.nvim_win_set_cursor(0, { 3, mistake.col })
vim.lsp.buf.code_action({ apply = true })
await("fix", function() return vim.fn.getline(3) == "/* é😀 */ v_add_f32 v0, v1, v2" end)
await("clean buffer", function() return #vim.diagnostic.get(0) == 0 end)

local function ask(method)
  local answers = vim.lsp.buf_request_sync(0, "textDocument/" .. method, vim.lsp.util.make_position_params(0, "utf-16"), 20000)
  return select(2, next(answers)).result
end

assert(ask("hover").contents.value:find("01 05 00 06", 1, true), "no encoding in the hover")
assert(vim.iter(ask("completion").items):any(function(item) return item.label == "v_mul_f32" end), "no completion")
assert(ask("documentSymbol")[1].name == "again", "no symbol")

vim.api.nvim_win_set_cursor(0, { 4, 10 })
vim.lsp.buf.definition()
await("jump", function() return vim.fn.line(".") == 2 end)
io.write("Neovim ", tostring(vim.version()), ": diagnostics, fix, hover, completion, symbols and definition work\n")
