# shellcheck shell=sh
# Runs the user's test where the user is, with the output where the compiler would have put it.
# The file that is there waits beside it, so that not even kill -9 can lose it, and the lock
# keeps two tests from meeting each other's files in that folder.
cd "$PROJECT" || exit 125
exec 9<. && flock 9 || exit 125
if [ -n "$OUTPUT" ]; then
    kept=$(mktemp -d -- "$OUTPUT.passwatch-XXXXXX") || exit 125
    trap '[ ! -e "$kept/lent" ] || rm -f -- "$OUTPUT" "$kept/lent"; mv -- "$kept/file" "$OUTPUT" 2>/dev/null; rmdir -- "$kept"' EXIT
    trap 'exit 143' HUP INT PIPE TERM
    if [ -e "$OUTPUT" ] || [ -L "$OUTPUT" ]; then mv -- "$OUTPUT" "$kept/file" || exit 125; fi
    : >"$kept/lent" && cp -- "$EXE" "$OUTPUT" || exit 125
fi
sh -c "$TEST" 9<&- &
wait $!
code=$?
# A test that dies of a signal has failed, and must not look like one that was killed.
[ $code -lt 128 ] || code=1
exit $code
