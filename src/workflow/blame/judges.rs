//! The commands that say whether one module of IR does only what an earlier one may.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::config::Project;
use crate::error::Result;
use crate::files;
use crate::process::{self, Captured, Command, Ending, Limits};
use crate::text::first_lines;

/// The interpreter gives up on the first IR after this many steps.
const FIRST_STEPS: u64 = 20_000_000;
const CPU_TIME: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub enum Judge {
    /// It is a `[judge.NAME]` of the project.
    Configured { name: String, command: Command },
    /// It compares one function, or all of them, and gives `main` so many steps.
    Interpreter { function: Option<String>, steps: u64 },
}

pub enum Ruling {
    NoFault,
    Fault(Finding),
    CannotTell(String),
}

pub struct Finding {
    pub text: String,
    pub function: Option<String>,
    /// The program itself ends, and gives another result.
    pub changes_result: bool,
}

/// This is what `passwatch interpret --json` prints of a run.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ProgramRun {
    pub ending: String,
    pub why: String,
    pub instruction: String,
    steps: u64,
}

#[derive(Default, Deserialize)]
struct Comparison {
    functions: Vec<Compared>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Compared {
    function: String,
    verdict: String,
    arguments: Vec<String>,
    before: String,
    after: String,
    why: String,
}

impl ProgramRun {
    pub fn of(ir: &str) -> Result<Self> {
        ask_interpreter(ir, ir, &["after.ll", "--steps", &FIRST_STEPS.to_string()])
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.ending.as_str(), "exited" | "aborted")
    }
}

impl Judge {
    /// The project's own come first. Other functions are compared only if `main` gives no verdict.
    pub fn all(project: &Project, first: &ProgramRun) -> Vec<Self> {
        let configured = project.config.judges.iter().map(|(name, table)| {
            let command = Command::new(&table.command, &project.root).env("PROJECT", &project.root);
            Self::Configured { name: name.clone(), command }
        });
        // An optimiser may add work, as when it makes a loop branch-free.
        let steps = if first.has_ended() { 4 * first.steps + 100_000 } else { FIRST_STEPS / 100 };
        let function = first.has_ended().then(|| "main".to_owned());
        configured.chain([Self::Interpreter { function, steps }]).collect()
    }

    pub fn name(&self) -> String {
        match self {
            Self::Configured { name, .. } => format!("the judge {name}"),
            Self::Interpreter { .. } => "the interpreter".to_owned(),
        }
    }

    /// Returns a judge that looks for this finding alone.
    pub fn focused_on(self, finding: &Finding) -> Self {
        match self {
            Self::Interpreter { steps, .. } => {
                Self::Interpreter { function: finding.function.clone(), steps }
            }
            configured => configured,
        }
    }

    pub fn rule(&self, before: &str, after: &str) -> Result<Ruling> {
        match self {
            Self::Configured { command, .. } => {
                let ran = with_files(before, after, |folder| {
                    command
                        .clone()
                        .env("BEFORE", folder.join("before.ll"))
                        .env("AFTER", folder.join("after.ll"))
                })?;
                let said = [&ran.stdout[..], &ran.stderr].concat();
                let text = first_lines(String::from_utf8_lossy(&said).trim(), 4);
                Ok(match ran.ending {
                    Ending::Exited(0) => Ruling::NoFault,
                    Ending::Exited(1) => {
                        Ruling::Fault(Finding { text, function: None, changes_result: false })
                    }
                    _ => Ruling::CannotTell(text),
                })
            }
            Self::Interpreter { function, steps } => {
                let options = [format!("--steps={steps}")]
                    .into_iter()
                    .chain(function.iter().map(|name| format!("--function={name}")));
                let options = Vec::from_iter(options);
                let words = ["after.ll", "--against", "before.ll"]
                    .into_iter()
                    .chain(options.iter().map(String::as_str));
                Ok(ask_interpreter::<Comparison>(before, after, &Vec::from_iter(words))?.ruling())
            }
        }
    }
}

impl Comparison {
    fn ruling(self) -> Ruling {
        let with =
            |verdict| self.functions.iter().filter(move |compared| compared.verdict == verdict);
        if let Some(found) = with("counter-example").min_by_key(|found| found.function != "main") {
            let Compared { function, arguments, before, after, .. } = found;
            let call =
                format!("{}({})", symbolic_demangle::demangle(function), arguments.join(", "));
            let text = format!("before it, {call} {before}; after it, that {after}");
            let changes_result = function == "main"
                && ["prints", "exits", "ends"].iter().any(|verb| after.starts_with(verb));
            return Ruling::Fault(Finding {
                text,
                function: Some(function.clone()),
                changes_result,
            });
        }
        match with("cannot-tell").next() {
            Some(open) => Ruling::CannotTell(open.why.clone()),
            None if self.functions.is_empty() => {
                Ruling::CannotTell("it found nothing to compare".to_owned())
            }
            None => Ruling::NoFault,
        }
    }
}

/// IR that the interpreter cannot read gives the default, which is no verdict.
fn ask_interpreter<T: Default + DeserializeOwned>(
    before: &str,
    after: &str,
    words: &[&str],
) -> Result<T> {
    let program = process::own_program()?;
    let ran = with_files(before, after, |folder| {
        let args = words.iter().map(|word| (*word).to_owned()).collect();
        Command { args, ..Command::new(r#""$PASSWATCH" interpret --json "$@""#, folder) }
            .env("PASSWATCH", program)
    })?;
    Ok(serde_json::from_slice(&ran.stdout).unwrap_or_default())
}

fn with_files(
    before: &str,
    after: &str,
    command: impl FnOnce(&Path) -> Command,
) -> Result<Captured> {
    let scratch = process::scratch_folder()?;
    files::write_whole(&scratch.path().join("before.ll"), before)?;
    files::write_whole(&scratch.path().join("after.ll"), after)?;
    let limits = Limits {
        cpu: Some(CPU_TIME),
        idle: Some(CPU_TIME),
        output_bytes: Some(128 << 20),
        ..Limits::default()
    };
    command(scratch.path()).capture(&limits)
}
