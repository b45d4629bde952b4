//! The pass behind worse code, on releases whose regressions are in public trackers.

use super::*;

/// `command` is a compiler, its flags, and the name of a repro.
fn against(good: &str, judge: [&str; 2], command: &str) -> Value {
    let (command, input) = command.rsplit_once(' ').unwrap();
    let input = repro(input);
    let words = ["blame", "--json", "--good", good, judge[0], judge[1], "--"].into_iter();
    let words: Vec<_> = words.chain(command.split(' ')).chain([&*input]).collect();
    serde_json::from_str(&passwatch(&Project::empty(), &words, 0).stdout).unwrap()
}

#[track_caller]
fn assert_behind_at(blame: &Value, passes: &[&str], confidence: &str) {
    let answer = json!([blame["fault"], blame["passes"], blame["confidence"]]);
    assert_eq!(answer, json!(["pass", passes, confidence]), "{blame:#}");
}

#[test]
fn the_pass_that_keeps_two_arms_apart_is_named_and_not_the_one_that_makes_the_select() {
    let test = ["--test", r#"! grep -q cmov "$EXE""#];
    let blame = against("clang-15", test, "clang-16 -O2 -S clang-missed-same-arms.c");
    assert_behind_at(&blame, &["InstCombinePass"], "confirmed");
    let has_phi = |side: &str| blame["behind"][side].as_str().unwrap().contains("= phi");
    assert_eq!((has_phi("good"), has_phi("bad")), (false, true));
}

#[test]
fn the_pass_that_needs_a_flag_and_the_one_that_drops_it_are_both_named() {
    let test = ["--test", r#"grep -q cvtdq2ps "$EXE""#];
    let blame = against("clang-16", test, "clang-19 -O2 -S clang-missed-uitofp.c");
    assert_behind_at(&blame, &["InstCombinePass", "LoopVectorizePass"], "likely");
}

#[test]
fn more_instructions_are_traced_to_a_pass_that_has_no_switch() {
    let metric = ["--metric", "instructions"];
    let blame = against("clang-15", metric, "clang-16 -O2 -c clang-missed-equal-product.c");
    assert_behind_at(&blame, &["InstCombinePass"], "confirmed");
    assert_eq!(json!([blame["measure"]["good"], blame["measure"]["bad"]]), json!([3.0, 9.0]));
}

#[test]
fn size_is_traced_to_a_vectoriser_that_gave_up_and_to_one_that_took_over() {
    let size = ["--metric", "size"];
    let blame = against("clang-15", size, "clang-16 -O2 -c clang-missed-fill.c");
    assert_behind_at(&blame, &["SLPVectorizerPass"], "confirmed");
    let blame = against("clang-13", size, "clang-14 -O2 -mavx2 -c clang-worse-groups.c");
    assert_behind_at(&blame, &["LoopVectorizePass"], "confirmed");
}

#[test]
#[cfg_attr(not(feature = "wide-tests"), ignore = "slow by nature")]
fn two_back_ends_are_compared_on_the_same_ir() {
    let test = ["--test", r#"test "$(grep -c 'jmpq.*\*' "$EXE")" -gt 20"#];
    let blame = against("clang-16", test, "clang-19 -O2 -S clang-missed-dispatch.c");
    assert_behind_at(&blame, &["Early Tail Duplication"], "likely");
}

#[test]
fn gcc_keeps_a_dead_call_because_of_an_earlier_pass() {
    let test = ["--test", r#"! grep -q report_wrap "$EXE""#];
    let blame = against("gcc-11", test, "gcc-12 -O2 -S gcc-missed-narrow-copy.c");
    assert_behind_at(&blame, &["fre1"], "confirmed");
}

#[test]
fn compile_time_is_blamed_on_the_pass_whose_own_time_grew() {
    let metric = ["--metric", "compile-time"];
    let blame = against("clang++-15", metric, "clang++-14 -O1 -c clang-slow-strings.cpp");
    assert_eq!(blame["passes"], json!(["X86 DAG->DAG Instruction Selection"]), "{blame:#}");
}

#[test]
fn bisect_and_blame_name_the_pass_behind_a_cases_measure() {
    let project = releases_with("object", "clang-missed-fill.c", "flags = ['-O2']");
    let target = r#"compile = '"$BUILD/cc" "$@" -c "$INPUT" -o "$EXE"'"#;
    let target = format!("[target.object]\ncompiler = 'clang'\ndialect = 'llvm'\n{target}");
    project.write("passwatch.toml", format!("{RELEASES}\n{target}"));
    let found = &project.json("bisect bug --metric size --good 14 --bad 16", 0)["bisections"][0];
    assert_eq!(json!([found["culprits"], found["passes"]]), json!([["16"], ["SLPVectorizerPass"]]));
    let blame = project.json("blame bug --rev 16 --good 15 --metric size", 0);
    assert_behind_at(&blame, &["SLPVectorizerPass"], "confirmed");
    let level = project.json("blame bug --rev 15 --good 14 --metric size", 3);
    assert_eq!(json!([level["fault"], level["passes"]]), json!(["not-reproduced", []]));
}

#[test]
fn diff_looks_past_how_releases_spell_attributes() {
    let project = releases_with("assembly", "clang-missed-same-arms.c", "flags = ['-O2']");
    let target = r#"compile = '"$BUILD/cc" "$@" -S "$INPUT" -o "$EXE"'"#;
    let target = format!("[target.assembly]\ncompiler = 'clang'\ndialect = 'llvm'\n{target}");
    project.write("passwatch.toml", format!("{RELEASES}\n{target}"));
    for old in ["14", "15"] {
        let diff = project.json(&format!("diff bug {old} 16"), 0);
        assert_eq!(diff["pass"], "InstCombinePass", "{diff:#}");
    }
}

#[test]
fn a_compiler_that_is_no_good_one_is_refused() {
    let (project, input) = (Project::empty(), repro("clang-missed-same-arms.c"));
    for (good, reason) in [("gcc-12", "another clang"), ("clang-16", "no good compiler")] {
        let test = r#"! grep -q cmov "$EXE""#;
        let words =
            ["blame", "--good", good, "--test", test, "--", "clang-16", "-O2", "-S", &input];
        assert_mentions(&passwatch(&project, &words, 2).stderr, &[reason]);
    }
}
