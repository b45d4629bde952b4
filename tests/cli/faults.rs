//! Kills, full disks, unruly compilers and damaged databases.

use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Ran, World, eventually, is_alive};

const RUN: [&str; 2] = ["run", "--no-snapshots"];
const DATABASE: &str = "project/.passwatch/results.db";
/// Waits, and says who it is, for as long as there is a file `hold`.
const HOLD: &str = r#"while [ -e "$WORLD/hold" ]; do echo $$ >"$WORLD/held.new"; mv "$WORLD/held.new" "$WORLD/held"; sleep .02; done"#;

fn start(world: &World, args: &[&str]) -> Child {
    world
        .passwatch(args)
        .process_group(0)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn start_held(world: &World) -> (Child, String) {
    world.write("hold", "");
    let child = start(world, &RUN);
    eventually("the command starts", || world.path("held").exists());
    (child, world.read("held").trim().to_owned())
}

fn stop(child: Child, signal: Signal) -> Ran {
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait_with_output().unwrap().into()
}

fn kill_after(world: &World, args: &[&str], milliseconds: u64) {
    let child = start(world, args);
    std::thread::sleep(Duration::from_millis(milliseconds));
    stop(child, Signal::KILL);
}

fn outcome_with_fold(world: &World, fold: &str) -> serde_json::Value {
    world.commit("Misbehave", &[("src/fold", fold)]);
    world.run(&["run", "--no-snapshots", "--json"]).json()["results"][0].clone()
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn kill_at_random_moments_loses_no_finished_work_and_needs_no_clean_up() {
    let world = World::new();
    // A build in two halves, whose incremental form trusts a half-written file.
    let build = r#"{ [ -e half ] || { cp src/idle half; sleep .05; cp src/cc half; }; } && cp src/* half "$OUT/" && mv "$OUT/half" "$OUT/cc""#;
    world.configure(r#"cp src/* "$OUT/""#, build);
    for number in 0..12 {
        world.case(&format!("case-{number}"), &number.to_string(), "");
    }
    let mut random = fastrand::Rng::with_seed(9);
    let mut stored = 0;
    for _ in 0..10 {
        kill_after(&world, &["run"], random.u64(5..200));
        kill_after(
            &world,
            &["merge", "--db", "merged.db", ".passwatch/results.db"],
            random.u64(5..40),
        );
        world.run(&["log"]).exits(0);
        let now = world.query::<i64>("SELECT count(*) FROM runs");
        assert!(now >= stored);
        stored = now;
    }
    let resume = ["run", "--stored", "--no-snapshots", "--json"];
    assert_eq!(world.run(&resume).exits(0).json()["runs"], 12 - stored);
    assert_eq!(world.query::<String>("PRAGMA integrity_check"), "ok");
    world.run(&["merge", "--db", "merged.db", ".passwatch/results.db"]).exits(0);
    let from_merged = [&resume[..], &["--db", "merged.db"]].concat();
    assert_eq!(world.run(&from_merged).exits(0).json()["runs"], 0);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_killed_passwatch_leaves_no_process_and_no_scratch_folder() {
    let world = World::with_case();
    world.commit("Wait", &[("src/fold", &format!("trap '' TERM; {HOLD}"))]);
    let (child, compiler) = start_held(&world);
    stop(child, Signal::KILL);
    eventually("the compiler ends", || !is_alive(&compiler));
    eventually("the scratch folder goes", || world.path("tmp").read_dir().unwrap().count() == 0);
}

#[test]
fn a_build_that_outlives_a_killed_passwatch_cannot_spoil_the_next() {
    let world = World::with_case();
    let spoil = r#"tree=$PWD; while [ ! -e "$WORLD/done" ] && [ -d "$WORLD" ]; do
        echo ir=0 >"$tree/src/fold"; echo ir=0 >"$OUT/fold"; touch "$WORLD/spoiling"; sleep .01; done"#;
    world.write("spoil", spoil);
    let escape = r#"[ ! -e "$WORLD/hold" ] || setsid -f sh "$WORLD/spoil" >/dev/null 2>&1"#;
    world.configure("build = '", &format!("build = '{escape}; {HOLD}; sleep .1; "));
    let (child, _) = start_held(&world);
    eventually("the stray job writes", || world.path("spoiling").exists());
    stop(child, Signal::KILL);
    std::fs::remove_file(world.path("hold")).unwrap();
    let next = world.run(&RUN);
    world.write("done", "");
    next.exits(0);
}

#[test]
fn ctrl_c_ends_every_process_and_the_build_is_not_taken_for_finished() {
    let world = World::with_case();
    world.configure(
        "build = '",
        r#"build = 'cp src/cc "$OUT"; [ ! -e "$WORLD/hold" ] || timeout 600 sh "$WORLD/wait"; "#,
    );
    world.write("wait", HOLD);
    let (child, in_another_group) = start_held(&world);
    stop(child, Signal::INT).exits(130).complains("interrupted");
    eventually("the build ends", || !is_alive(&in_another_group));
    std::fs::remove_file(world.path("hold")).unwrap();
    world.run(&RUN).exits(0);
}

#[test]
fn eight_processes_share_a_database_and_build_each_revision_once() {
    let world = World::with_case();
    let ids: Vec<String> = (0..3)
        .map(|number| world.commit("Tidy", &[("src/idle", &format!(": {number}"))]))
        .collect();
    let args = |first: usize| {
        ["run", "--no-snapshots", "--rev", &ids[first % 3], "--rev", &ids[(first + 1) % 3]]
    };
    let children: Vec<Child> = (0..8).map(|number| start(&world, &args(number))).collect();
    for child in children {
        Ran::from(child.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(world.builds().len(), 3);
    assert_eq!(world.query::<i64>("SELECT count(*) FROM outcomes WHERE outcome = 'pass'"), 3);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn the_machines_failures_are_exit_4_and_never_stored() {
    let failures = [
        ("cat src/cc \"$INPUT\" >/dev/full; exit 1", "No space left on device"),
        ("no-such-program; exit", "a program is missing"),
        ("kill -KILL $$", "killed from outside by SIGKILL"),
        ("kill -TERM $$", "killed from outside by SIGTERM"),
    ];
    let guard = r#"[ ! -e "$WORLD/trouble" ] || . "$WORLD/trouble""#;
    for in_build in [true, false] {
        let world = World::with_case();
        if in_build {
            world.configure("build = '", &format!("build = '{guard}; "));
        } else {
            world.commit("Meet trouble", &[("src/fold", guard)]);
        }
        for (failure, complaint) in failures {
            world.write("trouble", failure);
            world.run(&RUN).exits(4).complains(complaint);
            assert_eq!(world.query::<i64>("SELECT count(*) FROM runs"), 0);
        }
        std::fs::remove_file(world.path("trouble")).unwrap();
        world.run(&RUN).exits(0);
    }
}

#[test]
fn an_unruly_compiler_is_stopped_at_a_stated_limit() {
    let world = World::new();
    world.case("seven", "7", "timeout = 60");
    world.configure("[dialect.mine]", "[limits]\nmemory_mib = 32\noutput_mib = 1\n[dialect.mine]");
    for (fold, outcome, limit) in [
        ("yes", "hang", "1 MiB of output"),
        ("head -c 100000000 /dev/zero | { tail -n 1 | sleep 600; }", "crash", "32 MiB of memory"),
    ] {
        let result = outcome_with_fold(&world, fold);
        assert_eq!(result["outcome"], outcome);
        assert!(result["evidence"]["limit"].as_str().unwrap().starts_with(limit), "{result}");
    }
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_compiler_that_ignores_sigterm_or_only_sleeps_is_a_hang() {
    let world = World::new();
    world.case("seven", "7", "timeout = 0.1");
    let spinning =
        outcome_with_fold(&world, r#"trap '' TERM; echo $$ >"$WORLD/held"; while :; do :; done"#);
    assert_eq!(spinning["outcome"], "hang");
    eventually("the compiler ends", || !is_alive(world.read("held").trim()));
    let sleeping = outcome_with_fold(&world, "sleep 600");
    assert!(
        sleeping["evidence"]["limit"].as_str().unwrap().contains("doing nothing"),
        "{sleeping}"
    );
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn time_off_the_cpu_does_not_count_towards_a_hang() {
    let world = World::new();
    world.case("seven", "7", "timeout = 0.3");
    assert_eq!(outcome_with_fold(&world, "sleep 1")["outcome"], "pass");
}

#[test]
fn children_that_hold_the_pipes_are_not_waited_for() {
    let world = World::with_case();
    assert_eq!(
        outcome_with_fold(&world, r#"sleep 600 & echo $! >"$WORLD/held""#)["outcome"],
        "pass"
    );
    eventually("the child ends", || !is_alive(world.read("held").trim()));
}

#[test]
fn a_daemon_that_holds_the_pipes_is_ended_too() {
    let world = World::with_case();
    let daemon = r#"setsid -f sh -c 'echo $$ >"$WORLD/held"; exec sleep 600'; until [ -s "$WORLD/held" ]; do sleep .01; done"#;
    assert_eq!(outcome_with_fold(&world, daemon)["outcome"], "pass");
    eventually("the daemon ends", || !is_alive(world.read("held").trim()));
}

#[test]
fn under_nohup_a_closed_terminal_stops_nothing() {
    let world = World::with_case();
    world.commit("Wait", &[("src/fold", HOLD)]);
    world.write("hold", "");
    let mut nohup = world.command("nohup");
    let child = nohup
        .arg(env!("CARGO_BIN_EXE_passwatch"))
        .args(RUN)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("the command starts", || world.path("held").exists());
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    std::fs::remove_file(world.path("hold")).unwrap();
    Ran::from(child.wait_with_output().unwrap()).exits(0);
}

#[test]
fn bytes_that_are_not_utf8_and_escape_codes_are_only_text() {
    let world = World::with_case();
    world.commit("Print rubbish", &[("src/fold", r"printf '\377\376\033[2J\n' >&2; exit 1")]);
    let ran = world.run(&RUN).exits(1).prints("rejected").prints(r"\u{1b}[2J");
    assert!(!ran.stdout.contains('\x1b'));
    world.run(&["show", "seven"]).exits(0).prints("fold");
}

#[test]
fn a_newer_foreign_or_damaged_database_is_refused_and_left_untouched() {
    let world = World::with_case();
    world.run(&RUN).exits(0);
    let sound = std::fs::read(world.path(DATABASE)).unwrap();
    let with = |offset: usize, bytes: &[u8]| {
        [&sound[..offset], bytes, &sound[offset + bytes.len()..]].concat()
    };
    for (content, code, advice) in [
        (with(60, &9_u32.to_be_bytes()), 2, "upgrade passwatch"),
        (with(68, b"ELSE"), 2, "is not a passwatch database"),
        (b"just some words that are long enough".repeat(9), 4, "is damaged"),
        (sound[..sound.len() / 2].to_vec(), 4, "is damaged"),
        (with(4096, &vec![0xff; sound.len() - 4096]), 4, "is damaged"),
    ] {
        world.write(DATABASE, &content);
        world.run(&["run"]).exits(code).complains("results.db").complains(advice);
        assert!(std::fs::read(world.path(DATABASE)).unwrap() == content, "{advice}");
    }
}
