//! `passwatch.toml`: compilers, targets, suites and limits.

pub mod case;
mod case_filter;
mod compiler;
mod document;
mod expect;
mod inputs;
mod metric;
mod project;
mod suite;
mod target;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::case::Case;
pub use self::case_filter::CaseFilter;
pub use self::compiler::{Compiler, Era, Incremental};
pub use self::document::Document;
pub use self::inputs::Inputs;
pub use self::metric::MetricTable;
pub use self::project::{Filter, Project, SNAPSHOT_FOLDER, STATE_FOLDER, Subject};
pub use self::suite::{Suite, SuiteTable, lit_by_hand, lit_without_checks, lone_test};
pub use self::target::{DialectNames, Exits, Role, Target, TargetTable};
use crate::dialect::Definition;
use crate::error::Result;
use crate::process::secrets;
use crate::text::unknown;

pub const FILE_NAME: &str = "passwatch.toml";

pub struct Config {
    pub compilers: BTreeMap<String, Compiler>,
    pub targets: BTreeMap<String, Target>,
    pub suites: BTreeMap<String, Suite>,
    pub metrics: BTreeMap<String, MetricTable>,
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

/// A configuration before it is checked. A file is parsed into this, and a command line fills it in.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tables {
    /// The names of variables that are secret, beside those whose names say so.
    #[serde(default)]
    pub secrets: Vec<String>,
    #[serde(default)]
    pub compiler: BTreeMap<String, Compiler>,
    #[serde(default)]
    pub target: BTreeMap<String, TargetTable>,
    #[serde(default)]
    pub suite: BTreeMap<String, SuiteTable>,
    #[serde(default)]
    pub dialect: BTreeMap<String, Definition>,
    #[serde(default)]
    pub metric: BTreeMap<String, MetricTable>,
    #[serde(default)]
    pub limits: Limits,
}

impl Config {
    /// `root` is the folder that the document's paths are relative to.
    pub fn parse(document: Document, root: &Path) -> Result<Self> {
        Self::checked(document.parse()?, document, root)
    }

    /// Errors point into `document`.
    fn checked(tables: Tables, document: Document, root: &Path) -> Result<Self> {
        let Tables {
            secrets: secret_names,
            compiler: mut compilers,
            mut target,
            suite,
            dialect,
            metric: mut metrics,
            limits,
        } = tables;
        list_secrets(&secret_names, &document)?;
        target.values().for_each(|table| secrets::learn(&table.env));
        if [limits.memory_mib, limits.output_mib, limits.trace_mib].contains(&0) {
            return Err(document.error(&["limits"], "a limit of 0 stops every case; use 1 or more"));
        }
        for (name, compiler) in &mut compilers {
            compiler.settle(name, root, &document)?;
        }
        for compiler in compilers.values() {
            compiler.check_source(&compilers, &document)?;
        }
        for (name, metric) in &mut metrics {
            metric.settle(name, root, &document)?;
        }
        let mut suites = BTreeMap::new();
        for (name, table) in suite {
            suites.insert(name.clone(), Suite::new(&name, table, root, &mut target, &document)?);
        }
        let mut targets = BTreeMap::new();
        for (name, table) in target {
            if !compilers.contains_key(&table.compiler) {
                let known = compilers.keys().map(String::as_str);
                let message = unknown("compiler", &table.compiler, known);
                return Err(document.error(&[table.written_in(), &name, "compiler"], message));
            }
            let target = Target::new(&name, table, &dialect, limits, root, &document)?;
            targets.insert(name, target);
        }
        let config = Self { compilers, targets, suites, metrics, limits, document };
        config.suites.values().try_for_each(|suite| suite.check(&config))?;
        Ok(config)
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

/// Applies `secrets` of the nearest configuration, for a command that may read nothing else of it.
pub fn list_nearest_secrets() -> Result<()> {
    #[derive(Deserialize)]
    struct OnlySecrets {
        #[serde(default)]
        secrets: Vec<String>,
    }
    let start = std::env::current_dir().unwrap_or_default();
    let Some(path) = Project::root_above(&start).map(|root| root.join(FILE_NAME)) else {
        return Ok(());
    };
    // A broken file only stops such a command if it may list secrets.
    if !std::fs::read(&path).is_ok_and(|it| String::from_utf8_lossy(&it).contains("secrets")) {
        return Ok(());
    }
    let document = Document::read(&path)?;
    list_secrets(&document.parse::<OnlySecrets>()?.secrets, &document)
}

fn list_secrets(names: &[String], document: &Document) -> Result<()> {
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
