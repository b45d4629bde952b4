//! Builds that others made, from a store on the local disk.

use serde_json::json;

use crate::bisect_support::assert_note;
use crate::support::{WRONG_FOLD, World};

const WHOLE: &str = "seven --good start --bad main --json --revert never";
const PREBUILT: &str = r#"[compiler.mine.prebuilt]
list = 'ls "$WORLD/store"'
fetch = 'tar -xf "$WORLD/store/$REV.tar" -C "$OUT"'

[target.native]"#;

/// Commit 19 of 32 breaks the case, and every `stride`th commit has a download.
fn world_with_downloads(stride: usize) -> (World, Vec<String>) {
    let world = World::with_case();
    world.configure("[target.native]", PREBUILT);
    let ids = world.grow(32, &[(19, "src/fold", WRONG_FOLD)]);
    std::fs::create_dir(world.path("store")).unwrap();
    for id in ids.iter().step_by(stride) {
        world.git(&["archive", "--output", &format!("../store/{id}.tar"), &format!("{id}:src")]);
    }
    (world, ids)
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn only_the_last_gap_between_downloads_is_built() {
    let (world, ids) = world_with_downloads(8);
    let bisection = world.bisect(WHOLE).finds(&ids[19]);
    assert_eq!(bisection["culprit"]["confirmed"], true);
    assert!(bisection["cost"]["downloads"].as_u64().unwrap() >= 3, "{bisection:#}");
    assert!(world.builds().iter().all(|built| ids[17..24].contains(built)));
}

#[test]
fn an_edge_between_two_downloads_needs_no_build_and_is_not_confirmed() {
    let (world, ids) = world_with_downloads(1);
    let bisection = world.bisect(WHOLE).finds(&ids[19]);
    assert_eq!(json!([bisection["culprit"]["confirmed"], world.builds()]), json!([false, []]));
    assert_note(&bisection, "downloads alone");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_failed_download_is_no_verdict() {
    let (world, ids) = world_with_downloads(8);
    [16, 24].iter().for_each(|&at| world.write(&format!("store/{}.tar", ids[at]), "cut short"));
    let bisection = world.bisect(WHOLE).complains("says nothing of the commit").finds(&ids[19]);
    assert!(!bisection["probes"].to_string().contains("skip"), "{bisection:#}");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_download_that_was_built_wrongly_convicts_no_commit() {
    let (world, ids) = world_with_downloads(8);
    let wrong = std::fs::read(world.path(&format!("store/{}.tar", ids[24]))).unwrap();
    world.write(&format!("store/{}.tar", ids[16]), wrong);
    assert_eq!(world.bisect(WHOLE).finds(&ids[19])["culprit"]["confirmed"], true);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_stale_download_of_the_bad_end_does_not_end_the_search_and_can_be_forgotten() {
    for arguments in [WHOLE, &WHOLE["seven ".len()..]] {
        let (world, ids) = world_with_downloads(8);
        let [stale, right] = [0, 32].map(|at| world.path(&format!("store/{}.tar", ids[at])));
        std::fs::copy(stale, right).unwrap();
        world.bisect(arguments).finds(&ids[19]);
        world.run(&["forget", "--rev", "main", "--build"]).exits(0);
        let passing = "SELECT count(*) FROM outcomes WHERE subject = 'Change 32'";
        assert_eq!(world.query::<i64>(passing), 0);
    }
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_download_does_not_stand_in_for_a_cure_that_was_undone_before_it() {
    let world = World::with_case();
    world.configure("[target.native]", PREBUILT);
    let folds = ["ir=666", "ir=666\nir=7", "ir=666\nir=7\nir=0"];
    let ids = world.grow(
        12,
        &[(2, "src/fold", folds[0]), (6, "src/fold", folds[1]), (9, "src/fold", folds[2])],
    );
    std::fs::create_dir(world.path("store")).unwrap();
    for id in [0, 4, 12].map(|at| &ids[at]) {
        world.git(&["archive", "--output", &format!("../store/{id}.tar"), &format!("{id}:src")]);
    }
    assert!(world.bisect(WHOLE).exits(0).culprits().contains(&ids[9]));
}
