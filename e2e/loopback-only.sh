#!/bin/sh
# Runs a command with no network but its own loopback, so that no CLI's telemetry can leave.
[ "$(id -u)" = 0 ] || as_root=--map-root-user
exec unshare --net $as_root sh -c 'ip link set lo up && exec "$@"' sh "$@"
