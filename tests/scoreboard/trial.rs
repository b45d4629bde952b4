//! Running a bug's command and its check without passwatch, for the peer.

use std::collections::HashMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use signal_hook::consts::SIGKILL;

use crate::Result;
use crate::bug::{Bug, Check};

/// The default of `passwatch blame --timeout`.
const SECONDS: u32 = 10;
/// A test exits with this when it cannot tell.
const CANNOT_TELL: i32 = 125;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Passes,
    Fails,
    /// The compiler failed although the bug is in its output, or the test cannot tell.
    Unclear,
}

pub struct Trials<'a> {
    pub folder: &'a Path,
    pub compiler: String,
    pub arguments: Vec<String>,
    check: &'a Check,
    output: PathBuf,
    seconds: u32,
    /// What the program does when it is built without optimisation.
    reference: Option<Output>,
    /// Most switches leave the output as it was, and running a program that hangs is slow.
    verdicts: HashMap<blake3::Hash, Verdict>,
}

impl<'a> Trials<'a> {
    pub fn new(bug: &'a Bug, folder: &'a Path) -> Result<Self> {
        bug.set_up(folder)?;
        let (compiler, mut arguments) = bug.command()?;
        if !arguments.iter().any(|word| word == "-o") {
            arguments.extend(["-o", "output"].map(String::from));
        }
        let output = arguments.iter().skip_while(|word| *word != "-o").nth(1);
        let output = folder.join(output.ok_or("-o names no file")?);
        let mut trials = Self {
            folder,
            compiler,
            arguments,
            check: &bug.check,
            output,
            seconds: SECONDS,
            reference: None,
            verdicts: HashMap::new(),
        };
        if matches!(bug.check, Check::Run) {
            trials.compile(&trials.unoptimised())?;
            trials.reference = Some(trials.limited(&trials.output).output()?);
        }
        // A short timeout is kept only where something hangs, so that a slow program is no failure.
        trials.seconds = bug.timeout.unwrap_or(SECONDS);
        if !trials.hangs()? {
            trials.seconds = SECONDS;
        }
        Ok(trials)
    }

    /// Returns the verdict with these flags added, and what the compiler wrote on stderr.
    pub fn with(&mut self, flags: &[String]) -> Result<(Verdict, String)> {
        self.judge(&[&self.arguments[..], flags].concat())
    }

    pub fn without_optimisation(&mut self) -> Result<Verdict> {
        Ok(self.judge(&self.unoptimised())?.0)
    }

    /// Every compiler whose output is run here optimises nothing unless it is given a level.
    fn unoptimised(&self) -> Vec<String> {
        let is_level = |word: &str| word.starts_with("-O") || word.starts_with("-Copt-level");
        self.arguments.iter().filter(|word| !is_level(word)).cloned().collect()
    }

    fn hangs(&self) -> Result<bool> {
        let mut status = self.compile(&self.arguments)?.status;
        if status.success() && matches!(self.check, Check::Run | Check::Expect(_)) {
            status = self.limited(&self.output).output()?.status;
        }
        let mut statuses = self.reference.iter().map(|ran| ran.status).chain([status]);
        Ok(statuses.any(|status| status.signal() == Some(SIGKILL)))
    }

    fn judge(&mut self, arguments: &[String]) -> Result<(Verdict, String)> {
        let compiled = self.compile(arguments)?;
        let verdict = match (self.check, compiled.status.success()) {
            (Check::Compiles, true) => Verdict::Passes,
            (Check::Compiles, false) => Verdict::Fails,
            (_, true) => self.judge_output()?,
            (_, false) => Verdict::Unclear,
        };
        Ok((verdict, String::from_utf8_lossy(&compiled.stderr).into_owned()))
    }

    fn judge_output(&mut self) -> Result<Verdict> {
        let hash = blake3::hash(&fs::read(&self.output)?);
        if let Some(verdict) = self.verdicts.get(&hash) {
            return Ok(*verdict);
        }
        let ran = match self.check {
            Check::Test(script) => {
                self.limited("sh").args(["-c", script]).env("EXE", &self.output).output()?
            }
            _ => self.limited(&self.output).output()?,
        };
        let is_right = match (self.check, &self.reference) {
            (Check::Test(_), _) if ran.status.code() == Some(CANNOT_TELL) => {
                return Ok(Verdict::Unclear);
            }
            (Check::Expect(text), _) => {
                ran.status.success() && ran.stdout.trim_ascii_end() == text.as_bytes()
            }
            (_, Some(right)) => (ran.status, &ran.stdout) == (right.status, &right.stdout),
            (_, None) => ran.status.success(),
        };
        let verdict = if is_right { Verdict::Passes } else { Verdict::Fails };
        self.verdicts.insert(hash, verdict);
        Ok(verdict)
    }

    fn compile(&self, arguments: &[String]) -> Result<Output> {
        Ok(self.limited(&self.compiler).args(arguments).output()?)
    }

    /// A compiler that crashes leaves files in `TMPDIR`.
    fn limited(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new("prlimit");
        command.arg(format!("--cpu={}", self.seconds)).arg("--core=0").arg(program.as_ref());
        command.current_dir(self.folder).env("TMPDIR", self.folder).env("LC_ALL", "C");
        command
    }
}
