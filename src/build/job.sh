# shellcheck shell=sh
# The arguments are a folder, a command to run there, and the file for its exit code.
cd "$1" || exit
eval "$2" </dev/null
echo $? >"$3"
