//! Under real build tools, a change makes just what it reaches stale.

use crate::stand_in::World;

const SOURCES: [(&str, &str); 10] = [
    ("value.h", "7"),
    (
        "main.c",
        "int printf(const char *, ...);\nint main(void) { printf(\"%d\\n\",\n#include \"value.h\"\n); }",
    ),
    ("other.c", "int other(void) { return 0; }"),
    ("Makefile", "app: main.o other.a\n\tcc $^ -o $@\nother.a: other.o\n\tar rc $@ $^\n"),
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_library(other STATIC other.c)\n\
         add_executable(app main.c)\ntarget_link_libraries(app other)",
    ),
    (
        "meson.build",
        "project('app', 'c')\nexecutable('app', 'main.c', link_with: static_library('other', 'other.c'))",
    ),
    (
        "Cargo.toml",
        "package = { name = 'app', version = '1.0.0' }\ndependencies.other.path = 'other'",
    ),
    ("src/main.rs", "fn main() { println!(\"{}\", include!(\"../value.h\")) }"),
    ("other/Cargo.toml", "package = { name = 'other', version = '1.0.0' }"),
    ("other/src/lib.rs", ""),
];

/// The Makefile does not know of the header. `unit` is how the tool's output names the other unit.
fn recompiles_only_what_read_the_header(build: &str, program: &str, unit: &str) {
    let world = World::with_case();
    world.commit("Add the program", &SOURCES);
    world.write(
        "project/passwatch.toml",
        format!(
            r#"[compiler.mine]
            repo = "../mine"
            build = 'unset CARGO_TARGET_DIR; ({build}) >>"$WORLD/output" 2>&1 && cp {program} "$OUT"'
            [target.native]
            compiler = "mine"
            run = '"$BUILD/app"'"#
        ),
    );
    world.run(&["run"]).exits(0);
    assert!(world.read("output").contains(unit), "{}", world.read("output"));
    for (value, code) in [("8", 1), ("3 + 4", 0)] {
        world.write("output", "");
        world.commit("Change the value", &[("value.h", value)]);
        world.run(&["run"]).exits(code);
        assert!(!world.read("output").contains(unit), "{}", world.read("output"));
    }
}

#[test]
fn make_with_a_missing_dependency() {
    recompiles_only_what_read_the_header("make", "app", "other.c");
}

#[test]
fn cmake_that_configures_each_time() {
    recompiles_only_what_read_the_header(
        "cmake -B out && cmake --build out",
        "out/app",
        "other.c.o",
    );
}

#[test]
fn meson_and_ninja() {
    let build = "[ -d out ] || meson setup out; ninja -C out";
    recompiles_only_what_read_the_header(build, "out/app", "other.c.o");
}

#[test]
fn cargo() {
    let build = "cargo build --offline --color never";
    recompiles_only_what_read_the_header(build, "target/debug/app", "Compiling other");
}
