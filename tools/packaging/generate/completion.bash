# Completion of kdtslua for bash, made from its option tables. It runs no recipe.

# These two set the caller's `argument` and `options`.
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

_kdtslua_offer() {
  mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$current")
}

_kdtslua_value() {
  case $1 in
  choice*) _kdtslua_offer -W "${1#choice }" ;;
  file) _kdtslua_offer -f ;;
  folder) _kdtslua_offer -d ;;
  recipe)
    _kdtslua_offer -W '@RECIPES@'
    _kdtslua_offer -d
    _kdtslua_offer -f -X '!*.lua'
    _kdtslua_offer -f -X '!*.json' ;;
  esac
}

_kdtslua() {
  local current=$2 previous=$3 commands='@COMMANDS@' command=@DEFAULT@ argument word
  local -A options
  COMPREPLY=()
  ((COMP_CWORD > 1)) && [[ " $commands " == *" ${COMP_WORDS[1]} "* ]] && command=${COMP_WORDS[1]}
  _kdtslua_command "$command"
  if [[ $argument == recipe ]]; then
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do _kdtslua_recipe "$word"; done
  fi
  # bash splits --name=value into three words.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

  if [[ $previous == -* && ${options[$previous]:-flag} != flag ]]; then
    _kdtslua_value "${options[$previous]}"
  elif [[ $current == -* ]]; then
    _kdtslua_offer -W "${!options[*]}"
    ((COMP_CWORD > 1)) || _kdtslua_offer -W --version
  else
    _kdtslua_value "$argument"
    ((COMP_CWORD > 1)) || _kdtslua_offer -W "$commands"
  fi
}

complete -o filenames -F _kdtslua kdtslua
