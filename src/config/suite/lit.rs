//! LLVM's lit format: a test holds its own commands, and the conditions under which they apply.
//!
//! Each test becomes a bash script. What depends on the build is asked there, at each revision.

mod condition;
mod provenance;
mod shell;
mod substitution;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use self::condition::{Features, Truth};
use self::substitution::Substitutions;
use super::{Complaint, Format, SuiteTable, TestFile, Unsupported};
use crate::config::case::{ByTarget, Table};
use crate::config::{Case, Compiler, DialectNames, TargetTable};
use crate::dialect::{Driver, Invocation, lit as tools};
use crate::error::{Context, Error, Result};
use crate::process::quote;
use crate::text::pattern;

pub const INCLUDE: &str = "**/*.{ll,mir,mlir,test,s,c,cpp}";
pub const HELPERS: &str = "**/Inputs";
/// Linux takes no longer value for a variable.
const MOST_SCRIPT_BYTES: usize = 120 << 10;
const SCRIPT: &str = "LIT_SCRIPT";
const RUNNER: &str = include_str!("lit/runner.sh");
const NOT_RUN: &str = "^lit: unsupported: (?<reason>.*)";

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(RUN:|REQUIRES:|UNSUPPORTED:|XFAIL:|REDEFINE:|DEFINE:|END\.)([^\n]*)")
});

/// These are the two conditions that nearly every `lit.local.cfg` of LLVM consists of.
static LOCAL_CONDITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?m)^if (?:not ['"]([\w-]+)['"]|['"]([\w-]+)['"] not) in config\.(?:root\.)?(targets|available_features):\s+config\.unsupported = True"#,
    )
});

/// A line with a keyword, joined to those that go on from it.
struct Directive {
    keyword: String,
    line: usize,
    text: String,
}

pub fn target(suite: &SuiteTable) -> Result<TargetTable, Complaint> {
    let Some(compiler) = suite.compiler.clone() else {
        return Err(("compiler", "the key `compiler` is missing; add it".to_owned()));
    };
    let steered = steered_tools(suite);
    if suite.dialect.is_some() && steered.is_empty() {
        let message = "add `tool`, the program in the RUN lines that takes the dialect's flags";
        return Err(("dialect", message.to_owned()));
    }
    Ok(TargetTable {
        compiler,
        dialect: suite.dialect.clone(),
        run: Some(runner_command()),
        // With no tool named, the dialect would look for one in the runner's text.
        tool: steered.iter().find_map(|tool| Driver::named(tool)).map(|it| it.tool.to_owned()),
        env: BTreeMap::from(tools::ENVIRONMENT.map(|(name, value)| (name.into(), value.into()))),
        append_args: Some(false),
        signals_as_exit_codes: Some(true),
        checks_text: true,
        ..TargetTable::default()
    })
}

fn runner_command() -> String {
    let lines: Vec<_> = RUNNER.lines().filter(|line| !line.starts_with('#')).collect();
    format!(r#"exec bash -o pipefail -c '{}' lit "$@""#, lines.join("\n"))
}

/// Returns a suite that holds `file`, with its path there. The tool and the dialect are those of
/// the first compiler that the test starts.
pub fn lone_test(file: &Path, compiler: &str) -> Result<(SuiteTable, String)> {
    let file = file.canonicalize().on_path("resolve", file)?;
    let is_top =
        |folder: &&Path| ["lit.cfg.py", "lit.cfg"].iter().any(|it| folder.join(it).exists());
    let root = file.ancestors().find(is_top).or(file.parent()).unwrap_or(&file);
    let path = file.strip_prefix(root).unwrap_or(&file).to_string_lossy().into_owned();
    let refuse = |cause: &str| Error::usage(format!("{}: {cause}", file.display()));
    let directives = directives(&TestFile::read(root, &path)?.text).map_err(|it| refuse(&it))?;
    let commands = directives.iter().filter(|directive| directive.keyword == "RUN:");
    let programs = commands.flat_map(|command| shell::programs(&command.text));
    let Some(driver) = programs.filter_map(|it| Driver::named(it.trim_start_matches('%'))).next()
    else {
        return Err(refuse(&format!(
            "no RUN line starts one of {}; give the compiler's command after `--`",
            Driver::all_tools()
        )));
    };
    let dialects = driver.dialects.iter().map(|name| (*name).to_owned());
    let suite = SuiteTable {
        format: Format::Lit,
        root: root.to_owned(),
        compiler: Some(compiler.to_owned()),
        dialect: Some(DialectNames::Several(dialects.collect())),
        tool: driver.default_output(&path).map(|_| driver.tool.to_owned()),
        ..SuiteTable::default()
    };
    Ok((suite, path))
}

pub fn describe(
    test: &TestFile,
    suite: &SuiteTable,
    compiler: &Compiler,
    case: &mut Table,
) -> Result<(), Unsupported> {
    let (features, steered) = (Features::of(suite), steered_tools(suite));
    let mut substitutions = Substitutions::of(suite);
    let (mut guards, mut commands, mut lines) = (String::new(), String::new(), Vec::new());
    let mut sources = Vec::new();
    for Directive { keyword, line, text } in
        local_conditions(test)?.into_iter().chain(directives(&test.text)?)
    {
        match &*keyword {
            "RUN:" => {
                let text = substitutions.apply(&text, &features)?;
                let command = shell::translate(&text, &steered)?;
                for name in &command.files {
                    let found = test.files_at(&name.beside(test.path))?;
                    // A whole folder has its headers already, and is too much to read.
                    sources.extend(found.first().filter(|_| found.len() == 1).cloned());
                    case.files.extend(found);
                }
                lines.push(text);
                let check = format!(r#"lit_failed {} {line} "${{PIPESTATUS[@]}}""#, lines.len());
                commands += &format!("{{ {}\n}} || {check}\n", command.script);
            }
            "DEFINE:" | "REDEFINE:" => substitutions.define(&text)?,
            _ => {
                for condition in text.split(',').map(str::trim).filter(|it| !it.is_empty()) {
                    guards += &apply_condition(&keyword, condition, &features, case)?;
                }
            }
        }
    }
    if commands.is_empty() {
        return Err("it has no RUN line".to_owned());
    }
    let required = suite.tool.as_deref().map_or(steered, |tool| vec![tool]);
    let script = provenance::guard(&lines, &required, compiler) + &guards + &commands;
    if script.len() > MOST_SCRIPT_BYTES || script.contains('\0') {
        return Err("its RUN lines are over 120 KiB, or hold a NUL".to_owned());
    }
    case.env.insert(SCRIPT.to_owned(), script);
    case.expect.unsupported_matches = Some(NOT_RUN.to_owned());
    case.files.extend(test.included_files(&sources)?);
    Ok(())
}

/// Returns the table of a lit case in which FileCheck takes any text.
pub fn lit_without_checks(case: &Case) -> Table {
    let mut table = case.table.clone();
    if let Some(script) = table.env.get_mut(SCRIPT) {
        let commands = script.lines().filter_map(|line| line.strip_prefix("{ "));
        let mut checkers: BTreeSet<_> = commands.flat_map(shell::programs).collect();
        checkers.retain(|it| shell::is_among(it, &[tools::CHECKER]) && quote(it) == *it);
        let stand_in = |name| format!("{{ function {name} {{ command -p cat >/dev/null; }}\n}}\n");
        script.insert_str(0, &checkers.iter().map(stand_in).collect::<String>());
    }
    table
}

/// Returns the RUN lines of a case as one line of bash, for a folder that has the case's files.
/// `tools` is the shell text of the folder with the programs.
pub fn lit_by_hand(case: &Case, tools: &str, call: &Invocation) -> String {
    let flags: String = call.args.iter().map(|flag| format!(" {}", quote(flag))).collect();
    let script = case.table.env.get(SCRIPT).map_or("", String::as_str);
    let commands = script.lines().filter_map(|line| line.strip_prefix("{ "));
    // A comment would swallow the rest of a line.
    let end = |command: &str| if command.contains(" #") { "\n" } else { "; " };
    let commands =
        commands.map(|it| format!(" && {{ {}{}}}", it.trim().trim_end_matches(';'), end(it)));
    let commands = commands.collect::<String>().replace(shell::FLAGS.trim_end(), &flags);
    let (input, name) =
        (&case.table.input, case.table.input.rsplit('/').next().unwrap_or_default());
    let here = |path: &str| format!(r#""$PWD"/{}"#, quote(path));
    let paths = [
        ("lit_test", here(input)),
        ("lit_folder", here(&input[..input.len() - name.len()])),
        ("lit_tmp", here(&format!("{name}.tmp"))),
        ("lit_output", here("Output")),
        ("lit_name", quote(name)),
        ("BUILD", format!(r#""$(dirname {tools})""#)),
    ];
    let paths = paths.into_iter().filter(|(variable, _)| commands.contains(variable));
    let own = call.env.iter().filter(|(name, _)| *name != SCRIPT);
    let set = paths.chain(own.map(|(name, value)| (name.as_str(), quote(value))));
    let set: String = set.map(|(name, value)| format!(" {name}={value}")).collect();
    format!(r#"export PATH={tools}:"$PATH"{set}{commands}"#)
}

/// Returns a line of shell if only the build can tell whether the condition holds.
fn apply_condition(
    keyword: &str,
    condition: &str,
    features: &Features,
    case: &mut Table,
) -> Result<String, Unsupported> {
    let truth = features.evaluate(if condition == "*" { "true" } else { condition })?;
    let reason = format!("{keyword} {condition}");
    match if keyword == "REQUIRES:" { truth.not() } else { truth } {
        Truth::Known(false) => {}
        Truth::Known(true) if keyword == "XFAIL:" => {
            case.known_failure = Some(ByTarget::All(reason))
        }
        Truth::Known(true) => return Err(reason),
        // A known failure is so at every revision, so an XFAIL that depends on the build is not run.
        Truth::Asked(test) => {
            return Ok(format!("if {test}; then lit_unsupported {}; fi\n", quote(&reason)));
        }
    }
    Ok(String::new())
}

fn steered_tools(suite: &SuiteTable) -> Vec<&str> {
    match (&suite.dialect, &suite.tool) {
        (None, _) => Vec::new(),
        (Some(_), Some(tool)) => vec![tool],
        (Some(dialects), None) => dialects.names().iter().flat_map(|it| tools::of(it)).collect(),
    }
}

fn directives(text: &str) -> Result<Vec<Directive>, Unsupported> {
    let mut all: Vec<Directive> = Vec::new();
    let (mut line, mut counted) = (1, 0);
    for found in DIRECTIVE.captures_iter(text) {
        let start = found.get_match().start();
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..start]).count();
        counted = start;
        let (keyword, rest) = (&found[1], substitution::with_line(found[2].trim(), line));
        let open = all.iter_mut().rfind(|it| it.keyword == keyword);
        match open.filter(|it| it.text.ends_with('\\')) {
            _ if keyword == "END." && rest.is_empty() => break,
            _ if keyword == "END." => {}
            Some(open) => {
                open.text.pop();
                open.text += &format!(" {rest}");
            }
            None => all.push(Directive { keyword: keyword.to_owned(), line, text: rest }),
        }
    }
    match all.iter().find(|it| it.text.ends_with('\\')) {
        Some(open) => Err(format!("its {} at line {} has no end", open.keyword, open.line)),
        None => Ok(all),
    }
}

/// Returns what the `lit.local.cfg` files from the root down to the test require.
fn local_conditions(test: &TestFile) -> Result<Vec<Directive>, Unsupported> {
    let mut required = Vec::new();
    for path in test.folder().ancestors().map(|folder| folder.join("lit.local.cfg")) {
        let Some(python) = test.text_of(&path) else { continue };
        if LOCAL_CONDITION.replace_all(&python, "").contains("config.unsupported") {
            return Err(format!("{} decides that in Python, which is not run", path.display()));
        }
        for found in LOCAL_CONDITION.captures_iter(&python) {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
            let text = match &found[3] {
                "targets" => tools::feature_of_target(name),
                _ => name.to_owned(),
            };
            required.push(Directive { keyword: "REQUIRES:".to_owned(), line: 0, text });
        }
    }
    Ok(required)
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    #[test]
    fn the_runner_keeps_the_text_that_is_in_the_keys_of_released_results() {
        assert_eq!(
            Sha256::digest(super::runner_command())[..8],
            0x4259_889f_e9fb_f4b0_u64.to_be_bytes()
        );
    }
}
