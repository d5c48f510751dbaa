# bash completion for spawn: source <(spawn completion bash)
_spawn() {
	local IFS=$'\n'
	COMPREPLY=($(spawn _complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _spawn spawn
