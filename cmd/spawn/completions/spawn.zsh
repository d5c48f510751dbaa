#compdef spawn
# zsh completion for spawn: source <(spawn completion zsh)
_spawn() {
	local -a found
	found=(${(f)"$(spawn _complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	compadd -a found || _files
}
if [[ $funcstack[1] == _spawn ]]; then _spawn "$@"; else compdef _spawn spawn; fi
