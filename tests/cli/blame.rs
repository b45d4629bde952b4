use serde_json::{Value, json};

use crate::support::{CRASH, WRONG_FOLD, World};

const SKIP: &str = r#"skip.args = ["--skip={passes}"]"#;
const LIMIT: &str = r#"limit.args = ["--limit={n}"]"#;

/// The case `seven` at a commit with these passes, with both `skip` and `limit`.
fn world_with(files: &[(&str, &str)]) -> World {
    let world = World::with_case();
    world.configure(SKIP, &format!("{SKIP}\n{LIMIT}"));
    world.commit("Break it", files);
    world
}

fn blame(world: &World, more: &[&str]) -> Value {
    world.run(&[&["blame", "seven", "--json"], more].concat()).exits(0).json()
}

#[test]
fn a_wrong_pass_is_confirmed_shown_and_repeated() {
    let world = world_with(&[("src/fold", WRONG_FOLD)]);
    let found = blame(&world, &[]);
    assert_eq!((&found["passes"], &found["confidence"]), (&json!(["fold"]), &json!("confirmed")));
    let repeated = |key: &str| {
        world.command("sh").args(["-c", found[key].as_str().unwrap()]).output().unwrap().stdout
    };
    assert_eq!(
        (repeated("repeat"), repeated("repeat_cured")),
        (b"666\n".to_vec(), b"7\n".to_vec())
    );
    world
        .run(&["blame", "seven"])
        .prints("-7\n")
        .prints("+666 folded\n")
        .prints(&format!("{} compiler runs", found["runs"]));
}

#[test]
fn a_good_revision_tells_the_fault_from_the_pass_that_exposes_it() {
    let exposes = r#"case $ir in *marked*) ir="666" ;; esac"#;
    let world = world_with(&[("src/idle", exposes)]);
    world.git(&["tag", "good"]);
    world.commit("Mark it", &[("src/fold", r#"ir="$ir marked""#)]);
    let alone = blame(&world, &[]);
    assert_eq!((&alone["shows_at"], &alone["needs"]), (&json!("idle"), &json!(["idle", "fold"])));
    assert_eq!(alone["confidence"], "likely");
    let compared = blame(&world, &["--good", "good"]);
    assert_eq!((&compared["passes"], &compared["ran_at_good"]), (&json!(["fold"]), &json!(true)));
}

#[test]
fn a_commit_that_changes_two_passes_leaves_both_under_suspicion() {
    let world = world_with(&[("src/idle", ":")]);
    world.git(&["tag", "good"]);
    let breaks = r#"case $ir in *marked*) ir="666" ;; *) ir="$ir anew" ;; esac"#;
    world.commit("Change both", &[("src/fold", r#"ir="$ir marked""#), ("src/idle", breaks)]);
    let compared = blame(&world, &["--good", "good"]);
    assert_eq!(
        json!([compared["passes"], compared["confidence"]]),
        json!([["fold", "idle"], "likely"])
    );
}

#[test]
fn two_passes_that_make_the_same_mistake_are_both_named() {
    let world = world_with(&[("src/fold", WRONG_FOLD), ("src/idle", WRONG_FOLD)]);
    assert_eq!(blame(&world, &[])["passes"], json!(["fold", "idle"]));
    world.configure(LIMIT, "");
    assert_eq!(blame(&world, &[])["passes"], json!(["fold", "idle"]));
}

#[test]
fn a_pass_that_the_limit_does_not_count_shifts_nothing() {
    let uncounted = include_str!("stand-in.sh").replace(
        "read -r pipeline",
        "[ -z \"$dump\" ] || printf '=== start\\n%s\\n' \"$ir\" >&2\nread -r pipeline",
    );
    let world = world_with(&[("src/cc", &uncounted), ("src/fold", WRONG_FOLD)]);
    world.configure(SKIP, "");
    assert_eq!(blame(&world, &[])["passes"], json!(["fold"]));
}

#[test]
fn a_crash_is_in_the_last_pass_though_skipping_another_hides_it() {
    let world = world_with(&[("src/emit", &format!("case $ir in *folded) {CRASH} ;; esac"))]);
    let found = blame(&world, &[]);
    assert_eq!(
        (&found["passes"], &found["ir"]["before"]),
        (&json!(["emit"]), &json!("7 folded\n"))
    );
}

/// Its compiler prints a pass's header after the pass, and crashes in `emit` since the tag `good`.
fn world_with_late_headers() -> World {
    let header = "    [ -z \"$dump\" ] || echo \"=== $pass\" >&2\n";
    let run = "    . \"$home/$pass\"\n";
    let late =
        include_str!("stand-in.sh").replace(header, "").replace(run, &format!("{run}{header}"));
    let world = world_with(&[("src/cc", &late)]);
    world.git(&["tag", "good"]);
    world.commit("Crash", &[("src/emit", CRASH)]);
    world
}

fn compile_and_run_in_one_step(world: &World) {
    world.configure("compile = 'sh", "run = 'sh");
    world.configure("'\nrun = '\"$EXE\"'", " && \"$EXE\"'");
}

#[test]
fn a_pass_that_is_named_only_once_it_has_run_is_not_taken_for_the_one_before() {
    let world = world_with_late_headers();
    world.run(&["blame", "seven"]).exits(3).prints("idle, had ended");
    let found = blame(&world, &["--good", "good"]);
    assert_eq!(json!([found["passes"], found["confidence"]]), json!([["emit"], "confirmed"]));
}

#[test]
fn such_a_pass_is_found_in_a_jit_too() {
    let world = world_with_late_headers();
    compile_and_run_in_one_step(&world);
    let found = blame(&world, &["--good", "good"]);
    assert_eq!(json!([found["passes"], found["confidence"]]), json!([["emit"], "likely"]));
}

#[test]
fn a_crash_between_passes_with_healthy_ir_is_not_blamed_on_a_switch_that_hides_it() {
    let between = format!("    case $pass:$ir in idle:*folded) {CRASH} ;; esac\ndone\nprintf");
    let world =
        world_with(&[("src/cc", &include_str!("stand-in.sh").replace("done\nprintf", &between))]);
    compile_and_run_in_one_step(&world);
    let found = blame(&world, &["--good", "start"]);
    assert_eq!(json!([found["passes"], found["fault"]]), json!([[], "no-pass"]), "{found:#}");
}

#[test]
fn a_hang_names_the_passes_that_undo_each_other() {
    let flips =
        r#"while :; do [ -z "$dump" ] || printf '=== grow\n7 7\n=== shrink\n7\n' >&2; done"#;
    let world = world_with(&[("src/idle", flips)]);
    world.case("seven", "7", "timeout = 0.3");
    world
        .run(&["blame", "seven"])
        .exits(0)
        .prints("grow and shrink undo each other")
        .prints("+7 7");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_lucky_run_is_no_cure() {
    let every_other =
        r#"if [ -e "$WORLD/odd" ]; then rm "$WORLD/odd"; else : >"$WORLD/odd"; ir=666; fi"#;
    let found = blame(&world_with(&[("src/idle", every_other)]), &[]);
    assert_eq!(found["passes"], json!(["idle"]));
    assert!(found["evidence"].to_string().contains("flaky"), "{found:#}");
}

#[test]
fn a_failure_outside_the_passes_is_in_none() {
    let broken = include_str!("stand-in.sh").replace("echo %s", "echo 1%s");
    let world = world_with(&[("src/cc", &broken)]);
    let alone = blame(&world, &[]);
    assert_eq!((&alone["passes"], &alone["fault"]), (&json!([]), &json!("no-optional-pass")));
    assert_eq!(blame(&world, &["--good", "start"])["fault"], "no-pass");
}

#[test]
fn a_case_that_passes_has_no_answer() {
    World::with_case().run(&["blame", "seven"]).exits(3).prints("not reproduced");
}

#[test]
fn a_bad_command_line_is_refused_with_its_cure() {
    let world = World::new();
    world.write("project/a.c", "");
    for (words, code, cure) in [
        ("blame -- no-such-clang a.c", 4, "install it"),
        ("blame -- true a.c", 2, "passwatch init"),
        ("blame seven --run", 2, "--run"),
    ] {
        world.run(&words.split(' ').collect::<Vec<_>>()).exits(code).complains(cure);
    }
}

#[test]
fn a_switch_that_is_ignored_or_refused_proves_nothing() {
    for handling in [":", "echo \"unknown flag\" >&2; exit 1"] {
        let compiler = include_str!("stand-in.sh").replace("skip=${1#*=}", handling);
        let world = World::with_case();
        world.commit("Break it", &[("src/cc", &compiler), ("src/fold", WRONG_FOLD)]);
        compile_and_run_in_one_step(&world);
        let found = world.run(&["blame", "seven", "--json"]).exits(3).json();
        assert_eq!(found["fault"], "unknown", "{found:#}");
    }
}

#[test]
fn a_broken_reference_gives_no_pass() {
    let world = World::with_case();
    let reference = "[target.reference]\ncompiler = 'mine'\nrun = 'kill -SEGV $$'";
    world.configure("[dialect.mine]", &format!("{reference}\n[dialect.mine]"));
    let case = "input = 'input'\ntargets = ['native']\nexpect.same_as = 'reference'";
    world.write("project/cases/seven/case.toml", case);
    let found = world.run(&["blame", "seven", "--json"]).exits(3).json();
    assert_eq!(json!([found["fault"], found["runs"]]), json!(["unknown", 2]), "{found:#}");
    assert!(found["evidence"].to_string().contains("no output to compare with"), "{found:#}");
}
