# shellcheck shell=sh
# Runs the user's test, and gives the engine its verdict by the rules of `git bisect run`.
"$@"
code=$?
case $code in 0 | 125) exit $code ;; esac
[ $code -lt 128 ] || { echo "the test ended with $code, which stops a bisection" >&2; exit 2; }
exit 1
