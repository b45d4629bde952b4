//! A `[target.NAME]` table: one way to put a case through a build.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde::{Deserialize, Serialize, Serializer};

use super::{Document, Inputs, Limits, check_environment, check_name};
use crate::dialect::{Definition, Dialects, Driver};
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
    /// This takes its place for a program that a second compiler has made for this machine.
    pub native_program: Option<String>,
    pub env: BTreeMap<String, String>,
    /// Nothing is executed, so there is no output to check.
    pub compile_only: bool,
    pub stage: Option<Regex>,
    pub exits: Exits,
    /// The case's `args` are added to the end of the last command.
    pub appends_args: bool,
    /// An exit code of the program above 128 stands for a signal, even if no shell says so.
    pub signals_as_exit_codes: bool,
    /// The commands judge the text that the compiler prints, as a lit test does.
    pub checks_text: bool,
    /// The folder that the commands know as `$PROJECT`.
    pub project: PathBuf,
    /// What the commands read of the project.
    pub inputs: Inputs,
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

/// A target as it is written. Stored results name their target by a hash of the serialised table.
/// A new key is therefore serialised only when it is set, or every target would seem to be edited.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TargetTable {
    #[serde(skip_serializing)]
    pub compiler: String,
    pub dialect: Option<DialectNames>,
    pub compile: Option<String>,
    pub run: Option<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(serialize_with = "absent_as_empty")]
    pub files: Option<Vec<String>>,
    #[serde(default)]
    pub compile_only: bool,
    pub stage: Option<String>,
    #[serde(default)]
    pub exits: Exits,
    /// The program that gets the dialect's flags, such as `clang` or `opt`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub append_args: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signals_as_exit_codes: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_native: Option<String>,
    /// Only a lit suite's own target has this.
    #[serde(skip)]
    pub checks_text: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "`dialect` takes a name, or a list of names")]
pub enum DialectNames {
    One(String),
    Several(Vec<String>),
}

impl DialectNames {
    pub fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

impl TargetTable {
    /// Returns the kind of table that errors point to.
    pub(super) fn written_in(&self) -> &'static str {
        if self.checks_text { "suite" } else { "target" }
    }
}

fn absent_as_empty<S: Serializer>(
    files: &Option<Vec<String>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    files.as_deref().unwrap_or_default().serialize(serializer)
}

impl Target {
    pub(super) fn new(
        name: &str,
        table: TargetTable,
        definitions: &BTreeMap<String, Definition>,
        limits: Limits,
        root: &Path,
        document: &Document,
    ) -> Result<Self> {
        check_name("target", name, document)?;
        let written_in = table.written_in();
        let at = |key, message: String| document.error(&[written_in, name, key], message);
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
        let names = table.dialect.as_ref().map_or(&[][..], DialectNames::names);
        if let Some(tool) = table.tool.as_ref().filter(|tool| Driver::named(tool).is_none()) {
            return Err(at(
                "tool",
                format!("unknown tool `{tool}`; choose from {}", Driver::all_tools()),
            ));
        }
        let dialects =
            Dialects::resolve(names, definitions, table.tool.as_ref().unwrap_or(&compiling))
                .map_err(|cause| at("dialect", cause))?;
        // A verifier would show in the text that is checked.
        let dialects = if table.checks_text { dialects.without_validation() } else { dialects };
        check_environment(&table.env).map_err(|cause| at("env", cause))?;
        let commands = std::iter::once(&compiling).chain(&program);
        let inputs = Inputs::listed_or_named(root, table.files.as_deref(), commands)
            .map_err(|cause| at("files", cause))?;
        // The manual promises these defaults, which are read from the shell text.
        let mentions =
            |signs: &[&str]| program.iter().any(|run| signs.iter().any(|sign| run.contains(sign)));
        let appends_args =
            table.append_args.unwrap_or(!mentions(&["$@", "$*", "$1", "${1", "${@"]));
        let last = program.as_ref().unwrap_or(&compiling);
        let signals_as_exit_codes = table.signals_as_exit_codes.unwrap_or(last.contains("2>"));
        let stage = table.stage.as_deref().map(stage_pattern).transpose();
        Ok(Self {
            name: name.to_owned(),
            compiler: table.compiler,
            key: Key::of(&(table_key, inputs.keys(), dialects.identity(), limits)),
            dialects,
            compiling,
            role,
            program,
            native_program: table.run_native,
            env: table.env,
            compile_only: table.compile_only,
            stage: stage.map_err(|cause| at("stage", cause))?,
            exits: table.exits,
            appends_args,
            signals_as_exit_codes,
            checks_text: table.checks_text,
            project: root.to_owned(),
            inputs,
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
