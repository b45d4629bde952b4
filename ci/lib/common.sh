# shellcheck shell=bash
# What every script under ci/ needs: the project's folder, a cache, and Debian's packages.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# Downloads, histories and tools. Apart from passwatch's own cache, which `passwatch gc` prunes.
cache=${PASSWATCH_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/passwatch-ci}
export project cache

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "error: $*"
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "this needs root, and there is no sudo. As root, run: $*"
    fi
}

# install_packages NAME...: installs those that are missing, and says which first.
install_packages() {
    local package missing=()
    command -v dpkg-query >/dev/null ||
        die "this script takes its compilers from Debian 12's packages; run it there, or in a debian:12 container"
    for package in "$@"; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing Debian packages: ${missing[*]}"
    local apt=(apt-get -qq -o DPkg::Lock::Timeout=900 -o Dpkg::Use-Pty=0)
    as_root "${apt[@]}" update
    as_root env DEBIAN_FRONTEND=noninteractive \
        "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}
