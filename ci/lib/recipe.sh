# shellcheck shell=bash
# The words that a history's recipe is written in. ci/history runs a recipe in an empty folder.

export GIT_AUTHOR_NAME='passwatch corpus' GIT_AUTHOR_EMAIL=corpus@passwatch.invalid
export GIT_COMMITTER_NAME=$GIT_AUTHOR_NAME GIT_COMMITTER_EMAIL=$GIT_AUTHOR_EMAIL

clock=1677110400 # 2023-02-23
chore_queue=()
chores_done=0

# dated GIT_COMMAND...: a git command that makes a commit, 47 minutes after the last.
dated() {
    clock=$((clock + 47 * 60))
    GIT_AUTHOR_DATE="$clock +0000" GIT_COMMITTER_DATE="$clock +0000" git "$@"
}

# import SUBJECT: starts the history with the files in this folder.
import() {
    git init -q --template= --initial-branch=main --object-format=sha1
    git config gc.auto 0
    git config maintenance.auto false
    git -c core.compression=1 -c core.safecrlf=false add --all --force
    dated commit -q -m "$1" \
        -m "The source is real. Every commit after this one is made up by passwatch's corpus."
    git tag upstream
}

commit() {
    dated commit -q --all -m "$1"
}

# edit FILE SED_ARGUMENTS...: an edit that no longer applies is an error.
edit() {
    local file=$1 before
    shift
    before=$(cksum <"$file")
    sed -i -E "$@" "$file"
    [ "$(cksum <"$file")" != "$before" ] || {
        echo "error: this edit leaves $file as it was: $*" >&2
        return 1
    }
}

# undo REVISION: takes back what that commit did, ready for `commit`.
undo() {
    git show -R --unified=1 "$1" | git apply
}

# rename PREFIX FILE OLD NEW: a harmless commit that makes FILE compile again.
rename() {
    edit "$2" -e "s/\\b$3\\b/$4/g"
    commit "$1: rename $3 to $4"
}

# land BRANCH: merges it into the current one.
land() {
    dated merge -q --no-ff -m "Merge branch '$1'" "$1"
    git branch -q -d "$1"
}

# plan_chores PATTERN REPLACEMENT WHAT PATHSPEC...: a chore for each file there that has PATTERN.
plan_chores() {
    local pattern=$1 replacement=$2 what=$3 file folder
    shift 3
    while read -r file; do
        folder=${file%/*}
        chore_queue+=("$file|s#$pattern#$replacement#g|${folder##*/}: $what in ${file##*/}")
    done < <(git grep -l -I -E "$pattern" -- "$@")
}

# chores COUNT: that many commits from the plan. A prime stride mixes the folders and the kinds.
chores() {
    local file script subject end=$((chores_done + $1))
    [ "$end" -le ${#chore_queue[@]} ]
    for (( ; chores_done < end; chores_done++)); do
        IFS='|' read -r file script subject <<<"${chore_queue[chores_done * 83 % ${#chore_queue[@]}]}"
        edit "$file" -e "$script"
        commit "$subject"
    done
}
