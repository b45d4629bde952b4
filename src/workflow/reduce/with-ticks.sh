# shellcheck shell=sh
# Output is what wakes passwatch, and a reducer may be silent for long.
while sleep 0.5; do echo; done &
"$@"
