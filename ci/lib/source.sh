# shellcheck shell=bash
# Fetches files of Debian 12's source packages. Needs common.sh.

# The mirror that the system takes Debian 12's main archive from.
debian_mirror() {
    # shellcheck disable=SC2016 # $(REPO_URI) is apt's, not the shell's
    apt-get indextargets --no-release-info --format '$(REPO_URI)' \
        'Identifier: Packages' 'Release: bookworm' 'Component: main' | sed -n 1p
}

# download_source PACKAGE FOLDER: apt works on a state of its own inside FOLDER, so this needs
# no root, and the system's sources and lists stay as they are.
download_source() {
    local package=$1 folder=$2 mirror
    mirror=$(debian_mirror)
    [ -n "$mirror" ] || die "apt's sources do not list 'bookworm main'; this script needs Debian 12"
    mkdir -p "$folder/apt/"{lists/partial,cache,parts}
    echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm main" \
        >"$folder/apt/sources.list"
    local apt=(apt-get -qq
        -o "Dir::Etc::SourceList=$folder/apt/sources.list" -o "Dir::Etc::SourceParts=$folder/apt/parts"
        -o "Dir::State::Lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt/cache"
        -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true)
    # The system's hooks would act on the system's state.
    printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$folder/apt/no-hooks.conf"
    apt+=(-c "$folder/apt/no-hooks.conf")
    "${apt[@]}" update
    (cd "$folder" && "${apt[@]}" source --download-only --only-source "$package" >/dev/null)
}

has_checksum() {
    [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ]
}

# fetch_source PACKAGE FILE SHA256: leaves that file of the source package in $cache/sources.
fetch_source() (
    local package=$1 file=$2 sha256=$3 sources=${cache:?}/sources
    has_checksum "$sources/$file" "$sha256" && return
    say "Downloading $file from Debian's source package $package"
    mkdir -p "$sources"
    download=$(mktemp -d "$sources/partial.XXXXXX")
    trap 'rm -rf "$download"' EXIT
    download_source "$package" "$download"
    has_checksum "$download/$file" "$sha256" ||
        die "Debian's $package has no $file with sha256 $sha256; check the mirror in apt's sources"
    mv "$download/$file" "$sources/"
)
