//! Blaming a command line with no configuration: a project is made for it in memory.

use std::path::Path;

use super::command_line::{Check, CommandLine};
use super::reference::{Output, Rebuild, output_of};
use super::remarks::RemarkSource;
use super::{Blame, Fault, stderr};
use crate::config::case::{Expect, Table};
use crate::config::{Case, Compiler, Project, Subject, Tables};
use crate::engine::{self, Engine, Probe};
use crate::error::{Error, Result};
use crate::model::{Kind, Metric, Outcome, Revision, STAGE_COMPILE};
use crate::search::passes::{Evidence, Reference, Response};
use crate::text::first_lines;
use crate::{files, process};

pub const NAME: &str = "command";
const STARTER: &str = "starter";
const SHOWN_LINES: usize = 12;

pub struct Blamed {
    pub blame: Blame,
    pub expect: Expect,
}

/// A second compiler, which does well with the same arguments.
pub struct Good {
    pub program: String,
    /// With none, the two are compared by the command's check.
    pub metric: Option<String>,
}

pub fn blame(line: &CommandLine, good: Option<&Good>) -> Result<Blamed> {
    let scratch = process::scratch_folder()?;
    let Some(good) = good else {
        let revision = crate::history::build_folder(NAME, scratch.path())?;
        return blame_with(line, &engine(project(line)?)?, &revision);
    };
    line.check_same_tool(&good.program)?;
    let starter = format!(r#". "$BUILD/{STARTER}"; "$compiler""#);
    let engine = engine(project_starting(&starter, line)?)?;
    let metric = good.metric.as_ref().map(|name| engine.project.metric(name)).transpose()?;
    let bad = installed(line, &line.program, &scratch.path().join("bad"))?;
    let good = installed(line, &good.program, &scratch.path().join("good"))?;
    blame_against(line, &engine, &bad, Some((&good, metric.as_ref())))
}

/// `engine` is that of the line's [`project`], and `revision` a build folder.
pub fn blame_with(line: &CommandLine, engine: &Engine, revision: &Revision) -> Result<Blamed> {
    blame_against(line, engine, revision, None)
}

fn blame_against(
    line: &CommandLine,
    engine: &Engine,
    revision: &Revision,
    good: Option<(&Revision, Option<&Metric>)>,
) -> Result<Blamed> {
    let (target, started) = (engine.project.target(NAME)?, engine.runs());
    let unoptimised = |sample| {
        let case = case(line, engine, Expect::default())?;
        let probe = Probe { sample, ..Probe::new(Subject { case: &case, target }, revision) };
        let program = Rebuild::of(engine, &probe).unoptimised();
        if line.requests.get().is_some() {
            return program.output();
        }
        let outcome = program.under_observation(line)?.observe()?;
        line.learn_requests(&outcome);
        Ok(output_of(&outcome))
    };
    let dies = |case: &Case| -> Result<bool> {
        let signature =
            engine.observe(&Probe::new(Subject { case, target }, revision))?.outcome.signature;
        Ok(signature.stage == STAGE_COMPILE
            && matches!(signature.kind, Kind::Crash | Kind::Hang | Kind::InvalidIr))
    };
    let (mut expect, mut known, mut reference) = (Expect::default(), Vec::new(), None);
    if let Check::Prints(stated) = &line.request.check {
        let output = unoptimised(0)?;
        reference = output.clone().ok();
        expect = match expectation(stated.as_deref(), output) {
            // A compiler that dies needs no program to compare with.
            Err(_) if dies(&case(line, engine, Expect::default())?)? => Expect::default(),
            expect => expect?,
        };
        known.extend(reference.as_ref().map(|output| {
            let response = if output.meets(&expect) { Response::Cured } else { Response::Fails };
            Evidence::Unoptimised(Reference::Own, response)
        }));
    }
    let mut judged = case(line, engine, expect.clone())?;
    let probe = Probe::new(Subject { case: &judged, target }, revision);
    let (outcome, mut doubt) = (engine.observe(&probe)?.outcome, None);
    refuse_rejection(&outcome)?;
    if let Some((reference, requests)) = reference.as_ref().zip(line.requests.get())
        && line.request.check == Check::Prints(None)
        && good.is_none_or(|(_, metric)| metric.is_none())
        && outcome.passed()
        && outcome.evidence.program_stderr != reference.stderr
    {
        doubt = stderr::why_not_comparable(engine, &probe, reference, requests)?;
        if doubt.is_none() {
            expect.stderr = Some(reference.stderr.clone());
            judged = case(line, engine, expect.clone())?;
        }
    }
    let probe = Probe::new(Subject { case: &judged, target }, revision);
    if let Some((revision, metric)) = good {
        let good = Probe { revision, ..probe.clone() };
        refuse_failure(&engine.observe(&good)?.outcome, revision)?;
        if let Some(metric) = metric {
            let blame = super::worse_code(engine, &probe, &good, metric)?;
            return Ok(Blamed { blame: Blame { runs: engine.runs(), ..blame }, expect });
        }
    }
    let mut blame = super::blame_knowing(engine, &probe, good.map(|(it, _)| it), known)?;
    // A program that never prints the same fails under every variation, and so names no pass.
    let is_in_doubt = matches!(blame.fault, Fault::NoOptionalPass | Fault::Unknown);
    let as_expected = |output: Option<Output>| output.map(|it| it.expectation_like(&expect));
    if is_in_doubt
        && line.request.check == Check::Prints(None)
        && as_expected(unoptimised(1)?.ok()) != as_expected(reference)
    {
        return Err(no_reference("prints something else on every run"));
    }
    if blame.fault == Fault::NotReproduced {
        let missing = line.requests.get().and_then(|it| it.missing_files.first());
        let missing = missing.map(|name| format!("the program cannot open {name}"));
        let remarks =
            missing.as_deref().into_iter().chain(doubt).chain([advice(&line.request.check)]);
        blame.evidence.extend(remarks.map(|text| RemarkSource::Reference.says(text)));
    }
    line.put_in_own_words(&target.dialects, &mut blame);
    blame.runs = engine.runs() - started + line.version_runs;
    Ok(Blamed { blame, expect })
}

/// Makes `folder` a build that only says how to start `program`.
fn installed(line: &CommandLine, program: &str, folder: &Path) -> Result<Revision> {
    files::make_folder(folder)?;
    files::write_whole(&folder.join(STARTER), format!("compiler={}\n", line.starter_of(program)))?;
    Ok(Revision { label: program.to_owned(), ..crate::history::build_folder(NAME, folder)? })
}

/// Gives `work` the probe of a command line that is judged by a test. Also returns how often a
/// compiler was started.
pub(super) fn with_probe<T>(
    line: &CommandLine,
    work: impl FnOnce(&Engine, &Probe) -> Result<T>,
) -> Result<(T, usize)> {
    let engine = engine(project(line)?)?;
    let (target, scratch) = (engine.project.target(NAME)?, process::scratch_folder()?);
    let revision = crate::history::build_folder(NAME, scratch.path())?;
    let case = case(line, &engine, Expect::default())?;
    let result = work(&engine, &Probe::new(Subject { case: &case, target }, &revision))?;
    Ok((result, engine.runs() + line.version_runs))
}

fn engine(project: Project) -> Result<Engine> {
    Engine::in_memory(project, engine::Options { jobs: 1, ..engine::Options::default() })
}

pub fn project(line: &CommandLine) -> Result<Project> {
    project_starting(&line.starter(), line)
}

/// `starter` is the shell text that starts the compiler.
fn project_starting(starter: &str, line: &CommandLine) -> Result<Project> {
    let compile = format!(r#"{starter} "$@"{}"#, line.output_flag());
    let releases = vec!["installed".to_owned()];
    let compiler = Compiler { releases, build: ":".to_owned(), ..Compiler::default() };
    let tables = Tables {
        compiler: [(NAME.to_owned(), compiler)].into(),
        target: [(NAME.to_owned(), line.target_table(NAME, compile))].into(),
        ..Tables::default()
    };
    Project::from_tables(&line.folder, tables)
}

pub fn case(line: &CommandLine, engine: &Engine, expect: Expect) -> Result<Case> {
    let (source, files) = (line.folder.join(&line.sources[0]), line.data_files());
    // The program names its data from the command's folder.
    let (folder, input) = match line.source_in_folder().filter(|_| !files.is_empty()) {
        Some(inside) => (&*line.folder, inside),
        None => {
            (source.parent().unwrap_or(&line.folder), source.file_name().unwrap_or_default().into())
        }
    };
    let table = Table {
        input: input.to_string_lossy().into_owned(),
        files,
        targets: vec![NAME.to_owned()],
        flags: line.driver.anchor(&line.flags, &line.folder),
        args: line.program_args(),
        timeout: line.request.timeout,
        env: line.env(),
        expect,
        ..Table::default()
    };
    Case::new(NAME, folder, table, &engine.project.config)
}

fn advice(check: &Check) -> &'static str {
    match check {
        Check::Compiles => "it compiles; add --run or --test to blame wrong code",
        Check::Prints(None) => "if it is wrong without optimisation too, give --expect or --test",
        Check::Prints(Some(_)) => "check the flags, and the expectation, which is of stdout alone",
        Check::Test(_) => "check the test, and the flags",
    }
}

fn expectation(stated: Option<&str>, reference: Result<Output, String>) -> Result<Expect> {
    match (stated, reference) {
        (None, Ok(output)) => Ok(output.expectation()),
        (None, Err(why)) => Err(no_reference(&why)),
        (Some(stated), Ok(output)) if output.meets(&Expect::typed(stated)) => {
            Ok(output.expectation())
        }
        (Some(stated), _) => Ok(Expect::typed(stated)),
    }
}

fn no_reference(why: &str) -> Error {
    Error::usage(format!(
        "give the right output with --expect, or a --test command, \
         since without optimisation the program {}",
        first_lines(why, SHOWN_LINES)
    ))
}

fn refuse_failure(outcome: &Outcome, good: &Revision) -> Result<()> {
    if outcome.passed() {
        return Ok(());
    }
    let said = first_lines(outcome.evidence.stderr.trim_end(), SHOWN_LINES);
    let message = format!(
        "{} gives {}, so it is no good compiler; give --good one that does well\n{said}",
        good.label, outcome.signature
    );
    Err(Error::usage(message.trim_end()))
}

fn refuse_rejection(outcome: &Outcome) -> Result<()> {
    if outcome.kind() != Kind::Rejected {
        return Ok(());
    }
    let said = first_lines(outcome.evidence.stderr.trim_end(), SHOWN_LINES);
    Err(Error::usage(format!(
        "the compiler refuses the command, so no pass ran; correct it:\n{said}"
    )))
}
