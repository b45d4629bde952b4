//! Blaming a compiler's command line, with no configuration: a project is made for it in memory.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::reference::{Output, Program, Sanitized};
use super::{Blame, Fault, Source};
use crate::config::{self, Document};
use crate::corpus::{Case, Expect, Table};
use crate::dialect::{Controls, Dialects, Driver, Invocation, Language};
use crate::engine::{self, Engine, Question};
use crate::error::{Context, Error, Result};
use crate::history::Revision;
use crate::outcome::{Kind, Outcome};
use crate::process::{self, Command, Limits, quote};
use crate::project::{Project, Subject};
use crate::store::Store;
use crate::{files, report};

const NAME: &str = "command";
/// Runs the user's test where the user is, with the output where the compiler would have put it.
/// A test that dies of a signal has failed, and must not look like one that was killed.
pub(super) const TEST_SCRIPT: &str = r#"cd "$PROJECT" && { [ -z "$OUTPUT" ] || cp "$EXE" "$OUTPUT"; } && { sh -c "$TEST"; code=$?; [ $code -lt 128 ] || code=1; exit $code; }"#;

/// How the compiler's work is judged.
#[derive(Clone, Debug)]
pub enum Oracle {
    /// It only has to compile.
    Compiles,
    /// The program must print this, or else what it prints without optimisation.
    Prints(Option<String>),
    /// This shell command must exit 0.
    Test(String),
}

pub struct Request {
    /// The compiler and its arguments.
    pub words: Vec<String>,
    pub oracle: Oracle,
    /// For the compiled program.
    pub args: Vec<String>,
    pub timeout: Option<f64>,
}

/// A request, understood.
pub struct CommandLine {
    pub(super) request: Request,
    pub(super) driver: &'static Driver,
    pub(super) folder: PathBuf,
    pub(super) program: String,
    /// As they were typed, less the output.
    pub(super) flags: Vec<String>,
    pub(super) sources: Vec<String>,
    pub(super) output: Option<String>,
    version_runs: usize,
}

pub struct Blamed {
    pub blame: Blame,
    pub warnings: Vec<String>,
    pub(super) expect: Expect,
}

/// Puts back what was at a path before a test's input took its place.
struct Borrowed {
    path: PathBuf,
    backup: Option<tempfile::TempDir>,
}

impl CommandLine {
    pub fn parse(request: Request) -> Result<Self> {
        let folder = std::env::current_dir().doing("read the current folder")?;
        let Some((program, flags)) = request.words.split_first() else {
            return Err(Error::usage("give a compiler's command after `--`"));
        };
        let (program, mut flags) = (program.clone(), flags.to_vec());
        let (driver, version_runs) = recognise(&program, &folder)?;
        let output = driver.take_output(&mut flags);
        let sources: Vec<_> = flags
            .iter()
            .filter(|arg| driver.is_source(arg))
            .cloned()
            .collect();
        if sources.is_empty() {
            return Err(Error::usage(format!(
                "the command names no file that {program} compiles; add one"
            )));
        }
        if let Some(missing) = sources.iter().find(|source| !folder.join(source).is_file()) {
            return Err(Error::usage(format!(
                "there is no file {missing}; check the path"
            )));
        }
        let line = Self {
            request,
            driver,
            folder,
            program,
            flags,
            sources,
            output,
            version_runs,
        };
        line.check_runnable()?;
        Ok(line)
    }

    fn check_runnable(&self) -> Result<()> {
        let cause = match self.driver.stops_early(&self.flags) {
            _ if !matches!(self.request.oracle, Oracle::Prints(_)) => return Ok(()),
            Some(flag) => format!("with {flag} there is no program to run; leave it out, or"),
            None if self.driver.default_output(&self.sources[0]).is_none() => {
                format!("{} makes no program to run;", self.program)
            }
            None => return Ok(()),
        };
        Err(Error::usage(format!(
            "{cause} judge its output, $EXE, with --test COMMAND"
        )))
    }

    pub fn blame(&self) -> Result<Blamed> {
        let document = Document::in_memory(Path::new(config::FILE_NAME), &self.configuration());
        let project = Project::new(&self.folder, document)?;
        let options = engine::Options {
            jobs: 1,
            ..engine::Options::default()
        };
        let engine = Engine::new(project, Store::in_memory()?, options)?;
        let target = engine.project.target(NAME)?;
        let flags = self.driver.anchor(&self.flags, &self.folder);
        let args = self.driver.anchor(&self.request.args, &self.folder);
        let scratch = process::scratch_folder()?;
        let mut case = self.case(&engine, &flags, &args, Expect::default())?;
        let mut program = target.dialects.language().map(|language| Program {
            compile: Command::new(&target.compiling, scratch.path()),
            system_compile: format!(
                r#"{} "$@" -o "$EXE""#,
                Language::system_compiler(&self.sources[0])
            ),
            run: r#""$EXE" "$@""#,
            args: &args,
            flags: &flags,
            language,
            timeout: case.timeout(),
            compiler_starts: 0,
        });
        let mut notes = Blame::default();
        if let (Oracle::Prints(stated), Some(program)) = (&self.request.oracle, &mut program) {
            let expect = expectation(stated.as_deref(), program.unoptimised()?, &mut notes)?;
            case = self.case(&engine, &flags, &args, expect)?;
        }
        let _borrowed = self
            .tested_path()
            .map(|path| Borrowed::new(self.folder.join(path)))
            .transpose()?;
        let revision = Revision::build_folder(NAME, scratch.path())?;
        let question = Question::new(
            Subject {
                case: &case,
                target,
            },
            &revision,
        );
        refuse_rejection(&engine.answer(&question)?.outcome)?;
        let mut blame = super::blame(&engine, &question, None)?;
        blame.evidence.splice(0..0, notes.evidence);
        self.write_commands(&target.dialects, &mut blame);
        let mut warnings = Vec::new();
        let runs_program = !matches!(self.request.oracle, Oracle::Compiles)
            && self.driver.stops_early(&self.flags).is_none();
        let ran = blame
            .failure
            .as_ref()
            .is_some_and(|it| it.stage == crate::outcome::STAGE_RUN);
        if let Some(program) = program.as_mut().filter(|_| runs_program && ran)
            && let Sanitized::Undefined(report) = program.sanitized(&[])?
        {
            warnings.push(format!(
                "a sanitizer finds undefined behaviour in the program, \
                 so the compiler may not be at fault: {report}"
            ));
            blame.confidence = super::Confidence::Unconfirmed;
        }
        if blame.fault == Fault::NotReproduced {
            blame.note(Source::Reference, self.advice());
        }
        blame.runs = engine.runs() + self.version_runs + program.map_or(0, |it| it.compiler_starts);
        Ok(Blamed {
            blame,
            warnings,
            expect: case.table.expect,
        })
    }

    /// The command as it was typed.
    pub fn title(&self) -> String {
        self.request
            .words
            .iter()
            .map(|word| quote(word))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The compiler as shell text that works in any folder, and shows which tool it is.
    pub(super) fn starter(&self) -> String {
        let anchored = self.folder.join(&self.program).display().to_string();
        let program = quote(if self.program.contains('/') {
            &anchored
        } else {
            &self.program
        });
        let name = self.program.rsplit('/').next().unwrap_or_default();
        let shows_tool = name.starts_with(self.driver.tool) && !program.contains(' ');
        if shows_tool {
            program
        } else {
            format!(": {} ; {program}", self.driver.tool)
        }
    }

    /// Several sources that are not linked have an output each, and take no `-o`.
    pub(super) fn output_flag(&self) -> &'static str {
        let has_several = self.sources.len() > 1 && self.driver.stops_early(&self.flags).is_some();
        if has_several { "" } else { r#" -o "$EXE""# }
    }

    pub(super) fn target_table(&self, compiler: &str, compile: String) -> toml::Table {
        let dialects = self.driver.dialects.to_vec();
        let mut table = toml::toml! { compiler = compiler dialect = dialects compile = compile };
        let run = match &self.request.oracle {
            Oracle::Compiles => return table,
            Oracle::Prints(_) => r#""$EXE""#,
            Oracle::Test(_) => TEST_SCRIPT,
        };
        table.insert("run".to_owned(), run.into());
        table
    }

    pub(super) fn test_env(&self) -> BTreeMap<String, String> {
        let Oracle::Test(test) = &self.request.oracle else {
            return BTreeMap::new();
        };
        let output = self.tested_path().unwrap_or_default();
        BTreeMap::from([
            ("TEST".to_owned(), test.clone()),
            ("OUTPUT".to_owned(), output),
        ])
    }

    fn configuration(&self) -> String {
        let compile = format!(r#"{} "$@"{}"#, self.starter(), self.output_flag());
        let target = self.target_table(NAME, compile);
        format!(
            "[compiler.{NAME}]\nreleases = ['installed']\nbuild = ':'\n[target.{NAME}]\n{target}"
        )
    }

    fn case(
        &self,
        engine: &Engine,
        flags: &[String],
        args: &[String],
        expect: Expect,
    ) -> Result<Case> {
        let source = self.folder.join(&self.sources[0]);
        let table = Table {
            input: source
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            targets: vec![NAME.to_owned()],
            flags: flags.to_vec(),
            args: if matches!(self.request.oracle, Oracle::Prints(_)) {
                args.to_vec()
            } else {
                Vec::new()
            },
            timeout: self.request.timeout,
            env: self.test_env(),
            expect,
            ..Table::default()
        };
        Case::new(
            NAME,
            source.parent().unwrap_or(&self.folder),
            table,
            &engine.project.config,
        )
    }

    /// Where the test looks for the compiler's output, unless it only uses `$EXE`.
    fn tested_path(&self) -> Option<String> {
        let Oracle::Test(test) = &self.request.oracle else {
            return None;
        };
        let usual = self
            .driver
            .default_output(&self.sources[0])
            .filter(|name| test.contains(name));
        self.output
            .clone()
            .or(usual)
            .filter(|path| !path.starts_with("/dev/") && path != "-")
    }

    /// Commands in the user's own words, in place of those that go through the made-up project.
    fn write_commands(&self, dialects: &Dialects, blame: &mut Blame) {
        let Some(outcome) = &blame.recipe.outcome else {
            return;
        };
        let output = self
            .output
            .clone()
            .or_else(|| self.driver.default_output(&self.sources[0]));
        let output = output.unwrap_or_else(|| "output".to_owned());
        let path = quote(&if output.contains('/') {
            output.clone()
        } else {
            format!("./{output}")
        });
        let afterwards = match &self.request.oracle {
            _ if outcome.signature.stage != crate::outcome::STAGE_RUN => String::new(),
            Oracle::Test(test) => format!(" && EXE={path} sh -c {}", quote(test)),
            _ => self
                .request
                .args
                .iter()
                .fold(format!(" && {path}"), |all, arg| all + " " + &quote(arg)),
        };
        let command = |controls: &Controls| {
            let own = Invocation {
                args: self.flags.clone(),
                ..Invocation::default()
            };
            let Invocation { mut args, env } = dialects.by_hand(own, controls, outcome);
            if self.output.is_some() || self.driver.default_output(&self.sources[0]).is_none() {
                args.extend(["-o".to_owned(), output.clone()]);
            }
            let env = env
                .iter()
                .map(|(name, value)| format!("{name}={}", quote(value)));
            let words = std::iter::once(&self.program)
                .chain(&args)
                .map(|word| readable(word));
            env.chain(words).collect::<Vec<_>>().join(" ") + &afterwards
        };
        blame.repeat = Some(command(&blame.recipe.failing));
        blame.repeat_cured = blame.recipe.cured.as_ref().map(command);
    }

    fn advice(&self) -> &'static str {
        match self.request.oracle {
            Oracle::Compiles => "it compiles; add --run or --test to blame wrong code",
            Oracle::Prints(None) => "if it is wrong without optimisation too, give --expect",
            _ => "check the expectation, and the flags",
        }
    }
}

impl Borrowed {
    fn new(path: PathBuf) -> Result<Self> {
        let backup = path.is_file().then(process::scratch_folder).transpose()?;
        if let Some(backup) = &backup {
            fs::copy(&path, backup.path().join(NAME)).on_path("copy", &path)?;
        }
        Ok(Self { path, backup })
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        let restored = match &self.backup {
            Some(backup) => fs::copy(backup.path().join(NAME), &self.path)
                .map(drop)
                .on_path("restore", &self.path),
            None if self.path.is_file() => files::remove(&self.path),
            None => Ok(()),
        };
        if let Err(error) = restored {
            report::progress::warn(&error.to_string());
        }
    }
}

/// Also returns how often it had to start the compiler.
fn recognise(program: &str, folder: &Path) -> Result<(&'static Driver, usize)> {
    let limits = Limits {
        idle: Some(Duration::from_secs(30)),
        output_bytes: Some(1 << 20),
        ..Limits::default()
    };
    let lookup = Command {
        args: vec![program.to_owned()],
        ..Command::new(r#"command -v -- "$1""#, folder)
    };
    if !lookup.capture(&limits)?.succeeded() {
        return Err(Error::machine(format!(
            "there is no program {program}; install it, or give its path"
        )));
    }
    if let Some(driver) = Driver::named(program) {
        return Ok((driver, 0));
    }
    let version = Command::program([program, "--version"], folder).capture(&limits)?;
    let driver =
        Driver::announced_by(&String::from_utf8_lossy(&version.stdout)).ok_or_else(|| {
            Error::usage(format!(
                "{program} is none of {}; describe it with `passwatch init` and a [dialect], \
             then use `passwatch blame CASE`",
                Driver::all_tools()
            ))
        })?;
    Ok((driver, 1))
}

fn expectation(
    stated: Option<&str>,
    reference: Result<Output, String>,
    notes: &mut Blame,
) -> Result<Expect> {
    let exact = |Output { stdout, exit }| Expect {
        stdout: Some(stdout),
        exit: (exit != 0).then_some(exit),
        ..Expect::default()
    };
    match (stated, reference) {
        (None, Ok(output)) => Ok(exact(output)),
        (None, Err(why)) => Err(Error::usage(format!(
            "give the right output with --expect, or a --test command, \
             since without optimisation the program {}",
            report::first_lines(&why, 12)
        ))),
        (Some(stated), Ok(output)) if stated.trim_end() == output.stdout.trim_end() => {
            Ok(exact(output))
        }
        (Some(stated), reference) => {
            if reference.is_ok() {
                notes.note(Source::Reference, "it is wrong without optimisation too");
            }
            // A line end at the very end is hard to type, and so is not held against it.
            let pattern = format!(r"\A{}\s*\z", regex::escape(stated.trim_end()));
            Ok(Expect {
                stdout_matches: Some(pattern),
                ..Expect::default()
            })
        }
    }
}

fn refuse_rejection(outcome: &Outcome) -> Result<()> {
    if outcome.kind() != Kind::Rejected {
        return Ok(());
    }
    let said = report::first_lines(outcome.evidence.stderr.trim_end(), 12);
    Err(Error::usage(format!(
        "the compiler refuses the command, so no pass ran; correct it:\n{said}"
    )))
}

/// A shell takes `=` and `,` as they are, and flags are full of them.
fn readable(word: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_=,./+:@".contains(letter);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        quote(word)
    }
}
