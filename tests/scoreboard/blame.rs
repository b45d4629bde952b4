//! Asking passwatch about one bug.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::Deserialize;
use wait4::Wait4;

use crate::bug::{Bug, Check};
use crate::class::Answer;
use crate::{Options, Result};

pub struct Blamed {
    pub answer: Answer,
    pub runs: u64,
    pub cpu: Duration,
}

/// The part of the output of `passwatch blame --json` that is scored.
#[derive(Deserialize)]
struct Printed {
    fault: String,
    passes: Vec<String>,
    confidence: String,
    runs: u64,
}

/// Leaves `blame.json`, `blame.log` and the stored runs in `folder`.
pub fn run(bug: &Bug, folder: &Path, options: &Options) -> Result<Blamed> {
    let (work, runs, json) = (folder.join("work"), folder.join("runs"), folder.join("blame.json"));
    bug.set_up(&work)?;
    let mut command = Command::new(&options.passwatch);
    command.args(["blame", "--json"]);
    if !options.unrecorded {
        // The database has a folder of its own, so that SQLite's journal is removed with it.
        if !options.replay && runs.exists() {
            fs::remove_dir_all(&runs)?;
        }
        fs::create_dir_all(&runs)?;
        command.arg("--db").arg(runs.join("results.db")).arg("--stored");
    }
    let (compiler, arguments) = bug.command()?;
    command.args(flags(bug)).arg("--").arg(compiler).args(arguments).current_dir(work);
    command.stdin(Stdio::null()).stdout(File::create(&json)?);
    command.stderr(File::create(folder.join("blame.log"))?);
    let ended = command
        .spawn()
        .and_then(|mut child| child.wait4())
        .map_err(|error| format!("{}: {error}", options.passwatch.display()))?;

    let read = || Ok::<Printed, crate::Error>(serde_json::from_slice(&fs::read(&json)?)?);
    let (answer, runs) = match ended.status.code() {
        Some(0) => {
            let Printed { fault, passes, confidence, runs } = read()?;
            let is_confident = ["confirmed", "likely"].contains(&confidence.as_str());
            (Answer::Named { fault, passes, is_confident }, runs)
        }
        Some(3) => {
            let Printed { fault, runs, .. } = read()?;
            (Answer::Nothing { reason: fault }, runs)
        }
        Some(2) => (Answer::Nothing { reason: "refused".to_owned() }, 0),
        _ => (Answer::Nothing { reason: ended.status.to_string() }, 0),
    };
    Ok(Blamed { answer, runs, cpu: ended.rusage.utime + ended.rusage.stime })
}

fn flags(bug: &Bug) -> Vec<String> {
    let check = match &bug.check {
        Check::Compiles => None,
        Check::Run => Some("--run".to_owned()),
        Check::Expect(text) => Some(format!("--expect={text}")),
        Check::Test(script) => Some(format!("--test={script}")),
        Check::Metric(name) => Some(format!("--metric={name}")),
    };
    let good = bug.good.as_ref().map(|compiler| format!("--good={compiler}"));
    let timeout = bug.timeout.map(|seconds| format!("--timeout={seconds}"));
    [check, good, timeout].into_iter().flatten().collect()
}
