//! Builds the copy with some files compiled in the reference's way, and runs the test on it.
//!
//! The user's own build command does all the work, so archives, libraries and generated files come
//! out as they always do. To change a file, its object is removed, and a shim makes the new one.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use super::Request;
use super::copying::copy_project;
use super::intercept::InterceptPlan;
use super::shims::Shims;
use super::workspace::Workspace;
use crate::dialect::{Compilation, Link};
use crate::error::{Error, Result};
use crate::key::Key;
use crate::process::{self, Command, Ending, Limits, Wiring};
use crate::search::passes::Response;
use crate::text::last_lines;
use crate::{events, files};

/// Until a run of the test has passed, nothing says how long it should take.
const FIRST_TIMEOUT: Duration = Duration::from_secs(60);
const LEAST_TIMEOUT: Duration = Duration::from_secs(10);
/// A test hangs once it has taken this many times as long as a run that passed.
const SLOWDOWN: u32 = 5;
pub const CANNOT_TELL: i32 = 125;
const SHOWN_LINES: usize = 15;
const KEPT_BYTES: usize = 16 << 10;
const MOST_TEST_OUTPUT: u64 = 256 << 20;

pub struct ProjectBuilder<'a> {
    pub workspace: &'a Workspace,
    pub plan: InterceptPlan,
    /// This is the test command, for the copy.
    pub test: String,
    pub timeout: Duration,
    /// These are all that were caught, each with the time that it took.
    pub compilations: BTreeMap<Key, (Compilation, Duration)>,
    pub links: BTreeMap<PathBuf, (Link, Duration)>,
    pub runs: usize,
    pub start: Start,
    request: &'a Request,
    shims: Shims,
    build: String,
    env: BTreeMap<String, OsString>,
    /// The tree holds the outputs of these compilations, made as the plan says.
    made: BTreeSet<Key>,
    is_built: bool,
}

/// The tree from which a build starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    LastBuild,
    /// This is for a build that does not notice a missing object.
    NewCopy,
}

/// What came of one build and its test.
pub enum Trial {
    /// The build failed, with these last words.
    NotBuilt(String),
    /// `ending` says how the test ended, and what it printed last.
    Tested { response: Response, ending: String },
}

impl<'a> ProjectBuilder<'a> {
    pub fn new(
        workspace: &'a Workspace,
        request: &'a Request,
        good: Option<String>,
    ) -> Result<Self> {
        let shims = Shims::install(&workspace.layout)?;
        copy_project(&workspace.layout, &shims)?;
        Ok(Self {
            workspace,
            plan: InterceptPlan::new(&workspace.layout, good),
            test: shims.command(&request.test)?,
            timeout: request.timeout.unwrap_or(FIRST_TIMEOUT),
            compilations: BTreeMap::new(),
            links: BTreeMap::new(),
            runs: 0,
            start: Start::LastBuild,
            request,
            build: shims.command(&request.build)?,
            env: shims.environment()?,
            shims,
            made: BTreeSet::new(),
            is_built: false,
        })
    }

    /// Returns true if the tree holds this compilation's output, made as the plan says.
    pub fn has_made(&self, id: &Key) -> bool {
        self.made.contains(id)
    }

    pub fn start_from_new_copies(&mut self) {
        (self.start, self.is_built) = (Start::NewCopy, false);
    }

    /// The same `references` as last time only run the test again.
    pub fn try_with(&mut self, references: BTreeSet<Key>) -> Result<Trial> {
        let changed: Vec<_> =
            references.symmetric_difference(&self.plan.references).copied().collect();
        self.plan.references = references;
        self.plan.publish()?;
        if !changed.is_empty() || !self.is_built {
            self.forget(&changed)?;
            let failure = self.run_build()?;
            self.is_built = failure.is_none();
            if let Some(last_words) = failure {
                return self.read_journal().map(|()| Trial::NotBuilt(last_words));
            }
        }
        // A test such as `make check` compiles too.
        let trial = self.run_test()?;
        self.read_journal()?;
        Ok(trial)
    }

    fn forget(&mut self, changed: &[Key]) -> Result<()> {
        if self.start == Start::NewCopy {
            self.made.clear();
            return copy_project(&self.workspace.layout, &self.shims);
        }
        for id in changed {
            self.made.remove(id);
            if let Some((compilation, _)) = self.compilations.get(id) {
                files::remove(&compilation.product)?;
            }
        }
        Ok(())
    }

    /// Returns the last words of a build that fails.
    fn run_build(&self) -> Result<Option<String>> {
        let (task, mut log) = (events::Task::start("building"), Vec::new());
        let ending = process::run(
            &self.command(&self.build),
            &Limits::default(),
            Wiring::Merged,
            &mut |_, bytes| {
                task.show_output(bytes);
                log.extend_from_slice(bytes);
                log.drain(..log.len().saturating_sub(KEPT_BYTES));
                Ok(ControlFlow::Continue(()))
            },
        )?;
        if ending == Ending::Exited(0) {
            return Ok(None);
        }
        let log = String::from_utf8_lossy(&log);
        self.rule_out_machine("build", ending, &log)?;
        Ok(Some(last_lines(&log, SHOWN_LINES)))
    }

    fn run_test(&mut self) -> Result<Trial> {
        let _shown = events::Count::start("testing", 1);
        let limits = Limits {
            cpu: Some(self.timeout),
            idle: Some(self.timeout * 3),
            output_bytes: Some(MOST_TEST_OUTPUT),
            ..Limits::default()
        };
        let (captured, used) = self.command(&self.test).capture_counting(&limits)?;
        let said =
            String::from_utf8_lossy(&[captured.stdout, captured.stderr].concat()).into_owned();
        let (response, how) = match captured.ending {
            Ending::Exited(0) => (Response::Cured, "passes".to_owned()),
            Ending::Exited(CANNOT_TELL) => (Response::Unclear, "cannot tell (exit 125)".to_owned()),
            Ending::Exited(code) => (Response::Fails, format!("exits with {code}")),
            Ending::Signalled(signal) => (Response::Fails, format!("dies of signal {signal}")),
            Ending::Stopped(_) => {
                let seconds = self.timeout.as_secs_f64();
                (Response::Fails, format!("does not end within its limits (--timeout {seconds})"))
            }
        };
        if response != Response::Cured {
            self.rule_out_machine("test", captured.ending, &said)?;
        } else if self.request.timeout.is_none() {
            let enough = LEAST_TIMEOUT.max(used.cpu * SLOWDOWN);
            self.timeout =
                if self.timeout == FIRST_TIMEOUT { enough } else { self.timeout.max(enough) };
        }
        let ending = format!("{how}\n{}", last_lines(&said, SHOWN_LINES)).trim_end().to_owned();
        Ok(Trial::Tested { response, ending })
    }

    /// A miscompiled program may exit with any code, so only a real signal counts as a kill.
    fn rule_out_machine(&self, what: &str, ending: Ending, output: &str) -> Result<()> {
        let is_signal = matches!(ending, Ending::Signalled(_));
        let cause = process::full_disk(&self.workspace.layout.root)
            .or_else(|| process::missing_program(ending, output))
            .or_else(|| process::killed_from_outside(ending, "").filter(|_| is_signal));
        cause.map_or(Ok(()), |cause| {
            Err(Error::machine(format!("the {what} gives no verdict: {cause}")))
        })
    }

    fn command(&self, script: &str) -> Command {
        let command = Command {
            env: self.env.clone(),
            ..Command::new(script, &self.workspace.layout.tree())
        };
        command.announce();
        command
    }

    fn read_journal(&mut self) -> Result<()> {
        for entry in self.plan.take_entries()? {
            self.runs += entry.runs;
            for compilation in entry.compiled {
                let id = compilation.id();
                self.made.insert(id);
                let longest =
                    self.compilations.get(&id).map_or(entry.time, |it| it.1.max(entry.time));
                self.compilations.insert(id, (compilation, longest));
            }
            if let Some(link) = entry.link {
                self.links.entry(link.output.clone()).or_insert((link, entry.time));
            }
        }
        Ok(())
    }
}
