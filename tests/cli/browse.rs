//! `show`, `diff`, `log`, `check` and `forget`, and the database's views.

use serde_json::json;

use crate::support::{CRASH, HEALTHY_FOLD, WRONG_FOLD, World};

fn run_at(world: &World, revisions: &[&str]) {
    let flags = revisions.iter().flat_map(|revision| ["--rev", revision]);
    let args: Vec<&str> = ["run", "--no-snapshots"].into_iter().chain(flags).collect();
    assert!(world.run(&args).code <= 1);
}

fn windows(world: &World) -> Vec<(String, String)> {
    let database = world.database();
    let mut query =
        database.prepare("SELECT good, bad FROM regressions ORDER BY position").unwrap();
    query.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
}

#[test]
fn show_prints_the_ir_of_the_passes_that_changed_it() {
    let world = World::with_case();
    let ran = world.run(&["show", "seven"]).exits(0).prints("==== 2: fold\n7 folded\n");
    assert!(!ran.stdout.contains("idle"));
    world.run(&["show", "seven", "--list"]).exits(0).prints("2 * fold\n    3   idle\n");
    let steps =
        world.run(&["show", "seven", "--pass", "e*", "--json"]).exits(0).json()["steps"].clone();
    assert_eq!(
        (steps.as_array().unwrap().len(), steps[0]["ir"].as_str().map(str::trim)),
        (1, Some("7 folded emitted"))
    );
    assert!(world.file_names("project/snapshots").is_empty());
}

#[test]
fn a_trace_cut_off_by_a_crash_keeps_its_last_header() {
    let world = World::with_case();
    world.commit("Crash", &[("src/fold", CRASH)]);
    world.run(&["show", "seven"]).exits(0).prints("! fold: the trace ends here");
}

#[test]
fn dumps_on_a_buffered_stdout_are_not_lost_in_a_crash() {
    let world = World::with_case();
    world.configure("stream = \"stderr\"", "stream = \"stdout\"");
    // The C library buffers by lines only on a terminal. This compiler does the same by hand.
    let buffering = r"if [ -t 1 ]; then printf '=== parse\n7\n=== fold\n'; fi; kill -SEGV $$";
    world.commit("Buffer the dumps", &[("src/cc", buffering)]);
    world.run(&["show", "seven"]).exits(0).prints("! fold: the trace ends here");
}

#[test]
fn the_trace_of_a_hang_stops_at_its_cycle() {
    let world = World::new();
    world.case("seven", "7", "timeout = 0.3");
    let flip = r#"while :; do [ -z "$dump" ] || printf '7\n=== wrap\n(7)\n=== unwrap\n' >&2; done"#;
    world.commit("Loop", &[("src/fold", flip)]);
    let cycle = world.run(&["show", "seven", "--json"]).exits(0).json()["cycle"].clone();
    assert_eq!((&cycle["period"], &cycle["passes"]), (&json!(2), &json!(["wrap", "unwrap"])));
}

#[test]
fn diff_names_the_first_pass_that_differs() {
    let world = World::with_case();
    world.commit("Break folding", &[("src/fold", WRONG_FOLD)]);
    world
        .run(&["diff", "seven", "start", "main"])
        .exits(0)
        .prints("first differs after fold")
        .prints("-7 folded\n+666 folded");
    world.run(&["diff", "seven", "main", "WORKTREE"]).exits(0).prints("the IR is the same");
}

#[test]
fn the_same_ir_is_stored_once() {
    let world = World::with_case();
    world.commit("Tidy", &[("src/idle", ": nothing")]);
    world.run(&["run", "--rev", "start", "--rev", "main"]).exits(1);
    assert_eq!(world.query::<i64>("SELECT count(*) FROM trace_runs"), 2);
    assert_eq!(world.query::<i64>("SELECT count(*) FROM chunks"), 1);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn every_edge_is_a_window_whatever_the_order_of_the_runs() {
    let world = World::with_case();
    let folds = [HEALTHY_FOLD, WRONG_FOLD, WRONG_FOLD, CRASH, HEALTHY_FOLD, "", WRONG_FOLD];
    let commit = |(number, fold): (usize, &&str)| {
        let _ = std::fs::remove_file(world.path("mine/src/broken"));
        let file = if fold.is_empty() { "src/broken" } else { "src/fold" };
        world.commit("Change", &[(file, &format!("{fold} # {number}"))])
    };
    let ids: Vec<String> = folds.iter().enumerate().map(commit).collect();
    run_at(&world, &[&ids[6], &ids[0], &ids[2]]);
    assert_eq!(windows(&world), [(ids[0].clone(), ids[2].clone())]);
    run_at(&world, &[&ids[5], &ids[3], &ids[1], &ids[4]]);
    assert_eq!(
        windows(&world),
        [(0, 1), (2, 3), (4, 6)].map(|(good, bad)| (ids[good].clone(), ids[bad].clone()))
    );
    let log = world.run(&["log", "seven", "--json"]).exits(0).json();
    let listed: Vec<_> = log["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| result["revision"].as_str().unwrap())
        .collect();
    assert_eq!(listed, ids);
    world
        .run(&["log"])
        .exits(0)
        .prints(&format!("{:.10}..{:.10}  seven  native  crash", ids[2], ids[3]));
}

#[test]
fn a_merge_that_inherits_a_failure_opens_no_window() {
    let world = World::with_case();
    let start = world.git(&["rev-parse", "HEAD"]);
    let bad = world.commit("Break folding", &[("src/fold", WRONG_FOLD)]);
    world.git(&["checkout", "--quiet", "-b", "side", "start"]);
    world.commit("Tidy", &[("src/idle", ": nothing")]);
    world.git(&["checkout", "--quiet", "main"]);
    world.git(&["merge", "--quiet", "--no-edit", "side"]);
    run_at(&world, &["main", "side", &bad, "start"]);
    assert_eq!(windows(&world), [(start, bad)]);
}

#[test]
fn an_edited_expectation_opens_no_window() {
    let world = World::with_case();
    run_at(&world, &["start"]);
    world.commit("Tidy", &[("src/idle", ": nothing")]);
    world.write("project/cases/seven/input", "8");
    run_at(&world, &["main"]);
    assert_eq!(windows(&world), []);
    world.run(&["log", "seven"]).exits(0).prints("pass (before the case or target was edited)");
}

#[test]
fn check_serves_the_real_git_bisect_run() {
    let world = World::with_case();
    world.commit("Break the build", &[("src/broken", "")]);
    world.run(&["check", "seven"]).exits(125);
    world.git(&["rm", "--quiet", "src/broken"]);
    world.commit("Mend the build", &[("src/idle", ": 1")]);
    let culprit = world.commit("Break folding", &[("src/fold", WRONG_FOLD)]);
    world.commit("Tidy", &[("src/idle", ": 2")]);
    world.git(&["bisect", "start", "main", "start"]);
    let check = [
        "bisect",
        "run",
        "sh",
        "-c",
        "cd ../project && \"$0\" check seven",
        env!("CARGO_BIN_EXE_passwatch"),
    ];
    assert!(world.git(&check).contains(&format!("{culprit} is the first bad commit")));
    world.run(&["check", "eight"]).exits(128);
    world.run(&["check", "seven", "--no-such-flag"]).exits(128);
}

#[test]
fn check_tells_cvise_whether_a_smaller_input_fails_the_same_way() {
    let world = World::with_case();
    world.commit(
        "Crash on 7",
        &[("src/fold", "case $ir in *7*) kill -SEGV $$ ;; 8) kill -ABRT $$ ;; esac")],
    );
    for (input, code) in [("17", 0), ("8", 1), ("9", 1)] {
        world.write("project/smaller", input);
        world.run(&["check", "seven", "--cvise", "--input", "smaller"]).exits(code);
    }
}

#[test]
fn a_wrong_result_can_be_withdrawn() {
    let world = World::with_case();
    world.commit("Depend on the weather", &[("src/fold", r#"[ ! -e "$WORLD/rain" ] || ir=0"#)]);
    world.write("rain", "");
    run_at(&world, &["start", "main"]);
    std::fs::remove_file(world.path("rain")).unwrap();
    world.run(&["forget", "seven", "--rev", "main"]).exits(0).prints("forgot 1 run");
    assert_eq!(windows(&world), []);
    let rerun = || world.run(&["run", "--no-snapshots"]).exits(0);
    rerun();
    assert_eq!(world.builds().len(), 2);
    world.run(&["forget", "--build", "--rev", "main"]).exits(0);
    rerun();
    assert_eq!(world.builds().len(), 3);
}
