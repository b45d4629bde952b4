//! `passwatch run`: outcomes, and how they are told.

use serde_json::{Value, json};

use crate::support::{CRASH, Ran, WRONG_FOLD, World};

fn only_result(world: &World, code: i32) -> Value {
    world.run(&["run", "--json", "--no-snapshots"]).exits(code).json()["results"][0].clone()
}

#[test]
fn a_result_is_stored_and_stands_in_only_on_request() {
    let world = World::with_case();
    let head = world.git(&["rev-parse", "HEAD"]);
    let result = only_result(&world, 0);
    for (key, value) in
        [("case", "seven"), ("target", "native"), ("revision", &head), ("outcome", "pass")]
    {
        assert_eq!(result[key], value);
    }
    let cost = |args: &[&str]| {
        let document =
            world.run(&[&["run", "--json", "--no-snapshots"], args].concat()).exits(0).json();
        json!([document["builds"], document["runs"]])
    };
    assert_eq!(cost(&["--stored"]), json!([0, 0]));
    assert_eq!(cost(&[]), json!([0, 1]));
    assert_eq!(cost(&["--fresh"]), json!([0, 1]));
    world.case("seven", "8", "");
    assert_eq!(cost(&["--stored"]), json!([0, 1]));
}

#[test]
fn a_failure_shows_both_outputs_and_a_command_that_repeats_it() {
    let world = World::with_case();
    world.commit("Break folding", &[("src/fold", WRONG_FOLD)]);
    let ran = world.run(&["run"]).exits(1).prints("FAIL seven on native: wrong-output");
    let ran = ran.prints(r#"expected  stdout: "7\n""#).prints(r#"got       "666\n""#);
    let repeat = ran.stdout.lines().find_map(|line| line.strip_prefix("  repeat ")).unwrap();
    let repeated = Ran::from(world.command("sh").args(["-c", repeat]).output().unwrap());
    assert_eq!(repeated.exits(0).stdout, "666\n");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn each_way_to_fail_has_its_outcome_and_stage() {
    let world = World::new();
    world.case("seven", "7", "timeout = 0.3");
    for (fold, outcome, stage) in [
        (CRASH, "crash", "compile"),
        ("while :; do :; done", "hang", "compile"),
        ("echo 'a.c:1: internal compiler error: in fold' >&2; exit 4", "crash", "compile"),
        ("echo \"thread 'main' panicked at a.rs:1:2:\" >&2; exit 101", "crash", "compile"),
        ("echo 'input:1: error: no' >&2; exit 1", "rejected", "compile"),
        (r#"ir='7;exit${IFS}3'"#, "wrong-output", "run"),
        (r#"ir='7;kill${IFS}-FPE${IFS}$$'"#, "crash", "run"),
    ] {
        world.commit("Change folding", &[("src/fold", fold)]);
        let result = only_result(&world, 1);
        assert_eq!(
            (&result["outcome"], &result["stage"]),
            (&json!(outcome), &json!(stage)),
            "{fold}"
        );
    }
}

#[test]
fn a_signature_survives_addresses_lines_and_folders() {
    let world = World::with_case();
    let signature = |folder: &str, line: u32| {
        let fold = format!(
            "echo \"cc: /{folder}/fold.c:{line}: fold: Assertion \\`n > 0' failed.\" >&2
             echo '#0 0x7f00{line} in fold_add(int) /{folder}/fold.c:{line}' >&2; kill -ABRT $$"
        );
        world.commit("Move code", &[("src/fold", &fold)]);
        only_result(&world, 1)["signature"].clone()
    };
    let expected = json!({"kind": "crash", "stage": "compile", "signal": "SIGABRT", "assertion": "n > 0", "frames": ["fold_add"]});
    assert_eq!(signature("a", 10), expected);
    assert_eq!(signature("b/c", 999), expected);
}

#[test]
fn a_programs_own_exit_code_is_no_signal() {
    let world = World::with_case();
    world.configure("run = '", "run = 'env ");
    for code in [130, 137, 139] {
        world.commit("Return rubbish", &[("src/fold", &format!("ir='7;exit${{IFS}}{code}'"))]);
        assert_eq!(only_result(&world, 1)["outcome"], "wrong-output");
    }
}

#[test]
fn a_known_failure_is_clean_and_is_reported_once_it_passes() {
    let world = World::new();
    world.case("seven", "7", "known_failure = 'folding is wrong'\npasses = []");
    world.commit("Break folding", &[("src/fold", WRONG_FOLD)]);
    world.run(&["run"]).exits(0).prints("known seven on native").prints("folding is wrong");
    world.run(&["run", "--rev", "start"]).exits(0).prints("FIXED seven on native");
}

#[test]
fn flags_args_and_names_reach_commands_as_text() {
    let world = World::new();
    let target = "[target.echo]\ncompiler = 'mine'\nrun = 'printf \"[%s]\" \"$V\" \"$@\" \"$INPUT\"'\n[dialect.mine]";
    world.configure("[dialect.mine]", target);
    world.write("project/cases/a b;$(c)/$(touch x) é", "");
    let case = r#"input = '$(touch x) é'
        targets = ['echo']
        flags = ['-a b', '`id`']
        args = ['; exit 9', '*']
        env = { V = '$HOME' }
        expect.stdout = '[$HOME][-a b][`id`][$(touch x) é][; exit 9][*]'"#;
    world.write("project/cases/a b;$(c)/case.toml", case);
    world.run(&["run"]).exits(0).prints("1 passed");
}

#[test]
fn output_can_be_held_against_a_pattern_and_against_another_target() {
    let world = World::new();
    world.configure(
        "[dialect.mine]",
        "[target.reference]\ncompiler = 'mine'\nrun = 'cat \"$INPUT\"'\n[dialect.mine]",
    );
    world.write("project/cases/seven/input", "7\n");
    let case = "input = 'input'\ntargets = ['native']\npasses = []\n[expect]\nsame_as = 'reference'\nstdout_matches = '^\\d$'";
    world.write("project/cases/seven/case.toml", case);
    world.run(&["run"]).exits(0);
    world.commit("Break folding", &[("src/fold", "ir=8")]);
    world.run(&["run"]).exits(1).prints(r#"stdout, as on reference: "7\n""#);
    world.commit("Break it more", &[("src/fold", WRONG_FOLD)]);
    world.run(&["run"]).exits(1).prints(r"stdout, by pattern: ^\d$");
}

#[test]
fn a_compile_only_target_checks_no_output_and_says_so() {
    let world = World::with_case();
    world.configure("run = '\"$EXE\"'", "compile_only = true");
    world.commit("Break folding", &[("src/fold", WRONG_FOLD)]);
    world.run(&["run", "--no-snapshots"]).exits(0).prints("1 passed (1 compile only)");
}

#[test]
fn samples_that_disagree_are_flaky() {
    let world = World::with_case();
    world.commit("Depend on the weather", &[("src/fold", r#"[ ! -e "$WORLD/rain" ] || ir=0"#)]);
    assert_eq!(only_result(&world, 0)["flaky"], false);
    world.write("rain", "");
    world.run(&["run", "--fresh"]).exits(1).prints("FLAKY seven on native");
    world.run(&["log", "seven"]).exits(0).prints("wrong-output (flaky)");
}

#[test]
fn a_rejection_is_the_same_in_every_build_and_scratch_folder() {
    let world = World::with_case();
    world.commit(
        "Lose the runtime",
        &[("src/fold", r#"echo "error: no runtime in $BUILD/lib for $(mktemp)" >&2; exit 1"#)],
    );
    assert_eq!(
        only_result(&world, 1)["signature"]["assertion"],
        "no runtime in $BUILD/lib for $TMPDIR/..."
    );
}
