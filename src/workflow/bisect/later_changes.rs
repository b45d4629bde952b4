//! The commits that may have cured a culprit's fault, so that another explains the bad end.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::experiments;
use super::window::Window;
use super::window_search::WindowSearch;
use crate::build::BuildChoice;
use crate::engine::Engine;
use crate::error::Result;
use crate::history::{EditedLines, Git};
use crate::search::commits::{Availability, Node, Verdict};

/// So many of each kind are built. A cure lasts until the fault comes back, so a sample will mostly meet it.
pub const MOST_BUILT: usize = 3;
/// So many are tried on the culprit, which costs a file or two.
const MOST_TRIED: usize = 6;
/// A later commit's files are tried on the culprit if that compiles less than this share of the way there.
const SHORT_CUT: f64 = 0.5;
/// An edit that takes back this share of another's lines counts as its revert.
const MOST_LINES: f64 = 0.5;
/// A commit that removes a file and adds more than this many does not say where that file went.
const MOST_HEIRS: usize = 8;

#[derive(Default)]
pub struct LaterChanges {
    /// Those that have to be tested.
    pub chosen: Vec<Node>,
    /// Those of them that take back most of the culprit's lines in a file.
    pub reverts: Vec<Node>,
    /// How many were shown not to cure the culprit by trying their files on it.
    pub tried_on_culprit: usize,
    /// How many more change the culprit's files.
    pub left_out: usize,
}

/// The descendants of a commit that change its files, under whatever names those have by then.
#[derive(Default)]
pub struct Successors {
    /// They take back most of its lines in a file.
    taking_back: BTreeSet<Node>,
    /// They do so, or their own edit is taken back later.
    pub reverting: BTreeSet<Node>,
    /// They take back some of its lines.
    pub undoing: BTreeSet<Node>,
    pub all: BTreeSet<Node>,
}

impl Successors {
    /// Where the commit changes any of `pass_files`, only edits to those count among `all`.
    pub fn of(git: &Git, window: &Window, commit: Node, pass_files: &[PathBuf]) -> Result<Self> {
        let files = git.change(&window.history().resolve(window.id(commit))?)?.files;
        let changes_pass = files.iter().any(|file| pass_files.contains(file));
        let mut found = Self::default();
        for (file, nodes) in window.changes_to(git, &files)? {
            let own = git.edited_lines(&[window.id(commit)], &file)?.remove(0);
            found.note_merges(git, window, (commit, &own), &file)?;
            let later = found.follow(git, window, (commit, &own), (file.clone(), nodes))?;
            found
                .all
                .extend(later.into_iter().filter(|_| !changes_pass || pass_files.contains(&file)));
        }
        found.reverting.extend(&found.taking_back);
        Ok(found)
    }

    /// A merge that keeps the other side's file changes nothing of its own, and yet drops `own`.
    fn note_merges(
        &mut self,
        git: &Git,
        window: &Window,
        (start, own): (Node, &EditedLines),
        file: &Path,
    ) -> Result<()> {
        let (graph, mut joins) = (&window.graph, Vec::new());
        let descendants = graph.descendants(&[start]);
        for merge in descendants.ones().filter(|&node| graph.parents(node).len() > 1) {
            let holding =
                graph.parents(merge).iter().filter(|&&parent| descendants.contains(parent));
            joins.extend(holding.map(|&parent| [parent, merge]));
        }
        let ids: Vec<_> = joins.iter().map(|join| join.map(|node| window.id(node))).collect();
        for ([_, merge], edit) in joins.iter().zip(git.edited_between(&ids, file)?) {
            self.taking_back.extend((edit.share_undone(own) >= MOST_LINES).then_some(merge));
        }
        Ok(())
    }

    /// Notes the commits that undo `own` in one file, and returns all that change it after `start`.
    fn follow(
        &mut self,
        git: &Git,
        window: &Window,
        (start, own): (Node, &EditedLines),
        (file, mut later): (PathBuf, Vec<Node>),
    ) -> Result<Vec<Node>> {
        let descendants = window.graph.descendants(&[start]);
        later.retain(|&node| node != start && descendants.contains(node));
        let ids: Vec<&str> = later.iter().map(|&node| window.id(node)).collect();
        let edits = git.edited_lines(&ids, &file)?;
        for (index, edit) in edits.iter().enumerate() {
            let is_reverted = edits[index + 1..].iter().any(|next| next.share_undone(edit) == 1.0);
            let share = edit.share_undone(own);
            self.taking_back.extend((share >= MOST_LINES).then_some(later[index]));
            self.reverting.extend(is_reverted.then_some(later[index]));
            self.undoing.extend((share > 0.0).then_some(later[index]));
        }
        let Some(&last) = later.last() else { return Ok(later) };
        let heirs = git.heirs_of(&window.history().resolve(window.id(last))?, &file)?;
        if heirs.len() <= MOST_HEIRS {
            for heir in window.changes_to(git, &heirs)? {
                later.extend(self.follow(git, window, (last, own), heir)?);
            }
        }
        Ok(later)
    }
}

/// Returns at most `most` of them, evenly spread, and always the last.
pub fn sample(nodes: &BTreeSet<Node>, most: usize) -> BTreeSet<Node> {
    let stride = nodes.len().div_ceil(most).max(1);
    nodes.iter().rev().step_by(stride).copied().collect()
}

impl LaterChanges {
    /// Chooses the commits that revert `culprit`. A cure can also rewrite its lines or leave them as
    /// they are, so unless its revert cures the bad end, the other changes to its files are tried too.
    pub fn of(engine: &Engine, search: &mut WindowSearch, culprit: Node) -> Result<Self> {
        let window = search.window.clone();
        let Some(git) = window.history().git().filter(|_| culprit != window.graph.new_end()) else {
            return Ok(Self::default());
        };
        let Successors { taking_back, reverting, undoing, all } =
            Successors::of(git, &window, culprit, &search.experiments.pass_files)?;
        let others =
            if search.is_cured_by_revert(culprit) { BTreeSet::new() } else { &undoing | &all };
        let mut needed = sample(&reverting, MOST_BUILT);
        let mut doubtful = others.clone();
        if others.len() > MOST_BUILT {
            doubtful = sample(&undoing, MOST_BUILT - 1);
            doubtful.extend(others.last());
        }
        // A download from after a commit has its change too, and costs no build. It would hide a cure
        // that the next change undoes, which is risked only where the changes are sampled anyway.
        let nearest_download = |node| {
            let next_change =
                others.range(node + 1..).next().filter(|_| others.len() <= MOST_BUILT);
            let download = search.downloads.range(node..).next();
            *download.filter(|&it| next_change.is_none_or(|next| it < next)).unwrap_or(&node)
        };
        needed.extend(doubtful.into_iter().map(nearest_download));
        let (tried, mut later) = (&needed | &sample(&others, MOST_TRIED), Self::default());
        later.left_out = (&(&reverting | &others) - &tried).len();
        let mut files_fit = true;
        for node in tried {
            let attempt =
                files_fit.then(|| try_files_on_culprit(engine, search, git, [culprit, node]));
            let verdict = attempt.transpose()?.flatten();
            // Once a commit's files no longer build on the culprit, those of later ones will not either.
            files_fit &= verdict != Some(Verdict::Skip);
            match verdict {
                Some(Verdict::Bad) => later.tried_on_culprit += 1,
                Some(Verdict::Skip) | None
                    if !needed.contains(&node) && is_unbuilt(search, node) =>
                {
                    later.left_out += 1;
                }
                _ => later.chosen.push(node),
            }
        }
        later.reverts =
            later.chosen.iter().copied().filter(|it| taking_back.contains(it)).collect();
        Ok(later)
    }
}

fn is_unbuilt(search: &WindowSearch, node: Node) -> bool {
    search.commits.availability(node) == Availability::Unbuilt
}

/// Gives the culprit those of its files that `later` changes, as `later` has them. The tree is made
/// from the parent, so a build that ignores the new files shows no failure, and `later` is then built
/// itself. Returns nothing where that is no dearer.
fn try_files_on_culprit(
    engine: &Engine,
    search: &mut WindowSearch,
    git: &Git,
    [culprit, later]: [Node; 2],
) -> Result<Option<Verdict>> {
    let window = search.window.clone();
    let needs_build = is_unbuilt(search, later);
    let (&[parent], true) =
        (window.graph.parents(culprit), needs_build && search.commits.flakiness().is_none())
    else {
        return Ok(None);
    };
    let Some((recompiles, _)) = window.recompiles(engine)? else { return Ok(None) };
    let changed_by = |node| git.change(&window.revision(node)?).map(|it| it.files);
    let (own, mut shared): (Vec<_>, Vec<_>) = (changed_by(culprit)?, changed_by(later)?);
    shared.retain(|file| own.contains(file));
    let short_way = recompiles.between([parent, culprit], &shared).share();
    if shared.is_empty()
        || short_way >= SHORT_CUT * recompiles.between([parent, later], &[]).share()
    {
        return Ok(None);
    }
    let (culprit, later) = (window.revision(culprit)?, window.revision(later)?);
    let mut files = git.versions_at(&culprit, &own)?;
    files.extend(git.versions_at(&later, &shared)?);
    let tree = window
        .revision(parent)?
        .altered(files, &format!("with {culprit} and the files of {later}"));
    experiments::run(engine, search, &tree, experiments::Purpose::Answer(BuildChoice::OwnTree), 1)
        .map(Some)
}
