//! What each format makes of a test's directives. `tests/real/suites.rs` has the real suites.

use serde_json::json;

use crate::suites::{add_suite, outcomes};
use crate::support::{CRASH, World};

/// Writes each test, and holds its outcome against the one beside it.
#[track_caller]
fn check(world: &World, tests: &[(&str, &str, &str)]) -> serde_json::Value {
    for (name, text, _) in tests {
        world.write(&format!("project/tests/{name}"), text);
    }
    let ran = world.run(&["run", "--json"]).exits(1);
    let all = outcomes(&ran);
    assert_eq!(all.as_object().unwrap().len(), tests.len(), "{all}");
    for (name, _, expected) in tests {
        let got = all[format!("s/{name}")].as_str().unwrap();
        assert!(got.contains(expected), "{name} gives {got}:\n{}", ran.stdout);
    }
    let results = ran.json()["results"].as_array().unwrap().clone();
    let known = results.iter().filter(|it| !it["known_failure"].is_null());
    known.map(|it| it["case"].clone()).collect()
}

#[test]
fn lit_tests_run_their_own_commands() {
    let world = World::new();
    let own = "features = ['mine']\nsubstitutions = { '%greet' = 'echo hello' }";
    add_suite(&world, &format!("format = 'lit'\nroot = 'tests'\ncompiler = 'mine'\n{own}"));
    world.configure(
        r#""$OUT/"'"#,
        r#""$OUT/" && mkdir "$OUT/bin" && ln -s /bin/echo "$OUT/bin/opt" && ln -s /bin/true /bin/false /bin/grep /bin/cp "$OUT/bin"'"#,
    );
    world.write("project/tests/Inputs/data.ll", "data");
    for name in ["my data.txt", "a=b.txt", "odd dir/a.txt", "sub/c.h"] {
        world.write(&format!("project/tests/{name}"), "x");
    }
    world.write("project/tests/Inputs/a.c", "#include \"../sub/c.h\"");
    world.write("project/tests/far/lit.local.cfg", "if magic():\n  config.unsupported = True\n");
    let known = check(
        &world,
        &[
            ("a b'$(x).ll", "; RUN: cp %s '%t' && \\\r\n; RUN: cmp \"%s\" %t\r\n", "pass"),
            (
                "sub/inputs.ll",
                "; RUN: grep data %S/../Inputs/data.ll\n; END.\n; RUN: false",
                "pass",
            ),
            (
                "define.ll",
                "DEFINE: %{a} = %greet\nRUN: %{a} %(line+1)%% | grep -x 'hello 3%%'",
                "pass",
            ),
            ("space.ll", r#"RUN: grep x "%S/my data.txt""#, "pass"),
            ("escaped.ll", r"RUN: grep x %S/my\ data.txt %S/'odd dir'/*.txt", "pass"),
            ("equals.ll", "RUN: grep x %S/a=b.txt", "pass"),
            ("negated.ll", r#"RUN: ! grep x "%S/my data.txt""#, "wrong-output"),
            ("header.ll", "RUN: grep include %S/Inputs/a.c && grep x sub/c.h", "pass"),
            ("if.ll", "RUN: %if mine %{ true %} %else %{ false %}", "pass"),
            ("no-asserts.ll", "UNSUPPORTED: asserts, system-windows\nRUN: true", "pass"),
            ("second.ll", "RUN: true\nRUN: false | true\nRUN: true", "wrong-output"),
            ("crash.ll", "RUN: sh -c 'kill -SEGV $$' | grep a", "crash"),
            ("xfail.ll", "XFAIL: *\nRUN: false", "wrong-output"),
            ("requires.ll", "REQUIRES: mine, yours\nRUN: true", "REQUIRES: yours"),
            ("asserts.ll", "REQUIRES: asserts\nRUN: true", "REQUIRES: asserts"),
            ("tool.ll", "RUN: no-such-tool || true", "there is no program no-such-tool"),
            ("unknown.ll", "RUN: %clang_cc1 %s", "it uses %clang_cc1"),
            ("outside.ll", "RUN: cat %S/../passwatch.toml", "outside the suite's `root`"),
            ("open.ll", "RUN: true \\", "has no end"),
            ("empty.ll", "", "it has no RUN line"),
            ("far/python.ll", "RUN: true", "decides that in Python"),
        ],
    );
    assert_eq!(known, json!(["s/xfail.ll"]));
    world.write("project/tests/Inputs/data.ll", "other");
    world.run(&["run", "s/sub"]).exits(1).prints("the RUN at line 1 failed");
}

/// The build's one tool is `src/tool`, under the name that `src/name` holds.
pub fn lit_world(keys: &str) -> World {
    let world = World::new();
    add_suite(&world, &format!("format = 'lit'\nroot = 'tests'\ncompiler = 'mine'\n{keys}"));
    let install = r#"install -D src/tool "$OUT/bin/$(cat src/name)""#;
    world.configure(r#""$OUT/"'"#, &format!(r#""$OUT/" && {install}'"#));
    world.commit("Add a tool", &[("src/tool", "#!/bin/sh\necho a b"), ("src/name", "cat")]);
    world
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_lit_test_that_would_run_this_machines_tool_is_no_pass() {
    let world = lit_world("");
    check(
        &world,
        &[
            ("built.ll", "RUN: cat | grep -q a", "pass"),
            ("named.ll", r#"RUN: sh "$BUILD/tool""#, "pass"),
            ("fails.ll", "RUN: cat | grep -q c", "wrong-output"),
            ("plain.ll", "RUN: head %s", "pass"),
            ("other.ll", "RUN: opt %s", "it starts no tool of the build"),
        ],
    );
    world.configure("root =", "tool = 'head'\nroot =");
    world.write("project/tests/mixed.ll", "RUN: cat | head");
    world.run(&["run", "s/mixed.ll"]).exits(3).prints("$BUILD/bin has no head; have the build");

    world.git(&["checkout", "--quiet", "-b", "pull"]);
    world.commit("Leave only a helper", &[("src/name", "FileCheck")]);
    world.write("project/tests/helped.ll", "RUN: opt %s | FileCheck");
    world.run(&["run", "s/helped.ll", "--rev", "pull"]).exits(3).prints("no tool of the build");
    world.configure("tool = 'head'", "tool = 'cat'");
    let gate = ["gate", "--base", "main", "--no-bisect", "s/built.ll"];
    world.run(&gate).exits(1).prints("$BUILD/bin has no cat");
}

#[test]
fn a_compiler_with_no_build_is_the_one_on_path_until_it_is_given_one() {
    let world = World::new();
    let compiler = "[compiler.host]\nreleases = ['installed']\nbuild = ':'";
    add_suite(
        &world,
        &format!("format = 'lit'\nroot = 'tests'\ncompiler = 'host'\ntool = 'cat'\n{compiler}"),
    );
    world.write("project/tests/a.ll", "RUN: cat %s");
    world.run(&["run"]).exits(0).prints("1 passed");
    world.run(&["run", "--build-dir", "tests"]).exits(3).prints("$BUILD/bin has no cat");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn each_run_line_has_a_failure_of_its_own() {
    let world = lit_world("");
    world.write("project/tests/a.ll", "\nRUN: cat | grep -q a\n\nRUN: cat | grep -q b");
    let good = world.git(&["rev-parse", "HEAD"]);
    let print =
        |words: &str| world.commit(words, &[("src/tool", &format!("#!/bin/sh\necho {words}"))]);
    let second = print("a");
    print("a c");
    world.git(&["checkout", "--quiet", "-b", "pull"]);
    let first = print("c");
    print("c d");
    let gate = world.run(&["gate", "--base", "main", "--no-bisect", "--json"]).exits(1).json();
    assert_eq!(gate["regressions"][0]["reason"], "changed-failure");
    for (bad, culprit, run) in [("main", second, 2), ("pull", first, 1)] {
        let found = world.run(&["bisect", "s/a.ll", "--good", &good, "--bad", bad, "--json"]);
        let found = &found.exits(0).json()["bisections"][0];
        assert_eq!(
            [&found["culprits"], &found["signature"]["run"]],
            [&json!([culprit]), &json!(run)]
        );
    }
}

/// The input is a shell script that stands for the compiler. Its program is `exit $CODE`.
fn dejagnu_world(run: &str) -> World {
    let world = World::new();
    let compile = r#"compile = '. "./$INPUT" && echo "exit $CODE" >"$EXE"'"#;
    let target = format!("[target.script]\ncompiler = 'mine'\n{compile}\n{run}");
    let suite = "format = 'dejagnu'\nroot = 'tests'\ntargets = ['script']\nexclude = ['aux']";
    add_suite(&world, &format!("{suite}\n{target}"));
    world
}

#[test]
fn a_dejagnu_test_that_nothing_runs_is_no_full_pass() {
    let world = dejagnu_world("# no run");
    world.write("project/tests/a.c", "CODE=1 # { dg-do run }");
    world.run(&["run"]).exits(3).prints("give the target a `run` command");
    world.configure("# no run", "compile_only = true");
    world.run(&["run"]).exits(0).prints("1 passed (1 compile only)");
}

#[test]
fn an_xfail_excuses_only_its_own_step() {
    let world = dejagnu_world(r#"run = 'sh "$EXE"'"#);
    let test = |what: &str, xfail: &str| {
        format!("{what} # {{ dg-do run }}\n# {{ dg-{xfail}-if \"\" {{ *-*-* }} }}")
    };
    let known = check(
        &world,
        &[
            ("run-fails.c", &test("CODE=1", "xfail-run"), "wrong-output"),
            ("run-crashes.c", &test(CRASH, "xfail-run"), "crash"),
            ("compile-fails.c", &test("false", "xfail"), "rejected"),
            ("compile-is-wrong.c", &test("CODE=1", "xfail"), "wrong-output"),
            ("do.c", &format!("{CRASH} # {{ dg-do run {{ xfail *-*-* }} }}"), "crash"),
        ],
    );
    assert_eq!(known, json!(["s/compile-fails.c", "s/run-fails.c"]));
    world.run(&["run", "s/run-crashes.c"]).exits(1);
}

#[test]
fn an_additional_source_comes_with_its_headers() {
    let world = dejagnu_world(r#"run = 'sh "$EXE"'"#);
    world.write("project/tests/aux/b.c", "#include \"b.h\"");
    world.write("project/tests/aux/b.h", "CODE=0");
    let test = ". aux/b.h # { dg-do run }\n# { dg-additional-sources \"aux/b.c\" }";
    world.write("project/tests/a.c", test);
    world.run(&["run"]).exits(0).prints("1 passed, 0 failed");
}

#[test]
fn dejagnu_tests_give_their_options_and_conditions() {
    let world = World::new();
    // The program succeeds if the compiler's flags are those on the test's last line.
    let compile = r#"compile = '[ "$*" = "$(tail -n 1 "$INPUT")" ] && cat ./*.h >"$EXE"'"#;
    let target = format!("[target.flags]\ncompiler = 'mine'\n{compile}\nrun = 'sh \"$EXE\"'");
    let keys = "flags = ['-O2']\nlink_flags = ['-lm']\ntriple = 'x86_64-pc-linux-gnu'";
    let suite = "format = 'dejagnu'\nroot = 'tests'\ntargets = ['flags']\nfiles = ['all.h']";
    add_suite(&world, &format!("{suite}\n{keys}\n{target}"));
    world.write("project/tests/all.h", "\n");
    world.write("project/tests/fail.h", "exit 1\n");
    world.write("project/tests/run.exp", "set dg-do-what-default \"run\"\ngcc-dg-runtest");
    world.write("project/tests/own/own.exp", "c-torture-execute");
    let options = r#"{ dg-options "-a" }
        { dg-options "-b -c" { target { x86_64-*-* && lp64 } } }
        { dg-options "-d" { target ia32 } }
        { dg-additional-options { -e } }
        { dg-skip-if "" { *-*-* } { "-O0" "-O2 -g" } { "" } }
        { dg-skip-if "" { *-*-* } { "*" } { "-O?" } }
-O2 -b -c -e -lm"#;
    let known = check(
        &world,
        &[
            ("options.c", options, "pass"),
            ("runs.c", "#include \"fail.h\"\n-O2 -lm", "wrong-output"),
            ("compiles.c", "{ dg-do compile }\n#include \"fail.h\"\n-O2 -S", "pass"),
            (
                "xfail.c",
                "{ dg-do run { xfail *-*-linux* } }\n#include \"fail.h\"\n-O2 -lm",
                "wrong-output",
            ),
            ("skip.c", r#"{ dg-skip-if "slow" { *-*-* } "-O2" "" }"#, "dg-skip-if slow"),
            ("arm.c", "{ dg-do run { target arm*-*-* } }", "dg-do run"),
            ("avx.c", "{ dg-require-effective-target avx }", "put that or `!avx` in `features`"),
            ("scan.c", "{ dg-final { scan-assembler a } }", "dg-final is not checked"),
            ("own/a.c", "", "own.exp runs it"),
        ],
    );
    assert_eq!(known, json!(["s/xfail.c"]));
}

#[test]
fn a_piglit_test_passes_only_if_the_runner_says_so() {
    let world = World::new();
    let runner = r#"[ "$2 $3" = "-auto -fbo" ] && . "./$1""#;
    world.commit("Add a runner", &[("src/shader_runner", runner)]);
    let target = "[target.gl]\ncompiler = 'mine'\nrun = 'sh \"$BUILD/shader_runner\" \"$INPUT\"'";
    add_suite(&world, &format!("format = 'piglit'\nroot = 'tests'\ntargets = ['gl']\n{target}"));
    check(
        &world,
        &[
            ("pass.shader_test", r#"echo 'PIGLIT: {"result": "pass" }'"#, "pass"),
            ("silent.shader_test", "", "wrong-output"),
            (
                "skip.shader_test",
                r#"echo Needs 4.6; echo 'PIGLIT: {"result": "skip" }'"#,
                "Needs 4.6",
            ),
            (
                "dark.shader_test",
                "echo waffle_display_connect failed >&2; exit 1",
                "connect failed",
            ),
            ("es.shader_test", "[require]\nGL ES >= 2.0", "OpenGL ES"),
        ],
    );
}
