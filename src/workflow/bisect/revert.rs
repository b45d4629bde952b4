//! The maintainer's next question: does reverting the culprit cure the bad end?

use super::experiments::Purpose;
use super::window_search::WindowSearch;
use super::{Goal, Revert, experiments};
use crate::build::{BuildChoice, patch_between};
use crate::config::Incremental;
use crate::engine::Engine;
use crate::error::Result;
use crate::files;
use crate::search::commits::{Availability, Conclusion, Node, Verdict};

/// The chance that a flaky failure stays away from a revert that has not cured it.
const RISK_OF_FALSE_CURE: f64 = 0.001;
/// A revert is dear if the way to it compiles more than this share of the sources, and this many.
const DEAR: (f64, usize) = (0.25, 50);

/// A clean build that takes no more seconds than this is made for a revert too.
const QUICK_BUILD: f64 = 60.0;

/// When the revert of a culprit is built and run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reverts {
    Never,
    UnlessDear,
    Always,
}

/// Returns nothing unless the search has named a commit that could be reverted at its bad end.
pub fn try_out(engine: &Engine, search: &mut WindowSearch) -> Result<Option<Revert>> {
    let (window, settings) = (search.window.clone(), search.settings);
    let is_asked = settings.reverts != Reverts::Never
        && settings.goal == Goal::Regression
        && settings.oracle.metric().is_none()
        && search.commits.noise().background.is_none();
    let (&Some(Conclusion::Found { culprit, .. }), Some(git), true) =
        (&search.conclusion, window.history().git(), is_asked && window.new.is_commit())
    else {
        return Ok(None);
    };
    let commit = window.revision(culprit)?;
    let files = &match git.reverted(&commit, &window.new)? {
        Some(files) if !files.is_empty() => files,
        // With nothing left to revert, the bad end itself is the tree without the commit.
        found => {
            let verdict = found.map(|_| Verdict::Bad);
            return Ok(Some(Revert { patch: None, verdict, may_be_stale: false }));
        }
    };
    let tree = &experiments::without(&window.new, &commit, files.clone());
    let now = git.versions_at(&window.new, &files.keys().cloned().collect::<Vec<_>>())?;
    let name = format!(".passwatch/reverts/{:.10}-at-{:.10}.patch", commit.id, window.new.id);
    let patch = engine.project.root.join(name);
    files::write_whole(&patch, patch_between(&now, files)?)?;
    let is_checked = engine.plan(&window.new)?.incremental == Incremental::Checked;
    let is_quick = search.builds.values().all(|build| build.seconds <= QUICK_BUILD)
        && window.recompiles(engine)?.is_none_or(|(it, _)| it.sources() <= DEAR.1);
    let is_last = culprit == window.graph.new_end();
    let is_clean = is_quick || settings.reverts == Reverts::Always;
    let build_choice = if is_clean { BuildChoice::Clean } else { BuildChoice::OwnTree };
    let verdict = if is_last {
        // This tree is the parent's, which the search has run.
        Some(Verdict::Good)
    } else if settings.reverts == Reverts::Always
        || engine.availability(&search.probe(tree))? != Availability::Unbuilt
        || !is_dear(engine, search, culprit)?
    {
        let runs = search.commits.noise().faulty.runs_to_show(RISK_OF_FALSE_CURE);
        Some(experiments::run(engine, search, tree, Purpose::Answer(build_choice), runs)?)
    } else {
        None
    };
    let may_be_stale = is_checked && !is_clean && !is_last && verdict.is_some();
    Ok(Some(Revert { patch: Some(patch.to_string_lossy().into_owned()), verdict, may_be_stale }))
}

/// A search through downloads has not built the bad end, so its revert would be a whole build.
fn is_dear(engine: &Engine, search: &WindowSearch, culprit: Node) -> Result<bool> {
    if !search.downloads.is_empty() {
        return Ok(true);
    }
    Ok(search.window.recompiles(engine)?.is_some_and(|(recompiles, _)| {
        let way = recompiles.between([culprit, search.commits.failing_end()], &[]);
        way.share() > DEAR.0 && way.sources() > DEAR.1
    }))
}
