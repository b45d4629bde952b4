//! Runs searches side by side, so that a build made for one serves them all.
//!
//! Nothing is built while any search can still learn from what is there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Instant;

use super::ledger::Ledger;
use super::next_window::{self, NextWindow};
use super::window::Window;
use super::window_search::{Sample, WindowSearch};
use super::{ProbeSource, Request, Settings, experiments, passes, stored};
use crate::engine::{Engine, Observation, Probe};
use crate::error::Result;
use crate::history::Lineage;
use crate::model::{Record, Revision};
use crate::oracle::{Baseline, JudgedRun, Place};
use crate::parallel;
use crate::search::commits::{Availability, Conclusion, NextProbe, Node, Verdict};
use crate::search::recompiling::BuildTimes;

/// What a build is taken to cost until one has been timed.
const UNKNOWN_BUILD_SECONDS: f64 = 60.0;
/// Even an instant build costs a checkout, and room in the cache.
const LEAST_BUILD_SECONDS: f64 = 1.0;
/// How many runs are made ahead of need on a build that the next one will spoil, if they are cheap.
const MOST_RUNS_AHEAD: u32 = 15;

/// How many revisions' stored runs are read once there is a culprit. Each slows every later step a little.
const MOST_REREAD: usize = 64;

pub struct Scheduler<'a> {
    engine: &'a Engine,
    settings: Settings<'a>,
    windows: HashMap<(String, String, String, Lineage), Rc<Window<'a>>>,
    known: BTreeMap<String, KnownBuilds>,
}

/// What there is of one compiler's builds.
#[derive(Default)]
struct KnownBuilds {
    /// The revisions that may have a build or a result.
    ids: BTreeSet<String>,
    build_seconds: Vec<f64>,
    times: BuildTimes,
}

/// A run that one of the searches asks for.
struct Order {
    search: usize,
    node: Node,
    revision: Revision,
    availability: Availability,
}

impl Order {
    fn needs_build(&self) -> bool {
        self.availability == Availability::Unbuilt
    }
}

impl KnownBuilds {
    /// Returns the median, since a few builds are cold and the rest incremental.
    fn build_seconds(&self) -> f64 {
        let mut seconds = self.build_seconds.clone();
        seconds.sort_by(f64::total_cmp);
        let median = seconds.get(seconds.len().saturating_sub(1) / 2);
        median.map_or(UNKNOWN_BUILD_SECONDS, |median| median.max(LEAST_BUILD_SECONDS))
    }

    /// `share` is that of the sources which the build was expected to compile.
    fn add(&mut self, record: &Record, share: Option<f64>) {
        self.ids.insert(record.made_from.clone());
        // A download is recorded with no time.
        if record.failure.is_none() && record.seconds > 0.0 {
            self.build_seconds.push(record.seconds);
            self.times.add(share, record.seconds);
        }
    }
}

impl<'a> Scheduler<'a> {
    pub fn new(engine: &'a Engine, settings: Settings<'a>) -> Self {
        Self { engine, settings, windows: HashMap::new(), known: BTreeMap::new() }
    }

    /// Returns the last search of each request, in their order.
    pub fn finish_all(&mut self, requests: Vec<Request<'a>>) -> Result<Vec<WindowSearch<'a>>> {
        let open =
            |request| self.start(next_window::first(self.engine, request, self.settings)?, None);
        let mut searches = requests.into_iter().map(open).collect::<Result<Vec<_>>>()?;
        self.finish(&mut searches)?;
        Ok(searches)
    }

    /// Goes on until every search has a conclusion.
    pub fn finish(&mut self, searches: &mut [WindowSearch<'a>]) -> Result<()> {
        // A search that waits for a build has nothing new to say until one is made.
        let mut waiting: BTreeMap<usize, NextProbe> = BTreeMap::new();
        loop {
            let mut orders = Vec::new();
            for index in 0..searches.len() {
                let (earlier, rest) = searches.split_at_mut(index);
                let search = &mut rest[0];
                if search.conclusion.is_some()
                    || waiting.contains_key(&index)
                    || search.waits_for_twin(earlier)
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
                let Some((index, next)) = waiting.pop_first() else {
                    return Ok(());
                };
                let search = &mut searches[index];
                // Hints wait until a build is at stake, since a case that rides on others' builds needs none.
                if next == NextProbe::Narrow && !search.is_steered {
                    passes::steer(self.engine, search)?;
                    continue;
                }
                if next == NextProbe::Narrow && self.prices_and_experiments(search)? {
                    continue;
                }
                let mut nodes = self.nodes(search, &next);
                // With several builders, both ends are built at once.
                if self.builders() > 1 && search.builds.is_empty() {
                    nodes.extend(search.commits.passing_ends());
                }
                orders = self.orders(index, search, &nodes)?;
                waiting.clear();
            }
            let orders = self.download(orders, searches)?;
            self.carry_out(&orders, searches)?;
        }
    }

    fn builders(&self) -> usize {
        self.engine.options().build.parallel.max(1)
    }

    fn start(&mut self, next: NextWindow<'a>, earlier: Option<Ledger>) -> Result<WindowSearch<'a>> {
        let (Request { old, new, .. }, lineage) = (&next.request, next.settings.lineage);
        let key = (new.compiler.clone(), old.id.clone(), new.id.clone(), lineage);
        if !self.windows.contains_key(&key) {
            self.windows
                .insert(key.clone(), Rc::new(Window::read(self.engine, old, new, lineage)?));
        }
        if !self.known.contains_key(&key.0) {
            let known = self.known.entry(key.0.clone()).or_default();
            known.ids.extend(self.engine.archive().revision_ids(&key.0)?);
            self.engine.build_records(&key.0)?.iter().for_each(|record| known.add(record, None));
        }
        let window = &self.windows[&key];
        let ledger = earlier.map_or_else(Ledger::default, |ledger| ledger.carried_into(window));
        let mut search = WindowSearch::new(next, window.clone(), ledger);
        if self.builders() > 1 || stored::shows_open_episode(self.engine, &search)? {
            search.commits.stop_deferring();
        }
        for node in self.known[&key.0].ids.iter().filter_map(|id| window.node(id)) {
            let availability = self.engine.availability(&search.probe(&window.revision(node)?))?;
            search.commits.offer(node, availability);
            if availability == Availability::Stored && search.stored.len() < MOST_REREAD {
                search.stored.push(node);
            }
        }
        self.offer_downloads(&mut search)?;
        Ok(search)
    }

    /// A build that was made here is the better witness, so only the others are downloaded.
    fn offer_downloads(&self, search: &mut WindowSearch) -> Result<()> {
        let window = search.window.clone();
        if !window.new.is_commit() || !search.settings.oracle.takes_downloads() {
            return Ok(());
        }
        for node in 0..window.graph.len() {
            if search.commits.availability(node) == Availability::Unbuilt
                && self.engine.has_download(&window.new.compiler, window.id(node))?
            {
                search.downloads.insert(node);
                search.commits.offer(node, Availability::Downloadable);
            }
        }
        Ok(())
    }

    /// Tells the search what each build would cost now. Returns true if an experiment was the better bargain.
    fn prices_and_experiments(&self, search: &mut WindowSearch) -> Result<bool> {
        let seconds = self.known[&search.request.new.compiler].times.line();
        let shares =
            search.window.recompiles(self.engine)?.map(|(it, at_hand)| it.shares_from(at_hand));
        search.commits.price(shares.map(|shares| shares.into_iter().map(&seconds).collect()));
        let costs = search.ledger.costs(self.build_seconds(search));
        let has_tried = experiments::try_best(self.engine, search, &costs, &seconds)?;
        if !has_tried {
            search.name_likely_commit()?;
        }
        Ok(has_tried)
    }

    fn build_seconds(&self, search: &WindowSearch) -> f64 {
        self.known[&search.request.new.compiler].build_seconds()
    }

    /// A search that has ended may go on in another window.
    fn next_probe(&mut self, search: &mut WindowSearch<'a>) -> Result<NextProbe> {
        loop {
            let probe = search.next_probe(self.engine, self.build_seconds(search))?;
            // Stored runs cost nothing, and may show a cure after the culprit or an episode before it.
            let unread = search.stored.iter().copied().find(|&it| search.commits.samples(it) == 0);
            if let (Some(Conclusion::Found { .. }), Some(node)) = (&search.conclusion, unread) {
                search.stored.retain(|&it| it != node);
                search.conclusion = None;
                return Ok(NextProbe::Run(node));
            }
            let Some(next) = next_window::after(self.engine, search)? else {
                return Ok(probe);
            };
            *search = self.start(next, Some(std::mem::take(&mut search.ledger)))?;
        }
    }

    fn nodes(&self, search: &WindowSearch, next: &NextProbe) -> Vec<Node> {
        match next {
            NextProbe::Run(node) => vec![*node],
            NextProbe::Narrow => search
                .commits
                .choose(&search.ledger.costs(self.build_seconds(search)), self.builders()),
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

    /// Returns the orders that can go ahead. A failed download is no verdict, so its search chooses again.
    fn download(&self, orders: Vec<Order>, searches: &mut [WindowSearch]) -> Result<Vec<Order>> {
        let mut ready = Vec::new();
        for order in orders {
            if order.availability == Availability::Downloadable
                && self.engine.download(&order.revision)?.is_none()
            {
                searches[order.search].drop_download(order.node);
            } else {
                ready.push(order);
            }
        }
        Ok(ready)
    }

    fn carry_out(&mut self, orders: &[Order], searches: &mut [WindowSearch<'a>]) -> Result<()> {
        let engine = self.engine;
        let job = |order| {
            let &Order { search, node, ref revision, .. } = order;
            let search = &searches[search];
            let probe = Probe { sample: search.commits.samples(node), ..search.probe(revision) };
            (order, probe, search.place(node), &search.baseline)
        };
        let jobs: Vec<_> = orders.iter().map(job).collect();
        let threads = if orders.iter().any(|order| order.needs_build()) {
            self.builders()
        } else {
            engine.options().jobs
        };
        let (settings, share) = (self.settings, self.share_to_compile(orders, searches)?);
        let samples = parallel::map(&jobs, threads, |(order, probe, place, baseline)| {
            take_sample(engine, settings, (order, probe), *place, baseline)
        })?;
        for (order, sample) in orders.iter().zip(samples) {
            if order.needs_build() {
                self.known
                    .entry(order.revision.compiler.clone())
                    .or_default()
                    .add(&sample.observation.build, share);
                announce(&order.revision, searches);
            }
            let search = &mut searches[order.search];
            // What is wrong with a download need not be wrong with its commit.
            if order.revision.is_download() && sample.verdict == Verdict::Skip {
                search.drop_download(order.node);
            } else {
                search.record(order.node, &order.revision, sample);
            }
        }
        Ok(())
    }

    /// Returns the share of the sources that a lone build is about to compile, if it is known.
    fn share_to_compile(&self, orders: &[Order], searches: &[WindowSearch]) -> Result<Option<f64>> {
        let ([order], true) = (orders, orders.iter().all(Order::needs_build)) else {
            return Ok(None);
        };
        let recompiles = searches[order.search].window.recompiles(self.engine)?;
        Ok(recompiles.map(|(it, at_hand)| it.between([at_hand, order.node], &[]).share()))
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
    settings: Settings,
    (order, probe): (&Order, &Probe),
    place: Place,
    baseline: &Baseline,
) -> Result<Sample> {
    let observation = engine.observe(probe)?;
    let (outcome, started) = (&observation.outcome, Instant::now());
    let verdict = settings.oracle.judge(&JudgedRun { engine, probe, outcome, place, baseline })?;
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
