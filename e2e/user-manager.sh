#!/bin/bash
# usage: user-manager.sh DIR COMMAND...     (as root)
# Runs COMMAND beside a real `systemd --user`, with its home in DIR/home. The manager gets a new
# cgroup and PID namespace, so that it can reach no other process, and all that it starts ends with COMMAND.
set -eu
if [ "$1" != --inside ]; then
	# A manager takes over every process in its cgroup, so it must never start in the caller's.
	group=$(findmnt -n -t cgroup2 -o TARGET | head -1)$(sed -n 's/^0:://p' /proc/self/cgroup)/spawn-test-$$
	mkdir "$group"
	trap 'find "$group" -depth -type d -exec rmdir {} +' EXIT
	(
		echo $BASHPID >"$group/cgroup.procs"
		exec unshare --cgroup --mount --pid --fork --kill-child --mount-proc bash "$0" --inside "$group" "$@"
	)
	exit
fi
group=$2 dir=$3
shift 3
mount --bind "$group" /sys/fs/cgroup
mount -t tmpfs tmpfs /run
mkdir -p /run/systemd/system "$dir/home" # the first is how programs tell that systemd runs
mkdir -m 700 "$dir/run"
clean=(env -i PATH=/usr/bin:/bin HOME="$dir/home" XDG_RUNTIME_DIR="$dir/run")
"${clean[@]}" /lib/systemd/systemd --user --unit=basic.target --log-target=console >"$dir/manager.log" 2>&1 &
for _ in $(seq 400); do
	"${clean[@]}" systemctl --user --quiet is-active basic.target 2>/dev/null && break
	sleep 0.05
done
"$@"
