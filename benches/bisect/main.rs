//! Counts builds and wrong answers beside the real `git bisect run`, and fails on a missed target.
//!
//! `cargo bench --bench bisect -- WORD` runs only the rows whose name holds WORD.

mod contestants;
mod history;

use std::process::ExitCode;
use std::time::Instant;

use contestants::{Case, git_bisect, passwatch};
use history::{Fault, History, Shows};
use serde_json::Value;

const COMMITS: usize = 4000;
const TRIALS: usize = 40;
const FLAKY_TRIALS: usize = 50;
const PATHS: &[&str] = &["src"];
/// One culprit, with one case.
const ONE: (usize, usize) = (1, 1);

type Measure = fn() -> Row;

struct Row {
    passwatch: String,
    git: String,
    target: String,
    met: bool,
}

fn main() -> ExitCode {
    let rows: [(&str, Measure); 8] = [
        ("One case, right hint", || builds(Shows::InItsOwnPass, ONE, PATHS, 0.5)),
        ("One case, useless hint", || builds(Shows::Elsewhere, ONE, PATHS, 1.0)),
        ("One case, wrong hint", || builds(Shows::InAnotherPass, ONE, PATHS, 1.0)),
        ("The same with no `paths`", || builds(Shows::InAnotherPass, ONE, &[], 1.0)),
        ("20 cases, 4 culprits", || builds(Shows::InItsOwnPass, (4, 5), PATHS, 0.1)),
        ("A failure in 30% of runs", flaky_failure),
        ("A flake older than the window", old_flake),
        ("100,000 commits with merges", large_history),
    ];
    let word = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    println!("| work | passwatch | git | target |\n|---|---|---|---|");
    let mut all_met = true;
    for (name, measure) in rows {
        if word.as_ref().is_none_or(|word| name.contains(word)) {
            let Row { passwatch, git, target, met } = measure();
            println!(
                "| {name} | {passwatch} | {git} | {target}{} |",
                if met { "" } else { ": MISSED" }
            );
            all_met &= met;
        }
    }
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn with_history<T>(
    commits: usize,
    merge_every: Option<usize>,
    (count, shows): (usize, Shows),
    work: impl FnOnce(&History) -> T,
) -> T {
    let folder = tempfile::tempdir().unwrap();
    let faults: Vec<Fault> =
        (0..count).map(|fault| Fault { name: format!("f{fault}"), shows }).collect();
    work(&history::generate(folder.path(), commits, merge_every, &faults))
}

fn case(fault: usize, percent_failing: u32) -> Case {
    Case { fault: format!("f{fault}"), percent_failing }
}

fn names(bisection: &Value, culprit: &str) -> bool {
    bisection["status"] == "found" && bisection["culprits"][0] == culprit
}

/// Each trial bisects `cases_each` cases for each of `culprits` faults; git bisects each case alone.
fn builds(shows: Shows, (culprits, cases_each): (usize, usize), paths: &[&str], most: f64) -> Row {
    with_history(COMMITS, None, (TRIALS, shows), |history| {
        let (mut ours, mut plain, mut with_paths) = (0, 0, 0);
        for first in (0..TRIALS).step_by(culprits) {
            let faults: Vec<usize> =
                (0..culprits * cases_each).map(|n| first + n % culprits).collect();
            let cases: Vec<Case> = faults.iter().map(|&fault| case(fault, 100)).collect();
            let bisected = passwatch(history, &cases, paths);
            ours += bisected.builds.len();
            for (&fault, bisection) in faults.iter().zip(&bisected.bisections) {
                assert!(names(bisection, &history.culprits[fault]), "{bisection}");
            }
            // git takes the same steps for every case of one fault.
            for case in &cases[..culprits] {
                plain += cases_each * git_bisect(history, case, &[]).0;
                with_paths += cases_each * git_bisect(history, case, PATHS).0;
            }
        }
        let mean = |builds: usize| (builds * culprits) as f64 / TRIALS as f64;
        let ratio = ours as f64 / plain as f64;
        Row {
            passwatch: format!("{:.1} builds, {ratio:.2} of git's", mean(ours)),
            git: format!("{:.1} builds; {:.1} given the paths", mean(plain), mean(with_paths)),
            target: format!("{most} of git's"),
            met: ratio <= most,
        }
    })
}

fn flaky_failure() -> Row {
    with_history(COMMITS, None, (FLAKY_TRIALS, Shows::InItsOwnPass), |history| {
        let (mut right, mut sure, mut sure_and_right, mut builds, mut git_right) = (0, 0, 0, 0, 0);
        for (fault, culprit) in history.culprits.iter().enumerate() {
            let bisected = passwatch(history, &[case(fault, 30)], PATHS);
            let bisection = &bisected.bisections[0];
            let is_sure =
                bisection["status"] == "found" && bisection["confidence"].as_f64() >= Some(0.95);
            right += usize::from(names(bisection, culprit));
            sure += usize::from(is_sure);
            sure_and_right += usize::from(is_sure && names(bisection, culprit));
            builds += bisected.builds.len();
            git_right += usize::from(git_bisect(history, &case(fault, 30), &[]).1 == *culprit);
        }
        let builds = builds as f64 / FLAKY_TRIALS as f64;
        Row {
            passwatch: format!(
                "{right} of {FLAKY_TRIALS} right, in {builds:.1} builds; \
                 {sure_and_right} of the {sure} given at 95% or more"
            ),
            git: format!("{git_right} of {FLAKY_TRIALS} right"),
            target: "98% right; 95% of those".to_owned(),
            met: right * 100 >= 98 * FLAKY_TRIALS && sure_and_right * 100 >= 95 * sure,
        }
    })
}

fn old_flake() -> Row {
    with_history(COMMITS, None, (1, Shows::FromTheStart), |history| {
        let says_so = |_: &usize| {
            passwatch(history, &[case(0, 30)], PATHS).bisections[0]["status"] == "no-culprit"
        };
        let none = (0..FLAKY_TRIALS).filter(says_so).count();
        Row {
            passwatch: format!("`no-culprit` {none} times in {FLAKY_TRIALS}"),
            git: "always names a commit".to_owned(),
            target: "98%".to_owned(),
            met: none * 100 >= 98 * FLAKY_TRIALS,
        }
    })
}

/// passwatch's own time from one build to the next bounds the choice of a probe: it also holds a checkout.
fn large_history() -> Row {
    with_history(100_000, Some(10), (1, Shows::Elsewhere), |history| {
        let started = Instant::now();
        let bisected = passwatch(history, &[case(0, 100)], PATHS);
        let ours = started.elapsed().as_secs_f64();
        assert!(names(&bisected.bisections[0], &history.culprits[0]));
        let slowest = bisected.builds.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max);
        let started = Instant::now();
        let (git_builds, _) = git_bisect(history, &case(0, 100), &[]);
        Row {
            passwatch: format!(
                "{} builds, {ours:.1} s in all; {slowest:.2} s of CPU for the slowest step, {} MiB",
                bisected.builds.len(),
                bisected.peak_mib
            ),
            git: format!("{git_builds} builds, {:.1} s in all", started.elapsed().as_secs_f64()),
            target: "1 s a step, 1 GB".to_owned(),
            met: slowest < 1.0 && bisected.peak_mib < 950,
        }
    })
}
