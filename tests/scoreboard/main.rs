//! Scores `passwatch blame` on every real bug in `tests/repros`. `ci/scoreboard` runs this program
//! in the root of the repository.

mod blame;
mod bug;
mod class;
mod peer;
mod table;
mod trial;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use clap::Parser;
use globset::Glob;

use crate::bug::Bug;
use crate::class::Class;
use crate::table::Row;

type Error = Box<dyn std::error::Error + Send + Sync>;
type Result<T> = std::result::Result<T, Error>;

const ACCEPTED: &str = "tests/scoreboard/accepted.toml";
const BUGS_AT_A_TIME: usize = 2;

/// Score `passwatch blame` on real bugs
#[derive(Parser)]
#[command(bin_name = "ci/scoreboard")]
struct Options {
    /// The bugs to run, by name or glob [default: all]
    names: Vec<Glob>,
    /// Let recorded runs and the peer's recorded answers stand in, so that only new experiments run
    #[arg(long)]
    replay: bool,
    /// Neither record nor replay passwatch's runs, for a release that cannot store them
    #[arg(long)]
    unrecorded: bool,
    /// Keep the classes of this run as those that later runs must reach
    #[arg(long)]
    accept: bool,
    /// The passwatch to score
    #[arg(long, env = "PASSWATCH", default_value = env!("CARGO_BIN_EXE_passwatch"))]
    passwatch: PathBuf,
}

fn main() -> ExitCode {
    match score(Options::parse()) {
        Ok(complaints) if complaints.is_empty() => ExitCode::SUCCESS,
        Ok(complaints) => {
            println!("\n{}", complaints.join("\n"));
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

/// Returns the reasons why the score is not good enough.
fn score(mut options: Options) -> Result<Vec<String>> {
    // Each bug runs in a folder of its own.
    if options.passwatch.components().count() > 1 {
        options.passwatch = std::path::absolute(&options.passwatch)?;
    }
    let bugs = bug::read_all()?;
    let mut accepted: BTreeMap<String, Class> =
        toml::from_str(&fs::read_to_string(ACCEPTED)?).map_err(|e| format!("{ACCEPTED}: {e}"))?;
    let rows = run_all(&choose(&bugs, &options.names)?, &options)?;
    table::print_totals(&rows);

    let classes: Vec<_> = rows.iter().filter_map(|row| Some((row.name, row.class()?))).collect();
    if options.accept {
        accepted.retain(|name, _| bugs.contains_key(name) && rows.iter().all(|r| r.name != name));
        accepted.extend(classes.iter().map(|(name, class)| (name.to_string(), *class)));
        let heading = "# The class that each bug must reach. `ci/scoreboard --accept` writes this.";
        fs::write(ACCEPTED, format!("{heading}\n{}", toml::to_string(&accepted)?))?;
    }
    let risen =
        classes.iter().filter(|(name, now)| accepted.get(*name).is_some_and(|before| now > before));
    match risen.count() {
        0 => {}
        count => println!("\nBugs in a better class than before: {count}. --accept keeps that."),
    }
    let complaints = classes.iter().map(|&(name, now)| complaint(name, accepted.get(name), now));
    Ok(complaints.flatten().collect())
}

fn complaint(name: &str, before: Option<&Class>, now: Class) -> Option<String> {
    match before {
        Some(&before) if now < before => {
            Some(format!("{name} fell from '{}' to '{}'.", before.label(), now.label()))
        }
        _ if now == Class::ConfidentlyWrong => Some(format!("{name} is confidently wrong.")),
        None => Some(format!("{name} is new; run `ci/scoreboard --accept {name}`.")),
        Some(_) => None,
    }
}

fn choose<'a>(bugs: &'a BTreeMap<String, Bug>, names: &[Glob]) -> Result<Vec<(&'a str, &'a Bug)>> {
    let globs: Vec<_> = names.iter().map(Glob::compile_matcher).collect();
    if let Some(glob) = globs.iter().find(|glob| !bugs.keys().any(|name| glob.is_match(name))) {
        return Err(format!("no bug is called {}; see tests/repros/*.toml", glob.glob()).into());
    }
    let is_chosen = |name: &str| globs.is_empty() || globs.iter().any(|glob| glob.is_match(name));
    let all = bugs.iter().map(|(name, bug)| (name.as_str(), bug));
    Ok(all.filter(|(name, _)| is_chosen(name)).collect())
}

/// Prints each bug's line as soon as it is known.
fn run_all<'a>(bugs: &[(&'a str, &'a Bug)], options: &Options) -> Result<Vec<Row<'a>>> {
    println!("{}", table::heading());
    let next = AtomicUsize::new(0);
    let work = || {
        let mut rows = Vec::new();
        while let Some(&(name, bug)) = bugs.get(next.fetch_add(1, Ordering::Relaxed)) {
            let row = run_one(name, bug, options).map_err(|error| {
                // The other worker need not go on.
                next.store(bugs.len(), Ordering::Relaxed);
                format!("{name}: {error}")
            })?;
            println!("{}", row.line());
            rows.push(row);
        }
        Ok::<_, Error>(rows)
    };
    let mut rows = Vec::new();
    thread::scope(|scope| {
        for worker in [(); BUGS_AT_A_TIME].map(|()| scope.spawn(work)) {
            rows.extend(worker.join().map_err(|_| "a worker panicked")??);
        }
        Ok::<_, Error>(())
    })?;
    rows.sort_by_key(|row| row.name);
    Ok(rows)
}

fn run_one<'a>(name: &'a str, bug: &'a Bug, options: &Options) -> Result<Row<'a>> {
    let folder = std::path::absolute(format!(".passwatch/scoreboard/{name}"))?;
    let blamed = blame::run(bug, &folder, options)?;
    Ok(Row { name, truth: &bug.truth, blamed, peer: peer::run(bug, &folder, options)? })
}
