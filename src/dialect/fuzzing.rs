//! What `fuzz/` and the seeded tests ask of every parser, whatever it is given.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::{Dialects, Ending};
use crate::model::PassChoice;
use crate::model::trace::{Effect, Step};

const DEFINED: &str = r#"
header = '^(===|; IR before pass) (?<pass>\S+)( on (?<unit>\S+))?'
ignore = '^stage: '
instruction = '^  '
numbered = ["%", "bb"]
skip.args = ["--skip={passes}"]
limit.env = { LIMIT = "{n}" }
"#;

/// `names` are joined by commas. One may be `defined`.
pub(super) fn dialects(names: &str, command: &str) -> Dialects {
    let names: Vec<_> = names.split(',').map(str::to_owned).collect();
    let defined = BTreeMap::from([("defined".to_owned(), toml::from_str(DEFINED).unwrap())]);
    Dialects::resolve(&names, &defined, command).unwrap()
}

#[cfg(test)]
pub(super) fn read_with(
    names: &str,
    output: &str,
    files: &[(&str, &str)],
    failed: bool,
) -> Vec<Step> {
    read_trace(&dialects(names, ""), output, files, failed).0
}

/// Also returns what was not understood.
pub(super) fn read_trace(
    dialects: &Dialects,
    output: &str,
    files: &[(&str, impl AsRef<[u8]>)],
    failed: bool,
) -> (Vec<Step>, Option<String>) {
    let scratch = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = scratch.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let mut steps = Vec::new();
    let mut emit = |step| steps.push(step);
    let mut reader =
        dialects.reader(&[(Path::new("/scratch/1"), "$SCRATCH")], &PassChoice::default());
    output.lines().for_each(|line| reader.line(line, &mut emit));
    let ending = Ending { scratch: scratch.path(), failed, messages: None };
    let unread = reader.finish(ending, &mut emit).unwrap();
    (steps, unread)
}

/// Gives `dump` to a dialect as its output and as its file, and checks the trace's form.
pub fn fuzz_dialect(name: &str, dump: &[u8]) {
    let text = String::from_utf8_lossy(dump);
    let file = match name {
        "ion" => Some("ion.json"),
        "wasm-opt" => Some("byn-1-001-dce.wasm"),
        "gcc" => Some("g.c.154t.sccp"),
        "rustc-mir" => Some("passwatch-mir/t.total.3-2-016.GVN.after.mir"),
        _ => None,
    };
    let files = Vec::from_iter(file.map(|file| (file, dump)));
    let (steps, _) = read_trace(&dialects(name, ""), &text, &files, dump.len().is_multiple_of(2));
    dialects(name, "").diagnose(&text, &text);
    assert!(steps.iter().rev().skip(1).all(|step| step.effect != Effect::Unfinished));
    assert!(steps.iter().all(|step| step.effect == Effect::Changed || step.ir.is_empty()));
}
