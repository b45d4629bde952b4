# shellcheck shell=bash
# shellcheck disable=SC2034 # The script of the test reads the variables.
# Every line but the comments is part of the key of stored results, and goes between single quotes.
exec 9>&1
PATH=$BUILD/bin:$PATH lit_test=$PWD/$INPUT lit_name=${INPUT##*/}
lit_folder=${lit_test%/*} lit_tmp=$PWD/$lit_name.tmp lit_output=$PWD/Output
lit_unsupported() { echo "lit: unsupported: $1" >&9; exit 1; }
command_not_found_handle() { lit_unsupported "there is no program $1"; }
lit_built() {
  for lit_tool; do [[ -f $BUILD/bin/$lit_tool && -x $BUILD/bin/$lit_tool ]] && return; done; false
}
# A pipeline's own exit code is that of its last failure, which would hide a crash before it.
# SIGPIPE is no crash: it comes of a check that has stopped reading.
lit_failed() {
  echo "the RUN at line $2 failed (RUN $1)" >&2; shift 2
  for code; do ((code <= 128 || code == 141)) || exit "$code"; done; exit 1
}
eval "$LIT_SCRIPT"
