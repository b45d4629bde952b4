//! `passwatch gc`.

use std::process::Stdio;

use crate::support::{Ran, World, eventually};

/// Three builds of 1 MiB each, made oldest first. The pin is the first.
fn world_with_builds() -> (World, Vec<String>) {
    let world = World::with_case();
    world.configure("build = '", r#"build = 'head -c 1048576 /dev/urandom >"$OUT/ballast"; "#);
    let ids: Vec<String> = (0..3)
        .map(|number| world.commit("Tidy", &[("src/idle", &format!(": {number}"))]))
        .collect();
    world.configure("pin = \"main\"", &format!("pin = \"{}\"", ids[0]));
    ids.iter().for_each(|id| run_at(&world, id));
    (world, ids)
}

fn run_at(world: &World, id: &str) {
    world.run(&["run", "--no-snapshots", "--fresh", "--rev", id]).exits(0);
}

#[test]
fn the_least_recently_used_build_goes_first_and_the_pin_stays() {
    let (world, ids) = world_with_builds();
    run_at(&world, &ids[1]);
    assert_eq!(
        world.run(&["gc", "--max-size", "2.5MiB", "--json"]).exits(0).json()["removed_builds"],
        1
    );
    ids.iter().for_each(|id| run_at(&world, id));
    assert_eq!(world.builds()[3..], ids[2..]);
}

#[test]
fn what_is_in_use_or_not_ours_is_never_removed() {
    let (world, ids) = world_with_builds();
    let strangers = [
        "cache/notes",
        "cache/builds/mine/file",
        "cache/builds/0123456789abcdef0123456789abcdef/file",
        "cache/trees/a/b/file",
        "cache/files/thesis",
        "cache/copies/holiday",
        "cache/scripts/20240101/backup",
        "cache/repositories/deadbeef/HEAD",
        "tmp/passwatch-notes/file",
    ];
    strangers.iter().for_each(|name| world.write(name, "keep"));
    let wait = r#"touch "$WORLD/held"; until [ -e "$WORLD/go" ]; do sleep .02; done; "#;
    world.configure("compile = '", &format!("compile = '{wait}"));
    let mut running = world
        .passwatch(&["run", "--no-snapshots", "--rev", &ids[2]])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the case starts", || world.path("held").exists());
    let collected = world.run(&["gc", "--max-size", "0", "--json"]);
    world.write("go", "");
    assert!(running.wait().unwrap().success());
    let collected = collected.exits(0).json();
    assert_eq!(
        [&collected["removed_builds"], &collected["removed_trees"], &collected["pinned_or_in_use"]],
        [1, 1, 2]
    );
    assert!(strangers.iter().all(|name| world.read(name) == "keep"));
    run_at(&world, &ids[1]);
}

#[test]
fn a_pin_is_kept_wherever_gc_is_run_until_its_project_is_gone() {
    let (world, _) = world_with_builds();
    let removed = || {
        let output = world
            .passwatch(&["gc", "--max-size", "0", "--json"])
            .current_dir(world.path("tmp"))
            .output();
        Ran::from(output.unwrap()).exits(0).json()["removed_builds"].clone()
    };
    assert_eq!(removed(), 2);
    std::fs::remove_file(world.path("project/passwatch.toml")).unwrap();
    assert_eq!(removed(), 1);
}

#[test]
fn copies_and_leftovers_are_counted_and_removed() {
    let world = World::new();
    world.write("mine/data", vec![1; 1 << 20]);
    world.git(&["replace", "--graft", &world.commit("Second", &[])]);
    world.write("mine/untracked", vec![2; 1 << 20]);
    let mut bisect = world.passwatch(&["bisect", "--good", "start", "--", "sh", "-c", "exit 200"]);
    bisect.current_dir(world.path("mine")).output().unwrap();
    let leftovers = [
        "cache/files/0123456789abcdef0123456789abcdef-100755",
        "tmp/passwatch-killed/passwatch.lock",
    ];
    leftovers.iter().for_each(|name| world.write(name, "x"));
    let collect = |size| world.run(&["gc", "--json", "--max-size", size]).exits(0).json();
    let first = collect("1GiB");
    assert!(first["kept_bytes"].as_u64().unwrap() > 1 << 20, "{first}");
    assert_eq!(first["removed_copies"], leftovers.len());
    assert!(leftovers.iter().all(|name| !world.path(name).exists()));
    let second = collect("0");
    assert_eq!([&second["removed_copies"], &second["kept_bytes"]], [2, 0]);
    assert_eq!([&first["removed_databases"], &second["removed_databases"]], [0, 1]);
    let left = world.file_names("cache");
    assert!(!left.iter().any(|name| name == "untracked" || name == "grafts"), "{left:?}");
}
