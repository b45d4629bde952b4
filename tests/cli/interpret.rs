//! `passwatch interpret`, whose exit codes outside scripts rely on.

use serde_json::json;

use crate::support::World;

const GREETS: &str = r#"@text = constant [13 x i8] c"%-4s|%05.1f\0A\00"
@word = constant [3 x i8] c"hi\00"
declare i32 @printf(ptr, ...)
define i32 @main() {
  call i32 (ptr, ...) @printf(ptr @text, ptr @word, double 2.25)
  ret i32 3
}
"#;

fn world_with(files: &[(&str, &str)]) -> World {
    let world = World::new();
    files.iter().for_each(|(name, text)| world.write(&format!("project/{name}"), text));
    world
}

#[test]
fn a_program_prints_its_output_however_its_file_was_saved() {
    let saved = format!("\u{feff}{}", GREETS.replace('\n', "\r\n"));
    let world = world_with(&[("é a.ll", &saved)]);
    world.run(&["interpret", "é a.ll"]).exits(0).prints("hi  |002.2\n").complains("exits with 3");
    let run = world.run(&["interpret", "é a.ll", "--json"]).exits(0).json();
    assert_eq!(
        json!([run["ending"], run["code"], run["stdout"]]),
        json!(["exited", 3, "hi  |002.2\n"])
    );
}

#[test]
fn undefined_behaviour_names_its_instruction_and_the_line_of_its_poison() {
    let text = "define i32 @main() {\n  %a = shl i32 1, 40\n  %b = udiv i32 7, %a\n  ret i32 0\n}";
    let ran = world_with(&[("a.ll", text)]).run(&["interpret", "a.ll"]).exits(1);
    ran.complains("a.ll:3").complains("made at line 2").complains("%b = udiv i32 7, %a");
}

#[test]
fn what_cannot_be_run_is_no_verdict_and_bad_input_is_an_error() {
    let world =
        world_with(&[("a.ll", &GREETS.replace("printf", "system")), ("b.ll", "int main() {}")]);
    world.write("project/a.bc", b"BC\xc0\xde");
    world.run(&["interpret", "a.ll"]).exits(125).complains("the function `system`");
    world.run(&["interpret", "b.ll"]).exits(2).complains("b.ll:1");
    world.run(&["interpret", "a.bc"]).exits(2).complains("llvm-dis");
    world.run(&["interpret", "c.ll"]).exits(2).complains("c.ll cannot be read");
}

#[test]
fn a_comparison_gives_its_counter_example_or_says_that_it_is_no_proof() {
    let function =
        |flag| format!("define i8 @next(i8 %x) {{\n  %y = add {flag} i8 %x, 1\n  ret i8 %y\n}}");
    let world =
        world_with(&[("wraps.ll", &function("")), ("nsw.ll", &function("nsw")), ("a.ll", GREETS)]);
    let against = |after, before| world.run(&["interpret", after, "--against", before]);
    against("nsw.ll", "wraps.ll")
        .exits(1)
        .prints("@next(127)")
        .prints("returns -128")
        .prints("returns poison");
    against("wraps.ll", "nsw.ll").exits(0).prints("not a proof");
    against("wraps.ll", "a.ll").exits(125).prints("cannot tell");
}
