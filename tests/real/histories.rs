//! The histories that `ci/history` makes.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use crate::support::{Project, commit, finish, git, history, repository};

/// A commit's id covers all its ancestors. These change only when a recipe does.
const TIPS: &[(&str, &str, &str)] = &[
    ("mesa", "pin", "e08aa0eb2985fb488003c05d064905c2f26282c7"),
    ("mesa", "pr/good", "8ac7e6a67ee201a47321e5075da0f3a34350d7ec"),
    ("mesa", "pr/bad", "f65bf711295584e8a778809c1fba6d8200cf5af8"),
    #[cfg(feature = "wide-tests")]
    ("spidermonkey", "pin", "a60ceab4cdfcb3c4f525c9ba227e0da00291b8a7"),
];

#[test]
fn every_machine_has_the_same_commit_ids() {
    for &(compiler, revision, id) in TIPS {
        assert_eq!(commit(compiler, revision), id, "{revision} of {compiler}");
    }
}

#[test]
fn each_history_is_long_and_has_a_merge() {
    for (compiler, ..) in TIPS.iter().filter(|(_, revision, _)| *revision == "pin") {
        let count =
            |kind| git(&history(compiler), &["rev-list", kind, "upstream..pin"]).lines().count();
        assert!(count("--no-merges") >= 200, "{compiler}");
        assert!(count("--merges") >= 1, "{compiler}");
    }
}

#[test]
fn the_users_settings_change_no_commit_id() {
    let home = Project::empty();
    home.write(
        ".gitconfig",
        "[core]\nautocrlf = true\nfileMode = false\n[commit]\ngpgSign = true\n",
    );
    home.write(".config/git/attributes", "*.c ident\n");
    let usual = history("mesa").canonicalize().unwrap();
    symlink(usual.join("../../sources"), home.path("sources")).unwrap();

    let mut make = Command::new("sh");
    make.args(["-c", "umask 077 && exec ci/history mesa"]).current_dir(repository());
    make.env("PASSWATCH_CI_CACHE", home.path("")).env("HOME", home.path(""));
    make.envs([("TZ", "Asia/Kathmandu"), ("LC_ALL", "C.UTF-8"), ("GIT_AUTHOR_NAME", "another")]);
    let made = finish(&mut make, 0).stdout;

    assert!(Path::new(made.trim()).starts_with(home.path("")), "{made}");
    assert_eq!(git(Path::new(made.trim()), &["show-ref"]), git(&usual, &["show-ref"]));
}
