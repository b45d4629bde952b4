//! What an engineer finds without passwatch: by bisecting `-opt-bisect-limit` in LLVM, and by
//! turning GCC's passes off one at a time. Like passwatch, the peer may name two passes. For a
//! crash, the second is the one in the compiler's own message.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;
use serde_json::json;

use crate::bug::{Bug, Check};
use crate::class::Answer;
use crate::trial::{Trials, Verdict};
use crate::{Options, Result};

/// These passes of GCC only hold others or tidy up, so a cure by one of them would name nothing.
const BOOKKEEPING: [&str; 6] =
    ["early_optimizations", "loop", "loopinit", "no_loop", "optimized", "rtl-loop2_init"];
/// Turning these off hides most bugs, so they are tried last.
const INLINERS: [&str; 2] = ["einline", "ipa-inline"];

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Gcc,
    Clang,
    OptOrLlc,
    Rustc,
}

/// Returns nothing where the peer has no method: for other tools, and for a measure, which neither
/// passes nor fails. The answer is recorded in `folder`.
pub fn run(bug: &Bug, folder: &Path, options: &Options) -> Result<Option<Answer>> {
    let (compiler, arguments) = bug.command()?;
    let Some(tool) = tool(&compiler).filter(|_| !matches!(bug.check, Check::Metric(_))) else {
        return Ok(None);
    };
    let (record, question) = (folder.join("peer.json"), json!([arguments, bug.check, bug.timeout]));
    if options.replay && record.exists() {
        let (asked, answer): (serde_json::Value, _) = serde_json::from_slice(&fs::read(&record)?)?;
        if asked == question {
            return Ok(Some(answer));
        }
    }
    let work = folder.join("peer");
    let answer = search(bug, tool, &mut Trials::new(bug, &work)?)?;
    fs::remove_dir_all(work)?;
    fs::write(record, serde_json::to_vec(&(question, &answer))?)?;
    Ok(Some(answer))
}

fn tool(compiler: &str) -> Option<Tool> {
    match compiler.rsplit('/').next()?.split('-').next()? {
        "gcc" | "g++" | "gfortran" => Some(Tool::Gcc),
        "clang" | "clang++" => Some(Tool::Clang),
        "opt" | "llc" => Some(Tool::OptOrLlc),
        "rustc" => Some(Tool::Rustc),
        _ => None,
    }
}

fn search(bug: &Bug, tool: Tool, trials: &mut Trials) -> Result<Answer> {
    let (verdict, message) = trials.with(&[])?;
    if verdict != Verdict::Fails {
        return Ok(Answer::Nothing { reason: "not-reproduced".to_owned() });
    }
    // A test that wants an optimisation says nothing by failing without any.
    let wants_optimisation = bug.good.is_some();
    let found = match tool {
        Tool::Gcc if !wants_optimisation && trials.without_optimisation()? == Verdict::Fails => {
            Found::NoOptionalPass
        }
        Tool::Gcc => first_switch_that_cures(trials)?,
        _ => bisect_limit(tool, trials)?,
    };
    let mut passes = Vec::from_iter(pass_in_crash(&message)?);
    if let Found::Pass(pass) = &found {
        passes.push(pass.clone());
        passes.dedup();
    }
    let fault = match found {
        _ if !passes.is_empty() => "pass",
        Found::NoOptionalPass if !wants_optimisation => "no-optional-pass",
        _ => return Ok(Answer::Nothing { reason: "unknown".to_owned() }),
    };
    Ok(Answer::Named { fault: fault.to_owned(), passes, is_confident: true })
}

enum Found {
    Pass(String),
    NoOptionalPass,
    Nothing,
}

/// LLVM's stack dump lists the pass managers first. Their names hold brackets, or end in `Manager`.
fn pass_in_crash(message: &str) -> Result<Option<String>> {
    if let Some(found) = Regex::new(r"during (GIMPLE|IPA|RTL) pass: (\S+)")?.captures(message) {
        return Ok(Some(gcc_pass(&found[1], &found[2])));
    }
    let running = Regex::new(r#"Running pass ['"]([^'"(]+)['"] on"#)?;
    let innermost = running.captures_iter(message).last().map(|found| found[1].to_owned());
    Ok(innermost.filter(|pass| !pass.ends_with("Manager")))
}

fn gcc_pass(kind: &str, name: &str) -> String {
    match kind {
        "i" | "IPA" => format!("ipa-{name}"),
        "r" | "RTL" => format!("rtl-{name}"),
        _ => name.to_owned(),
    }
}

fn first_switch_that_cures(trials: &mut Trials) -> Result<Found> {
    for pass in gcc_pipeline(trials)? {
        let switch = match pass.as_str() {
            // GCC crashes if it prepares loops for the vectoriser, which then does not run.
            "vect" => "-fno-tree-loop-vectorize".to_owned(),
            _ if pass.starts_with("ipa-") || pass.starts_with("rtl-") => {
                format!("-fdisable-{pass}")
            }
            _ => format!("-fdisable-tree-{pass}"),
        };
        if trials.with(&[switch])?.0 == Verdict::Passes {
            return Ok(Found::Pass(pass));
        }
    }
    Ok(Found::Nothing)
}

/// Each pass that runs writes a dump such as `a.c.034t.ccp1`, whose number gives the order.
/// The passes before `einline` only lower the code.
fn gcc_pipeline(trials: &mut Trials) -> Result<Vec<String>> {
    trials.with(&["-fdump-tree-all", "-fdump-ipa-all", "-fdump-rtl-all"].map(String::from))?;
    let dump = Regex::new(r"\.(\d{3})([tir])\.([\w-]+)$")?;
    let mut numbered = BTreeSet::new();
    for entry in fs::read_dir(trials.folder)? {
        if let Some(found) = dump.captures(&entry?.file_name().to_string_lossy()) {
            numbered.insert((found[1].to_owned(), gcc_pass(&found[2], &found[3])));
        }
    }
    let passes = numbered.into_iter().map(|(_, pass)| pass).skip_while(|pass| pass != "einline");
    let mut passes: Vec<_> = passes.filter(|pass| !BOOKKEEPING.contains(&pass.as_str())).collect();
    passes.sort_by_key(|pass| INLINERS.contains(&pass.as_str()));
    Ok(passes)
}

fn bisect_limit(tool: Tool, trials: &mut Trials) -> Result<Found> {
    let is_linked_with_lto = trials.arguments.iter().any(|word| word.starts_with("-flto"));
    // In each of these, the last flag takes the limit. rustc numbers the passes of several units
    // in no fixed order, so one unit is tried first.
    let ways: &[&[&str]] = match tool {
        Tool::Clang if is_linked_with_lto => &[&["-Wl,-mllvm,"], &["-mllvm", ""]],
        Tool::Clang => &[&["-mllvm", ""]],
        Tool::Rustc => &[&["-Ccodegen-units=1", "-Cllvm-args="], &["-Cllvm-args="]],
        Tool::OptOrLlc | Tool::Gcc => &[&[""]],
    };
    let mut found = Found::Nothing;
    for way in ways {
        match bisect_limit_by(way, trials)? {
            Found::Pass(pass) => return Ok(Found::Pass(pass)),
            Found::NoOptionalPass => found = Found::NoOptionalPass,
            Found::Nothing => {}
        }
    }
    Ok(found)
}

fn bisect_limit_by(way: &[&str], trials: &mut Trials) -> Result<Found> {
    let mut stop_after = |limit: i32| {
        let mut flags: Vec<_> = way.iter().map(|flag| flag.to_string()).collect();
        if let Some(last) = flags.last_mut() {
            *last += &format!("-opt-bisect-limit={limit}");
        }
        trials.with(&flags)
    };
    let running = Regex::new(r"BISECT: running pass \((\d+)\) (.+?) on ")?;
    let last_pass = |log: &str| {
        let passes = running.captures_iter(log);
        let passes = passes.filter_map(|found| Some((found[1].parse().ok()?, found[2].to_owned())));
        passes.max_by_key(|(number, _): &(i32, String)| *number)
    };
    let (Verdict::Fails, log) = stop_after(i32::MAX - 1)? else { return Ok(Found::Nothing) };
    if stop_after(0)?.0 == Verdict::Fails {
        return Ok(Found::NoOptionalPass);
    }
    let Some((count, mut pass)) = last_pass(&log) else { return Ok(Found::Nothing) };
    // These limits lie between the highest that passes and the lowest that fails.
    let mut open: Vec<_> = (1..count).collect();
    while !open.is_empty() {
        let middle = open.len() / 2;
        match stop_after(open[middle])? {
            (Verdict::Passes, _) => drop(open.drain(..=middle)),
            (Verdict::Unclear, _) => drop(open.remove(middle)),
            (Verdict::Fails, log) => {
                open.truncate(middle);
                pass = last_pass(&log).map_or(pass, |(_, name)| name);
            }
        }
    }
    Ok(Found::Pass(pass))
}
