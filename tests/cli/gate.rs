//! `passwatch gate`.

use serde_json::{Value, json};

use crate::support::{CRASH, HEALTHY_FOLD, Ran, WRONG_FOLD, World};

const GATE: [&str; 5] = ["gate", "--base", "main", "--head", "HEAD"];
const OTHER_FOLD: &str = r#"ir="$ir refolded""#;

/// Three commits on a branch. The middle one, which is returned, makes the change.
fn pull_request(world: &World, subject: &str, change: &[(&str, &str)]) -> String {
    world.git(&["checkout", "--quiet", "-B", "pull", "main"]);
    world.commit("Prepare", &[("src/idle", ": before")]);
    let culprit = world.commit(subject, change);
    world.commit("Tidy", &[("src/idle", ": after")]);
    culprit
}

fn gate(world: &World, code: i32) -> Value {
    world.run(&[&GATE[..], &["--json"]].concat()).exits(code).json()
}

/// How many entries the regressions, fixes, known and flaky lists have.
fn sizes(document: &Value) -> [usize; 4] {
    ["regressions", "fixes", "known", "flaky"].map(|key| document[key].as_array().unwrap().len())
}

pub fn world_with_snapshots() -> World {
    let world = World::with_case();
    world.run(&["run"]).exits(1);
    world.run(&["accept"]).exits(0);
    world
}

#[test]
fn a_harmless_branch_passes_against_the_merge_base_and_its_stored_results() {
    let world = world_with_snapshots();
    pull_request(&world, "Document", &[("README", "words")]);
    world.git(&["checkout", "--quiet", "main"]);
    world.commit("Break folding after the branch", &[("src/fold", WRONG_FOLD)]);
    world.git(&["checkout", "--quiet", "pull"]);
    let document = gate(&world, 0);
    assert_eq!((sizes(&document), &document["builds"]), ([0; 4], &json!(1)));
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn new_failures_come_with_their_commit_and_pass_under_one_cause() {
    let world = World::with_case();
    world.case("eight", "8", "");
    let culprit = pull_request(&world, "Fold faster", &[("src/fold", WRONG_FOLD)]);
    let document = gate(&world, 1);
    assert_eq!(sizes(&document), [2, 0, 0, 0]);
    for regression in document["regressions"].as_array().unwrap() {
        let found = json!([
            regression["reason"],
            regression["culprits"],
            regression["passes"],
            regression["cause"]
        ]);
        assert_eq!(found, json!(["new-failure", [culprit], ["fold"], 0]));
    }
    let ran = world
        .run(&GATE)
        .exits(1)
        .prints("Fold faster, in fold")
        .prints("the gate fails: 2 regressions");
    assert_eq!(ran.stdout.matches("REGRESSION").count(), 1);
}

#[test]
fn a_change_outside_paths_is_judged_by_the_heads_own_tree() {
    let world = World::with_case();
    world.configure("paths = [\"src\"]", "paths = [\"src/idle\"]");
    world.git(&["checkout", "--quiet", "-b", "pull"]);
    let culprit = world.commit("Fold faster", &[("src/fold", WRONG_FOLD)]);
    assert_eq!(gate(&world, 1)["regressions"][0]["culprits"], json!([culprit]));
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_failure_at_the_base_is_known_until_it_changes_or_is_fixed() {
    let world = World::with_case();
    world.commit("Break folding", &[("src/fold", WRONG_FOLD)]);
    pull_request(&world, "Be wrong in another way", &[("src/fold", "ir=0")]);
    assert_eq!(sizes(&gate(&world, 3)), [0, 0, 1, 0]);
    world.write("project/cases/any/case.toml", "input = 'case.toml'\ntargets = ['any']");
    world.configure("[dialect.mine]", "[target.any]\ncompiler = 'mine'\nrun = ':'\n[dialect.mine]");
    assert_eq!(sizes(&gate(&world, 0)), [0, 0, 1, 0]);
    pull_request(&world, "Mend folding", &[("src/fold", HEALTHY_FOLD)]);
    assert_eq!(sizes(&gate(&world, 0)), [0, 1, 0, 0]);
    let culprit = pull_request(&world, "Crash", &[("src/fold", CRASH)]);
    let regression = gate(&world, 1)["regressions"][0].clone();
    assert_eq!(
        json!([regression["reason"], regression["culprits"]]),
        json!(["changed-failure", [culprit]])
    );
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_head_that_does_not_build_fails_with_its_commit() {
    let world = World::with_case();
    let culprit = pull_request(&world, "Rename", &[("src/broken", "missing semicolon")]);
    let regression = gate(&world, 1)["regressions"][0].clone();
    assert_eq!(
        json!([regression["reason"], regression["culprits"]]),
        json!(["build-failure", [culprit]])
    );
    world.run(&GATE).exits(1).prints("missing semicolon");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn changed_ir_fails_only_where_snapshots_are_committed_and_leaves_them_pending() {
    let world = world_with_snapshots();
    world.case("eight", "8", "");
    let culprit = pull_request(&world, "Fold more", &[("src/fold", OTHER_FOLD)]);
    let document = gate(&world, 1);
    let regression = &document["regressions"][0];
    let found = json!([
        regression["case"],
        regression["reason"],
        regression["culprits"],
        regression["passes"]
    ]);
    assert_eq!(
        (sizes(&document), found),
        ([1, 0, 0, 0], json!(["seven", "changed-ir", [culprit], ["fold"]]))
    );
    world.run(&["accept"]).exits(0).prints("accepted 2 snapshots");
    assert_eq!(sizes(&gate(&world, 0)), [0; 4]);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn drift_that_the_base_has_is_known_and_more_of_it_is_not() {
    let world = world_with_snapshots();
    world.commit("Fold more", &[("src/fold", OTHER_FOLD)]);
    pull_request(&world, "Document", &[("README", "words")]);
    assert_eq!(sizes(&gate(&world, 0)), [0, 0, 1, 0]);
    pull_request(&world, "Emit more", &[("src/emit", r#"ir="$ir written""#)]);
    assert_eq!(gate(&world, 1)["regressions"][0]["passes"], json!(["emit"]));
}

#[test]
fn a_flake_is_found_by_rerunning_and_listed() {
    let world = World::with_case();
    let fails_once = r#"! mkdir "$WORLD/failed" 2>/dev/null || ir=0"#;
    pull_request(&world, "Race", &[("src/fold", fails_once)]);
    assert_eq!(sizes(&gate(&world, 0)), [0, 0, 0, 1]);
    std::fs::remove_dir(world.path("failed")).unwrap();
    world
        .run(&GATE)
        .exits(0)
        .prints("it failed 1 of 9 runs at the head, and 0 of 9 runs at the base");
}

#[test]
fn having_run_nothing_fails_but_an_empty_shard_does_not() {
    let world = World::new();
    world.run(&GATE).exits(2).complains("has no case");
    world.case("seven", "7", "");
    world.run(&[&GATE[..], &["--shard", "2/2"]].concat()).exits(0);
    world.run(&["merge", ".passwatch/results.db"]).exits(1).prints("shard 1/2 of `gate");
    world.run(&["gate", "--base", "nowhere"]).exits(2).complains("no commit `nowhere`");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_gate_in_which_no_case_passes_has_no_answer_in_any_shard() {
    let world = World::with_case();
    world.commit("Break folding", &[("src/fold", WRONG_FOLD)]);
    pull_request(&world, "Document", &[("README", "words")]);
    let shard = [&GATE[..], &["--shard", "1/2"]].concat();
    world.run(&GATE).exits(3).prints("no case passes: 0 regressions");
    world.run(&shard).exits(3).complains("no case passes");
    world.case("wrong-by-design", "666", "");
    world.run(&shard).exits(0).prints("1 known, of 1 compared");
}

#[test]
fn a_shallow_clone_gets_the_command_that_cures_it() {
    let world = World::with_case();
    pull_request(&world, "Document", &[("README", "words")]);
    let source = format!("file://{}", world.path("mine").display());
    world.git(&["clone", "--quiet", "--depth=1", "--no-single-branch", &source, "../shallow"]);
    world.configure("../mine", "../shallow");
    world.run(&["gate", "--base", "origin/main"]).exits(2).complains("fetch --unshallow");
}

/// Moves the project into the compiler's repository, and returns a way to run passwatch there.
pub fn move_into_repository(world: &World) -> impl Fn(&[&str]) -> Ran {
    world.configure("repo = \"../mine\"", "repo = \".\"");
    for name in ["passwatch.toml", "cases", "snapshots"] {
        std::fs::rename(
            world.path(&format!("project/{name}")),
            world.path(&format!("mine/{name}")),
        )
        .unwrap();
    }
    world.write("mine/.gitignore", ".passwatch/\n*.snap.new\n");
    |args| Ran::from(world.passwatch(args).current_dir(world.path("mine")).output().unwrap())
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn an_edit_to_a_case_or_a_target_cannot_pass_as_the_bases_failure() {
    let world = world_with_snapshots();
    let inside = move_into_repository(&world);
    world.commit("Watch passes", &[]);
    let config = world.read("mine/passwatch.toml");
    pull_request(&world, "Expect more", &[("cases/seven/input", "8")]);
    inside(&GATE).exits(1).prints("since the case or its target was edited");
    pull_request(&world, "Misspell", &[("passwatch.toml", &config.replace("--dump", "--dmup"))]);
    inside(&GATE).exits(1).prints("the IR differs from its snapshots");
    let old_bug = "input = 'case.toml'\ntargets = ['native']\nexpect.stdout = 'never'";
    pull_request(&world, "Show an old bug", &[("cases/old/case.toml", old_bug)]);
    inside(&GATE).exits(0).prints("1 known");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn in_the_compilers_own_repository_snapshots_travel_with_the_branch() {
    let world = world_with_snapshots();
    let inside = move_into_repository(&world);
    inside(&["init", "--ci"])
        .exits(0)
        .prints("wrote .github/workflows/passwatch.yml")
        .prints("wrote .gitlab-ci.yml");
    world.commit("Watch passes", &[]);
    pull_request(&world, "Fold more", &[("src/fold", OTHER_FOLD)]);
    inside(&GATE).exits(1).prints("Fold more, in fold");
    inside(&["accept"]).exits(0);
    world.commit("Accept the new IR", &[]);
    assert_eq!(inside(&[&GATE[..], &["--json"]].concat()).exits(0).json()["builds"], 0);
    world.commit("Go back, but forget the snapshots", &[("src/fold", HEALTHY_FOLD)]);
    inside(&GATE).exits(1).prints("the IR differs from its snapshots");
}

#[test]
fn users_text_stays_text_in_junit_markdown_and_annotations() {
    let world = World::new();
    world.case("a,b: <c>", "7", "");
    let noisy = r"printf '::error::forged\n```\n]]></testsuite>\033[0m 100%%\n' >&2; exit 1";
    pull_request(&world, "Fix <b>, 50%: ``` @all", &[("src/fold", noisy)]);
    let flags = ["--junit", "out/junit.xml", "--markdown", "out/summary.md"];
    let ran = Ran::from(
        world
            .passwatch(&[&GATE[..], &flags].concat())
            .env("GITHUB_ACTIONS", "true")
            .output()
            .unwrap(),
    )
    .exits(1);
    let token = ran.stdout.lines().next().unwrap().strip_prefix("::stop-commands::").unwrap();
    let (_, commands) = ran.stdout.split_once(&format!("\n::{token}::\n")).unwrap();
    assert_eq!(commands.lines().count(), 1);
    assert!(commands.starts_with("::error file=cases/a%2Cb%3A <c>/case.toml,title="), "{commands}");
    assert!(commands.contains("Fix <b>%2C 50%25%3A ``` @all"), "{commands}");
    let junit = world.read("project/out/junit.xml");
    assert!(
        junit.contains(r#"name="a,b: &lt;c&gt;@native""#) && junit.contains(r#"failures="1""#),
        "{junit}"
    );
    assert_eq!((junit.matches("</testsuite>").count(), junit.contains('\x1b')), (1, false));
    let summary = world.read("project/out/summary.md");
    let (report, _checksum) = summary.rsplit_once("<!-- passwatch checksum").unwrap();
    let (outside, fenced) = report.split_once("\n````\n").unwrap();
    assert!(
        !outside.contains("<b>")
            && fenced.contains("<b>")
            && fenced.ends_with("\n````\n\n</details>\n\n"),
        "{summary}"
    );
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn many_causes_stay_within_the_limits_of_ci_systems() {
    let world = World::new();
    for number in 0..12 {
        world.case(&format!("case-{number}"), &number.to_string(), "");
    }
    world.configure("run = '\"$EXE\"'", "");
    world.configure("-o \"$EXE\"'", "-o \"$EXE\" && cat \"$INPUT\" && echo'");
    pull_request(&world, "Reject", &[("src/fold", r#"echo "error: no $ir" >&2; exit 1"#)]);
    let ran = world
        .run(&[&GATE[..], &["--annotations", "--no-bisect"]].concat())
        .exits(1)
        .prints("The summary has 3 more errors");
    assert_eq!(ran.stdout.lines().filter(|line| line.starts_with("::error")).count(), 10);
}

#[test]
fn a_compiler_that_cannot_be_opened_stops_the_gate() {
    let world = World::with_case();
    let second = "[compiler.other]\nrepo = '../mine'\nbuild = ':'\n[[compiler.other.era]]\nuntil = 'typo'\nbroken = true\n\
                  [target.other]\ncompiler = 'other'\nrun = ':'\n[dialect.mine]";
    world.configure("[dialect.mine]", second);
    world.write("project/cases/seven/case.toml", "input = 'input'\ntargets = ['native', 'other']");
    world.run(&GATE).exits(2).complains("no commit `typo`");
}

#[test]
fn a_flake_of_the_reference_target_is_no_regression() {
    let world = World::with_case();
    let reference = r#"[target.reference]
        compiler = 'mine'
        run = '! { [ -e "$BUILD/racy" ] && mkdir "$WORLD/failed"; } && echo 7'
        [dialect.mine]"#;
    world.configure("[dialect.mine]", reference);
    world.write(
        "project/cases/seven/case.toml",
        "input = 'input'\ntargets = ['native']\nexpect.same_as = 'reference'",
    );
    pull_request(&world, "Race", &[("src/racy", "")]);
    assert_eq!(sizes(&gate(&world, 0)), [0, 0, 0, 1]);
}
