-- What a user does in Neovim, and what must come of it.
-- Arguments: the source file, the job's process ID, and the lines of the wait and of its cause.
local file, pid, wait_line, cause_line = arg[1], tonumber(arg[2]), tonumber(arg[3]), tonumber(arg[4])
local PATIENCE_MS = 60000

---@param what string
---@param holds fun(): any
local function await(what, holds)
  assert(vim.wait(PATIENCE_MS, holds, 20), what .. ": " .. vim.inspect(vim.diagnostic.get()))
end

---@param line integer
---@param text string
---@return vim.Diagnostic?
local function diagnostic(line, text)
  return vim.iter(vim.diagnostic.get(0, { lnum = line - 1 })):find(function(found)
    return found.message:find(text, 1, true)
  end)
end

vim.cmd.edit(file)
await("the server starts", function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
local client = vim.lsp.get_clients({ bufnr = 0 })[1]
local state, updated_live = {}, false
client.handlers["rankscope/findings"] = function(_, sent)
  state = sent
  updated_live = updated_live or (sent.searching and #sent.findings > 0)
end

---@param name string
---@return { err: lsp.ResponseError?, result: any }
local function execute(name, ...)
  local call = { command = "rankscope." .. name, arguments = { ... } }
  return assert(client:request_sync("workspace/executeCommand", call, PATIENCE_MS))
end

---@param method string
---@param line integer
local function ask(method, line)
  local at = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = { line = line - 1, character = 0 } }
  return assert(client:request_sync(method, at, PATIENCE_MS)).result
end

assert(vim.iter(execute("listJobs").result):any(function(job) return job.pid == pid end), "the job is listed")
assert(execute("attach", "soon").err.message:find("invalid value 'soon'"))
assert(execute("openReport", file).err.message:find("is not a rankscope report"))

vim.cmd("Rankscope attach " .. pid)
await("the search ends", function() return state.searching == false end)
assert(updated_live, "findings arrive during the search")
local wait = assert(diagnostic(wait_line, "late sender: rank 1 blocks in MPI_Recv"), vim.inspect(state))
local cause = assert(diagnostic(cause_line, "late sender: rank 0"), vim.inspect(state))
assert(wait.user_data.lsp.relatedInformation[1].location.range.start.line == cause_line - 1)
assert(cause.user_data.lsp.relatedInformation[1].location.range.start.line == wait_line - 1)
assert(ask("textDocument/hover", wait_line).contents.value:find("Try: .*refine"))
assert(state.findings[1].place == file .. ":" .. wait_line, vim.inspect(state))
assert(vim.iter(ask("textDocument/codeLens", 1)):any(function(lens)
  return lens.range.start.line == wait_line - 1 and lens.command.title:find("%d%% late sender")
end))

assert(not execute("saveReport", "saved.json").err)
assert(not execute("attach", pid, "--strategy", "count", "--duration", "10min").err)
assert(execute("attach", pid).err.message:find("detach first"))
assert(state.searching)
vim.cmd("Rankscope detach")
await("detaching ends the search", function() return state.searching == false end)
vim.cmd("Rankscope clear")
await("the marks go", function() return #vim.diagnostic.get() == 0 end)

local name = "<b>[x](command:y)"
local saved = vim.fn.readfile("saved.json")[1]:gsub('"function":"refine"', '"function":"' .. name .. '\\u001b"')
vim.fn.writefile({ saved }, "odd.json")
vim.cmd("Rankscope openReport odd.json")
await("a name stays text", function() return diagnostic(cause_line, name .. "\\u{1b}") end)
assert(ask("textDocument/hover", cause_line).contents.kind == "plaintext")

vim.api.nvim_buf_set_lines(0, cause_line - 1, cause_line - 1, false, { "// balanced now" })
await("the edit is noticed", function() return diagnostic(cause_line + 1, "source changed") end)
assert(diagnostic(wait_line + 1, "late sender") and not diagnostic(wait_line + 1, "source changed"))

assert(not execute("attach", pid, "--strategy", "count", "--duration", "10min").err)
local earlier = state.summary
await("the search is under way", function() return state.searching and state.summary ~= earlier end)
client:stop(false)
await("the server leaves in the middle of a search", function() return not vim.lsp.get_client_by_id(client.id) end)
assert(not state.searching, "it detaches first")
io.write("all as expected\n")
