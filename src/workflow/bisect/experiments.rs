//! Cheap experiments that undo suspects at a bad revision, as an expert would before a long build.
//!
//! Their trees are no commits, so they only steer. An answer rests on the culprit and its parent.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::window_search::WindowSearch;
use super::{Experiment, Goal};
use crate::build::BuildChoice;
use crate::engine::{Engine, Memory, Probe};
use crate::error::{Error, Result};
use crate::events;
use crate::model::{FileVersions, Kind, Revision};
use crate::oracle::{JudgedRun, Place};
use crate::search::commits::{Costs, Node, Undoing, Verdict};

const MOST_EXPERIMENTS: usize = 16;
/// Only so many of the likeliest suspects are weighed for a revert.
const MOST_REVERTS: usize = 32;
/// An experiment that promises fewer bits is not worth a line of anybody's attention.
const LEAST_BITS: f64 = 0.1;
/// It must be this much better a bargain than the best probe, whose verdict is certain.
const MARGIN: f64 = 2.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Alteration {
    Revert(Node),
    /// The files of the guilty pass, as they were before this commit.
    FilesBefore(Node),
}

/// What the run of an altered tree is for.
#[derive(Clone, Copy)]
pub enum Purpose {
    Steering,
    /// The answer will cite it, so it runs now, on such a build.
    Answer(BuildChoice),
}

/// What one search has tried.
#[derive(Default)]
pub struct ExperimentLog {
    /// The files that the guilty pass lives in.
    pub pass_files: Vec<PathBuf>,
    /// Each one with the revision that it was made for, whether or not it applied there.
    tried: BTreeSet<(Node, Alteration)>,
    cured_by_revert: BTreeSet<Node>,
}

struct Offer {
    plan: Alteration,
    undone: Vec<Node>,
    worth: f64,
}

impl Alteration {
    fn undoing(self) -> Undoing {
        match self {
            Self::Revert(_) => Undoing::REVERT,
            Self::FilesBefore(_) => Undoing::OLDER_FILES,
        }
    }
}

impl ExperimentLog {
    /// Returns true if reverting `node` was seen to cure the bad end.
    pub fn revert_cures(&self, node: Node) -> bool {
        self.cured_by_revert.contains(&node)
    }
}

/// Makes the experiment that pays best, and returns false if none does. `seconds` gives the time
/// of a build from the share of the sources that it compiles.
pub fn try_best(
    engine: &Engine,
    search: &mut WindowSearch,
    costs: &Costs,
    seconds: &dyn Fn(f64) -> f64,
) -> Result<bool> {
    let is_suited = search.settings.goal == Goal::Regression
        && search.commits.flakiness().is_none()
        && search.ledger.experiments.len() < MOST_EXPERIMENTS;
    if !is_suited {
        return Ok(false);
    }
    let base = search.commits.tip();
    for Offer { plan, undone, .. } in offers(engine, search, costs, seconds)? {
        search.experiments.tried.insert((base, plan));
        let Some(tree) = tree_of(search, base, plan)? else { continue };
        match run(engine, search, &tree, Purpose::Steering, 1)? {
            Verdict::Good => {
                search.commits.lean(&undone, plan.undoing().odds_after_cure());
                if let (Alteration::Revert(node), true) =
                    (plan, base == search.commits.failing_end())
                {
                    search.experiments.cured_by_revert.insert(node);
                }
            }
            Verdict::Bad => search.commits.lean(&undone, plan.undoing().odds_after_failure()),
            Verdict::Skip => {}
        }
        return Ok(true);
    }
    Ok(false)
}

/// Returns the experiments that beat the best probe, the best first.
fn offers(
    engine: &Engine,
    search: &WindowSearch,
    costs: &Costs,
    seconds: &dyn Fn(f64) -> f64,
) -> Result<Vec<Offer>> {
    let Some((recompiles, at_hand)) = search.window.recompiles(engine)? else {
        return Ok(Vec::new());
    };
    let (base, chances) = (search.commits.tip(), search.commits.chances());
    let pass_files = &search.experiments.pass_files;
    let mut suspects: Vec<Node> = (0..chances.len()).filter(|&node| chances[node] > 0.0).collect();
    let changes_pass =
        |node: &&Node| recompiles.files_of(**node).iter().any(|it| pass_files.contains(it));
    let at_pass: Vec<Node> = suspects.iter().filter(changes_pass).copied().collect();
    suspects.sort_by(|&a, &b| chances[b].total_cmp(&chances[a]));
    let reverts = (suspects.iter().take(MOST_REVERTS).filter(|&&node| node != base))
        .map(|&node| (Alteration::Revert(node), vec![node], recompiles.files_of(node)));
    let older = (0..at_pass.len())
        .map(|at| (Alteration::FilesBefore(at_pass[at]), at_pass[at..].to_vec(), &pass_files[..]));
    let made = &search.ledger.experiments;
    let chance_to_build = (2 + made.iter().filter(|it| it.verdict != Verdict::Skip).count()) as f64
        / (3 + made.len()) as f64;
    let least_worth = MARGIN * search.commits.best_worth(costs);
    let offer = |(plan, undone, files): (Alteration, Vec<Node>, &[PathBuf])| {
        let chance: f64 = undone.iter().map(|&node| chances[node]).sum();
        // The answer will ask whether the culprit's revert cures the bad end, and by then that is far.
        let is_asked_anyway =
            matches!(plan, Alteration::Revert(_)) && base == search.commits.failing_end();
        let bits =
            plan.undoing().bits(chance.min(1.0)) + if is_asked_anyway { chance } else { 0.0 };
        let price = seconds(recompiles.between([at_hand, base], files).share()) + costs.failing_run;
        let worth = chance_to_build * bits / price;
        let is_new = !search.experiments.tried.contains(&(base, plan));
        (is_new && !files.is_empty() && bits >= LEAST_BITS && worth >= least_worth)
            .then_some(Offer { plan, undone, worth })
    };
    let mut offers: Vec<Offer> = reverts.chain(older).filter_map(offer).collect();
    offers.sort_by(|a, b| b.worth.total_cmp(&a.worth));
    Ok(offers)
}

/// Returns nothing if the plan does not apply at `base`.
fn tree_of(search: &WindowSearch, base: Node, plan: Alteration) -> Result<Option<Revision>> {
    let window = &search.window;
    let (Some(git), base) = (window.history().git(), window.revision(base)?) else {
        return Ok(None);
    };
    match plan {
        Alteration::Revert(node) => {
            let commit = window.revision(node)?;
            let files = git.reverted(&commit, &base)?.filter(|files| !files.is_empty());
            Ok(files.map(|files| without(&base, &commit, files)))
        }
        Alteration::FilesBefore(node) => {
            let Some(&parent) = window.graph.parents(node).first() else { return Ok(None) };
            let (parent, files) = (window.revision(parent)?, &search.experiments.pass_files);
            let (mut older, now) =
                (git.versions_at(&parent, files)?, git.versions_at(&base, files)?);
            older.retain(|file, version| now[file] != *version);
            // A tree that lacks a file of the pass would not build.
            let applies = !older.is_empty() && older.values().all(Option::is_some);
            Ok(applies.then(|| base.altered(older, &format!("with the pass as at {parent}"))))
        }
    }
}

/// Returns `base` with `commit` reverted, which gives it `files`.
pub fn without(base: &Revision, commit: &Revision, files: FileVersions) -> Revision {
    base.altered(files, &format!("without {:.10}", commit.id))
}

/// Runs an altered tree until it is not good, at most `runs` times, and lists that in the ledger.
pub fn run(
    engine: &Engine,
    search: &mut WindowSearch,
    tree: &Revision,
    purpose: Purpose,
    runs: u32,
) -> Result<Verdict> {
    let (builds_before, mut verdict) = (engine.builds(), Verdict::Skip);
    let mut outcome_kind = Kind::BuildFailed;
    let (build_choice, memory) = match purpose {
        Purpose::Steering => (BuildChoice::OwnTree, search.settings.memory),
        Purpose::Answer(build_choice) => (build_choice, Memory::ThisCommand),
    };
    for sample in 0..runs {
        let probe = &Probe { sample, build_choice, memory, ..search.probe(tree) };
        let observation = match engine.observe(probe) {
            // Such a tree may upset a test in any way, and a broken machine will show in the next probe.
            Err(Error::Machine(_)) => {
                verdict = Verdict::Skip;
                break;
            }
            observed => observed?,
        };
        let (outcome, baseline) = (&observation.outcome, &search.baseline);
        outcome_kind = outcome.kind();
        if outcome_kind == Kind::BuildFailed {
            break;
        }
        search.ledger.cost.runs += usize::from(!observation.reused);
        let judged = JudgedRun { engine, probe, outcome, place: Place::Between, baseline };
        verdict = search.settings.oracle.judge(&judged)?;
        if verdict != Verdict::Good {
            break;
        }
    }
    let builds = engine.builds() - builds_before;
    search.ledger.cost.experiment_builds += builds;
    if builds > 0 {
        events::note(&format!("{}: {outcome_kind} at {tree}", search.title()));
    }
    search.ledger.experiments.retain(|it| it.tree != tree.label);
    let experiment = Experiment { tree: tree.label.clone(), verdict, outcome: outcome_kind };
    search.ledger.experiments.push(experiment);
    Ok(verdict)
}
