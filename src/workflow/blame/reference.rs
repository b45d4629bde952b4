//! Building a case's program in other ways: without optimisation, with sanitizers, or with a second
//! compiler. Each way is a case and a target made in memory, which the engine runs like any other.

use super::command_line::CommandLine;
use crate::config::case::{DEFAULT_TIMEOUT_SECONDS, Expect, Table};
use crate::config::{Case, Target};
use crate::dialect::{Dialects, Sanitizers, Toolchain};
use crate::engine::{Engine, Probe};
use crate::error::Result;
use crate::key::Key;
use crate::model::{Controls, Kind, Outcome, PassTimes, STAGE_RUN};
use crate::process::{observe, quote, secrets};
use crate::search::passes::Reference;

/// Code without optimisation, or with sanitizers, may be this much slower.
pub const SLOWDOWN: f64 = 6.0;
const MOST_SECONDS: f64 = 86_400.0;
const PLAIN_START: &str = r#""$EXE""#;

/// Repeats the program's stderr and tells of a trap, even under a test that hides both.
const WATCH_PROGRAM: &str = r#"export REAL="$EXE.real"; mv "$EXE" "$REAL"
cat >"$EXE" <<'END'
#!/bin/sh
"$REAL" "$@" 2>"$REAL.$$"; code=$?; tee -a "$REAL.said" <"$REAL.$$" >&2
case $code in 132 | 133) echo "the program trapped" >>"$REAL.said" ;; esac; exit $code
END
chmod +x "$EXE"; trap 'cat "$REAL.said" >&2' EXIT"#;

/// Succeeds if the function `judge` takes the output for code. It then either minds a line that
/// would not assemble, or starts a decoy that is put in the output's place.
const ASK_JUDGE: &str = r#"export MARK="$EXE.started"
ask() { judge "$@" 2>"$EXE.said" >/dev/null; echo "$? $(head -n 1 "$EXE.said")"; }
first=$(ask "$@"); echo '?!' >>"$EXE"; [ "$(ask "$@")" = "$first" ] || exit 0
printf '#!/bin/sh\n: >"$MARK"\n' >"$EXE"; chmod +x "$EXE"; ask "$@"; test -e "$MARK""#;

/// One way to build and run a probe's program.
#[derive(Clone)]
pub struct Rebuild<'a> {
    engine: &'a Engine,
    probe: &'a Probe<'a>,
    table: Table,
    target: Target,
    toolchain: Option<Toolchain>,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    pub exit: u8,
}

impl Output {
    /// Returns true if this is the stdout that `expect` asks for.
    pub fn meets(&self, expect: &Expect) -> bool {
        expect.allows_stdout(secrets::reveal(&self.stdout, |_| true).as_bytes())
            || expect.allows_stdout(self.stdout.as_bytes())
    }

    /// Includes stderr if `other` does.
    pub fn expectation_like(&self, other: &Expect) -> Expect {
        Expect { stderr: other.stderr.as_ref().map(|_| self.stderr.clone()), ..self.expectation() }
    }

    /// Leaves stderr out, which is compared only where nothing else differs.
    pub fn expectation(&self) -> Expect {
        let exit = (self.exit != 0).then_some(self.exit);
        Expect { stdout: Some(self.stdout.clone()), exit, ..Expect::default() }
    }
}

pub enum Sanitized<'a> {
    /// It ran to its end, whatever it printed. `plain` is the same build without sanitizers.
    Clean {
        outcome: Box<Outcome>,
        by: Reference,
        plain: Box<Rebuild<'a>>,
    },
    Undefined(String),
    /// It did not build, or did not run to its end.
    Unchecked,
}

impl<'a> Rebuild<'a> {
    pub fn of(engine: &'a Engine, probe: &'a Probe<'a>) -> Self {
        let (table, target) = (probe.case.table.clone(), probe.target.clone());
        Self { engine, probe, table, toolchain: target.dialects.toolchain(), target }
    }

    /// Returns the same program for another maker's compiler and that one's name, if there is one.
    pub fn by_second_compiler(&self) -> Option<(Self, String)> {
        self.by_installed(self.toolchain?.rival()?)
    }

    fn by_installed(&self, toolchain: Toolchain) -> Option<(Self, String)> {
        let mut flags = self.table.flags.clone();
        if self.target.compiling.contains("INPUT") {
            flags.insert(0, format!("./{}", self.table.input));
        }
        let program = toolchain.installed(&flags)?;
        let mut other = Self { toolchain: Some(toolchain), ..self.clone() };
        other.table.flags = Toolchain::portable(&flags);
        // It makes code for this machine, which needs no emulator.
        other.table.env.entry("RUNNER".to_owned()).and_modify(String::clear);
        other.target.compiling = format!(r#"{} "$@" -o "$EXE""#, quote(&program));
        other.target.dialects = Dialects::default();
        Some((other, program))
    }

    pub fn with_flags(mut self, flags: &[&str]) -> Self {
        self.table.flags.extend(flags.iter().map(|flag| (*flag).to_owned()));
        self
    }

    pub fn unoptimised(mut self) -> Self {
        if let Some(toolchain) = self.toolchain {
            self.table.flags = toolchain.unoptimised(&self.table.flags);
            self.target.dialects = Dialects::default();
            self.table.env.extend(toolchain.environment());
        }
        self.with_more_time()
    }

    /// The program of `line` gets the files that it asks for, and its outcome lists them.
    pub fn under_observation(mut self, line: &CommandLine) -> Result<Self> {
        let mut script = self.target.program.take().unwrap_or_default();
        if std::mem::take(&mut self.target.appends_args) {
            script = format!(r#"exec {script} "$@""#);
        }
        // A case holds only files of one folder, which must have its source too.
        let folder = line.source_in_folder().map(|_| &*line.folder);
        let seconds = line.request.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        self.target.program = Some(observe::observing(&script, folder, seconds)?);
        Ok(self)
    }

    pub fn patiently(self) -> Result<Outcome> {
        self.with_more_time().observe()
    }

    /// Returns where the time of a compile went by the compiler's own report, if it makes one.
    pub fn own_times(mut self) -> Result<Option<PassTimes>> {
        let Some(flag) = self.toolchain.and_then(Toolchain::time_report_flag) else {
            return Ok(None);
        };
        self.target.compiling = format!("exec 2>&1\n{}", self.target.compiling);
        (self.target.program, self.target.dialects) = (None, Dialects::default());
        (self.target.appends_args, self.table.expect) = (false, Expect::default());
        Ok(Toolchain::read_time_report(&self.with_flags(&[flag]).patiently()?.evidence.stdout))
    }

    /// Returns what the program prints. The inner error says why that is no reference.
    pub fn output(mut self) -> Result<Result<Output, String>> {
        self.table.expect = Expect::default();
        Ok(output_of(&self.observe()?))
    }

    /// Returns the first build with such sanitizers that gives an answer. Traps are left to clang,
    /// since GCC folds some overflows before it checks them.
    pub fn sanitized(&self, kind: Sanitizers, more_flags: &[&str]) -> Result<Sanitized<'a>> {
        let own = || Some((self.clone(), Reference::Own));
        let installed = |it| self.by_installed(it).map(|(it, name)| (it, Reference::Second(name)));
        let builds = match (self.toolchain, kind) {
            (Some(Toolchain::Clang), Sanitizers::Trapping) => [own(), None],
            (Some(Toolchain::Clang), Sanitizers::Reporting) => [installed(Toolchain::Gcc), own()],
            (Some(Toolchain::Gcc), Sanitizers::Trapping) => [installed(Toolchain::Clang), None],
            (Some(Toolchain::Gcc), Sanitizers::Reporting) => [own(), installed(Toolchain::Gcc)],
            (Some(Toolchain::Rustc), Sanitizers::Reporting) => [own(), None],
            _ => [None, None],
        };
        for (build, reference) in builds.into_iter().flatten() {
            let plain = build.unoptimised().with_flags(more_flags);
            match plain.with_sanitizers(kind, reference)? {
                Sanitized::Unchecked => {}
                answer => return Ok(answer),
            }
        }
        Ok(Sanitized::Unchecked)
    }

    /// Says whether the program needs its unset variables to be zero, if this compiler can tell. Zeros
    /// take as long to write as a pattern, so a program that filling only slows down is not taken for one.
    pub fn reads_unset(&self) -> Result<Option<bool>> {
        let Some([zeros, pattern]) = self.toolchain.and_then(|it| it.fillings(&self.table.flags))
        else {
            return Ok(None);
        };
        let filled = |flag| self.clone().unoptimised().with_flags(&[flag]).observe();
        if !filled(zeros)?.passed() {
            return Ok(None);
        }
        let outcome = filled(pattern)?;
        Ok(Some(!outcome.passed() && outcome.signature.stage == STAGE_RUN))
    }

    fn with_sanitizers(mut self, kind: Sanitizers, by: Reference) -> Result<Sanitized<'a>> {
        let is_started_by_test = self.table.env.contains_key("TEST");
        if let Some(script) = self.target.program.as_mut().filter(|_| is_started_by_test) {
            *script = format!("{WATCH_PROGRAM}\n({script}\n)");
        }
        let flags = self.toolchain.map_or(&[][..], |toolchain| toolchain.sanitizers(kind));
        let outcome = self.clone().with_flags(flags).observe()?;
        if let Some(report) = Toolchain::sanitizer_report(&outcome.evidence.stderr) {
            return Ok(Sanitized::Undefined(report.to_owned()));
        }
        // A program may also trap of its own accord, when it finds that it has been miscompiled.
        let is_trap = |it: &Outcome| {
            matches!(it.signature.signal.as_deref(), Some("SIGILL" | "SIGTRAP"))
                || it.evidence.stderr.contains("the program trapped")
        };
        if is_trap(&outcome) && !is_trap(&self.observe()?) {
            let flags = flags.join(" ");
            return Ok(Sanitized::Undefined(format!("it traps when built with {flags}")));
        }
        Ok(if output_of(&outcome).is_ok() {
            Sanitized::Clean { outcome: Box::new(outcome), by, plain: Box::new(self) }
        } else {
            Sanitized::Unchecked
        })
    }

    /// Returns false if the target's second command judges the output without running it.
    pub fn runs_output(mut self) -> Result<bool> {
        let script = self.target.program.take().unwrap_or_default();
        if script.trim() == PLAIN_START || self.table.env.contains_key("RUNNER") {
            return Ok(true);
        }
        self.target.program = Some(format!("judge() ({script}\n)\n{ASK_JUDGE}"));
        self.target.appends_args = false;
        self.table.expect = Expect::default();
        Ok(self.observe()?.kind() != Kind::WrongOutput)
    }

    pub fn observe(&self) -> Result<Outcome> {
        let Probe { case, revision, .. } = *self.probe;
        let mut table = self.table.clone();
        // The reference target knows nothing of these flags, so its output is taken as it stands.
        if let Some(name) = table.expect.same_as.take() {
            let target = self.engine.project.target(&name)?;
            let is_own = target.compiler == self.target.compiler;
            let revision =
                if is_own { revision.clone() } else { self.engine.pin(&target.compiler)? };
            let probe = Probe { target, revision: &revision, ..self.plain_probe() };
            if let Ok(output) = output_of(&self.engine.observe(&probe)?.outcome) {
                (table.expect.stdout, table.expect.exit) = (Some(output.stdout), Some(output.exit));
                table.expect.exact = None;
            }
        }
        let case = Case::new(&case.name, &case.folder, table, &self.engine.project.config)?;
        let Target { key, compiling, program, dialects, .. } = &self.target;
        let is_same = (compiling, program)
            == (&self.probe.target.compiling, &self.probe.target.program)
            && !dialects.is_empty();
        let key = if is_same { *key } else { Key::of(&(key, compiling, program)) };
        let target = Target { key, ..self.target.clone() };
        Ok(self
            .engine
            .observe(&Probe { case: &case, target: &target, ..self.plain_probe() })?
            .outcome)
    }

    fn plain_probe(&self) -> Probe<'a> {
        Probe { controls: Controls::default(), ..self.probe.clone() }
    }

    fn with_more_time(mut self) -> Self {
        let seconds = self.probe.case.timeout().as_secs_f64() * SLOWDOWN;
        self.table.timeout = Some(seconds.min(MOST_SECONDS));
        self
    }
}

pub fn output_of(Outcome { signature, evidence }: &Outcome) -> Result<Output, String> {
    match (signature.kind, evidence.exit) {
        _ if signature.stage != STAGE_RUN => {
            Err(format!("does not compile:\n{}", evidence.stderr.trim_end()))
        }
        (Kind::Pass | Kind::WrongOutput, Some(code)) => Ok(Output {
            stdout: evidence.stdout.clone(),
            stderr: evidence.program_stderr.clone(),
            exit: code.try_into().unwrap_or(u8::MAX),
        }),
        (Kind::Hang, _) => Err("does not end within its limits".to_owned()),
        _ => Err(format!("dies of {}", signature.signal.as_deref().unwrap_or("a crash"))),
    }
}
