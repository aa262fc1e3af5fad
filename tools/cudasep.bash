# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash
# Completion for cudasep. Where it offers nothing, bash completes the names of files.

_cudasep() {
  local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} choices=

  # Bash splits --style=solid into three words.
  [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $word != = ]] || word=

  if ((COMP_CWORD == 1)); then
    choices='blur redact background denoise --help --version'
  elif [[ $word == -* ]]; then
    choices=$("${COMP_WORDS[0]}" "${COMP_WORDS[1]}" --help 2>/dev/null |
      sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p')
  else
    case $option in
      --area) choices='inside outside' ;;
      --backend) choices='auto cuda cpu' ;;
      --detector) choices='none facedetect' ;;
      --shape) choices='box ellipse' ;;
      --style) choices='blur pixelate solid' ;;
      --when-empty) choices='show hide' ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _cudasep cudasep
