//! Judging a pull request: its head against the merge base.

mod budgets;
mod choice;
mod control;
mod culprits;
mod drift;
mod on_the_way;
mod outcomes;
mod pairs;
mod sides;
mod table;

use std::collections::BTreeSet;

use serde::Serialize;

pub use self::budgets::{Coverage, compare_measures};
pub use self::choice::Choice;
pub use self::culprits::find_culprits;
use self::outcomes::{Runs, Screening};
use self::pairs::Removed;
pub use self::pairs::{Pair, Part, Side};
pub use self::sides::Sides;
use self::table::{Row, Table, Tests};
use crate::config::Project;
use crate::engine::{Engine, Observation};
use crate::error::Result;
use crate::model::{Metric, Revision, Signature};
use crate::text::first_lines;
use crate::workflow::bisect::Bisection;
use crate::workflow::corpus::{self, Item, Snapshots};

const MOST_NAMED: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    Clean,
    NewFailure,
    /// It failed at the base too, but in another way.
    ChangedFailure,
    /// It failed at the base too, but clearly less often.
    HigherFailureRate,
    /// The base's own source fails so too, once it is given the pull request's case or configuration.
    ChangedCase,
    BuildFailure,
    /// The IR differs from the committed snapshots.
    ChangedIr,
    /// A measure has grown by more than the project allows.
    OverBudget,
    Fixed,
    KnownFailure,
    /// The IR differs from the committed snapshots, and did so at the base.
    KnownDrift,
    Flaky,
    /// The test is not run at the head, and that is no regression.
    Unsupported,
}

/// What became of one case on one target.
pub struct Judged<'a> {
    pub pair: Pair<'a>,
    pub head: Item<'a>,
    pub base: Observation,
    pub finding: Finding,
    table: Table,
    /// At least one run passed at the head.
    pub passes_at_head: bool,
    /// Where runs disagree, how they came out.
    pub rates: Option<String>,
    /// Each metric whose budget it is over, with a sentence that says so.
    pub over_budget: Vec<(Metric, String)>,
    /// The case fails at the base, so its measures are held against this earlier revision.
    pub last_passing: Option<&'a Revision>,
    /// What its measures were held against.
    pub baseline: Option<Side<'a>>,
    /// The case is edited, and the base's version of it fails so at the head.
    pub outdated: Option<Signature>,
    /// It passed at this commit on the way, where the search starts.
    pub passed_at: Option<Revision>,
    /// This commit on the way was right by its own version of the test, so no search can cross it.
    pub changed_at: Option<Revision>,
    pub bisection: Option<Bisection>,
    /// The search for the commit that fixed it.
    pub fix: Option<Bisection>,
}

impl Finding {
    pub fn is_regression(self) -> bool {
        !matches!(
            self,
            Self::Clean
                | Self::Fixed
                | Self::KnownFailure
                | Self::KnownDrift
                | Self::Flaky
                | Self::Unsupported
        )
    }
}

/// Judges the pairs of one compiler. If the machine turns out to have changed, `warnings` says so.
pub fn judge<'a>(
    engine: &Engine,
    pairs: &[Pair<'a>],
    warnings: &mut Vec<String>,
) -> Result<Vec<Judged<'a>>> {
    let mut judged = judge_once(engine, pairs)?;
    if let Some(revision) = control::contradicted_side(&judged)? {
        warnings.push(format!(
            "the machine changed: a new build of {revision} behaves otherwise than the stored one, \
             so both sides were built and run again"
        ));
        engine.distrust_builds(&revision.compiler, [])?;
        judged = judge_once(engine, pairs)?;
    }
    let doubtful = judged.iter_mut().filter(|it| it.table.wants_the_way());
    on_the_way::look_back(engine, doubtful.collect())?;
    judged.iter_mut().for_each(|it| it.finding = it.table.decide().finding);
    warnings.extend(drift::lost_passes(&judged)?);
    let edited = pairs.iter().filter(|pair| pair.base.probe.case.key != pair.head.probe.case.key);
    let names = Vec::from_iter(BTreeSet::from_iter(edited.map(|it| &*it.head.probe.case.name)));
    let listed = first_lines(&names.join("\n"), MOST_NAMED).replace('\n', ", ");
    warnings.extend(
        names.first().map(|_| format!("check that these edited cases test no less: {listed}")),
    );
    Ok(judged)
}

/// Returns true if there were tests, and none of them could be run.
pub fn tested_nothing<'a>(judged: impl IntoIterator<Item = &'a Judged<'a>>) -> bool {
    let mut judged = judged.into_iter().peekable();
    judged.peek().is_some() && judged.all(|it| it.finding == Finding::Unsupported)
}

/// Leaves the head's changed IR as pending snapshots, and returns how many there are.
pub fn replace_pending<'a>(
    project: &Project,
    judged: impl IntoIterator<Item = &'a Judged<'a>>,
) -> Result<usize> {
    // What a removed check finds is no snapshot that the checkout could accept.
    let present: Vec<_> = judged.into_iter().filter(|it| it.pair.removed.is_none()).collect();
    let failing = corpus::failing_cases(
        present.iter().filter(|it| it.finding != Finding::KnownFailure).map(|it| &it.head),
    );
    corpus::replace_pending(project, present.iter().map(|it| &it.head), &failing)
}

/// Fills in the table of each pair, a row at a time, and keeps the row that shows its finding.
fn judge_once<'a>(engine: &Engine, pairs: &[Pair<'a>]) -> Result<Vec<Judged<'a>>> {
    let mut judged = compare(pairs, Screening::Repeated)?;
    drift::judge_snapshots(engine, &mut judged)?;
    judged.iter_mut().for_each(|it| it.table.own.finding = it.finding);
    for tests in [Tests::Heads, Tests::BasesCase, Tests::Bases] {
        let open: Vec<&mut Judged> = judged.iter_mut().filter(|it| it.table.wants(tests)).collect();
        let pairs = open.iter().map(|it| it.pair.on(tests)).collect::<Result<Vec<_>>>()?;
        let screening = if tests == Tests::Bases { Screening::Once } else { Screening::Repeated };
        for (it, tried) in open.into_iter().zip(compare(&pairs, screening)?) {
            let (mut table, subject) = (it.table, tried.pair.head.subject());
            table.add(tests, tried.table.own);
            let decision = table.decide();
            it.outdated =
                decision.is_outdated.then(|| tried.head.observation.outcome.signature.clone());
            if decision.shown_by == tests {
                *it = tried;
            }
            let removed = decision.removed.map(|part| Removed { part, subject });
            (it.table, it.pair.removed) = (table, it.pair.removed.or(removed));
        }
    }
    judged.iter_mut().for_each(|it| it.finding = it.table.decide().finding);
    Ok(judged)
}

fn compare<'a>(pairs: &[Pair<'a>], screening: Screening) -> Result<Vec<Judged<'a>>> {
    let runs = outcomes::run_all(pairs, screening)?;
    Ok(pairs.iter().zip(&runs).map(|(pair, runs)| Judged::of(pair, runs)).collect())
}

impl<'a> Judged<'a> {
    /// A fix that also changes snapshots is both a fix and a regression.
    pub fn is_fix(&self) -> bool {
        self.finding != Finding::Flaky
            && !self.base.outcome.passed()
            && self.head.observation.outcome.passed()
    }

    /// Returns the finding for a head that does not pass, where that is nothing new.
    pub fn as_known(&self) -> Finding {
        if self.head.is_unsupported() { Finding::Unsupported } else { Finding::KnownFailure }
    }

    fn of(pair: &Pair<'a>, runs: &Runs) -> Self {
        let (finding, rates) = (runs.finding().unwrap_or(Finding::Flaky), runs.rates());
        let observation = runs.telling_run(finding).clone();
        let head = Item {
            probe: pair.head.probe.clone(),
            observation,
            snapshots: Snapshots::NotTaken,
            flaky: rates.is_some(),
        };
        let (before, after) = (&runs.base[0].outcome, &head.observation.outcome);
        let is_alike = before.signature.matches(&after.signature);
        let own = Row { finding, base: before.kind(), head: after.kind(), is_alike };
        let (old, new) = (&pair.base.probe, &pair.head.probe);
        let table = Table {
            is_excused: head.known_failure().is_some()
                || new.case.unsupported(&new.target.name).is_some(),
            is_only_compiled: new.is_compile_only() && !old.is_compile_only(),
            ..Table::new(pair.edit, own)
        };
        Self {
            pair: pair.clone(),
            head,
            base: runs.base[0].clone(),
            finding,
            table,
            passes_at_head: runs.head.iter().any(|run| run.outcome.passed()),
            rates,
            over_budget: Vec::new(),
            last_passing: None,
            baseline: None,
            outdated: None,
            passed_at: None,
            changed_at: None,
            bisection: None,
            fix: None,
        }
    }
}
