//! The rules that several tables share: for names, for variables, and the limits of a command.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Document;
use crate::error::Result;
use crate::process::secrets;

/// The `[limits]` table: what one command of a case may use, beside its `timeout`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    pub memory_mib: u32,
    pub output_mib: u32,
    pub trace_mib: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_mib: 4096, output_mib: 16, trace_mib: 4096 }
    }
}

/// Names of compilers and targets become parts of file names.
pub fn check_name(table: &str, name: &str, document: &Document) -> Result<()> {
    let allowed = |letter: char| letter.is_alphanumeric() || "-_.+ ".contains(letter);
    if name.starts_with(char::is_alphanumeric) && name.len() <= 48 && name.chars().all(allowed) {
        return Ok(());
    }
    let message = format!(
        "`{name}` cannot name a {table}; start with a letter or digit, go on with those, \
         spaces and `-_.+`, and stay within 48 bytes"
    );
    Err(document.error(&[table, name], message))
}

pub fn list_secrets(names: &[String], document: &Document) -> Result<()> {
    // An entry that is no name may be a value, so the message does not repeat it.
    if !names.iter().all(|name| is_variable_name(name)) {
        let message = "list the names of variables, with no `$`, `*` or value";
        return Err(document.error(&["secrets"], message));
    }
    secrets::list(names);
    Ok(())
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|letter: char| !letter.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// Refuses what the system cannot pass to a process.
pub fn check_environment(env: &BTreeMap<String, String>) -> Result<(), String> {
    match env.iter().find(|(name, value)| !is_variable_name(name) || value.contains('\0')) {
        Some((name, _)) => Err(format!(
            "`{name}` cannot be set; name a variable with letters, digits and `_`, \
             and keep NUL out of its value"
        )),
        None => Ok(()),
    }
}
