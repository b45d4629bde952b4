//! Bisecting histories of every shape: merges, releases, submodules, and partial clones.

use serde_json::json;

use crate::bisect_support::{assert_note, sorted};
use crate::support::{HEALTHY_FOLD, WRONG_FOLD, World};

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_culprit_on_a_branch_is_found_inside_its_merge() {
    let world = World::with_case();
    world.git(&["checkout", "--quiet", "-b", "side"]);
    let culprit = world.commit("Fold more", &[("src/fold", WRONG_FOLD)]);
    let side = world.commit("Say so", &[("news", "more")]);
    world.git(&["checkout", "--quiet", "main"]);
    let good = world.grow(3, &[]).remove(2);
    world.git(&["merge", "--quiet", "--no-edit", "side"]);
    let merge = world.grow(3, &[]).remove(0);

    let ends = format!("seven --good {good} --bad main --json");
    assert_note(&world.bisect(&format!("{ends} --first-parent")).finds(&merge), "--inside");
    world.bisect(&format!("{ends} --first-parent --inside")).finds(&culprit);
    world.bisect(&ends).finds(&culprit);
    // The good end is no ancestor of this bad end.
    world.bisect(&format!("seven --good {good} --bad {side} --json")).finds(&culprit);
}

#[test]
fn a_failing_merge_base_has_no_culprit() {
    let world = World::with_case();
    world.commit("Fold more", &[("src/fold", WRONG_FOLD)]);
    world.git(&["checkout", "--quiet", "-b", "stable"]);
    world.git(&["revert", "--no-edit", "HEAD"]);
    world.git(&["checkout", "--quiet", "main"]);
    world.grow(3, &[]);
    let bisection = world.bisect("seven --good stable --bad main --json").exits(3).only_bisection();
    assert_eq!(bisection["status"], "no-culprit");
    assert_note(&bisection, "merge base");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn stepping_back_over_a_cure_still_explains_the_bad_end() {
    let world = World::with_case();
    let edits = [
        (10, "src/fold", WRONG_FOLD),
        (30, "src/fold", HEALTHY_FOLD),
        (35, "src/fold", WRONG_FOLD),
    ];
    let ids = world.grow(40, &edits);
    assert!(world.bisect("seven --json").exits(0).culprits().contains(&ids[35]));
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn with_no_good_end_it_steps_back() {
    let world = World::with_case();
    let ids = world.grow(300, &[(250, "src/fold", WRONG_FOLD)]);
    let bisection = world.bisect("seven --json").finds(&ids[250]);
    assert_eq!(bisection["window"]["source"], "steps");
    assert_eq!(world.builds(), [300, 284, 220, 250, 249, 300].map(|number| ids[number].clone()));
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn steps_back_go_past_commits_that_do_not_build() {
    let world = World::with_case();
    let ids = world.grow(
        40,
        &[(9, "src/fold", WRONG_FOLD), (23, "src/broken", "oops"), (25, "src/broken", "")],
    );
    world.bisect("seven --json").finds(&ids[9]);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn steps_back_start_from_the_oldest_release_that_fails() {
    let (world, ids) = with_releases(&[(2, "src/fold", WRONG_FOLD)], TAGS);
    let bisection = world.bisect("seven --json").finds(&ids[2]);
    assert_eq!(bisection["window"]["new"]["id"], ids[5]);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn several_builds_a_round_find_the_same_commit() {
    let world = World::with_case();
    world.configure("dialect = \"mine\"\n", "");
    let ids = world.grow(40, &[(21, "src/fold", WRONG_FOLD)]);
    world.bisect("seven --good start --parallel 3 --launcher env --json").finds(&ids[21]);
}

#[test]
fn uncommitted_edits_can_be_the_bad_end() {
    let world = World::with_case();
    world.grow(2, &[]);
    world.write("mine/src/fold", WRONG_FOLD);
    world.bisect("seven --good start --bad WORKTREE --json").finds("WORKTREE");
}

/// Releases 1 to 5 are folders, each a copy of the source at its tag.
fn with_releases(edits: &[(usize, &str, &str)], keys: &str) -> (World, Vec<String>) {
    let world = World::with_case();
    let ids = world.grow(25, edits);
    for release in 1..=5 {
        world.git(&["tag", &format!("v{release}"), &ids[release * 5]]);
        world.git(&[
            "clone",
            "--quiet",
            "--branch",
            &format!("v{release}"),
            ".",
            &format!("../release-{release}"),
        ]);
    }
    let releases = "[compiler.shipped]\nreleases = ['1', '2', '3', '4', '5']\nbuild = 'cp \"$WORLD/release-$REV\"/src/* \"$OUT\"'";
    world.configure("[target.native]", &format!("{releases}\n{keys}\n[target.native]"));
    (world, ids)
}

const TAGS: &str = "source = 'mine'\ntags = { 1 = 'v1', 2 = 'v2', 3 = 'v3', 4 = 'v4', 5 = 'v5' }";

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn every_release_is_tested_and_every_edge_reported() {
    let edits = [(7, "src/fold", WRONG_FOLD), (17, "src/fold", ":"), (22, "src/fold", WRONG_FOLD)];
    let (world, _) = with_releases(&edits, "");
    world.configure("compiler = \"mine\"", "compiler = \"shipped\"");
    world.bisect("seven --every").exits(0).prints("wrong-output  2, 3, 5\n");
    assert_eq!(world.bisect("seven --every --json").culprits(), sorted(["2", "5"]));
    world.bisect("seven --fix --bad 2 --good 4 --json").finds("4");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn prebuilt_releases_narrow_the_window_before_any_build() {
    let (world, ids) = with_releases(&[(13, "src/fold", WRONG_FOLD)], TAGS);
    let bisection = world.bisect("seven --good start --bad main --json").finds(&ids[13]);
    assert_eq!(
        json!([bisection["window"]["old"]["id"], bisection["window"]["size"]]),
        json!([ids[10], 5])
    );
    assert!(world.builds().iter().all(|built| ids[10..=15].contains(built)));

    world.configure("compiler = \"mine\"", "compiler = \"shipped\"");
    assert_note(
        &world.bisect("seven --good 1 --bad 5 --json").finds(&ids[13]),
        "after 2 and is in 3",
    );
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_moved_submodule_is_named_and_can_be_searched() {
    let world = World::with_case();
    world.configure("paths = [\"src\"]", "paths = [\"src\", \"lib\"]");
    world.configure("cp src/* ", "cp src/* lib/fold ");
    world.configure("cp src/* ", "rm src/fold && cp src/* ");
    world.write("mine/lib/fold", ":");
    let commit_in_library = |file: &str, text: &str| {
        world.write(&format!("mine/lib/{file}"), text);
        world.git_in("mine/lib", &["add", "--all"]);
        world.git_in("mine/lib", &["commit", "--quiet", "--message", file]);
        world.git_in("mine/lib", &["rev-parse", "HEAD"])
    };
    world.git_in("mine/lib", &["init", "--quiet"]);
    commit_in_library("fold", ":");
    let good = world.commit("Add the library", &[]);
    commit_in_library("before", "1");
    let culprit = commit_in_library("fold", WRONG_FOLD);
    commit_in_library("after", "2");
    let moved = world.commit("Update the library", &[]);
    world.commit("Say so", &[("news", "updated")]);
    let bisection = world.bisect(&format!("seven --good {good} --json")).finds(&moved);
    assert_note(&bisection, "moves the submodule lib");
    let inside = world.bisect(&format!("seven --good {good} --inside --json")).finds(&culprit);
    assert_eq!(inside["passes"], json!(["fold"]));
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_shallow_clone_works_or_gets_its_cure() {
    let world = World::with_case();
    let ids = world.grow(12, &[(4, "src/fold", WRONG_FOLD)]);
    let origin = format!("file://{}", world.path("mine").display());
    world.git(&["clone", "--quiet", "--depth=3", &origin, "../shallow"]);

    world.configure("../mine", "../shallow");
    world.bisect("seven --good start").exits(2).complains("fetch --unshallow");
    world.bisect("seven").exits(2).complains("fetch --unshallow");
    world.git_in("shallow", &["fetch", "--quiet", "--deepen=7"]);
    world.bisect(&format!("seven --good {} --json", ids[3])).finds(&ids[4]);
}
