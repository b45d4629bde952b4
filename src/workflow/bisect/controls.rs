//! The experiments that would come out otherwise if a search's conclusion were false.
//!
//! A search believes stored runs and incremental builds. A control believes neither: it runs now,
//! on builds that it has just made, and stores no run.

use std::collections::{BTreeMap, HashSet};

use super::window_search::WindowSearch;
use super::{Goal, Settings};
use crate::build::{BuildChoice, Start};
use crate::config::{Incremental, Subject};
use crate::engine::{Engine, Probe, setup_key};
use crate::error::Result;
use crate::key::Key;
use crate::model::{Origin, Record, Revision};
use crate::oracle::{Baseline, JudgedRun, Place};
use crate::search::commits::{Conclusion, Node, Verdict};
use crate::search::recompiling::is_source;
use crate::stats::{Pace, Tally};
use crate::{events, parallel};

/// The chance that a flaky failure is allowed to stay away where it is expected.
const RISK_OF_FALSE_ALARM: f64 = 0.001;
/// The chance that it is allowed to stay away where it is not expected, and yet present.
const RISK_OF_MISSING: f64 = 0.05;

#[derive(Clone, PartialEq, Eq)]
pub enum Control {
    NotRun,
    Held,
    /// A sentence says what came out, and what may be the reason.
    Contradicted(String),
    /// This revision used to pass, and now it never does.
    MachineChanged(Node),
}

/// What a control needs of one search, in a form that threads can share.
struct Judge<'a> {
    engine: &'a Engine,
    subject: Subject<'a>,
    settings: Settings<'a>,
    baseline: &'a Baseline,
    /// The runs of revisions that have the fault.
    faulty: Tally,
}

/// A revision, and what the search saw there.
#[derive(Clone)]
struct Witness {
    revision: Revision,
    verdict: Verdict,
    build: Record,
    is_from_download: bool,
}

/// Sets each `control` that has not been run. Searches that end at one edge share its builds.
/// Where these very builds were checked before, the runs that `renewal` has just made are enough.
pub fn check_all(engine: &Engine, finished: &mut [WindowSearch]) -> Result<()> {
    let mut by_edge: BTreeMap<Vec<Key>, Vec<&mut WindowSearch>> = BTreeMap::new();
    for search in finished.iter_mut().filter(|search| search.control == Control::NotRun) {
        let witnesses = witnesses(search)?;
        if witnesses.is_empty() {
            search.control = check_end(engine, search)?;
        } else if search.checked_edge == build_keys(engine, &witnesses)?
            || engine
                .archive()
                .has_control(search.request.subject.name(), edge_key(engine, search)?)?
        {
            search.control = Control::Held;
        } else {
            by_edge.entry(build_keys(engine, &witnesses)?).or_default().push(search);
        }
    }
    by_edge.into_values().try_for_each(|mut searches| check_edge(engine, &mut searches))
}

/// Tells a good end that was never good from one that the machine has spoilt since. `once_passed`
/// pairs the titles of searches with revisions.
pub fn check_machine(
    engine: &Engine,
    search: &mut WindowSearch,
    once_passed: &HashSet<(String, String)>,
) -> Result<()> {
    let is_open = search.conclusion == Some(Conclusion::FailsAtBothEnds)
        && search.settings.goal == Goal::Regression;
    let Some(end) = search.failed_passing_end().filter(|_| is_open) else {
        return Ok(());
    };
    let has_passed = |&node: &Node| {
        search.commits.tally(node).successes > 0
            || once_passed.contains(&(search.title(), search.window.id(node).to_owned()))
    };
    // A search that was withdrawn may have seen only later revisions pass.
    let was_withdrawn = engine.distrusts_builds(&search.request.new.compiler);
    let later = search.window.graph.suspects().filter(|_| was_withdrawn);
    let Some(witness) = std::iter::once(end).chain(later).find(has_passed) else {
        return Ok(());
    };
    let revision = search.window.revision(witness)?;
    let runs = Pace::of(search.ledger.costs(1.0).failing_run).runs_to_compare();
    if !Judge::of(engine, search).sees(Verdict::Good, &revision, BuildChoice::Clean, runs)? {
        search.control = Control::MachineChanged(witness);
        // These runs tell of the machine, and would mislead once it is mended.
        for &node in search.builds.keys().chain([&witness]) {
            engine
                .withdraw(&search.window.revision(node)?, Some(&[search.request.subject.name()]))?;
        }
    }
    Ok(())
}

/// Returns the bad side of an edge, then its good side, then any further parents of a merge.
/// There are none if the search found no edge, or only one between two rates of failure.
fn witnesses(search: &WindowSearch) -> Result<Vec<Witness>> {
    if search.culprits().is_empty() || search.commits.noise().background.is_some() {
        return Ok(Vec::new());
    }
    let (bad, good) = search.commits.witnesses();
    let (Some((first_bad, more_bad)), false) = (bad.split_first(), good.is_empty()) else {
        return Ok(Vec::new());
    };
    let sides =
        [(&[*first_bad][..], Verdict::Bad), (&good, Verdict::Good), (more_bad, Verdict::Bad)];
    let nodes = sides
        .into_iter()
        .flat_map(|(nodes, verdict)| nodes.iter().map(move |&node| (node, verdict)));
    let mut witnesses =
        nodes.map(|(node, verdict)| witness(search, node, verdict)).collect::<Result<Vec<_>>>()?;
    // A download and a build from here differ in more than a commit, so both sides are built here.
    if !search.rests_on_downloads() {
        for witness in witnesses.iter_mut().filter(|it| it.revision.is_download()) {
            witness.revision.origin = Origin::Commit;
        }
    }
    Ok(witnesses)
}

fn witness(search: &WindowSearch, node: Node, verdict: Verdict) -> Result<Witness> {
    Ok(Witness {
        revision: search.revision(node)?,
        is_from_download: search.downloads.contains(&node),
        verdict,
        build: search.builds[&node].clone(),
    })
}

fn build_keys(engine: &Engine, witnesses: &[Witness]) -> Result<Vec<Key>> {
    witnesses.iter().map(|witness| Ok(engine.plan(&witness.revision)?.key)).collect()
}

fn edge_key(engine: &Engine, search: &WindowSearch) -> Result<Key> {
    let Subject { case, target } = search.request.subject;
    let witnesses = witnesses(search)?;
    // A build that was made again under its old key has not been checked.
    let builds: Vec<_> = witnesses.iter().map(|it| (it.build.key, it.build.session)).collect();
    let incremental = engine.plan(&search.request.new)?.incremental;
    let oracle = (search.settings.oracle.name(), search.settings.oracle.metric());
    Ok(Key::of(&(setup_key(case, target), oracle, builds, incremental)))
}

/// Returns the revisions to run in turn, each with the state of the tree to build it in. With no
/// such state, the search's own build serves.
fn steps<'w>(
    engine: &Engine,
    search: &WindowSearch,
    witnesses: &'w [Witness],
) -> Result<Vec<(&'w Witness, Option<Start>)>> {
    let [bad, good, others @ ..] = witnesses else { return Ok(Vec::new()) };
    let to_and_fro = |start| [good, bad, good].into_iter().chain(others).map(move |it| (it, start));
    let were_made_together = |it: &Witness| {
        it.build.clean && it.build.session.is_some() && it.build.session == bad.build.session
    };
    if search.window.history().git().is_none() || witnesses.iter().all(were_made_together) {
        return Ok(to_and_fro(None).collect());
    }
    let in_one_tree = to_and_fro(Some(Start::Incremental));
    Ok(match engine.plan(&bad.revision)?.incremental {
        // The search's last builds may have gone the first part of that way already.
        Incremental::Trusted => {
            let way = [good.build.key, bad.build.key];
            let gone = (1..=way.len()).find(|&steps| engine.has_last_built(&way[..steps]));
            let is_gone = |step| gone.is_some_and(|steps| step < steps);
            let steps = in_one_tree.enumerate();
            steps.map(|(step, (it, start))| (it, start.filter(|_| !is_gone(step)))).collect()
        }
        // Only the machine is in doubt, so both sides are made again from nothing older.
        _ if search.builds.values().all(|build| build.clean) => {
            let starts = std::iter::once(Start::Clean).chain(std::iter::repeat(Start::Fresh));
            witnesses.iter().zip(starts.map(Some)).collect()
        }
        // The tree starts as a clean build of the bad side, so no older object has a part in either.
        _ => {
            let last =
                if may_switch_by_halves(search)? { Start::Clean } else { Start::Incremental };
            let way = [(bad, Start::Clean), (good, Start::Incremental), (bad, Start::Incremental)];
            let rest = std::iter::once(good).chain(others).map(|it| (it, last));
            way.into_iter().chain(rest).map(|(it, start)| (it, Some(start))).collect()
        }
    })
}

/// Returns true if a build could follow one change across the edge and miss another, as to a header
/// or a configure script. The good side may then pass only as a mixture of the two.
fn may_switch_by_halves(search: &WindowSearch) -> Result<bool> {
    let window = &search.window;
    let (&[culprit], Some(git)) = (&search.culprits()[..], window.history().git()) else {
        return Ok(true);
    };
    let commit = window.in_history(&window.revision(culprit)?)?;
    if !commit.is_commit() || window.history().find(&format!("{}^2", commit.id))?.is_some() {
        return Ok(true);
    }
    let files = git.change(&commit)?.files;
    Ok(files.len() > 1 && !files.iter().all(|file| is_source(file)))
}

fn check_edge(engine: &Engine, searches: &mut [&mut WindowSearch]) -> Result<()> {
    let witnesses = witnesses(searches[0])?;
    let [bad, good, ..] = &witnesses[..] else { return Ok(()) };
    events::note(&format!(
        "{}: checking {} against {}",
        searches[0].title(),
        bad.revision,
        good.revision
    ));
    let builds_before = engine.builds();
    let mut controls = vec![Control::Held; searches.len()];
    for (witness, start) in steps(engine, searches[0], &witnesses)? {
        let made = start.map(|start| engine.control_build(&witness.revision, start)).transpose()?;
        let build_choice = made.as_ref().map_or(BuildChoice::Clean, |build| build.build_choice());
        let judges: Vec<Judge> = searches.iter().map(|search| Judge::of(engine, search)).collect();
        let agreeing =
            parallel::map(&judges, engine.options().jobs, |it| it.agrees(witness, build_choice))?;
        for (control, _) in controls.iter_mut().zip(agreeing).filter(|(_, agrees)| !agrees) {
            *control = contradiction(engine, witness, start.unwrap_or(Start::Clean));
        }
        if !controls.contains(&Control::Held) {
            break;
        }
    }
    searches[0].ledger.cost.control_builds += engine.builds() - builds_before;
    for (search, control) in searches.iter_mut().zip(controls) {
        if control == Control::Held {
            search.checked_edge = build_keys(engine, &witnesses)?;
            engine
                .archive()
                .save_control(search.request.subject.name(), edge_key(engine, search)?)?;
        }
        search.control = control;
    }
    Ok(())
}

/// A search with no edge rests on one end, which a stale build or an old result may have falsified.
fn check_end(engine: &Engine, search: &mut WindowSearch) -> Result<Control> {
    let (node, verdict) = match (&search.conclusion, search.failed_passing_end()) {
        (Some(Conclusion::FailsAtBothEnds), Some(end)) => (end, Verdict::Bad),
        (Some(Conclusion::NotReproduced), _) => (search.commits.failing_end(), Verdict::Good),
        _ => return Ok(Control::NotRun),
    };
    let (mut witness, tally) = (witness(search, node, verdict)?, search.commits.tally(node));
    // A download that contradicts the user may be of something else.
    if witness.revision.is_download() {
        witness.revision.origin = Origin::Commit;
    }
    if tally.runs() == 0 || witness.build.clean && engine.has_just_built(&witness.build) {
        return Ok(Control::NotRun);
    }
    let faulty = if verdict == Verdict::Bad { tally } else { Tally::FAILURE };
    let builds_before = engine.builds();
    let agrees =
        Judge { faulty, ..Judge::of(engine, search) }.agrees(&witness, BuildChoice::Clean)?;
    search.ledger.cost.control_builds += engine.builds() - builds_before;
    Ok(if agrees { Control::Held } else { contradiction(engine, &witness, Start::Clean) })
}

fn contradiction(
    engine: &Engine,
    Witness { revision, verdict, build, is_from_download }: &Witness,
    start: Start,
) -> Control {
    const STALE: &str = "an incremental build kept stale objects";
    const MACHINE: &str = "the machine changed (its compiler, its environment or a device)";
    let cause = if *is_from_download {
        "its download behaves otherwise than a build from here".to_owned()
    } else if build.clean && start != Start::Incremental {
        MACHINE.to_owned()
    } else if engine.has_just_built(build) {
        format!("most likely {STALE}")
    } else {
        format!("{STALE}, or {MACHINE}")
    };
    let was = if *verdict == Verdict::Bad { "bad" } else { "good" };
    Control::Contradicted(format!(
        "{revision} was {was} in the search and is not so in a control: {cause}"
    ))
}

impl<'a> Judge<'a> {
    fn of(engine: &'a Engine, search: &'a WindowSearch) -> Self {
        let WindowSearch { request, settings, baseline, commits, .. } = search;
        Self {
            engine,
            subject: request.subject,
            settings: *settings,
            baseline,
            faulty: commits.noise().faulty,
        }
    }

    fn agrees(
        &self,
        Witness { revision, verdict, .. }: &Witness,
        build_choice: BuildChoice,
    ) -> Result<bool> {
        match verdict {
            Verdict::Bad => self.sees(
                Verdict::Bad,
                revision,
                build_choice,
                self.faulty.runs_to_show(RISK_OF_FALSE_ALARM),
            ),
            _ => {
                let runs = (0..self.faulty.runs_to_show(RISK_OF_MISSING))
                    .map(|_| self.run(revision, build_choice));
                let verdicts = runs.collect::<Result<Vec<_>>>()?;
                Ok(verdicts.contains(&Verdict::Good) && !verdicts.contains(&Verdict::Bad))
            }
        }
    }

    /// Returns true as soon as one of at most `runs` runs has `verdict`.
    fn sees(
        &self,
        verdict: Verdict,
        revision: &Revision,
        build_choice: BuildChoice,
        runs: u32,
    ) -> Result<bool> {
        for _ in 0..runs {
            if self.run(revision, build_choice)? == verdict {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn run(&self, revision: &Revision, build_choice: BuildChoice) -> Result<Verdict> {
        let Self { engine, baseline, .. } = *self;
        let probe = &Probe::new(self.subject, revision).with_build_choice(build_choice).now();
        let outcome = &engine.observe(probe)?.outcome;
        let place = if baseline.forms.is_empty() { Place::FailingEnd } else { Place::Between };
        self.settings.oracle.judge(&JudgedRun { engine, probe, outcome, place, baseline })
    }
}
