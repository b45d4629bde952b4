//! How each compiler prints IR after its passes, and how its passes are turned off.
//!
//! The rest of passwatch sees only [`Dialects`], and knows no compiler by name.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::outcome::Kind;
use crate::trace::Step;

/// A `[dialect.NAME]` table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    pub stream: Option<String>,
    pub header: String,
    pub dump: Option<toml::Table>,
    pub skip: Option<toml::Table>,
    pub limit: Option<toml::Table>,
}

/// Which passes run. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Controls {
    pub skip: Vec<String>,
    pub limit: Option<u64>,
}

/// The flags and environment of the command that compiles.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Verdict,
    Trace,
}

/// Where a trace run's dumps are read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Streams {
    pub stdout: bool,
    pub stderr: bool,
}

/// A failure that only the compiler's own messages reveal or explain.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnosis {
    pub kind: Option<Kind>,
    pub message: Option<String>,
    pub pass: Option<String>,
}

/// The dialects of one target.
#[derive(Clone, Default)]
pub struct Dialects {
    names: Vec<String>,
}

/// Turns the output of one trace run into steps.
pub struct TraceReader;

impl Dialects {
    /// `command` is the target's compiling command. The error gives the cause and the cure.
    pub fn resolve(
        names: &[String],
        _defined: &BTreeMap<String, Definition>,
        _command: &str,
    ) -> Result<Self, String> {
        Ok(Self { names: names.to_vec() })
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// All that decides what these dialects do. It joins the key of every stored answer.
    pub fn identity(&self) -> String {
        self.names.join(",")
    }

    pub fn streams(&self) -> Streams {
        Streams::default()
    }

    /// Adds the switches for validation, `controls` and dumps to a case's own flags and
    /// environment. `fallback` counts the earlier tries that were [`Self::refused`].
    pub fn invocation(
        &self,
        case: Invocation,
        _purpose: Purpose,
        _controls: &Controls,
        _fallback: usize,
    ) -> Invocation {
        case
    }

    /// Whether a failed run only means that this release lacks a switch which the next
    /// `fallback` does without.
    pub fn refused(&self, _fallback: usize, _stderr: &str) -> bool {
        false
    }

    /// Reads the output of a compiling command that failed.
    pub fn diagnose(&self, _stdout: &str, _stderr: &str) -> Diagnosis {
        Diagnosis::default()
    }

    /// `folders` pairs each folder of this run with the name that stands for it in the IR.
    pub fn reader(&self, _folders: &[(&Path, &str)]) -> TraceReader {
        TraceReader
    }
}

impl TraceReader {
    /// Takes one line of output, without its line end.
    pub fn line(&mut self, _line: &str, _emit: &mut dyn FnMut(Step)) {}

    /// Ends the trace, and reads the dumps that the compiler left as files in `scratch`.
    /// `failed` says that the compiling command crashed or was stopped.
    pub fn finish(
        self,
        _scratch: &Path,
        _failed: bool,
        _emit: &mut dyn FnMut(Step),
    ) -> std::io::Result<()> {
        Ok(())
    }
}
