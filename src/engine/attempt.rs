//! Putting one case through one build: its commands, in a scratch folder.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tempfile::TempDir;

use super::classify::{Ended, Expectation};
use super::{Engine, Probe};
use crate::build::Build;
use crate::config::{Role, lit_by_hand};
use crate::dialect::{Invocation, Purpose};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::key::Key;
use crate::model::{Outcome, STAGE_COMPILE};
use crate::parallel::lock;
use crate::process::secrets::{assignment, quote_by_name as quote, redact};
use crate::process::{self, Captured, Command, Limits};

/// What the compiling command writes, and the second command runs.
const EXECUTABLE: &str = "passwatch-exe";
/// A case may sleep or wait this many times its CPU limit, and a little more.
const IDLE_FACTOR: u32 = 3;
const IDLE_MARGIN: Duration = Duration::from_secs(2);

pub(super) struct Attempt<'a> {
    engine: &'a Engine,
    probe: &'a Probe<'a>,
    build: &'a Build,
}

impl<'a> Attempt<'a> {
    pub fn new(engine: &'a Engine, probe: &'a Probe<'a>, build: &'a Build) -> Self {
        Self { engine, probe, build }
    }

    pub fn verdict(&self, reference: Option<&Outcome>) -> Result<Outcome> {
        let target = self.probe.target;
        let (limits, in_full) = (self.limits(), Expectation::Case { reference });
        let is_last = target.program.is_none() && !target.compile_only;
        let (scratch, compiled) = self.compile(Purpose::Verdict, |command, _| {
            let (mut captured, _) = command.capture_verbatim(&limits)?;
            target.dialects.drop_notices(&self.probe.controls, &mut captured.stdout);
            let expectation = if is_last { in_full } else { Expectation::Success };
            self.classify(command, target.role, &captured, &limits, expectation)
        })?;
        let Some(script) = self.probe.program().filter(|_| compiled.passed()) else {
            return Ok(compiled);
        };
        let command = self.program(script, scratch.path());
        let (captured, _) = command.capture_verbatim(&limits)?;
        let mut outcome = self.classify(&command, Role::Program, &captured, &limits, in_full)?;
        outcome.evidence.fallback = compiled.evidence.fallback;
        Ok(outcome)
    }

    /// Returns the command that starts the compiled program, and announces it.
    pub fn program(&self, script: &str, scratch: &Path) -> Command {
        let command = self.commands(scratch).program(script);
        command.announce();
        command
    }

    /// Has `start` run the compiling command in a new scratch folder, and again with fewer
    /// switches for as long as this release of the compiler refuses one.
    pub fn compile(
        &self,
        purpose: Purpose,
        mut start: impl FnMut(&Command, &Path) -> Result<Outcome>,
    ) -> Result<(TempDir, Outcome)> {
        let target = self.probe.target;
        if let Some(reason) = self.probe.case.unsupported(&target.name) {
            return Ok((process::scratch_folder()?, Outcome::unsupported(reason)));
        }
        let memo = (self.build.record.key, target.key);
        let mut fallback = lock(&self.engine.fallbacks).get(&memo).copied().unwrap_or(0);
        loop {
            let scratch = self.prepare_scratch()?;
            self.engine.compiler_starts.fetch_add(1, Ordering::Relaxed);
            let commands = self.commands(scratch.path());
            let own = commands.own_invocation();
            let command = commands.compiling(target.dialects.invocation(
                own,
                purpose,
                &self.probe.controls,
                fallback,
            ));
            command.announce();
            let mut outcome = start(&command, scratch.path())?;
            if outcome.passed() || !target.dialects.refused(fallback, &outcome.evidence.stderr) {
                outcome.evidence.fallback = fallback;
                return Ok((scratch, outcome));
            }
            fallback += 1;
            lock(&self.engine.fallbacks).insert(memo, fallback);
        }
    }

    pub fn classify(
        &self,
        command: &Command,
        role: Role,
        captured: &Captured,
        limits: &Limits,
        expectation: Expectation,
    ) -> Result<Outcome> {
        let Probe { case, target, controls, .. } = self.probe;
        Ended { case, target, controls, role, captured, limits, command }.classify(expectation)
    }

    pub fn limits(&self) -> Limits {
        let (timeout, configured) = (self.probe.case.timeout(), self.engine.project.config.limits);
        Limits {
            cpu: Some(timeout),
            idle: Some(timeout * IDLE_FACTOR + IDLE_MARGIN),
            memory_bytes: Some(u64::from(configured.memory_mib) << 20),
            output_bytes: Some(u64::from(configured.output_mib) << 20),
        }
    }

    /// Copies, so that no command can change the case.
    fn prepare_scratch(&self) -> Result<TempDir> {
        let scratch = process::scratch_folder()?;
        for (name, content) in self.probe.case.files().zip(&self.probe.case.contents) {
            let (original, copy) = (self.probe.case.folder.join(name), scratch.path().join(name));
            if let Some(folder) = copy.parent().filter(|folder| *folder != scratch.path()) {
                files::make_folder(folder)?;
            }
            std::fs::copy(&original, &copy).doing(format_args!(
                "copy {} to {}",
                original.display(),
                copy.display()
            ))?;
            if Key::of_file(&copy).on_path("read", &copy)? != *content {
                return Err(Error::edited_meanwhile(&original));
            }
        }
        Ok(scratch)
    }

    fn commands<'b>(&'b self, scratch: &'b Path) -> Commands<'b> {
        Commands { probe: self.probe, build: &self.build.folder, scratch }
    }
}

/// Composes a target's commands, and runs none.
struct Commands<'a> {
    probe: &'a Probe<'a>,
    build: &'a Path,
    scratch: &'a Path,
}

impl Commands<'_> {
    fn own_invocation(&self) -> Invocation {
        Invocation { args: self.probe.case.table.flags.clone(), env: self.configured_env() }
    }

    fn compiling(&self, call: Invocation) -> Command {
        let target = self.probe.target;
        let mut command = self.command(&target.compiling, call);
        if target.program.is_none() && target.appends_args {
            self.append_args(&mut command);
        }
        command
    }

    fn program(&self, script: &str) -> Command {
        let args = self.probe.case.table.args.clone();
        let mut command = self.command(script, Invocation { args, env: self.configured_env() });
        if self.probe.target.appends_args {
            self.append_args(&mut command);
        }
        command
    }

    /// Each goes through a variable, so that none of them is ever shell text.
    fn append_args(&self, command: &mut Command) {
        for (number, arg) in (1..).zip(&self.probe.case.table.args) {
            command.script = format!("{} \"$ARG_{number}\"", command.script.trim_end());
            command.env.insert(format!("ARG_{number}"), arg.into());
        }
    }

    fn configured_env(&self) -> BTreeMap<String, String> {
        let Probe { case, target, .. } = self.probe;
        target.env.clone().into_iter().chain(case.table.env.clone()).collect()
    }

    fn command(&self, script: &str, Invocation { args, env }: Invocation) -> Command {
        let input = &self.probe.case.table.input;
        let env = env.into_iter().map(|(name, value)| (name, value.into())).collect();
        Command { args, env, ..Command::new(script, self.scratch) }
            .env("BUILD", self.build)
            .env("PROJECT", &self.probe.target.project)
            // A relative name keeps the folder out of the IR. It must not look like an option.
            .env(
                "INPUT",
                if input.starts_with(['-', '@']) { format!("./{input}") } else { input.clone() },
            )
            .env("EXE", self.scratch.join(EXECUTABLE))
            .env("TMPDIR", self.scratch)
    }
}

/// Returns one line that works in a copy of the case's folder, so that no command can change the case.
pub(super) fn repeat_command(probe: &Probe, outcome: &Outcome, build: &Path) -> String {
    let Probe { case, target, controls, .. } = probe;
    let commands = Commands { probe, build, scratch: Path::new(".") };
    let call = target.dialects.by_hand(commands.own_invocation(), controls, outcome);
    let folder = quote(&case.folder.join(".").to_string_lossy());
    // The folder of a suite holds all its other tests too.
    let copy = if case.is_in_suite() {
        let files: String = case.files().map(|file| format!(" {}", quote(file))).collect();
        format!("tar -ch -C {folder} --{files} | tar -x")
    } else {
        format!("cp -rL {folder} .")
    };
    let start = format!(r#"cd "$(mktemp -d)" && {copy}"#);
    if target.checks_text {
        let test = lit_by_hand(case, &quote(&build.join("bin").to_string_lossy()), &call);
        return format!("({start} && {})", redact(&test));
    }
    let first = commands.compiling(call);
    let second = probe.program().filter(|_| outcome.signature.stage != STAGE_COMPILE);
    let second = second.map(|script| commands.program(script));
    let all: Vec<_> = std::iter::once(first).chain(second).collect();
    // Scripts that a command starts may read the other variables.
    let is_needed = |name: &str| match name {
        "TMPDIR" => false,
        "PROJECT" | "BUILD" => {
            all.iter().any(|it| it.script.contains("PROJECT") || it.script.contains(name))
        }
        _ => true,
    };
    let env: BTreeMap<_, _> =
        all.iter().flat_map(|it| &it.env).filter(|it| is_needed(it.0)).collect();
    let env =
        env.iter().map(|(name, value)| format!(" {}", assignment(name, &value.to_string_lossy())));
    let mut line = format!("{start} && export{}", env.collect::<String>());
    for Command { script, args, .. } in &all {
        let args: String = args.iter().map(|arg| format!(" {}", quote(arg))).collect();
        let script = script.trim();
        line += &if script.contains([';', '&', '|', '#', '\n']) || script.contains("$1") {
            format!(" && sh -c {} sh{args}", quote(script))
        } else {
            format!(" && {}", script.replace(r#" "$@""#, &args))
        };
    }
    format!("({})", redact(&line))
}
