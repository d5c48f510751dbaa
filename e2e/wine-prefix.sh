#!/bin/sh
# Prepares $WINEPREFIX for programs built by Go. Wine 8 lacks the ProcessPrng that they call at start,
# so this links a library that only forwards it to advapi32.
set -eu
wineboot --init
cd "$WINEPREFIX"
printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >forward.def
x86_64-w64-mingw32-as -o empty.o /dev/null
x86_64-w64-mingw32-ld --shared -e 0 -o drive_c/windows/system32/bcryptprimitives.dll empty.o forward.def
# Started now, Wine's own processes do not inherit a test's pipes.
wineserver --wait
wineserver --persistent
wineboot
