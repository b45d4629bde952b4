//! A command that writes a file keeps what a person has put there, and the file's mode and links.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Ran, World};

fn world_with_results() -> World {
    let world = World::with_case();
    world.run(&["run", "--no-snapshots"]).exits(0);
    world
}

/// Moves a file away, makes it private, and leaves a link in its place.
fn share(world: &World, file: &str) {
    fs::rename(world.path(file), world.path("shared")).unwrap();
    fs::set_permissions(world.path("shared"), Permissions::from_mode(0o640)).unwrap();
    symlink(world.path("shared"), world.path(file)).unwrap();
}

#[track_caller]
fn assert_still_shared(world: &World, file: &str, text: &str) {
    assert!(world.path(file).is_symlink() && world.read("shared").contains(text));
    assert_eq!(world.path("shared").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_report_replaces_itself_until_it_is_edited() {
    let world = world_with_results();
    let report = || world.run(&["report", "--html", "out/page.html", "--json"]).exits(0);
    report();
    share(&world, "project/out/page.html");
    world.case("eight", "8", "");
    world.run(&["run", "--no-snapshots"]).exits(0);
    let earlier = world.read("shared");
    assert_eq!(report().json()["file"], "out/page.html");
    assert_ne!(world.read("shared"), earlier);
    assert_still_shared(&world, "project/out/page.html", "<html");
    let edited = world.read("shared").replace("<html", "<!-- mine --><html");
    world.write("shared", &edited);
    for _ in 0..2 {
        assert_eq!(report().complains("stays as it is").json()["file"], "out/page~new.html");
    }
    assert_eq!(world.read("shared"), edited);
    assert_eq!(world.file_names("project/out"), ["page.html", "page~new.html"]);
}

#[test]
fn a_file_of_unknown_origin_is_copied_aside() {
    let world = world_with_results();
    for (notes, copy) in [("first", "page~old.html"), ("second", "page~old2.html")] {
        world.write("project/page.html", notes);
        world.run(&["report", "--html", "page.html"]).exits(0).complains(copy);
        assert_eq!(world.read(&format!("project/{copy}")), notes);
        assert!(world.read("project/page.html").contains("<html"));
    }
}

#[test]
fn streams_and_a_steps_summary_are_added_to() {
    let world = world_with_results();
    world.run(&["report", "--html", "/dev/stdout"]).exits(0).prints("<html");
    for (path, is_stdout) in [("/dev/stdout", true), ("out/log", false)] {
        world.write("project/out/log", "earlier\n");
        let mut command = world.passwatch(&["report", "--html", path]);
        if is_stdout {
            command
                .stdout(File::options().append(true).open(world.path("project/out/log")).unwrap());
        } else {
            command.env("GITHUB_STEP_SUMMARY", path);
        }
        Ran::from(command.output().unwrap()).exits(0);
        let log = world.read("project/out/log");
        assert!(log.starts_with("earlier\n") && log.contains("<html"));
        assert_eq!(world.file_names("project/out"), ["log"]);
    }
}

#[test]
fn an_accepted_snapshot_keeps_its_mode_and_its_link() {
    let (world, snapshot) = (World::with_case(), "project/snapshots/seven/seven@native@fold.snap");
    world.run(&["run"]).exits(1);
    world.run(&["accept"]).exits(0);
    share(&world, snapshot);
    world.commit("Drift", &[("src/fold", r#"ir="$ir drifted""#)]);
    world.run(&["run"]).exits(1);
    world.run(&["accept"]).exits(0);
    assert_still_shared(&world, snapshot, "drifted");
    assert!(world.file_names("project/snapshots").iter().all(|name| name.ends_with(".snap")));
}

#[test]
fn saving_a_case_keeps_the_configuration_with_an_edit_made_during_the_search() {
    let world = World::new();
    share(&world, "project/passwatch.toml");
    world.write("project/clang-1", "#!/bin/sh\necho '# my edit' >>\"$WORLD/shared\"\n");
    fs::set_permissions(world.path("project/clang-1"), Permissions::from_mode(0o755)).unwrap();
    world.write("project/a.c", "");
    world.run(&["blame", "--save", "a", "--", "./clang-1", "-c", "a.c"]);
    assert_still_shared(&world, "project/passwatch.toml", "# my edit");
    assert!(world.read("shared").contains("clang-1"));
}
