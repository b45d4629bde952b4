//! Keeps a snapshot the same whether or not some secret variable happens to hold a word of its IR.

use std::borrow::Cow;
use std::collections::HashMap;

use super::Folder;
use crate::config::Case;
use crate::model::trace::Step;
use crate::process::secrets;

/// Returns a function that undoes the redaction of a step, for each value that the case's files
/// or its accepted snapshots hold anyway.
pub fn restore_public_values(
    folder: &Folder,
    case: &Case,
    target: &str,
) -> impl FnMut(Step) -> Step {
    let is_accepted = move |value: &str| {
        // The comparison itself reports a snapshot that cannot be read.
        let accepted = folder.accepted(&case.name, target).unwrap_or_default();
        accepted.values().any(|text| text.contains(value))
    };
    let mut answers = HashMap::new();
    move |mut step| {
        for text in [&mut step.unit, &mut step.ir] {
            let is_public = |value: &str| {
                let answer = answers.entry(value.to_owned());
                *answer.or_insert_with(|| case.holds_text(value) || is_accepted(value))
            };
            if let Cow::Owned(restored) = secrets::reveal(text, is_public) {
                *text = restored;
            }
        }
        step
    }
}
