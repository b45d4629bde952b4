//! Compilers whose dumps or switches mislead, and the confidence that `blame` may have in them.

use serde_json::{Value, json};

use crate::support::{CRASH, World};

const STAND_IN: &str = include_str!("stand-in.sh");
const HEADER: &str = "    [ -z \"$dump\" ] || echo \"=== $pass\" >&2\n";
const RUN: &str = "    . \"$home/$pass\"\n";
const SKIP: &str = r#"skip.args = ["--skip={passes}"]"#;
const LIMIT: &str = "limit.args = ['--limit={n}']";
const PASSES: &str = "passes = ['parse', 'fold', 'idle', 'emit']";

/// `keys` take the place of the dialect's `skip`.
fn world_with(keys: &[&str], files: &[(&str, &str)]) -> World {
    let world = World::with_case();
    world.configure(SKIP, &keys.join("\n"));
    world.commit("Break it", files);
    world
}

fn blame(world: &World, more: &[&str]) -> Value {
    world.run(&[&["blame", "seven", "--json"], more].concat()).json()
}

#[track_caller]
fn assert_answer(found: &Value, passes: &[&str], confidence: &str) {
    let answer = json!([found["passes"], found["confidence"]]);
    assert_eq!(answer, json!([passes, confidence]), "{found:#}");
}

fn with_late_headers(compiler: &str) -> String {
    compiler.replace(HEADER, "").replace(RUN, &format!("{RUN}{HEADER}"))
}

/// It compiles the functions `f` and `g`, and its limit counts within each.
fn world_with_two_functions(compiler: &str, fold: &str) -> World {
    let compiler = compiler
        .replace("for pass in", "most=$limit\nfor unit in f g; do limit=$most\nfor pass in")
        .replace("done\nprintf", "done\ndone\nprintf")
        .replace("=== $pass", "=== $pass on $unit");
    let world = world_with(&[SKIP, LIMIT], &[("src/cc", &compiler), ("src/fold", fold)]);
    world.configure(r"(?<pass>\S+)", r"(?<pass>\S+) on (?<unit>\S+)");
    world
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_limit_that_counts_within_each_function_names_no_wrong_one() {
    let wrong = r#"ir="$ir folded"; [ $unit = f ] || ir=666"#;
    let found = blame(&world_with_two_functions(STAND_IN, wrong), &[]);
    assert_answer(&found, &["fold"], "likely");
    assert_eq!(json!([found["function"], found["ir"]]), json!([null, null]));

    let only_in_g = blame(&world_with_two_functions(STAND_IN, "[ $unit = f ] || ir=666"), &[]);
    assert_answer(&only_in_g, &["fold"], "confirmed");
    assert_eq!(only_in_g["function"], "g");

    let crash = format!(r#"ir="$ir folded"; [ $unit = f ] || {CRASH}"#);
    for (compiler, function) in [(STAND_IN, Some("g")), (&*with_late_headers(STAND_IN), None)] {
        let found = blame(&world_with_two_functions(compiler, &crash), &[]);
        assert_eq!(json!([found["passes"], found["function"]]), json!([["fold"], function]));
    }
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn doctor_tries_a_limit_in_the_middle_and_admits_what_it_cannot_check() {
    let world = world_with_two_functions(STAND_IN, ":");
    world.run(&["doctor"]).exits(0).prints("count across all functions");
    world_with(&[SKIP, LIMIT], &[]).run(&["doctor"]).exits(0).prints("the limit counts 4 runs");

    let world = world_with(&[PASSES, "skip.args = ['--omit={passes}']"], &[]);
    for key in ["stream =", "header =", "dump.args ="] {
        world.configure(key, "#");
    }
    world.run(&["doctor"]).exits(0).prints("could not be checked");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_crash_before_the_first_dump_is_put_to_the_switches() {
    let late = with_late_headers(STAND_IN);
    let files = [("src/cc", &*late), ("src/parse", CRASH)];
    for keys in [&[SKIP, PASSES][..], &[SKIP, PASSES, LIMIT]] {
        assert_answer(&blame(&world_with(keys, &files), &[]), &["parse"], "unconfirmed");
    }
    assert_answer(&blame(&world_with(&[], &files), &[]), &[], "unconfirmed");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_crash_after_an_idle_last_pass_is_not_put_in_it() {
    let compiler = STAND_IN
        .replace(RUN, &format!("{RUN}    [ $pass != emit ] || continue\n"))
        .replace("done\nprintf", &format!("done\n{CRASH}\nprintf"));
    let files = [("src/cc", &*compiler)];
    assert_eq!(blame(&world_with(&[SKIP], &files), &[])["fault"], "unknown");
    assert_eq!(blame(&world_with(&[], &files), &[])["confidence"], "unconfirmed");
    let inside = world_with(&[SKIP], &[("src/emit", CRASH)]);
    assert_answer(&blame(&inside, &[]), &["emit"], "confirmed");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_later_pass_that_cannot_be_turned_off_makes_the_answer_a_lead() {
    let wrong = "case $ir in *folded) ir=666 ;; esac";
    for handling in ["[ $pass = idle ] || continue", "[ $pass != idle ] || exit 1; continue"] {
        let compiler = STAND_IN.replace("continue", handling);
        for keys in [&[SKIP][..], &[SKIP, LIMIT]] {
            let world = world_with(keys, &[("src/cc", &compiler), ("src/idle", wrong)]);
            let found = blame(&world, &[]);
            // Only a limit that stops `idle` can show that the fault is there.
            if keys.contains(&LIMIT) {
                assert_answer(&found, &["idle", "fold"], "likely");
                continue;
            }
            assert_eq!(found["confidence"], "unconfirmed", "{found:#}");
            assert!(found["evidence"].to_string().contains("refused: idle;"), "{found:#}");
        }
    }
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_harmless_change_is_not_blamed_for_a_measure() {
    let lines = r#"[metric.lines]
command = 'sh "$BUILD/cc" --dump "$@" "$INPUT" -o "$EXE" 2>&1 | grep -c ^spill || true'"#;
    let spills = "ir=\"$ir emitted\nspill 1\nspill 2\"";
    let files = [("src/fold", r#"ir="$ir respelled""#), ("src/emit", spills)];
    for (skip, passes, confidence) in
        [(SKIP, &["emit"][..], "likely"), ("", &["emit", "fold"], "unconfirmed")]
    {
        let world = world_with(&[skip, lines], &files);
        let found = blame(&world, &["--good", "start", "--metric", "lines"]);
        assert_answer(&found, passes, confidence);
        assert_eq!(found["ir"]["pass"], "emit");
    }
}
