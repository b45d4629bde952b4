# shellcheck shell=bash
# SpiderMonkey 78.15 with bug 1201459 put back and fixed again. Its tags are like those of Mesa's history.
set -euo pipefail
. "$(dirname "$0")/../../lib/recipe.sh"

jit=js/src/jit

tag_both_cases() {
    git tag "moz-1201459/$1"
    git tag "moz-1201459-pgo/$1"
}

# Left out: ICU and two test suites, which are over half of the source, and a generated script.
tar -xf "$1" --strip-components=1 --exclude={intl/icu,js/src/{tests,jit-test/tests,old-configure}}
# The build system predates Python 3.10.
mozbuild=python/mozbuild/mozbuild
for file in $mozbuild/{action/process_define_files,backend/base,preprocessor,util}.py; do
    edit "$file" -e "s/'rU'/'r'/"
done
edit $mozbuild/util.py -e 's/collections(\.Sequence)/collections.abc\1/'
edit $mozbuild/makeutil.py -e 's/collections( import Iterable)/collections.abc\1/'
edit $mozbuild/backend/configenvironment.py \
    -e 's/(from collections)( import )Iterable, /\1.abc\2Iterable\n\1\2/'
edit testing/mozbase/manifestparser/manifestparser/filters.py \
    -e 's/(from collections)(.*), (MutableSequence)/\1\2\n\1.abc import \3/'
import "Import SpiderMonkey 78.15.0"

# Libraries and documents that our build leaves out.
elsewhere=('js/src/ctypes/libffi/*.c' 'nsprpub/*.c' 'js/src/doc/*.md')
plan_chores '[[:blank:]]+$' '' "drop trailing white space" "${elsewhere[@]}"
plan_chores 'http://' 'https://' "prefer https links" "${elsewhere[@]}"

chores 45
git tag nightly-1

chores 21
git switch -q -c type-policies
rename jit $jit/TypePolicy.cpp EnsureOperandNotFloat32 WidenFloat32Operand
edit $jit/TypePolicy.cpp -e '/Special case when output is a Float32/,/^  \}/d'
commit "jit: remove a special case from a type policy"
tag_both_cases culprit
git switch -q main
chores 17
land type-policies
chores 24
rename jit $jit/LICM.cpp IsBeforeLoop PrecedesLoop
chores 19
git tag nightly-2

chores 3
tag_both_cases bad
chores 32
undo moz-1201459/culprit
commit "jit: convert a filtered value to Float32 after the filter"
tag_both_cases fix
chores 41
git tag nightly-3
git tag pin
