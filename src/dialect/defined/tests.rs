use std::collections::BTreeMap;

use crate::dialect::fuzzing::read_trace;
use crate::dialect::{Dialects, Invocation, Purpose};
use crate::model::PassChoice;
use crate::model::trace::{Effect, Step};

const AFTER: &str = "header = '^> After (?<pass>.+):'\nend = '^$'\n";

fn resolve(table: &str) -> Result<Dialects, String> {
    let defined = BTreeMap::from([("x".to_owned(), toml::from_str(table).unwrap())]);
    Dialects::resolve(&["x".to_owned()], &defined, "")
}

/// `a@f=IR b@f c@f! d@f?`: a changes f, b does not, the trace ends in c, and d is unknown.
fn outline(table: &str, output: &str, files: &[(&str, &str)], failed: bool) -> String {
    let word = |Step { pass, unit, effect, ir, .. }| match effect {
        Effect::Changed => format!("{pass}@{unit}={}", ir.trim().replace('\n', "/")),
        Effect::Unchanged => format!("{pass}@{unit}"),
        Effect::Unfinished => format!("{pass}@{unit}!"),
        Effect::Unknown => format!("{pass}@{unit}?"),
    };
    let (steps, _) = read_trace(&resolve(table).unwrap(), output, files, failed);
    steps.into_iter().map(word).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_released_table_keeps_its_identity() {
    let table = "header = '(?<pass>\\S+)'\nend = 'é'\ndump.args = ['-d']\nskip.env.S = '{passes}'";
    let released = r#"x=Definition { stream: Stderr, header: "(?<pass>\\S+)", end: Some("é"), ignore: None, instruction: None, numbered: ["%"], dump: Some(Switch { args: ["-d"], env: {} }), skip: Some(Switch { args: [], env: {"S": "{passes}"} }), limit: None }"#;
    let identity = |table: &str| resolve(table).unwrap().identity();
    assert_eq!(identity(table), format!("2:{released}"));
    for key in ["header_comes = 'after'", "dump.command = 'cc'", "assembly = 'a'", "passes = ['a']"]
    {
        assert_ne!(identity(&format!("{table}\n{key}")), identity(table), "{key}");
    }
}

#[test]
fn a_pass_whose_ir_was_printed_has_ended() {
    let first = "> After a:\nfn 1\n\n";
    let marked = format!("{AFTER}header_comes = 'after'");
    for (table, rest, expected) in [
        (AFTER, "> After b:\nfn 2\n\nAborted\n", "b@=fn 2"),
        (AFTER, "> After b:\nfn 2\nAborted\n", "b@?"),
        (AFTER, "> After b:\nAborted\n", "b@!"),
        (AFTER, "> After b:\ngiving up\n", "b@!"),
        (&marked, "> After b:\nexport fn 2\n\nAborted\n", "b@=export fn 2"),
        (&marked, "> After b:\nexport fn 2\nAborted\n", "b@?"),
        (&marked, "> After b:\nAborted\n", "b@?"),
    ] {
        let expected = format!("a@=fn 1 {expected}");
        assert_eq!(outline(table, &format!("{first}{rest}"), &[], true), expected);
    }
}

#[test]
fn a_unit_may_be_named_before_its_dumps_or_inside_each() {
    let output = "** f\n> After a:\nfn f\n** g\n> After a:\nfn g\n\n> After b:\nfn g\n";
    for key in [r"unit = '^\*\* (?<unit>.+)'", "unit_in_dump = '^fn (?<unit>.+)'\nignore = '^[*]'"]
    {
        assert_eq!(outline(&format!("{AFTER}{key}"), output, &[], false), "a@f=fn f a@g=fn g b@g");
    }
}

#[test]
fn files_are_read_in_the_order_of_their_passes() {
    let files = [("d/10-a.f", "3"), ("d/9-b.f", "2\r\n"), ("log", "= x\n1\n= y\n1\n")];
    for (table, expected) in [
        (r"dump.files = '^d/(?<order>\d+)-(?<pass>.+)\.(?<unit>.+)'", "b@f=2 a@f=3"),
        ("dump.files = '-(?<pass>.)'\npasses = ['b', 'a']", "b@=2 a@=3"),
        ("dump.files = '^log$'\nheader = '^= (?<pass>.)'", "x@=1 y@"),
        ("assembly = 'd/10-a.f'", "machine-code@assembly=3"),
        ("assembly = 'missing.s'", "machine-code@assembly?"),
    ] {
        assert_eq!(outline(table, "= z\n7\n", &files, false), expected, "{table}");
    }
}

#[test]
fn each_skipped_pass_can_have_a_flag_or_a_variable() {
    let choice =
        PassChoice { skip: ["a", "b", "c"].map(String::from).into(), ..PassChoice::default() };
    let table = "passes = ['a', 'b']\nswitches.c.args = ['-O-c']\n\
                 skip = { args = ['--no', '{pass}'], env = { 'NO_{pass}' = '1' } }";
    let call = resolve(table).unwrap().invocation(
        Invocation::default(),
        Purpose::Verdict,
        &choice.clone().into(),
        0,
    );
    assert_eq!(call.args.join(" "), "-O-c --no a --no b");
    assert_eq!(Vec::from_iter(call.env.keys()), ["NO_a", "NO_b"]);
}

#[test]
fn a_message_from_the_file_of_one_pass_names_that_pass() {
    let sources =
        "sources = { fold = ['src/fold.c'], a = ['mem.c'], b = ['mem.c'], isel = ['*/isel.c'] }";
    let dialects = resolve(&format!("{AFTER}{sources}")).unwrap();
    for (message, pass) in [
        ("cc: ../src/fold.c:12: f: Assertion `x' failed.\nAborted", Some("fold")),
        ("fold.c: dying: no", Some("fold")),
        ("amd64/isel.c: dying: no", Some("isel")),
        ("mem.c: dying: no", None),
        ("tests/unfold.c:1: error", None),
    ] {
        assert_eq!(dialects.diagnose("", message).pass.as_deref(), pass, "{message}");
    }
}

#[test]
fn a_bad_definition_is_refused_with_its_cure() {
    for (table, cure) in [
        ("header = '^==='", "(?<pass>...)"),
        ("header = '('", "not a regular expression"),
        ("header = '(?<pass>.)'\nskip.args = ['-x']", "{passes}"),
        ("header = '(?<pass>.)'\nskip.env.S = '{pass}'", "use {passes}"),
        ("header = '(?<pass>.)'\nunit = 'f'", "(?<unit>...)"),
        ("header = '(?<pass>.)'\nsources.a = ['[']", "bad glob"),
        ("end = 'x'", "`header` of [dialect.x] is missing"),
        ("skip.args = ['{pass}']", "list them in `passes`"),
        ("switches.a = {}", "give it `args`"),
        ("dump.files = '(?<pass>.)'", "(?<order>"),
        ("dump.files = 'log'", "add a `header`"),
        ("assembly = '../a.s'", "outside"),
    ] {
        let error = resolve(table).err().unwrap();
        assert!(error.contains(cure), "{error}");
    }
}
