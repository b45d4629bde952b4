# shellcheck shell=sh
# Each line of the input lists the process groups that are alive. $1 is the scratch root.
while read -r line; do groups=$line; done
# SIGTERM comes first so that a launcher can cancel its job.
# shellcheck disable=SC2086 # Each group is a word.
if [ -n "$groups" ]; then kill -s TERM -- $groups; sleep 1; kill -s KILL -- $groups; fi
[ ! -d "$1/emptied" ] || { chmod -R u+rwx "$1/emptied/"; find "$1/emptied/" -mindepth 1 -delete; }
set -- "$(readlink "$1/also")" "$1"
chmod -R u+rwx -- "$@"; rm -rf -- "$@"
