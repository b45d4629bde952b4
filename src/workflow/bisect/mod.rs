//! Finds the commit that made a case fail, and then the pass.
//!
//! The search itself is in `search::commits`, and an oracle says what is bad. This module gives
//! searches their windows and hints, lets them share builds, and puts their answers to controls.

mod controls;
mod experiments;
mod explain;
mod hints;
mod later_changes;
mod ledger;
mod measured_row;
mod names;
mod next_window;
mod passes;
mod prices;
mod remarks;
mod renewal;
mod result;
mod revert;
mod scheduler;
mod screening;
pub mod script;
mod selection;
mod steps;
mod stored;
mod survey;
mod window;
mod window_search;

use std::collections::{BTreeMap, HashSet};

use self::controls::Control;
pub use self::result::*;
pub use self::revert::Reverts;
use self::scheduler::Scheduler;
pub use self::selection::{Ends, Selection};
pub use self::steps::{Growth, Trend, find_steps};
pub use self::survey::{EdgeSurvey, survey};
use self::window_search::WindowSearch;
use crate::config::Subject;
use crate::engine::{Engine, Memory};
use crate::error::Result;
use crate::events;
use crate::history::Lineage;
use crate::model::Revision;
use crate::oracle::Oracle;
pub use crate::search::commits::Goal;

/// One case on one target, between two revisions.
#[derive(Clone)]
pub struct Request<'a> {
    pub subject: Subject<'a>,
    /// The good end, or with [`Goal::Fix`] the bad one. It must not descend from `new`.
    pub old: Revision,
    pub new: Revision,
    pub source: Source,
}

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub goal: Goal,
    pub oracle: &'a dyn Oracle,
    pub lineage: Lineage,
    /// Go on inside a blamed merge, or a submodule that the culprit moves.
    pub inside: bool,
    /// Go on from a blamed release into the source between its tags.
    pub follows_tags: bool,
    pub reverts: Reverts,
    /// Whose runs steer the search.
    pub memory: Memory,
}

impl<'a> Request<'a> {
    pub fn new(subject: Subject<'a>, good: Revision, bad: Revision) -> Self {
        Self { subject, old: good, new: bad, source: Source::Given }
    }

    fn title(&self) -> String {
        format!("{} on {}", self.subject.case.name, self.subject.target.name)
    }

    /// Returns the end that should be bad, and the one that should not.
    fn failing_and_passing_end(&self, goal: Goal) -> (&Revision, &Revision) {
        match goal {
            Goal::Regression => (&self.new, &self.old),
            Goal::Fix => (&self.old, &self.new),
        }
    }
}

impl<'a> Settings<'a> {
    /// Returns the settings that look for a regression, along all parents.
    pub fn new(oracle: &'a dyn Oracle) -> Self {
        Self {
            goal: Goal::Regression,
            oracle,
            lineage: Lineage::AllParents,
            inside: false,
            follows_tags: true,
            reverts: Reverts::Never,
            memory: Memory::AnyCommand,
        }
    }
}

/// Runs all `requests` together, and saves what they find in the store.
///
/// There is a bisection for each request, and after those one for each further edge that the runs reveal.
pub fn bisect(
    engine: &Engine,
    requests: Vec<Request>,
    settings: Settings,
) -> Result<Vec<Bisection>> {
    let mut once_passed = stored::passing_revisions(engine, &requests)?;
    let mut finished = search_and_check(engine, &requests, settings)?;
    let contradictions = contradictions(&finished);
    if !contradictions.is_empty() {
        once_passed.extend(finished.iter().flat_map(WindowSearch::passing_revisions));
        withdraw(engine, &finished, &contradictions)?;
        let abandoned =
            std::mem::replace(&mut finished, search_and_check(engine, &requests, settings)?);
        for search in &mut finished {
            search.ledger.notes.extend(contradictions.get(&search.request.new.compiler).cloned());
        }
        carry_costs(abandoned, &mut finished);
    }
    for search in &mut finished {
        controls::check_machine(engine, search, &once_passed)?;
    }
    let blames = passes::blame_all(engine, &finished)?;
    let explain = |(search, blame)| explain::explain(engine, search, blame);
    let bisections = finished.iter().zip(blames).map(explain).collect::<Result<Vec<_>>>()?;
    for bisection in &bisections {
        bisection.save(engine.archive())?;
    }
    Ok(bisections)
}

fn search_and_check<'a>(
    engine: &'a Engine,
    given: &[Request<'a>],
    settings: Settings<'a>,
) -> Result<Vec<WindowSearch<'a>>> {
    let mut scheduler = Scheduler::new(engine, settings);
    let (mut finished, mut requests) = (Vec::new(), given.to_vec());
    let ends = |it: &Request| (it.title(), it.old.id.clone(), it.new.id.clone());
    let mut asked = HashSet::new();
    loop {
        while !requests.is_empty() {
            asked.extend(requests.iter().map(ends));
            finished.extend(scheduler.finish_all(requests)?);
            requests = stored::further_edges(engine, &finished)?;
            requests.retain(|request| !asked.contains(&ends(request)));
        }
        finished = stored::without_repeats(finished);
        if !all_still_hold(engine, &mut finished)? {
            events::note("stored runs do not repeat now, so the search is made again without them");
            let settings = Settings { memory: Memory::ThisCommand, ..settings };
            let mut again = search_and_check(engine, given, settings)?;
            carry_costs(finished, &mut again);
            return Ok(again);
        }
        // The work tree still stands at the edge, and the later changes would take it far away.
        controls::check_all(engine, &mut finished)?;
        let mut is_settled = true;
        for search in &mut finished {
            is_settled &= !search.challenge_culprit(engine)?;
        }
        if is_settled {
            return Ok(finished);
        }
        scheduler.finish(&mut finished)?;
        requests = stored::further_edges(engine, &finished)?;
        requests.retain(|request| !asked.contains(&ends(request)));
    }
}

fn all_still_hold(engine: &Engine, finished: &mut [WindowSearch]) -> Result<bool> {
    for search in finished {
        if !renewal::still_holds(engine, search)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn carry_costs(abandoned: Vec<WindowSearch>, searches: &mut [WindowSearch]) {
    for earlier in abandoned {
        if let Some(search) = searches.iter_mut().find(|it| it.title() == earlier.title()) {
            search.ledger.cost += earlier.ledger.cost;
        }
    }
}

/// Returns, for each compiler with a control that did not hold, what happens to it and why.
fn contradictions(finished: &[WindowSearch]) -> BTreeMap<String, String> {
    let note = |search: &WindowSearch| {
        let Control::Contradicted(how) = &search.control else { return None };
        let note = format!(
            "{how}\nwhat rested on those builds is withdrawn, and the search is made again from clean trees"
        );
        Some((search.request.new.compiler.clone(), note))
    };
    finished.iter().rev().filter_map(note).collect()
}

fn withdraw(
    engine: &Engine,
    finished: &[WindowSearch],
    contradictions: &BTreeMap<String, String>,
) -> Result<()> {
    for (compiler, note) in contradictions {
        events::warn(note);
        let searches = finished.iter().filter(|search| search.request.new.compiler == *compiler);
        engine.distrust_builds(compiler, searches.flat_map(|search| search.builds.values()))?;
    }
    Ok(())
}
