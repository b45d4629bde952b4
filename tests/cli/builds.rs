//! Builds: what is cached, what is shared, and what the work tree holds.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::support::{HEALTHY_FOLD, Ran, WRONG_FOLD, World};

const BUILD_STEP: &str = r#"cp src/* "$OUT/""#;

fn run(world: &World, more: &[&str]) -> Ran {
    world.run(&[&["run", "--no-snapshots"], more].concat())
}

fn patch_to(world: &World, file: &str, content: &str) -> String {
    world.write(&format!("mine/{file}"), content);
    let patch = world.git(&["diff"]) + "\n";
    world.git(&["checkout", "--", file]);
    patch
}

#[test]
fn commits_that_change_nothing_under_paths_share_a_build() {
    let world = World::with_case();
    let first = world.git(&["rev-parse", "HEAD"]);
    run(&world, &[]).exits(0);
    world.commit("Write docs", &[("README", "words")]);
    run(&world, &[]).exits(0).prints(&format!("shares the build of {first:.10}"));
    let last = world.commit("Tidy", &[("src/idle", ": nothing")]);
    run(&world, &[]).exits(0);
    assert_eq!(world.builds(), [first, last]);
}

#[test]
fn the_command_its_files_and_the_toolchain_are_part_of_the_key() {
    let world = World::with_case();
    world.write("project/tools/script", "1");
    world.write("project/version", "1");
    world.configure("paths =", "files = ['tools']\ntoolchain = 'cat version'\npaths =");
    let edits: [&dyn Fn(); 4] = [
        &|| (),
        &|| world.write("project/tools/script", "2"),
        &|| world.write("project/version", "2"),
        &|| world.configure(BUILD_STEP, r#"cp -p src/* "$OUT/""#),
    ];
    for (earlier, edit) in edits.iter().enumerate() {
        edit();
        run(&world, &[]).exits(0);
        run(&world, &[]).exits(0);
        assert_eq!(world.builds().len(), earlier + 1);
    }
    std::fs::remove_file(world.path("project/version")).unwrap();
    run(&world, &[]).exits(4).complains("`toolchain` command of mine failed");
}

#[test]
fn a_failed_build_is_retried_from_a_clean_tree_and_then_remembered() {
    let world = World::with_case();
    run(&world, &[]).exits(0);
    world.commit("Break the build", &[("src/broken", "missing semicolon")]);
    run(&world, &[]).exits(1).prints("build-failed").prints("missing semicolon");
    assert_eq!(world.builds().len(), 3);
    std::fs::remove_dir_all(world.path("project/.passwatch")).unwrap();
    run(&world, &[]).exits(1).prints("missing semicolon");
    assert_eq!(world.builds().len(), 3);
    run(&world, &["--rebuild"]).exits(1);
    assert_eq!(world.builds().len(), 5);
}

#[test]
fn the_work_tree_is_incremental_until_a_rebuild() {
    let world = World::with_case();
    let record = r#"{ [ ! -e stamp ] || find src -type f -newer stamp; ls src | wc -l; } >"$WORLD/seen"; sleep .02; touch stamp; "#;
    world.configure("build = '", &format!("incremental = 'trusted'\nbuild = '{record}"));
    world.commit("Add a spare", &[("src/spare", "")]);
    run(&world, &[]).exits(0);
    world.git(&["rm", "--quiet", "src/spare"]);
    world.commit("Tidy", &[("src/idle", ": nothing")]);
    run(&world, &[]).exits(0);
    assert_eq!(world.read("seen"), "src/idle\n6\n");
    run(&world, &["--rebuild"]).exits(0);
    assert_eq!(world.read("seen"), "6\n");
}

#[test]
fn a_source_that_a_build_changed_is_put_back() {
    let world = World::with_case();
    world.configure(BUILD_STEP, &format!("{BUILD_STEP} && echo ir=0 >src/fold"));
    run(&world, &[]).exits(0);
    world.commit("Tidy", &[("src/idle", ": nothing")]);
    run(&world, &[]).exits(0);
}

#[test]
fn git_describes_the_revision_inside_a_build() {
    let world = World::with_case();
    world.git(&["tag", "--annotate", "--message", "One", "v1"]);
    world.configure("build = '", r#"build = 'git describe --dirty >"$WORLD/seen"; "#);
    run(&world, &[]).exits(0);
    assert_eq!(world.read("seen"), "v1\n");
}

#[test]
fn uncommitted_edits_are_tested_and_the_repository_is_never_written_to() {
    let world = World::with_case();
    world.write("project/fix.patch", patch_to(&world, "src/idle", ": patched\n"));
    world.configure("paths =", "patches = ['fix.patch']\npaths =");
    world.write("mine/src/pipeline", "parse extra\n");
    world.write("mine/src/extra", WRONG_FOLD);
    let state = || -> BTreeMap<PathBuf, SystemTime> {
        let entries = walkdir::WalkDir::new(world.path("mine"))
            .into_iter()
            .flatten()
            .map(|entry| entry.into_path());
        entries.map(|path| (path.clone(), path.metadata().unwrap().modified().unwrap())).collect()
    };
    let before = state();
    run(&world, &["--rev", "WORKTREE"]).exits(1).prints("666");
    run(&world, &["--rev", "WORKTREE"]).exits(1);
    run(&world, &[]).exits(0);
    assert_eq!(state(), before);
    assert_eq!(world.builds().len(), 2);
    world.write("mine/src/extra", HEALTHY_FOLD);
    run(&world, &["--rev", "WORKTREE"]).exits(0);
}

#[test]
fn a_build_that_the_user_has_is_run_anew_each_time() {
    let world = World::with_case();
    run(&world, &["--build-dir", "../mine/src"]).exits(0);
    world.write("mine/src/fold", WRONG_FOLD);
    run(&world, &["--build-dir", "../mine/src"]).exits(1);
    assert!(world.builds().is_empty());
    run(&world, &["--build-dir", "nowhere"]).exits(2).complains("nowhere is no folder");
}

#[test]
fn own_files_are_no_part_of_the_key_when_the_project_is_the_repository() {
    let world = World::with_case();
    world.configure("repo = \"../mine\"", "repo = \".\"");
    world.configure("paths = [\"src\"]", "");
    for name in ["passwatch.toml", "cases"] {
        std::fs::rename(
            world.path(&format!("project/{name}")),
            world.path(&format!("mine/{name}")),
        )
        .unwrap();
    }
    let inside = |args: &[&str]| {
        Ran::from(world.passwatch(args).current_dir(world.path("mine/src")).output().unwrap())
    };
    inside(&["run", "--rev", "WORKTREE"]).exits(1);
    inside(&["accept"]).exits(0);
    world.commit("Watch passes", &[]);
    inside(&["run"]).exits(0);
    inside(&["run", "--rev", "WORKTREE"]).exits(0);
    assert_eq!(world.builds().len(), 1);
}

#[test]
fn eras_change_the_command_patch_a_break_and_skip_a_range() {
    let world = World::with_case();
    let bad = world.commit("Break folding", &[("src/fold", "ir=1\n")]);
    world.write(
        "project/fix.patch",
        format!("\u{feff}{}", patch_to(&world, "src/fold", ":\n").replace('\n', "\r\n")),
    );
    let unbuildable = world.commit("Start moving", &[("src/idle", ": 1")]);
    world.git(&["mv", "src", "source"]);
    let moved = world.commit("Finish moving", &[("source/fold", ":")]);
    let eras = format!(
        "[[compiler.mine.era]]\npatches = ['fix.patch']\n\
         [[compiler.mine.era]]\nfrom = '{unbuildable}'\nuntil = '{moved}'\nbroken = true\n\
         [[compiler.mine.era]]\nfrom = '{moved}'\nbuild = 'cp source/* \"$OUT\"'\n[target.native]"
    );
    world.configure("[target.native]", &eras);
    run(&world, &["--rev", "start", "--rev", &bad, "--rev", &moved]).exits(0);
    run(&world, &["--rev", &unbuildable]).exits(1).prints("marks it as broken");
    assert!(!world.builds().contains(&unbuildable));
}

#[test]
fn a_patch_that_does_not_fit_fails_the_build_and_one_that_is_no_patch_is_refused() {
    let world = World::with_case();
    world.write("project/fix.patch", patch_to(&world, "src/idle", ": patched\n"));
    world.configure("paths =", "patches = ['fix.patch']\npaths =");
    world.commit("Rewrite", &[("src/idle", "true")]);
    run(&world, &[]).exits(1).prints("fix.patch does not apply");
    world.write("project/fix.patch", "words");
    run(&world, &[]).exits(2).complains("fix.patch is no patch");
}

#[test]
fn a_submodule_is_checked_out_at_the_recorded_commit() {
    let world = World::with_case();
    world.git(&["clone", "--quiet", ".", "../library"]);
    world.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "--quiet",
        "add",
        "../library",
        "library",
    ]);
    let good = world.commit("Use the library", &[]);
    world.write("mine/library/src/fold", WRONG_FOLD);
    world.configure("paths = [\"src\"]", "paths = [\"library/src\"]");
    world.configure(BUILD_STEP, r#"cp library/src/* "$OUT/""#);
    run(&world, &["--rev", "WORKTREE"]).exits(1).prints("666");
    world.git_in("mine/library", &["commit", "--quiet", "--all", "--message", "Break folding"]);
    world.commit("Update the library", &[]);
    run(&world, &[]).exits(1).prints("666");
    run(&world, &["--rev", &good]).exits(0);
}

#[test]
fn a_revision_applies_to_each_compiler_that_has_it() {
    let world = World::with_case();
    let released = "[compiler.old]\nreleases = ['1', '2; exit 9']\nbuild = 'echo \"$REV\" >\"$OUT/name\"'\n\
                    [target.old]\ncompiler = 'old'\nrun = 'cat \"$BUILD/name\"'\n[dialect.mine]";
    world.configure("[dialect.mine]", released);
    world.write(
        "project/cases/seven/case.toml",
        "input = 'input'\ntargets = ['native', 'old']\nexpect.stdout = \"1\\n\"",
    );
    run(&world, &["--rev", "1"]).exits(0).prints("old at 1: 1 passed");
    run(&world, &["--compiler", "old"]).exits(1).prints(r#""2; exit 9\n""#);
    run(&world, &["--rev", "3"])
        .exits(2)
        .complains("mine has no commit `3`")
        .complains("unknown release `3`");
    assert!(world.builds().is_empty());
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_build_that_hangs_fails_at_its_timeout() {
    let world = World::with_case();
    world.configure("build = '", "build_timeout = 1\nbuild = 'sleep 600; ");
    run(&world, &[]).exits(1).prints("stopped at `build_timeout`");
}

#[test]
fn what_a_failed_build_left_is_not_built_upon_unless_the_tool_is_resumable() {
    for (setting, code) in [("", 0), ("resumable = true\n", 1)] {
        let world = World::with_case();
        let trusting = r#"build = '{ [ -e made ] || { echo ir=0 >made; [ ! -e src/broken ] && cp src/fold made; }; } && cp src/* "$OUT" && cp made "$OUT/fold"' #"#;
        world.configure("build = '", &format!("{setting}incremental = 'trusted'\n{trusting}"));
        world.commit("Break the build", &[("src/broken", "")]);
        run(&world, &[]).exits(1).prints("build-failed");
        run(&world, &["--rev", "start"]).exits(code);
    }
}

#[test]
fn a_revision_that_lacks_its_own_script_does_not_build() {
    let world = World::with_case();
    world.configure("build = '", "build = './configure || exit; ");
    run(&world, &[]).exits(1).prints("build-failed");
}

#[test]
fn two_projects_do_not_share_a_release_that_each_takes_from_its_own_folder() {
    let world = World::new();
    for name in ["one", "two"] {
        let config = "[compiler.c]\nreleases = ['1']\nbuild = 'cp \"$PROJECT/name\" \"$OUT\"'\n[target.t]\ncompiler = 'c'\nrun = 'cat \"$BUILD/name\"'";
        world.write(&format!("{name}/passwatch.toml"), config);
        world.write(&format!("{name}/name"), name);
        world.write(
            &format!("{name}/cases/a/case.toml"),
            format!("input = 'case.toml'\ntargets = ['t']\nexpect.stdout = '{name}'"),
        );
        Ran::from(world.passwatch(&["run"]).current_dir(world.path(name)).output().unwrap())
            .exits(0);
    }
}
