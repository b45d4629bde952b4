//! What an input does when it is not optimised, which every release is held against.

use super::release::{Release, Trial};
use super::{GroupKind, Input};
use crate::config::case::{Expect, Table};
use crate::config::{Case, Subject};
use crate::dialect::Sanitizers;
use crate::engine::Probe;
use crate::error::Result;
use crate::model::{Kind, STAGE_RUN};
use crate::workflow::blame::reference::{Output, Rebuild, SLOWDOWN, Sanitized, output_of};

const SHOWN_FILES: usize = 3;

pub enum Reference {
    Prints(Output),
    Settles(GroupKind, String),
    /// The commands make no program.
    Needless,
}

impl Reference {
    /// One run serves three ends: it has traps for undefined behaviour, it gives the right output,
    /// and it shows which files the program needs.
    pub fn of(input: &Input, release: &Release) -> Result<Self> {
        if !release.runs_programs() {
            return Ok(Self::Needless);
        }
        let trial = release.trial(input, Expect::default())?;
        let (outcome, trap) = with_program(&trial, |program| {
            let program = program.under_observation(&trial.line)?;
            Ok(match program.sanitized(Sanitizers::Trapping, &[])? {
                Sanitized::Clean { outcome, .. } => (*outcome, None),
                Sanitized::Undefined(trap) => (program.unoptimised().observe()?, Some(trap)),
                Sanitized::Unchecked => (program.unoptimised().observe()?, None),
            })
        })?;
        let lacks_file = !trial.line.learn_requests(&outcome).missing_files.is_empty();
        let why = match (output_of(&outcome), &trap) {
            (Ok(output), None) => return Ok(Self::Prints(output)),
            (output, _) => output.err().unwrap_or_default(),
        };
        // Many a program goes wrong only because it does not check that a file has opened.
        if let Some(doubt) = doubt_about_files(input).filter(|_| lacks_file) {
            return Ok(Self::Settles(GroupKind::Unknown, doubt));
        }
        // The other sanitizers name the fault and its line. This trial has the program's files.
        let mut report = None;
        if trap.is_some() || outcome.kind() == Kind::Crash && outcome.signature.stage == STAGE_RUN {
            report = with_program(&release.trial(input, Expect::default())?, |program| {
                Ok(match program.sanitized(Sanitizers::Reporting, &[])? {
                    Sanitized::Undefined(report) => Some(report),
                    _ => None,
                })
            })?;
        }
        Ok(match report.or(trap) {
            Some(report) => {
                let reason =
                    format!("a sanitizer finds undefined behaviour in the program: {report}");
                Self::Settles(GroupKind::Program, reason)
            }
            None => Self::Settles(GroupKind::Unknown, format!("without optimisation it {why}")),
        })
    }
}

/// Says why the program may have stopped short of its work for want of a file, if it may.
pub fn doubt_about_files(input: &Input) -> Option<String> {
    let requests = input.requests.get()?;
    let missing: Vec<_> = requests.missing_files.iter().take(SHOWN_FILES).cloned().collect();
    if !missing.is_empty() {
        return Some(format!(
            "it cannot open {}, so it may have stopped early; put its files beside it or below it",
            missing.join(", ")
        ));
    }
    let unseen = "it could not be observed to its end, so it may have missed a file; allow \
        ptrace, or give a longer --timeout if it makes very many system calls";
    (!requests.is_complete).then(|| unseen.to_owned())
}

/// Many generated programs never end, so this one gets none of the extra time of other references.
fn with_program<T>(trial: &Trial, work: impl FnOnce(Rebuild) -> Result<T>) -> Result<T> {
    let timeout = Some(trial.case.timeout().as_secs_f64() / SLOWDOWN);
    let Case { name, folder, table, .. } = trial.case.clone();
    let case =
        Case::new(&name, &folder, Table { timeout, ..table }, &trial.engine().project.config)?;
    let probe = Probe::new(Subject { case: &case, target: trial.target }, &trial.revision);
    work(Rebuild::of(trial.engine(), &probe))
}
