//! One search in one window, with what its runs have shown.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::controls::Control;
use super::experiments::ExperimentLog;
use super::later_changes::LaterChanges;
use super::ledger::Ledger;
use super::next_window::NextWindow;
use super::renewal::Recalled;
use super::window::Window;
use super::{Goal, ProbeSource, Request, Revert, Settings, Source, TestedRevision, revert};
use crate::build::BuildChoice;
use crate::engine::{Engine, Observation, Probe};
use crate::error::Result;
use crate::events;
use crate::key::Key;
use crate::model::{Kind, Origin, Outcome, Record, Revision};
use crate::oracle::{Baseline, Place};
use crate::search::commits::{Availability, CommitSearch, Conclusion, NextProbe, Node, Verdict};
use crate::text::count;

/// A suspect with this chance is named before the search has ended.
const LIKELY: f64 = 0.75;

pub struct WindowSearch<'a> {
    pub request: Request<'a>,
    pub settings: Settings<'a>,
    pub window: Rc<Window<'a>>,
    pub commits: CommitSearch,
    pub baseline: Baseline,
    pub conclusion: Option<Conclusion>,
    pub control: Control,
    /// The builds of the edge at which a control has held in this command.
    pub checked_edge: Vec<Key>,
    pub ledger: Ledger,
    /// The build that each tested revision was last run on.
    pub builds: BTreeMap<Node, Record>,
    /// The revisions that fail otherwise than the baseline, or do not build.
    pub others: BTreeMap<Node, Outcome>,
    /// For each commit that was about to be named, the later ones that may have cured its fault.
    pub later_changes: BTreeMap<Node, LaterChanges>,
    /// The revert of each such commit at the bad end, where one was looked at.
    pub reverts: BTreeMap<Node, Revert>,
    /// What to search instead, should this window's ends not hold.
    pub fallback: Option<Box<NextWindow<'a>>>,
    /// Revisions that may have stored runs which the search has not read yet.
    pub stored: Vec<Node>,
    /// The runs of earlier commands that it has read, and that have not been made again.
    pub recalled: Vec<Recalled>,
    /// The revisions that are tested as downloads.
    pub downloads: BTreeSet<Node>,
    pub experiments: ExperimentLog,
    pub is_steered: bool,
    /// The commit that was last said to be the likely one.
    likely: Option<Node>,
    follows_twin: bool,
}

/// One run, as the oracle has judged it.
pub struct Sample {
    pub observation: Observation,
    pub verdict: Verdict,
    /// The run, and whatever more the oracle did.
    pub seconds: f64,
    pub source: ProbeSource,
    /// The runs that were made beside it and stored, for the search to read later.
    pub runs_ahead: usize,
}

impl<'a> WindowSearch<'a> {
    pub fn new(next: NextWindow<'a>, window: Rc<Window<'a>>, mut ledger: Ledger) -> Self {
        let NextWindow { request, settings, note, fallback } = next;
        let mut commits = CommitSearch::new(window.graph.clone(), settings.goal);
        window.broken.iter().for_each(|&node| commits.avoid(node));
        // An end that was only guessed is too often bad, and a release costs no build.
        if request.source == Source::Given && fallback.is_none() && window.history().git().is_some()
        {
            commits.defer_good_end();
        }
        ledger.notes.extend(note);
        let (_, good) = request.failing_and_passing_end(settings.goal);
        Self {
            baseline: Baseline::new(settings.goal, good.clone()),
            request,
            settings,
            window,
            commits,
            conclusion: None,
            control: Control::NotRun,
            checked_edge: Vec::new(),
            ledger,
            builds: BTreeMap::new(),
            others: BTreeMap::new(),
            later_changes: BTreeMap::new(),
            reverts: BTreeMap::new(),
            fallback,
            stored: Vec::new(),
            recalled: Vec::new(),
            downloads: BTreeSet::new(),
            experiments: ExperimentLog::default(),
            is_steered: false,
            likely: None,
            follows_twin: false,
        }
    }

    /// Every probe is of a revision's own tree, so `paths` can never falsify a verdict.
    pub fn probe<'b>(&self, revision: &'b Revision) -> Probe<'b>
    where
        'a: 'b,
    {
        let probe = Probe::new(self.request.subject, revision);
        Probe { build_choice: BuildChoice::OwnTree, memory: self.settings.memory, ..probe }
    }

    /// Returns the revision as this search tests it, which may be as a download.
    pub fn revision(&self, node: Node) -> Result<Revision> {
        let revision = self.window.revision(node)?;
        let is_download = self.downloads.contains(&node);
        Ok(if is_download { Revision { origin: Origin::Download, ..revision } } else { revision })
    }

    /// From now on, the revision is built here if it is needed.
    pub fn drop_download(&mut self, node: Node) {
        self.downloads.remove(&node);
        self.commits.offer(node, Availability::Unbuilt);
    }

    /// Returns true if no revision that bounds the conclusion was built here.
    pub fn rests_on_downloads(&self) -> bool {
        let (bad, good) = self.commits.witnesses();
        let mut sides = bad.iter().chain(&good).peekable();
        sides.peek().is_some() && sides.all(|node| self.downloads.contains(node))
    }

    /// Tells the user of a suspect that stands out, since the builds that prove it may take long.
    pub fn name_likely_commit(&mut self) -> Result<()> {
        let likely = self.commits.chances().iter().position(|&chance| chance >= LIKELY);
        if let Some(node) = likely.filter(|_| likely != self.likely && !self.follows_twin) {
            let (title, commit) = (self.title(), self.window.revision(node)?);
            let cures = if self.experiments.revert_cures(node) {
                "; reverting it cures the bad end"
            } else {
                ""
            };
            events::note(&format!(
                "{title}: likely, and not yet confirmed: {commit} {}{cures}",
                commit.subject
            ));
            self.likely = likely;
        }
        Ok(())
    }

    /// Returns true if a build that can be believed shows that reverting `node` cures the bad end.
    pub fn is_cured_by_revert(&self, node: Node) -> bool {
        self.reverts
            .get(&node)
            .is_some_and(|it| it.verdict == Some(Verdict::Good) && !it.may_be_stale)
    }

    pub fn title(&self) -> String {
        self.request.title()
    }

    pub fn place(&self, node: Node) -> Place {
        if node == self.commits.failing_end() {
            Place::FailingEnd
        } else if self.commits.passing_ends().contains(&node) {
            Place::PassingEnd
        } else {
            Place::Between
        }
    }

    /// Returns the first of the ends that should not fail and did.
    pub fn failed_passing_end(&self) -> Option<Node> {
        self.commits.passing_ends().into_iter().find(|&end| self.commits.tally(end).failures > 0)
    }

    /// Returns the search's title with the id of each revision that has had a good run.
    pub fn passing_revisions(&self) -> Vec<(String, String)> {
        let passing = self.builds.keys().filter(|&&node| self.commits.tally(node).successes > 0);
        passing.map(|&node| (self.title(), self.window.id(node).to_owned())).collect()
    }

    /// Returns true if the suspects reach back to an old end that could not be tested.
    pub fn is_open_ended(&self) -> bool {
        let graph = &self.window.graph;
        let is_open =
            |end: &Node| graph.old_ends().contains(end) && self.commits.tally(*end).runs() == 0;
        self.culprits().iter().any(|&suspect| graph.parents(suspect).iter().any(is_open))
    }

    pub fn culprits(&self) -> Vec<Node> {
        match &self.conclusion {
            Some(Conclusion::Found { culprit, .. }) => vec![*culprit],
            Some(Conclusion::Range { suspects, .. }) => suspects.clone(),
            _ => Vec::new(),
        }
    }

    /// One failure in several cases or on several targets is searched once. The others wait, and
    /// then try that answer first.
    pub fn waits_for_twin(&mut self, earlier: &[Self]) -> bool {
        let Some(twin) = earlier.iter().find(|other| self.is_twin_of(other)) else {
            return false;
        };
        if let Some(Conclusion::Found { culprit, .. }) = twin.conclusion {
            self.commits.expect(culprit);
            self.follows_twin = true;
        }
        twin.conclusion.is_none()
    }

    /// Wrong output and hangs all look alike, so in different cases only a message or a stack will do.
    fn is_twin_of(&self, other: &Self) -> bool {
        let forms = self.baseline.forms.first().zip(other.baseline.forms.first());
        forms.is_some_and(|(ours, theirs)| {
            let (ours, theirs) = (&ours.signature, &theirs.signature);
            let is_telling = ours.assertion.is_some() || !ours.frames.is_empty();
            let same_case = self.request.subject.case.name == other.request.subject.case.name;
            Rc::ptr_eq(&self.window, &other.window)
                && other.commits.flakiness().is_none()
                && ours == theirs
                && (same_case || is_telling)
        })
    }

    /// Sets `conclusion` when the search is done.
    pub fn next_probe(&mut self, engine: &Engine, build_seconds: f64) -> Result<NextProbe> {
        let next = self.commits.next(&self.ledger.costs(build_seconds));
        if let NextProbe::Done(conclusion) = &next {
            self.conclusion = Some(conclusion.clone());
            // A search that may go on inside its culprit will not come back to this window.
            if self.settings.inside && self.challenge_culprit(engine)? {
                return self.next_probe(engine, build_seconds);
            }
        }
        Ok(next)
    }

    /// Gives the later commits that may have cured the culprit's fault their say. Returns true if
    /// the search has to go on for that.
    pub fn challenge_culprit(&mut self, engine: &Engine) -> Result<bool> {
        let Some(Conclusion::Found { culprit, .. }) = self.conclusion else { return Ok(false) };
        if self.settings.goal == Goal::Fix
            || self.later_changes.contains_key(&culprit)
            || matches!(self.control, Control::Contradicted(_))
        {
            return Ok(false);
        }
        if let Some(revert) = revert::try_out(engine, self)? {
            self.reverts.insert(culprit, revert);
        }
        let later = LaterChanges::of(engine, self, culprit)?;
        let goes_on = !later.chosen.is_empty();
        if goes_on {
            self.commits.challenge_with(&later.chosen);
            (self.conclusion, self.control) = (None, Control::NotRun);
        }
        self.later_changes.insert(culprit, later);
        Ok(goes_on)
    }

    pub fn record(&mut self, node: Node, revision: &Revision, sample: Sample) {
        let Sample {
            observation: Observation { outcome, build, reused, is_earlier, .. },
            verdict,
            seconds,
            source,
            runs_ahead,
        } = sample;
        self.ledger.cost.builds += usize::from(source == ProbeSource::Built);
        self.ledger.cost.downloads += usize::from(source == ProbeSource::Downloaded);
        let is_run = !reused && outcome.kind() != Kind::BuildFailed;
        self.ledger.cost.runs += usize::from(is_run) + runs_ahead;
        // Another failure is judged beside the good end's, so this run is read again after that.
        if verdict == Verdict::Skip
            && outcome.kind().is_failure()
            && self.commits.deferred_end().is_some_and(|end| end != node)
        {
            self.commits.stop_deferring();
            return self.commits.offer(node, Availability::Stored);
        }
        self.baseline.learn(&outcome, self.place(node), verdict);
        let sample = self.commits.samples(node);
        self.recalled.extend(is_earlier.then_some(Recalled { node, sample, verdict }));
        self.commits.record(node, verdict);
        self.commits.offer(node, Availability::Built);
        self.builds.insert(node, build);
        self.ledger.time_run(verdict, seconds);
        self.list(node, revision, outcome.kind(), source);
        if !outcome.passed() && !self.baseline.includes(&outcome.signature) {
            self.others.entry(node).or_insert(outcome);
        }
    }

    fn list(&mut self, node: Node, revision: &Revision, outcome: Kind, source: ProbeSource) {
        let (tally, suspects_left) = (self.commits.tally(node), self.commits.suspects_left());
        let verdict = match (tally.runs(), self.commits.shows_failure(node)) {
            (0, _) => Verdict::Skip,
            (_, true) => Verdict::Bad,
            (_, false) => Verdict::Good,
        };
        let is_news = self.ledger.add(TestedRevision {
            revision: revision.id.clone(),
            label: revision.label.clone(),
            position: Some(self.window.position(node)),
            verdict,
            outcome,
            source,
            runs: self.commits.samples(node),
            failures: tally.failures,
            suspects_left,
        });
        let is_shown = match source {
            ProbeSource::Built | ProbeSource::Downloaded => true,
            ProbeSource::Cached => !self.follows_twin,
            ProbeSource::Stored => false,
        };
        if is_news && is_shown {
            let (title, left) = (self.title(), count(suspects_left, "suspect"));
            events::note(&format!("{title}: {outcome} at {revision}; {left} left"));
        }
    }
}
