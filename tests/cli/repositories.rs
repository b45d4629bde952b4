//! Repositories of the kinds that large projects have: partial, grafted, or with SHA-256 ids.

use crate::support::{WRONG_FOLD, World};

const WHOLE: &str = "seven --good start --bad main --json";

fn partial_clone(world: &World, filter: &str) {
    world.git(&["config", "uploadpack.allowFilter", "true"]);
    let origin = format!("file://{}", world.path("mine").display());
    world.git(&["clone", "--quiet", "--no-checkout", filter, &origin, "../partial"]);
    world.configure("../mine", "../partial");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn blobless_and_treeless_clones_are_bisected_and_only_read() {
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let world = World::with_case();
        let ids = world.grow(12, &[(4, "src/fold", WRONG_FOLD)]);
        partial_clone(&world, filter);
        let before = world.file_names("partial");
        assert_eq!(world.bisect(WHOLE).finds(&ids[4])["culprit"]["confirmed"], true);
        assert_eq!(world.file_names("partial"), before, "{filter}");
    }
}

#[test]
fn a_remote_that_is_away_is_an_error_and_leaves_no_verdict() {
    let world = World::with_case();
    partial_clone(&world, "--filter=blob:none");
    std::fs::rename(world.path("mine"), world.path("away")).unwrap();
    world.run(&["run"]).exits(4).complains("partial clone").complains("fetch origin");
    std::fs::rename(world.path("away"), world.path("mine")).unwrap();
    world.run(&["run", "--no-snapshots"]).exits(0);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_repository_with_sha_256_ids_is_bisected() {
    let world = World::with_case();
    std::fs::remove_dir_all(world.path("mine/.git")).unwrap();
    world.git(&["init", "--quiet", "--initial-branch=main", "--object-format=sha256"]);
    world.commit("Start", &[]);
    world.git(&["tag", "start"]);
    let ids = world.grow(6, &[(4, "src/fold", WRONG_FOLD)]);
    assert_eq!(ids[4].len(), 64);
    world.bisect(WHOLE).finds(&ids[4]);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_replace_ref_joins_two_histories() {
    let world = World::with_case();
    let ids = world.grow(6, &[(4, "src/fold", WRONG_FOLD)]);
    let imported = world.git(&["commit-tree", "-m", "Import", "main^{tree}"]);
    world.git(&["reset", "--quiet", "--hard", &imported]);
    world.grow(2, &[]);
    world.git(&["replace", "--graft", &imported, &ids[6]]);
    world.bisect(WHOLE).finds(&ids[4]);
}
