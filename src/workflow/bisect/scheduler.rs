//! Runs searches side by side, so that a build made for one serves them all.
//!
//! Nothing is built while any search can still learn from what is there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Instant;

use super::log::SearchLog;
use super::request::Route;
use super::window::Window;
use super::window_search::{Sample, WindowSearch};
use super::{ProbeSource, Request, Settings, bad_end, experiments, next_window, passes, stored};
use crate::engine::{Engine, Observation, Probe};
use crate::error::Result;
use crate::history::Lineage;
use crate::model::{Record, Revision};
use crate::oracle::{Baseline, JudgedRun, Oracle, Place};
use crate::parallel;
use crate::search::commits::{Availability, Conclusion, Costs, NextProbe, Node, Verdict};
use crate::search::recompiling::BuildTimes;

/// How many runs are made ahead of need on a build that the next one will spoil, if they are cheap.
const MOST_RUNS_AHEAD: u32 = 15;
/// How many revisions' stored runs are read once there is a culprit. Each slows every later step a little.
const MOST_REREAD: usize = 64;

pub struct Scheduler<'a> {
    engine: &'a Engine,
    windows: HashMap<(String, String, String, Lineage), Rc<Window<'a>>>,
    known: BTreeMap<String, KnownBuilds>,
}

/// What there is of one compiler's builds.
#[derive(Default)]
struct KnownBuilds {
    /// The revisions that may have a build or a result.
    ids: BTreeSet<String>,
    times: BuildTimes,
}

/// A run that one of the searches asks for.
struct Order {
    search: usize,
    node: Node,
    revision: Revision,
    availability: Availability,
}

/// An order, with what a thread needs of its search.
type Job<'a> = (&'a Order, Probe<'a>, &'a dyn Oracle, Place, &'a Baseline);

impl Order {
    fn needs_build(&self) -> bool {
        self.availability == Availability::Unbuilt
    }
}

impl KnownBuilds {
    /// `share` is that of the sources which the build was expected to compile.
    fn add(&mut self, record: &Record, share: Option<f64>) {
        self.ids.insert(record.made_from.clone());
        // A download is recorded with no time.
        if record.failure.is_none() && record.seconds > 0.0 {
            self.times.add(share, record.seconds);
        }
    }
}

impl<'a> Scheduler<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self { engine, windows: HashMap::new(), known: BTreeMap::new() }
    }

    /// Adds a search for each of `requests`, and goes on until every search has a conclusion.
    pub fn finish(
        &mut self,
        searches: &mut Vec<WindowSearch<'a>>,
        requests: Vec<Request<'a>>,
        settings: Settings<'a>,
    ) -> Result<()> {
        for request in requests {
            let route = next_window::first(self.engine, request, settings)?;
            searches.push(self.start(route, SearchLog::default())?);
        }
        // A search that waits for a build has nothing new to say until one is made.
        let mut waiting: BTreeMap<usize, NextProbe> = BTreeMap::new();
        loop {
            let mut orders = Vec::new();
            for index in 0..searches.len() {
                let (earlier, rest) = searches.split_at_mut(index);
                let search = &mut rest[0];
                if search.conclusion.is_some()
                    || waiting.contains_key(&index)
                    || search.waits_for_one_of(earlier)
                {
                    continue;
                }
                let next = self.next_probe(search)?;
                let wanted = self.orders(index, search, &self.nodes(search, &next))?;
                if wanted.iter().any(|order| order.needs_build()) {
                    waiting.insert(index, next);
                } else {
                    orders.extend(wanted);
                }
            }
            if orders.is_empty() {
                let Some((index, next)) = waiting.pop_first() else { return Ok(()) };
                let search = &mut searches[index];
                if next == NextProbe::Narrow {
                    // Hints wait until a build is at stake, since a case that rides on others' builds needs none.
                    if !search.commits.has_hints {
                        passes::steer(self.engine, search)?;
                        continue;
                    }
                    if experiments::try_best(search, self.times(search))? {
                        continue;
                    }
                    search.name_likely_commit()?;
                }
                let mut nodes = self.nodes(search, &next);
                // With several builders, both ends are built at once.
                if self.builders() > 1 && search.builds.is_empty() {
                    nodes.extend(search.commits.passing_ends());
                }
                orders = self.orders(index, search, &nodes)?;
                waiting.clear();
            }
            self.carry_out(orders, searches)?;
        }
    }

    fn builders(&self) -> usize {
        self.engine.options().build.parallel.max(1)
    }

    fn start(&mut self, next: Route<'a>, log: SearchLog) -> Result<WindowSearch<'a>> {
        let (Request { old, new, .. }, lineage) = (&next.request, next.settings.lineage);
        let key = (new.compiler.clone(), old.id.clone(), new.id.clone(), lineage);
        if !self.windows.contains_key(&key) {
            let window = Window::read(self.engine, old, new, lineage)?;
            self.windows.insert(key.clone(), Rc::new(window));
        }
        if !self.known.contains_key(&key.0) {
            let known = self.known.entry(key.0.clone()).or_default();
            known.ids.extend(self.engine.archive().revision_ids(&key.0)?);
            self.engine.build_records(&key.0)?.iter().for_each(|record| known.add(record, None));
        }
        let window = &self.windows[&key];
        let mut search = WindowSearch::new(self.engine, next, window.clone(), log);
        if self.builders() > 1 || stored::shows_open_episode(&search)? {
            search.commits.stop_deferring();
        }
        for node in self.known[&key.0].ids.iter().filter_map(|id| window.node(id)) {
            let availability = self.engine.availability(&search.probe(&window.revision(node)?))?;
            search.commits.offer(node, availability);
            if availability == Availability::Stored && search.unread.len() < MOST_REREAD {
                search.unread.push(node);
            }
        }
        // A build that was made here tells more, so only the others are downloaded.
        let takes_downloads = window.new.is_commit() && search.settings.oracle.judges_cases();
        for node in (0..window.graph.len()).filter(|_| takes_downloads) {
            if search.commits.availability[node] == Availability::Unbuilt
                && self.engine.has_download(&key.0, window.id(node))?
            {
                search.downloads.insert(node);
                search.commits.offer(node, Availability::Downloadable);
            }
        }
        Ok(search)
    }

    fn times(&self, search: &WindowSearch) -> &BuildTimes {
        &self.known[&search.request.new.compiler].times
    }

    fn costs(&self, search: &WindowSearch) -> Costs {
        search.log.costs(self.times(search).usual())
    }

    /// Sets the conclusion of a search that has ended, unless it goes on in another window.
    fn next_probe(&mut self, search: &mut WindowSearch<'a>) -> Result<NextProbe> {
        loop {
            let probe = search.commits.next(&self.costs(search));
            let NextProbe::Done(conclusion) = &probe else { return Ok(probe) };
            // Stored runs cost nothing, and may show a cure after the culprit or an episode before it.
            let unread = search.unread.iter().position(|&node| search.commits.samples(node) == 0);
            if let (Conclusion::Found { .. }, Some(index)) = (conclusion, unread) {
                return Ok(NextProbe::Run(search.unread.remove(index)));
            }
            search.conclusion = Some(conclusion.clone());
            // A search that may go on inside its culprit will not come back to this window.
            if search.settings.inside && bad_end::challenge(search)? {
                continue;
            }
            let Some(next) = next_window::after(search)? else { return Ok(probe) };
            *search = self.start(next, std::mem::take(&mut search.log))?;
        }
    }

    fn nodes(&self, search: &WindowSearch, next: &NextProbe) -> Vec<Node> {
        match next {
            NextProbe::Run(node) => vec![*node],
            NextProbe::Narrow => search.commits.choose(&self.costs(search), self.builders()),
            NextProbe::Done(_) => Vec::new(),
        }
    }

    fn orders(&self, index: usize, search: &WindowSearch, nodes: &[Node]) -> Result<Vec<Order>> {
        let order = |&node: &Node| {
            let revision = search.revision(node)?;
            let probe = Probe { sample: search.commits.samples(node), ..search.probe(&revision) };
            let availability = match self.engine.availability(&probe)? {
                Availability::Unbuilt if revision.is_download() => Availability::Downloadable,
                availability => availability,
            };
            Ok(Order { search: index, node, revision, availability })
        };
        nodes.iter().map(order).collect()
    }

    fn carry_out(&mut self, wanted: Vec<Order>, searches: &mut [WindowSearch<'a>]) -> Result<()> {
        let (engine, mut orders) = (self.engine, Vec::new());
        for order in wanted {
            // A failed download is no verdict, so its search chooses again.
            let is_download = order.availability == Availability::Downloadable;
            if is_download && engine.download(&order.revision)?.is_none() {
                searches[order.search].drop_download(order.node);
            } else {
                orders.push(order);
            }
        }
        // The time of a lone build is put down to the share of the sources that it compiles.
        let share = match &orders[..] {
            [order] if order.needs_build() => (searches[order.search].window.recompiles()?)
                .map(|(it, at_hand)| it.between([at_hand, order.node], &[]).share()),
            _ => None,
        };
        let job = |order| {
            let &Order { search, node, ref revision, .. } = order;
            let search = &searches[search];
            let probe = Probe { sample: search.commits.samples(node), ..search.probe(revision) };
            (order, probe, search.settings.oracle, search.place(node), &search.baseline)
        };
        let jobs: Vec<Job> = orders.iter().map(job).collect();
        let builds = orders.iter().any(Order::needs_build);
        let threads = if builds { self.builders() } else { engine.options().jobs };
        let samples = parallel::map(&jobs, threads, |job| take_sample(engine, job))?;
        for (order, sample) in orders.iter().zip(samples) {
            let Order { node, revision, .. } = order;
            if order.needs_build() {
                let known = self.known.entry(revision.compiler.clone()).or_default();
                known.add(&sample.observation.build, share);
                announce(revision, searches);
            }
            // What is wrong with a download need not be wrong with its commit.
            if revision.is_download() && sample.verdict == Verdict::Skip {
                searches[order.search].drop_download(*node);
            } else {
                searches[order.search].record(*node, revision, sample);
            }
        }
        Ok(())
    }
}

/// Tells every search of a new build.
fn announce(revision: &Revision, searches: &mut [WindowSearch]) {
    for search in searches.iter_mut().filter(|it| it.request.new.compiler == revision.compiler) {
        if let Some(node) = search.window.node(&revision.id) {
            search.commits.offer(node, Availability::Built);
        }
    }
}

fn take_sample(
    engine: &Engine,
    &(order, ref probe, oracle, place, baseline): &Job,
) -> Result<Sample> {
    let observation = engine.observe(probe)?;
    let (outcome, started) = (&observation.outcome, Instant::now());
    let verdict = oracle.judge(&JudgedRun { engine, probe, outcome, place, baseline })?;
    let seconds = observation.seconds + started.elapsed().as_secs_f64();
    let is_hard_to_revisit =
        observation.build.tree_link.is_some() && !observation.reused && verdict != Verdict::Skip;
    let runs_ahead = if is_hard_to_revisit { run_ahead(engine, probe, &observation)? } else { 0 };
    let source = match order.availability {
        Availability::Unbuilt => ProbeSource::Built,
        Availability::Downloadable => ProbeSource::Downloaded,
        _ if observation.reused => ProbeSource::Stored,
        _ => ProbeSource::Cached,
    };
    Ok(Sample { observation, verdict, seconds, source, runs_ahead })
}

/// Coming back to a build that needs its work tree costs a build. So each visit doubles the runs,
/// and makes more for about a tenth of a build's time. Returns how many it made.
fn run_ahead(engine: &Engine, probe: &Probe, first: &Observation) -> Result<usize> {
    let affordable = ((first.build.seconds / 10.0).max(1.0) / first.seconds) as u32;
    let mut made = 0;
    for ahead in 1..=affordable.min(MOST_RUNS_AHEAD).max(probe.sample) {
        let run = engine.observe(&Probe { sample: probe.sample + ahead, ..probe.clone() })?;
        made += usize::from(!run.reused);
    }
    Ok(made)
}
