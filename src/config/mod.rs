//! `passwatch.toml`: compilers, targets and limits.

mod compiler;
mod document;
mod target;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::compiler::{Compiler, Era};
pub use self::document::{Document, unknown};
pub use self::target::{Role, Target};
use crate::dialect::Definition;
use crate::error::Result;
use crate::key::Key;

pub const FILE_NAME: &str = "passwatch.toml";

pub struct Config {
    pub compilers: BTreeMap<String, Compiler>,
    pub targets: BTreeMap<String, Target>,
    pub limits: Limits,
    pub document: Document,
}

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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tables {
    #[serde(default)]
    compiler: BTreeMap<String, Compiler>,
    #[serde(default)]
    target: BTreeMap<String, target::Table>,
    #[serde(default)]
    dialect: BTreeMap<String, Definition>,
    #[serde(default)]
    limits: Limits,
}

impl Config {
    /// `root` is the folder that the document's paths are relative to.
    pub fn parse(document: Document, root: &Path) -> Result<Self> {
        let Tables { compiler: mut compilers, target, dialect, limits } = document.parse()?;
        if [limits.memory_mib, limits.output_mib, limits.trace_mib].contains(&0) {
            return Err(document.error(&["limits"], "a limit of 0 stops every case; use 1 or more"));
        }
        for (name, compiler) in &mut compilers {
            compiler.settle(name, root, &document)?;
        }
        for compiler in compilers.values() {
            compiler.check_source(&compilers, &document)?;
        }
        let mut targets = BTreeMap::new();
        for (name, table) in target {
            if !compilers.contains_key(&table.compiler) {
                let known = compilers.keys().map(String::as_str);
                let message = unknown("compiler", &table.compiler, known);
                return Err(document.error(&["target", &name, "compiler"], message));
            }
            let target = Target::new(&name, table, &dialect, limits, root, &document)?;
            targets.insert(name, target);
        }
        Ok(Self { compilers, targets, limits, document })
    }
}

/// Names of compilers and targets become parts of file names.
fn check_name(table: &str, name: &str, document: &Document) -> Result<()> {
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

/// The content of files that a command reads, for its key. A folder stands for all in it.
fn keys_of_files(root: &Path, names: &[String]) -> Result<Vec<Key>, String> {
    let mut keys = Vec::new();
    for name in names {
        let top = root.join(name);
        let unreadable = |cause: &dyn std::fmt::Display| {
            format!("cannot read {}: {cause}; give a path relative to {FILE_NAME}", top.display())
        };
        for entry in walkdir::WalkDir::new(&top).sort_by_file_name() {
            let path = entry.map_err(|cause| unreadable(&cause))?.into_path();
            if !path.is_dir() {
                let inside = path.strip_prefix(&top).unwrap_or(&path).to_string_lossy();
                keys.push(Key::of(&(
                    inside,
                    Key::of_file(&path).map_err(|cause| unreadable(&cause))?,
                )));
            }
        }
    }
    Ok(keys)
}

/// Refuses what the system cannot pass to a process.
pub fn check_environment(env: &BTreeMap<String, String>) -> Result<(), String> {
    let is_valid = |name: &str| {
        name.starts_with(|letter: char| !letter.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    };
    match env.iter().find(|(name, value)| !is_valid(name) || value.contains('\0')) {
        Some((name, _)) => Err(format!(
            "`{name}` cannot be set; name a variable with letters, digits and `_`, \
             and keep NUL out of its value"
        )),
        None => Ok(()),
    }
}
