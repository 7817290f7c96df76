#compdef kdtslua
# Completion of kdtslua for zsh, made from its option tables. It runs no recipe.

# These two set the caller's `argument` and `specs`.
_kdtslua_command() {
  case $1 in
@COMMAND_CASES@
  esac
}

_kdtslua_recipe() {
  case $1 in
@RECIPE_CASES@
  esac
}

_kdtslua_recipes() {
  local -a recipes=(
    @RECIPES@
  )
  _describe -t recipes 'stock recipe' recipes
  _files -g '*.(lua|json)'
}

_kdtslua() {
  local command=@DEFAULT@ argument word
  local -a specs known=(
    @COMMANDS@
  )
  if ((CURRENT == 2)); then
    _describe -t commands command known
    specs+=('--version[Show the version.]')
  elif [[ -n ${known[(r)${(b)words[2]}:*]} ]]; then
    command=$words[2]
    shift words
    ((CURRENT--))
  fi
  _kdtslua_command $command
  if [[ $argument == _kdtslua_recipes ]]; then
    for word in ${(u)words[2,CURRENT-1]}; do _kdtslua_recipe $word; done
  fi
  _arguments $specs ${argument:+"1: :$argument"}
}

_kdtslua "$@"
