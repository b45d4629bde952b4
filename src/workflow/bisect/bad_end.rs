//! Whether a culprit is why the bad end fails: its revert there, and the later changes to its files.

use super::window_search::{BadEndCheck, WindowSearch};
use super::{Revert, experiments, successors};
use crate::build::{BuildChoice, patch_between};
use crate::config::Incremental;
use crate::engine::{Memory, Probe};
use crate::error::Result;
use crate::files;
use crate::history::Git;
use crate::search::commits::{Availability, Conclusion, Goal, Node, Reverts, Verdict};

/// The chance that a flaky failure stays away from a revert that has not cured it.
const RISK_OF_FALSE_CURE: f64 = 0.001;
/// A later commit's files are tried on the culprit if that compiles less than this share of the way there.
const SHORT_CUT: f64 = 0.5;

/// Returns true if the search has to go on, to test later commits that may have cured its culprit.
pub fn challenge(search: &mut WindowSearch) -> Result<bool> {
    let window = search.window.clone();
    let (&Some(Conclusion::Found { culprit, .. }), Some(git)) = (&search.conclusion, window.git())
    else {
        return Ok(false);
    };
    if search.settings.goal == Goal::Fix || search.bad_end.contains_key(&culprit) {
        return Ok(false);
    }
    let mut check = BadEndCheck { revert: revert(search, git, culprit)?, ..BadEndCheck::default() };
    if culprit != window.graph.new_end() {
        let cures = |revert: &Revert| revert.verdict == Some(Verdict::Good) && !revert.may_be_stale;
        check.later = successors::of(git, &window, culprit, &search.experiments.pass_files)?
            .choose(
                check.revert.as_ref().is_some_and(cures),
                &search.commits.availability.clone(),
                &search.downloads.clone(),
                |later| try_files_on_culprit(search, git, culprit, later),
            )?;
    }
    search.commits.challenge_with(&check.later.chosen);
    search.conclusion.take_if(|_| !check.later.chosen.is_empty());
    search.bad_end.insert(culprit, check);
    Ok(search.conclusion.is_none())
}

/// Returns nothing where no revert is asked for, or none could tell anything.
fn revert(search: &mut WindowSearch, git: &Git, culprit: Node) -> Result<Option<Revert>> {
    let (engine, window, reverts) = (search.engine, search.window.clone(), search.settings.reverts);
    let (noise, is_measure) = (search.commits.noise(), search.settings.oracle.metric().is_some());
    if reverts == Reverts::Never
        || is_measure
        || noise.background.is_some()
        || !window.new.is_commit()
    {
        return Ok(None);
    }
    let commit = window.revision(culprit)?;
    let files = match git.reverted(&commit, &window.new)? {
        Some(files) if !files.is_empty() => files,
        // With nothing left to revert, the bad end itself is the tree without the commit.
        found => {
            let verdict = found.map(|_| Verdict::Bad);
            return Ok(Some(Revert { patch: None, verdict, may_be_stale: false }));
        }
    };
    let now = git.versions_at(&window.new, &files.keys().cloned().collect::<Vec<_>>())?;
    let name = format!(".passwatch/reverts/{:.10}-at-{:.10}.patch", commit.id, window.new.id);
    let path = engine.project.root.join(name);
    files::write_whole(&path, patch_between(&now, &files)?)?;
    let patch = Some(path.to_string_lossy().into_owned());
    if culprit == window.graph.new_end() {
        // This tree is the parent's, which the search has run.
        return Ok(Some(Revert { patch, verdict: Some(Verdict::Good), may_be_stale: false }));
    }
    let tree = experiments::without(&window.new, &commit, files);
    let (compiled, sources) = window.recompiles()?.map_or((0, 0), |(it, _)| {
        (it.between([culprit, window.graph.new_end()], &[]).sources(), it.includes.sources())
    });
    // A search through downloads has not built the bad end, so its revert would be a whole build.
    let compiled = if search.downloads.is_empty() { compiled } else { usize::MAX };
    let is_at_hand = engine.availability(&search.probe(&tree))? != Availability::Unbuilt;
    if !is_at_hand && !reverts.is_built(compiled, sources) {
        return Ok(Some(Revert { patch, verdict: None, may_be_stale: false }));
    }
    let slowest = search.builds.values().map(|build| build.seconds).fold(0.0, f64::max);
    let is_clean = reverts.is_built_clean(slowest, sources);
    let build_choice = if is_clean { BuildChoice::Clean } else { BuildChoice::OwnTree };
    let probe = Probe { build_choice, memory: Memory::ThisCommand, ..search.probe(&tree) };
    let verdict =
        Some(experiments::run(search, &probe, noise.faulty.runs_to_show(RISK_OF_FALSE_CURE))?);
    let may_be_stale = !is_clean && engine.plan(&window.new)?.incremental == Incremental::Checked;
    Ok(Some(Revert { patch, verdict, may_be_stale }))
}

/// Gives the culprit those of its files that `later` changes, as `later` has them. The tree is made
/// from the parent, so a build that ignores the new files shows no failure, and `later` is then built
/// itself. Returns nothing where that is no dearer.
fn try_files_on_culprit(
    search: &mut WindowSearch,
    git: &Git,
    culprit: Node,
    later: Node,
) -> Result<Option<Verdict>> {
    let window = search.window.clone();
    let (&[parent], None, Some((recompiles, _))) =
        (window.graph.parents(culprit), search.commits.flakiness(), window.recompiles()?)
    else {
        return Ok(None);
    };
    let changed_by = |node| git.change(&window.revision(node)?).map(|it| it.files);
    let (own, mut shared): (Vec<_>, Vec<_>) = (changed_by(culprit)?, changed_by(later)?);
    shared.retain(|file| own.contains(file));
    let long_way = recompiles.between([parent, later], &[]).share();
    if shared.is_empty()
        || recompiles.between([parent, culprit], &shared).share() >= SHORT_CUT * long_way
    {
        return Ok(None);
    }
    let (culprit, later) = (window.revision(culprit)?, window.revision(later)?);
    let mut files = git.versions_at(&culprit, &own)?;
    files.extend(git.versions_at(&later, &shared)?);
    let label = format!("with {culprit} and the files of {later}");
    let tree = window.revision(parent)?.altered(files, &label);
    let probe = Probe { memory: Memory::ThisCommand, ..search.probe(&tree) };
    experiments::run(search, &probe, 1).map(Some)
}
