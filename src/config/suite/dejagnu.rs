//! DejaGnu's `dg-` directives, as GCC's tests use them.
//!
//! A test with a directive that is not understood is unsupported, since it may check anything.

mod selector;
mod tcl;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use regex::Regex;

use self::selector::{Machine, unreadable};
use super::{SuiteTable, TestFile, Unsupported};
use crate::config::case::{ByTarget, Excused, Table};
use crate::config::{Role, Target};
use crate::files;
use crate::parallel::lock;
use crate::text::pattern;

pub const INCLUDE: &str = "**/*.{c,C,cc}";
/// DejaGnu adds the library after the input. Here the flags may come before it.
const LINK_FLAGS: [&str; 2] = ["-Wl,--no-as-needed", "-lm"];
/// These change nothing for a program that runs on a Linux machine, when warnings are not judged.
const HARMLESS: [&str; 5] =
    ["dg-prune-output", "dg-require-stack-size", "dg-keep-saved-temps", "dg-line", "dg-timeout"];

static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\{[ \t]+(dg-[-a-z0-9]+)[ \t]+([^\n]*)[ \t]\}"));
static RUNS_BY_DEFAULT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"set dg-do-what-default "?run"#));
static MAIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u:\b)main[ \t\r\n]*\("));

/// What the directives of one test come to.
struct Reading<'a> {
    machine: Machine<'a>,
    /// The options that come from the target and the suite.
    given: Vec<String>,
    action: Option<String>,
    options: Vec<String>,
    more_options: Vec<String>,
    sources: Vec<String>,
    more_files: Vec<String>,
    /// These are the reasons for which the compiler is expected to fail, and the program.
    compile_xfail: Option<String>,
    run_xfail: Option<String>,
    timeout_factor: f64,
}

pub fn describe(
    test: &TestFile,
    suite: &SuiteTable,
    target: &Target,
    case: &mut Table,
) -> Result<(), Unsupported> {
    let in_target = target.compiling.split_whitespace().filter(|word| word.starts_with('-'));
    let mut reading = Reading {
        machine: Machine::of(suite),
        given: in_target.map(str::to_owned).chain(case.flags.clone()).collect(),
        action: None,
        options: Vec::new(),
        more_options: Vec::new(),
        sources: Vec::new(),
        more_files: Vec::new(),
        compile_xfail: None,
        run_xfail: None,
        timeout_factor: 1.0,
    };
    for found in DIRECTIVE.captures_iter(&test.text) {
        let words = tcl::words(&found[2]);
        reading.read(&found[1], &words.ok_or_else(|| unreadable(&found[1]))?)?;
    }
    let mut sources = Vec::new();
    for name in reading.sources.iter().chain(&reading.more_files) {
        let found = test.files_at(name)?;
        let first = found.first().ok_or_else(|| format!("there is no {name} beside it"))?;
        sources.extend(reading.sources.contains(name).then(|| first.clone()));
        case.files.extend(found);
    }
    case.files.extend(test.included_files(&sources)?);
    let usual = default_action(test, &case.files)?;
    let action = reading.action.as_deref().unwrap_or(usual);
    if action != "run" && target.role != Role::Compile && !target.compile_only {
        return Err(format!("it is only to {action}, and the target has no `compile` command"));
    }
    if action == "run"
        && target.role == Role::Compile
        && target.program.is_none()
        && !target.compile_only
    {
        let cure = "give the target a `run` command, or `compile_only = true`";
        return Err(format!("it is to be run, and nothing would run it; {cure}"));
    }
    case.flags.extend(reading.options.into_iter().chain(reading.more_options));
    case.flags.extend(sources.iter().map(|source| format!("./{source}")));
    case.flags.extend(match action {
        "preprocess" => vec!["-E".to_owned()],
        "compile" => vec!["-S".to_owned()],
        "assemble" => vec!["-c".to_owned()],
        "link" | "run" => suite.link_flags.clone().unwrap_or(LINK_FLAGS.map(str::to_owned).into()),
        _ => return Err(format!("`dg-do {action}` is not known")),
    });
    case.compile_only = action != "run";
    let run_xfail = reading.run_xfail.filter(|_| !case.compile_only && !target.compile_only);
    let excused = match (&reading.compile_xfail, &run_xfail) {
        // Where one command compiles and runs, a failure of the compiler looks like the program's.
        (Some(_), None) if target.role == Role::Compile => Some(Excused::Compilation),
        (None, Some(_)) => Some(Excused::Execution),
        _ => None,
    };
    case.excused.extend(excused.map(|step| (target.name.clone(), step)));
    case.known_failure = reading.compile_xfail.or(run_xfail).map(ByTarget::All);
    case.timeout = case.timeout.map(|seconds| seconds * reading.timeout_factor);
    Ok(())
}

/// Returns what the nearest `.exp` file does with a test that has no `dg-do`.
fn default_action(test: &TestFile, included: &[String]) -> Result<&'static str, Unsupported> {
    for folder in test.folder().ancestors() {
        let drivers = drivers_in(&test.root.join(folder));
        let scripts: Vec<_> =
            drivers.iter().filter_map(|it| test.text_of(&folder.join(it))).collect();
        let mut reading_directives = scripts.iter().filter(|script| script.contains("dg-runtest"));
        match (reading_directives.next(), drivers.first()) {
            (Some(script), _) if RUNS_BY_DEFAULT.is_match(script) => return Ok("run"),
            (Some(_), _) => return Ok("compile"),
            (None, Some(own)) => return Err(format!("{own} runs it in a way of its own")),
            (None, None) => {}
        }
    }
    let included = included.iter().filter_map(|file| test.text_of(file.as_ref()));
    let has_main = included.chain([test.text.clone()]).any(|text| MAIN.is_match(&text));
    Ok(if has_main { "run" } else { "compile" })
}

/// Returns the names of the `.exp` files in a folder, which may have thousands of tests that ask.
fn drivers_in(folder: &Path) -> Vec<String> {
    static KNOWN: Mutex<BTreeMap<PathBuf, Vec<String>>> = Mutex::new(BTreeMap::new());
    let list = || {
        let names = files::names_in(folder).unwrap_or_default();
        names.into_iter().filter(|name| name.ends_with(".exp")).collect()
    };
    lock(&KNOWN).entry(folder.to_owned()).or_insert_with(list).clone()
}

impl Reading<'_> {
    fn read(&mut self, directive: &str, words: &[String]) -> Result<(), Unsupported> {
        let (first, rest) = words.split_first().ok_or_else(|| unreadable(directive))?;
        let as_list = || tcl::words(first).ok_or_else(|| unreadable(directive));
        let said = || format!("{directive} {}", words.join(" ").trim());
        match directive {
            "dg-do" => {
                let selection = self.machine.select(rest.first())?;
                if !selection.applies {
                    return Err(said());
                }
                self.run_xfail = selection.is_expected_to_fail.then(said).or(self.run_xfail.take());
                self.action = Some(first.clone());
            }
            "dg-options"
            | "dg-additional-options"
            | "dg-additional-sources"
            | "dg-additional-files"
            | "dg-timeout-factor"
                if !self.machine.select(rest.first())?.applies => {}
            "dg-options" => self.options = as_list()?,
            "dg-additional-options" => self.more_options.extend(as_list()?),
            "dg-additional-sources" => self.sources.extend(as_list()?),
            "dg-additional-files" => self.more_files.extend(as_list()?),
            "dg-timeout-factor" => {
                let factor = first.parse().ok().filter(|factor| (0.01..=1000.0).contains(factor));
                self.timeout_factor = factor.ok_or_else(|| unreadable(directive))?;
            }
            "dg-add-options" => self.machine.check_needs_no_options(first)?,
            "dg-skip-if" if self.holds(rest)? => return Err(said()),
            "dg-xfail-if" if self.holds(rest)? => self.compile_xfail = Some(said()),
            "dg-xfail-run-if" if self.holds(rest)? => self.run_xfail = Some(said()),
            "dg-skip-if" | "dg-xfail-if" | "dg-xfail-run-if" => {}
            "dg-require-effective-target" => {
                if self.machine.select(rest.first())?.applies && !self.machine.has(first)? {
                    return Err(said());
                }
            }
            _ if HARMLESS.contains(&directive) => {}
            _ => match directive.strip_prefix("dg-require-") {
                Some(feature) if self.machine.has(&feature.replace('-', "_"))? => {}
                Some(_) => return Err(said()),
                None => return Err(format!("{directive} is not checked")),
            },
        }
        Ok(())
    }

    /// Takes a selector, options of which one set must be there, and options of which none may be.
    fn holds(&self, condition: &[String]) -> Result<bool, Unsupported> {
        let selector = condition.first().ok_or_else(|| unreadable("condition"))?;
        let options = || self.given.iter().chain(&self.options).chain(&self.more_options);
        let is_there = |wanted: &str| {
            wanted == "*" || options().any(|option| selector::matches(wanted, option))
        };
        let has_one_set = |sets: &String| {
            let sets = tcl::words(sets).unwrap_or_default();
            sets.iter().any(|set| !set.trim().is_empty() && set.split_whitespace().all(is_there))
        };
        let asks_nothing = |sets: &&String| sets.trim_matches([' ', '"']).is_empty();
        Ok(condition.get(1).filter(|sets| !asks_nothing(sets)).is_none_or(has_one_set)
            && !condition.get(2).is_some_and(has_one_set)
            && self.machine.is(selector)?)
    }
}
