//! Other projects' tests, where `ci/suites/install` has left them. `--wide` runs the whole suites.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Project, assert_mentions, finish, list, repository};

const LIT: &str = r#"
[compiler.llvm]
releases = ["16", "19"]
build = 'ln -s "/usr/lib/llvm-$REV/bin" "$OUT/bin"'

[suite.s]
format = "lit"
root = "suite"
compiler = "llvm"
dialect = "llvm"
"#;

const DEJAGNU: &str = r#"
[compiler.gcc]
releases = ["12"]
build = 'ln -s "$(command -v "gcc-$REV")" "$OUT/cc"'

[target.native]
compiler = "gcc"
dialect = "gcc"
compile = '"$BUILD/cc" "$@" "$INPUT" -o "$EXE"'
run = '"$EXE"'

[suite.s]
format = "dejagnu"
root = "suite"
targets = ["native"]
flags = ["-O2", "-w"]
"#;

const PIGLIT: &str = r#"
[compiler.mesa]
releases = ["installed"]
build = ':'

[target.softpipe]
compiler = "mesa"
run = 'LD_LIBRARY_PATH=$PROJECT/suite/lib "$PROJECT/suite/bin/shader_runner" "$INPUT" -auto -fbo'
env = { PIGLIT_PLATFORM = "surfaceless_egl", LIBGL_ALWAYS_SOFTWARE = "1", GALLIUM_DRIVER = "softpipe" }

[suite.s]
format = "piglit"
root = "suite/tests/spec"
targets = ["softpipe"]
"#;

fn project(suite: &str, config: &str) -> Project {
    let folder = repository().join(".passwatch/suites").join(suite);
    assert!(folder.is_dir(), "{} is missing; run `ci/suites/install {suite}`", folder.display());
    let project = Project::empty();
    symlink(folder, project.path("suite")).unwrap();
    project.write("passwatch.toml", config);
    project
}

/// Returns the tests by their outcomes.
fn run(project: &Project, arguments: &str, exit_code: i32) -> BTreeMap<String, Vec<String>> {
    let mut tests: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for result in list(&project.json(&format!("run {arguments}"), exit_code)["results"]) {
        let [outcome, case] = ["outcome", "case"].map(|key| result[key].as_str().unwrap());
        tests.entry(outcome.to_owned()).or_default().push(case["s/".len()..].to_owned());
    }
    tests
}

/// `starts` are the beginnings of the tests' paths.
fn assert_agrees_with_lit(starts: &[&str], least_tests: usize) {
    let project = project("instcombine", LIT);
    let globs: Vec<_> = starts.iter().map(|start| format!("s/{start}*")).collect();
    for (release, exit_code) in [("16", 0), ("19", 1)] {
        let ours = run(&project, &format!("{} --rev {release}", globs.join(" ")), exit_code);
        let mut lit = Command::new(repository().join("ci/suites/real-lit"));
        lit.args([release, "suite", "--quiet", "--output", "lit.json", "--filter"]);
        finish(
            lit.arg(format!(":: ({})", starts.join("|"))).current_dir(project.path("")),
            exit_code,
        );
        let document: Value = serde_json::from_str(&project.read("lit.json")).unwrap();
        let mut theirs: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for test in list(&document["tests"]).iter().filter(|test| test["code"] != "EXCLUDED") {
            let outcome = test["code"].as_str().unwrap().to_lowercase();
            let name = test["name"].as_str().unwrap().split_once(" :: ").unwrap().1;
            theirs.entry(outcome).or_default().push(name.to_owned());
        }
        let sorted = |tests: Option<&Vec<String>>| {
            std::collections::BTreeSet::from_iter(tests.into_iter().flatten().cloned())
        };
        for outcome in ["pass", "unsupported"] {
            assert_eq!(sorted(ours.get(outcome)), sorted(theirs.get(outcome)), "opt {release}");
        }
        let total = |tests: &BTreeMap<_, Vec<_>>| tests.values().map(Vec::len).sum::<usize>();
        assert_eq!(total(&ours), total(&theirs));
        assert!(total(&ours) >= least_tests, "{ours:?}");
    }
}

#[test]
fn a_sample_of_instcombine_agrees_with_lit() {
    assert_agrees_with_lit(
        &[
            "and2",
            "RISCV/",
            "2008-01-1",
            "constant-fold-it",
            "new-delete-m",
            "phi-merge-gep",
            "disable-b",
        ],
        10,
    );
}

#[test]
#[cfg(feature = "wide-tests")]
fn all_of_instcombine_agrees_with_lit() {
    assert_agrees_with_lit(&[""], 1449);
}

#[test]
fn a_lit_test_is_blamed_on_the_pass_that_wrote_what_it_does_not_expect() {
    let project = Project::empty();
    let repro = |name| std::fs::read_to_string(repository().join("tests/repros").join(name));
    project.write("suite/or.ll", repro("opt-lit-or-disjoint.ll").unwrap());
    let blame = project.json("blame suite/or.ll --build-dir /usr/lib/llvm-19", 0);
    assert_eq!(
        [&blame["passes"], &blame["confidence"]],
        [&json!(["InstCombinePass"]), &json!("unconfirmed")]
    );
    let repeated = finish(Command::new("bash").args(["-c", blame["repeat"].as_str().unwrap()]), 1);
    assert_mentions(&repeated.stderr, &["expected string not found"]);
    assert_mentions(&blame["evidence"].to_string(), &["or disjoint"]);
    let healthy = project.json("blame suite/or.ll --build-dir /usr/lib/llvm-16", 3);
    assert_eq!(healthy["fault"], "not-reproduced");

    // This fails for an attribute that an earlier pass adds, and not for the flag.
    let strict = project
        .read("suite/or.ll")
        .replace("@f(\n; CHECK: or", "define i32 @f(\n; CHECK: or{{.*}}");
    project.write("strict.ll", strict);
    let lead =
        project.json("blame strict.ll --build-dir /usr/lib/llvm-19 --good /usr/lib/llvm-16", 0);
    assert_eq!(lead["confidence"], "unconfirmed");

    project.write("passwatch.toml", LIT);
    let found = &project.json("bisect s/* --good 16 --bad 19", 0)["bisections"][0];
    assert_eq!(
        [&found["culprits"], &found["passes"]],
        [&json!(["19"]), &json!(["InstCombinePass"])]
    );
}

#[test]
fn a_sample_of_gccs_torture_tests_has_no_false_failure_and_catches_wrong_code() {
    let project = project("torture", DEJAGNU);
    let sample = "s/{20040705-1,20101011-1,920612-1,980709-1,990413-2,pr22061-1,pr39228,pr68381}.c";
    let tests = run(&project, &format!("{sample} s/{{alias-2,float-floor,ieee/inf-1}}.c"), 0);
    assert_eq!(tests["pass"].len(), 10, "{tests:?}");
    assert_eq!(tests["unsupported"], ["ieee/inf-1.c"]);
    // This test needs the signed overflow that its own `dg-options` defines.
    project.write("passwatch.toml", format!("{DEJAGNU}link_flags = ['-fno-wrapv']"));
    assert_eq!(run(&project, "s/920612-1.c", 1)["crash"], ["920612-1.c"]);
}

#[test]
#[cfg(feature = "wide-tests")]
fn all_of_gccs_torture_tests_have_no_false_failure() {
    let tests = run(&project("torture", DEJAGNU), "s", 0);
    assert!(tests["pass"].len() >= 1585, "{:?}", tests["unsupported"]);
}

#[test]
fn piglits_runner_tells_a_pass_from_a_failure_and_a_skip() {
    let project = project("piglit", PIGLIT);
    assert!(run(&project, "s/glsl-1.10/execution/fs-[e-m]*", 0)["pass"].len() >= 5);

    let test =
        project.read("suite/tests/spec/glsl-1.10/execution/fs-bool-less-compare-true.shader_test");
    project.write("own/wrong.shader_test", format!("{test}\nprobe all rgba 0.1 0.2 0.3 0.4\n"));
    project.write("own/new.shader_test", test.replace("GLSL >= 1.10", "GLSL >= 4.60"));
    let config = PIGLIT.replace("suite/tests/spec", "own");
    project.write("passwatch.toml", &config);
    let expected =
        json!({"wrong-output": ["wrong.shader_test"], "unsupported": ["new.shader_test"]});
    assert_eq!(json!(run(&project, "s", 1)), expected);
    project.write("passwatch.toml", config.replace("\"softpipe\" }", "\"absent\" }"));
    assert_eq!(run(&project, "s", 3)["unsupported"].len(), 2);
}

#[test]
#[cfg(feature = "wide-tests")]
fn over_500_of_piglits_tests_pass_on_softpipe() {
    let tests = run(&project("piglit", PIGLIT), "s/glsl-1.10 s/glsl-1.20", 1);
    assert!(tests["pass"].len() >= 700, "{:?}", tests.values().map(Vec::len));
}
