local command = require "spec.support.command"
local installed = require "spec.support.installed"
local scratch = require "spec.support.scratch"

-- Types a line and Tab at a real shell in a terminal. A stand-in for kdtslua shows the words.
local TYPIST = [[
zmodload zsh/zpty
zpty shell $1
zpty -w shell $2
zpty -w shell 'kdtslua() { echo "<""$*"">"; }; echo RE""ADY'
zpty -r shell seen '*READY*'
zpty -w shell $3$'\t'
zpty -r shell seen '*<*>*'
zpty -d shell
print -r -- ${${seen##*<}%%>*}
]]

local SHELLS = {
  bash = { "bash --norc", "PS1=; unset HISTFILE; . %s/share/bash-completion/completions/kdtslua" },
  zsh = { "zsh -f", "PS1=; fpath+=%s/share/zsh/site-functions; autoload compinit; compinit -uD" },
}

local CASES = {
  { "doct", "doctor" },
  { "--vers", "--version" },
  { "mysql_t", "mysql_to_ts" },
  { "plan mysql_t", "plan mysql_to_ts" },
  { "plan ou", "plan ours.lua" },
  { "mysql --primary-t", "mysql --primary-tags" },
  { "plan mysql_to_ts --reten", "plan mysql_to_ts --retention" },
  { "mysql --reten", "mysql --reten" },
  { "mysql --if-exists app", "mysql --if-exists append" },
  { "mysql --if-exists=app", "mysql --if-exists=append" },
  { "files --yes --compression zs", "files --yes --compression zstd" },
  { "files --source pum", "files --source pumps.csv" },
  { "serve --lis", "serve --listen" },
  { "ours.lua --dry", "ours.lua --dry-run" },
}

describe("completion", function()
  local prefix, folder
  lazy_setup(function()
    prefix, folder = installed.prefix(), scratch.file("ours.lua"):match "(.*)/"
    scratch.write(folder .. "/pumps.csv", "")
  end)

  for name, shell in pairs(SHELLS) do
    for _, case in ipairs(CASES) do
      it(("in %s makes '%s' of '%s'"):format(name, case[2], case[1]), function()
        local line = command.check(
          { "zsh", "-fc", TYPIST, "zsh", shell[1], shell[2]:format(prefix), "kdtslua " .. case[1] },
          { cwd = folder, env = { TERM = "vt100" }, timeout_s = 60 })
        assert.equal(case[2], (line:gsub("=?\n$", "")))
      end)
    end
  end
end)
