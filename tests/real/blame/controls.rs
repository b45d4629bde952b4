//! An experiment that did not happen proves nothing.

use super::*;
use crate::stand_in::eventually;

#[test]
fn passes_that_run_at_link_time_are_searched() {
    let (project, input) = (Project::empty(), repro("clang-thinlto-vectorize.c"));
    let command = ["clang-16", "-O2", "-flto=thin", "-fuse-ld=lld-16", &input];
    let blame = blame_in(&project, &["--run"], &command);
    // The linker has no switch for most of the earlier passes, so they cannot be tried as rivals.
    assert_answer(&blame, "pass", &["LoopVectorizePass"], "likely");
    assert_ne!(shell(&project, &blame["repeat"]), "160 160\n");
    assert_eq!(shell(&project, &blame["repeat_cured"]), "160 160\n");
}

#[test]
fn flags_that_never_reach_the_compiler_name_nothing() {
    let expect = "[expect]\nstdout = \"160 160\\n\"";
    let project = releases_with("deaf", "clang-thinlto-vectorize.c", expect);
    let blame = project.json("blame bug --rev 16", 3);
    assert_answer(&blame, "unknown", &[], "unconfirmed");
    assert_mentions(&blame["evidence"].to_string(), &["listed no pass"]);
}

#[test]
fn a_test_that_wants_an_optimisation_says_nothing_with_the_passes_off() {
    let (test, input) = (r#"grep -q cvtdq2ps "$EXE""#, repro("clang-missed-uitofp.c"));
    let words = ["blame", "--json", "--test", test, "--", "clang-19", "-O2", "-S", &input];
    let blame = serde_json::from_str(&passwatch(&Project::empty(), &words, 3).stdout).unwrap();
    assert_answer(&blame, "unknown", &[], "unconfirmed");
}

#[test]
fn a_good_release_leads_to_the_pass_that_the_test_wants() {
    let project = releases_with("lit", "opt-lit-or-disjoint.ll", "flags = ['-passes=default<O2>']");
    assert_answer(&project.json("blame bug --rev 19", 3), "unknown", &[], "unconfirmed");
    let blame = project.json("blame bug --rev 19 --good 16", 0);
    assert_answer(&blame, "pass", &["InstCombinePass"], "unconfirmed");
}

#[test]
fn a_test_that_greps_gives_a_lead_and_commands_that_work() {
    let (project, input) = (Project::empty(), repro("clang-missed-same-arms.c"));
    let test = ["--test", r#"! grep -q cmov "$EXE""#];
    let blame = blame_in(&project, &test, &["clang-16", "-O2", "-S", &input]);
    assert_eq!(blame["confidence"], "unconfirmed");
    assert_mentions(&blame["evidence"].to_string(), &["only reads the output"]);
    let repeat = format!("{}; echo $?", blame["repeat"].as_str().unwrap());
    assert_eq!(shell(&project, &json!(repeat)), "1\n");
    shell(&project, &blame["repeat_cured"]);
}

#[test]
#[cfg_attr(not(feature = "wide-tests"), ignore = "slow by nature")]
fn a_healthy_compile_that_needs_more_time_is_slow() {
    let project = Project::empty();
    let function = |number| {
        format!(
            "int f{number}(int *p, int n) {{ int s = 0; for (int i = 0; i < n; i++) \
             s += p[i] * {number} ^ s >> 3; for (int i = 0; i < n; i++) p[i] += s; return s; }}\n"
        )
    };
    project.write("big.c", (0..1500).map(function).collect::<String>());
    for compiler in ["clang-16", "gcc-12"] {
        let blame = blame_in(&project, &["--timeout=0.3"], &[compiler, "-O3", "-c", "big.c"]);
        assert_eq!(json!([blame["fault"], blame["passes"]]), json!(["slow", []]), "{blame:#}");
    }
}

#[test]
fn the_file_at_the_output_outlives_kill_9() {
    let project = Project::empty();
    project.write("a.c", "int main(void) { return 0; }");
    project.write("program", "precious");
    let words = ["blame", "--test", ": >started; sleep 60", "--", "gcc-12", "a.c", "-o", "program"];
    let mut command = Command::new(env!("CARGO_BIN_EXE_passwatch"));
    let mut child = command.args(words).current_dir(project.path("")).spawn().unwrap();
    eventually("the test starts", || project.path("started").exists());
    child.kill().unwrap();
    child.wait().unwrap();
    let is_back = || fs::read(project.path("program")).is_ok_and(|bytes| bytes == b"precious");
    eventually("the file is put back", is_back);
}

#[test]
fn verbose_shows_the_builds_that_check_the_program() {
    let words = ["blame", "--verbose", "--run", "--", "gcc-12", "-O2", &repro("gcc-final-value.c")];
    let printed = passwatch(&Project::empty(), &words, 0);
    assert_mentions(&printed.stderr, &["-O0", "-fsanitize=undefined", "-fno-strict-aliasing"]);
}

#[test]
fn a_pass_is_given_its_input_again_without_what_earlier_passes_promised() {
    let project = Project::empty();
    project.write("sum.c", SUM);
    let blame = blame_in(&project, &["--test", NOT_VECTORIZED], &["clang-19", "-O2", "sum.c"]);
    assert_blames(&blame, &["LoopVectorizePass"]);
    assert_mentions(&blame["evidence"].to_string(), &["promises of earlier passes taken out"]);
}
