# fish completion for spawn: spawn completion fish | source
function __spawn_complete
	set -l current (commandline -ct)
	spawn _complete (commandline -opc)[2..] "$current" 2>/dev/null
	or __fish_complete_path "$current"
end
complete -c spawn -f -a '(__spawn_complete)'
