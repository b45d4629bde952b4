//! A `[target.NAME]` table: one way to put a case through a build.

use std::collections::BTreeMap;
use std::path::Path;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Document, Limits, check_environment, check_name, keys_of_files};
use crate::dialect::{Definition, Dialects};
use crate::error::Result;
use crate::key::Key;

#[derive(Clone)]
pub struct Target {
    pub name: String,
    pub compiler: String,
    pub dialects: Dialects,
    /// The command that starts the compiler, and so gets the flags.
    pub compiling: String,
    pub role: Role,
    /// The command that starts the compiled program, where that is a second step.
    pub program: Option<String>,
    pub env: BTreeMap<String, String>,
    /// Nothing is executed, so there is no output to check.
    pub compile_only: bool,
    pub stage: Option<Regex>,
    pub exits: Exits,
    /// All of the above that can change an answer, and the limits.
    pub key: Key,
}

/// What a command of a target does, which decides what its exit code means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Role {
    Compile,
    /// A JIT or a driver.
    CompileAndRun,
    Program,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Exits {
    /// The compiler refused the input.
    pub rejected: Vec<i32>,
    /// The set-up is broken, which is no verdict.
    pub error: Vec<i32>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    #[serde(skip_serializing)]
    pub compiler: String,
    dialect: Option<DialectNames>,
    compile: Option<String>,
    run: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    files: Vec<String>,
    #[serde(default)]
    compile_only: bool,
    stage: Option<String>,
    #[serde(default)]
    exits: Exits,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "`dialect` takes a name, or a list of names")]
enum DialectNames {
    One(String),
    Several(Vec<String>),
}

impl Target {
    pub(super) fn new(
        name: &str,
        table: Table,
        definitions: &BTreeMap<String, Definition>,
        limits: Limits,
        root: &Path,
        document: &Document,
    ) -> Result<Self> {
        check_name("target", name, document)?;
        let at = |key, message: String| document.error(&["target", name, key], message);
        let table_key = Key::of(&table);
        let (compiling, role, program) = match (table.compile, table.run) {
            (Some(_), Some(_)) if table.compile_only => {
                return Err(at(
                    "run",
                    "a compile-only target has one command; remove the other".into(),
                ));
            }
            (Some(compile), program) => (compile, Role::Compile, program),
            (None, Some(run)) => (run, Role::CompileAndRun, None),
            (None, None) => {
                return Err(at(
                    "run",
                    "the target has no command; give `compile`, `run` or both".into(),
                ));
            }
        };
        let names = match table.dialect {
            None => Vec::new(),
            Some(DialectNames::One(name)) => vec![name],
            Some(DialectNames::Several(names)) => names,
        };
        let dialects = Dialects::resolve(&names, definitions, &compiling)
            .map_err(|cause| at("dialect", cause))?;
        check_environment(&table.env).map_err(|cause| at("env", cause))?;
        let files = keys_of_files(root, &table.files).map_err(|cause| at("files", cause))?;
        let stage = table.stage.as_deref().map(stage_pattern).transpose();
        Ok(Self {
            name: name.to_owned(),
            compiler: table.compiler,
            key: Key::of(&(table_key, files, dialects.identity(), limits)),
            dialects,
            compiling,
            role,
            program,
            env: table.env,
            compile_only: table.compile_only,
            stage: stage.map_err(|cause| at("stage", cause))?,
            exits: table.exits,
        })
    }
}

fn stage_pattern(text: &str) -> Result<Regex, String> {
    let pattern = Regex::new(text).map_err(|cause| format!("correct the pattern: {cause}"))?;
    if pattern.capture_names().flatten().any(|name| name == "stage") {
        Ok(pattern)
    } else {
        Err(r"the pattern names no stage; add a group such as `(?<stage>\w+)`".to_owned())
    }
}
