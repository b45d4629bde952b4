//! Reads from git which later commits change a commit's files, and which of them take it back.

use std::path::PathBuf;

use super::window::Window;
use crate::error::Result;
use crate::history::{EditedLines, Git};
use crate::search::commits::{Node, Successors};

/// An edit that takes back this share of another's lines counts as its revert.
const MOST_LINES: f64 = 0.5;
/// A commit that removes a file and adds more than this many does not say where that file went.
const MOST_HEIRS: usize = 8;

/// Where the commit changes any of `pass_files`, only edits to those count among `all`.
pub fn of(git: &Git, window: &Window, commit: Node, pass_files: &[PathBuf]) -> Result<Successors> {
    let files = git.change(&window.history().resolve(window.id(commit))?)?.files;
    let changes_pass = files.iter().any(|file| pass_files.contains(file));
    // A merge that keeps the other side's file changes nothing of its own, and yet drops the commit.
    let (graph, mut merges, mut joins) = (&window.graph, Vec::new(), Vec::new());
    let descendants = graph.descendants(&[commit]);
    for merge in descendants.ones().filter(|&node| graph.parents(node).len() > 1) {
        for &parent in graph.parents(merge).iter().filter(|&&parent| descendants.contains(parent)) {
            merges.push(merge);
            joins.push([window.id(parent), window.id(merge)]);
        }
    }
    let mut found = Successors::default();
    for (file, nodes) in window.changes_to(git, &files)? {
        let own = git.edited_lines(&[window.id(commit)], &file)?.remove(0);
        for (merge, edit) in merges.iter().zip(git.edited_between(&joins, &file)?) {
            found.taking_back.extend((edit.share_undone(&own) >= MOST_LINES).then_some(merge));
        }
        let counts = !changes_pass || pass_files.contains(&file);
        let later = follow(&mut found, (git, window), (commit, &own), (file, nodes))?;
        found.all.extend(later.into_iter().filter(|_| counts));
    }
    Ok(found)
}

/// Notes the commits that undo `own` in one file, and returns all that change it after `start`.
fn follow(
    found: &mut Successors,
    (git, window): (&Git, &Window),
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
        found.taking_back.extend((share >= MOST_LINES).then_some(later[index]));
        found.taken_back.extend(is_reverted.then_some(later[index]));
        found.undoing.extend((share > 0.0).then_some(later[index]));
    }
    let Some(&last) = later.last() else { return Ok(later) };
    let heirs = git.heirs_of(&window.history().resolve(window.id(last))?, &file)?;
    if heirs.len() <= MOST_HEIRS {
        for heir in window.changes_to(git, &heirs)? {
            later.extend(follow(found, (git, window), (last, own), heir)?);
        }
    }
    Ok(later)
}
