//! Builds get sources as a checkout would give them, through filters, attributes and submodules.

use crate::support::{WRONG_FOLD, World};

const RUN: [&str; 2] = ["run", "--no-snapshots"];
const GATE: [&str; 3] = ["gate", "--base", "main"];
const ROT13: &str = "tr a-zA-Z n-za-mN-ZA-M";

/// Git stores `src/fold` scrambled, so a build of the stored bytes does not work.
fn world_with_filter() -> World {
    let world = World::with_case();
    world.git(&["config", "filter.scramble.clean", ROT13]);
    world.write("unscramble", ROT13);
    world.git(&["config", "filter.scramble.smudge", "sh ../unscramble"]);
    world.commit("Scramble", &[(".gitattributes", "fold filter=scramble"), ("src/fold", "true")]);
    world
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_filtered_source_is_bisected_and_the_repository_is_only_read() {
    let world = world_with_filter();
    world.git(&["tag", "good"]);
    world.commit("Prepare", &[("src/idle", ": before")]);
    let culprit = world.commit("Break", &[("src/fold", WRONG_FOLD)]);
    world.commit("Tidy", &[("src/idle", ": after")]);
    let before = world.file_names("mine");
    let found = world.bisect("seven --good good --bad main --json");
    assert_eq!(found.finds(&culprit)["culprit"]["confirmed"], true);
    assert_eq!(world.file_names("mine"), before);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_filter_that_fails_or_is_unknown_is_named_and_spoils_no_later_build() {
    let world = world_with_filter();
    world.git(&["config", "filter.scramble.smudge", "false"]);
    world.run(&RUN).exits(4).complains("scramble").complains("src/fold");
    world.git(&["config", "--remove-section", "filter.scramble"]);
    world.run(&RUN).complains("src/fold needs the git filter `scramble`");
    world.git(&["checkout", "--quiet", "-b", "pull"]);
    world.commit("Edit", &[("src/fold", "ve=0")]);
    world.run(&GATE).exits(2).complains("src/fold changes between").complains("`scramble`");
    world.run(&[&RUN[..], &["--rev", "pull"]].concat());
    world.git(&["config", "filter.scramble.smudge", ROT13]);
    world.run(&[&RUN[..], &["--rev", "pull"]].concat()).exits(1).prints("wrong");
    world.run(&RUN).exits(0);
}

#[test]
fn line_ends_and_ids_follow_the_attributes_of_the_revision_that_is_built() {
    let world = World::with_case();
    world.configure("build = '", r#"build = 'cp "doc é/notes" "$WORLD/seen"; "#);
    let attributes = ("doc é/.gitattributes", "notes ident eol=crlf");
    let converted = world.commit("Convert", &[attributes, ("doc é/notes", "$Id$\n")]);
    let id = world.git(&["rev-parse", "HEAD:doc é/notes"]);
    let plain = world.commit("Stop", &[(attributes.0, ""), ("src/idle", ": later")]);
    for (revision, seen) in [(converted, format!("$Id: {id} $\r\n")), (plain, "$Id$\n".into())] {
        world.run(&[&RUN[..], &["--rev", &revision]].concat()).exits(0);
        assert_eq!(world.read("seen"), seen);
    }
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_move_of_a_nested_submodule_is_refused_until_that_is_cloned() {
    let world = World::with_case();
    let git = |folder, line: &str| {
        let local = ["-c", "protocol.file.allow=always"].into_iter();
        world.git_in(folder, &Vec::from_iter(local.chain(line.split(' '))))
    };
    git("mine", "clone --quiet . ../inner");
    git("mine", "clone --quiet . ../outer");
    git("outer", "remote remove origin");
    git("outer", "submodule --quiet add ../inner inner");
    git("outer", "commit --quiet --message Nest");
    git("mine", "submodule --quiet add ../outer outer");
    world.commit("Use the libraries", &[]);
    world.configure("paths = [\"src\"]", "");
    world.configure("\"$OUT/\"'", r#""$OUT/"; cp outer/inner/src/fold "$OUT/" || :'"#);
    world.run(&RUN).exits(0).complains("the submodule outer/inner is not cloned");
    world.write("inner/src/fold", WRONG_FOLD);
    git("inner", "commit --quiet --all --message Break");
    git("outer/inner", "pull --quiet");
    git("outer", "commit --quiet --all --message Move");
    git("mine/outer", "pull --quiet");
    git("mine", "checkout --quiet -b pull");
    world.commit("Move", &[]);
    world.run(&GATE).exits(2).complains("outer/inner changes between");
    world.run(&[&RUN[..], &["--rev", "pull"]].concat()).exits(0);
    git("mine", "submodule --quiet update --init --recursive");
    world.run(&GATE).exits(1).prints("Move");
}
