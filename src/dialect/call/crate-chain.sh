# shellcheck shell=sh
# Takes rustc's arguments for one crate. It compiles that crate and those that use it,
# and leaves the program at the path after -o.
set -e
[ "$*" != --version ] || exec "${rustc:?}" --version
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export output=a.out
previous=
for word do
    shift
    if [ "$previous" = -o ]; then output=$word; elif [ "$word" != -o ]; then set -- "$@" "$word"; fi
    previous=$word
done
