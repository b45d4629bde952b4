//! Private work trees, kept between builds so that those are incremental.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::dependencies::Dependencies;
use super::{Plan, checkout};
use crate::error::Result;
use crate::files::{self, read_json};
use crate::history::Sources;
use crate::process::{Lock, wait_for};

/// Its name is also what marks a folder as a slot of ours.
pub(super) const LOCK: &str = "passwatch.lock";
pub(super) const STATE: &str = "state.json";
const DEPENDENCIES: &str = "dependencies";

pub(super) struct WorkTree {
    slot: PathBuf,
    state: State,
    lock: Lock,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// Part of the tree's path. It changes only when a stray job may still know the old one.
    generation: u32,
    /// A build has run here.
    used: bool,
    /// Found set, it means that a build was killed and may have left half-written files.
    busy: bool,
    /// The last build ended in good order, but unfinished.
    spoiled: bool,
    /// The `$OUT` of the last build, if that one needs the tree as it left it.
    holds: Option<String>,
    /// The commit that was last built here.
    commit: Option<String>,
    /// The first `$OUT` that was filled from this tree, which a configure step may have noted.
    first_out: Option<PathBuf>,
}

impl WorkTree {
    /// Takes the first of `slots` trees under `trees` that is free. Waiting for one beats a cold build.
    pub fn take(trees: &Path, plan: &Plan, slots: usize, name: &str) -> Result<Self> {
        let home = home(trees, plan);
        files::make_private_folder(&home)?;
        let (slot, lock) = wait_for(&format!("a work tree for {name}"), || {
            for slot in (0..slots.max(1)).map(|number| home.join(number.to_string())) {
                if let Some(lock) = Lock::try_alone(&slot.join(LOCK))? {
                    return Ok(Some((slot, lock)));
                }
            }
            Ok(None)
        })?;
        let state: Option<State> = read_json(&slot.join(STATE));
        let is_known = state.is_some();
        let mut tree = Self { slot, state: state.unwrap_or_default(), lock };
        if tree.state.holds.take().is_some() {
            tree.save()?;
        }
        if tree.state.busy {
            tree.abandon()?;
        } else if !is_known || tree.state.spoiled || !tree.folder().is_dir() {
            tree.wipe()?;
        }
        Ok(tree)
    }

    pub fn folder(&self) -> PathBuf {
        self.slot.join(format!("tree-{}", self.state.generation))
    }

    pub fn slot(&self) -> &Path {
        &self.slot
    }

    /// Marks the tree as holding the build in `out`. No build starts here while the lock is held.
    pub fn keep_for(mut self, out: &str) -> Result<Lock> {
        self.state.holds = Some(out.to_owned());
        self.save()?;
        self.lock.share()
    }

    /// Returns the `$OUT` of an earlier build, if the one that succeeded now wrote there in place of `out`.
    pub fn remembered_out(&mut self, out: &Path) -> Result<Option<PathBuf>> {
        if files::names_in(out)?.is_empty() {
            let began = changed_at(out);
            let is_newer = |entry: walkdir::DirEntry| changed_at(entry.path()) >= began;
            let was_written =
                |it: &PathBuf| walkdir::WalkDir::new(it).into_iter().flatten().any(is_newer);
            return Ok(self.state.first_out.clone().filter(was_written));
        }
        self.state.first_out.get_or_insert_with(|| out.to_owned());
        self.save().map(|()| None)
    }

    pub fn is_clean(&self) -> bool {
        !self.state.used
    }

    /// Takes what is known of the products here. It is lost unless [`Self::keep_dependencies`] follows.
    pub fn take_dependencies(&self) -> Result<Option<Dependencies>> {
        let path = self.slot.join(DEPENDENCIES);
        let known = files::read_binary(&path);
        files::remove(&path)?;
        Ok(if self.is_clean() { Some(Dependencies::default()) } else { known })
    }

    pub fn keep_dependencies(&self, dependencies: &Dependencies) -> Result<()> {
        files::write_binary(&self.slot.join(DEPENDENCIES), dependencies)
    }

    pub fn wipe(&mut self) -> Result<()> {
        // If this is cut short, the next build finds the mark and starts afresh.
        self.mark_busy()?;
        files::remove(&self.folder())?;
        // A build may have made a folder beside its sources. An abandoned tree may still be in use.
        let is_kept = |name: &String| [LOCK, STATE].contains(&&**name) || name.starts_with("tree-");
        for name in files::names_in(&self.slot)?.iter().filter(|name| !is_kept(name)) {
            files::remove(&self.slot.join(name))?;
        }
        files::make_folder(&self.folder())?;
        (self.state.used, self.state.spoiled, self.state.first_out) = (false, false, None);
        self.mark_idle()
    }

    /// Moves to a new, empty tree, out of reach of a job that is still alive in the old one.
    pub fn abandon(&mut self) -> Result<()> {
        // Such a job can make this fail. `gc` removes what is left.
        let _ = files::remove(&self.folder());
        self.state.generation += 1;
        self.wipe()
    }

    pub fn mark_busy(&mut self) -> Result<()> {
        (self.state.busy, self.state.used) = (true, true);
        self.save()
    }

    /// Leaves the wiping to the next build, so that the user can look at what failed.
    pub fn mark_spoiled(&mut self) -> Result<()> {
        self.state.spoiled = true;
        self.mark_idle()
    }

    pub fn mark_idle(&mut self) -> Result<()> {
        self.state.busy = false;
        self.save()
    }

    pub fn check_out(&mut self, sources: &Sources, commit: &str) -> Result<()> {
        self.state.commit = Some(commit.to_owned());
        checkout::check_out(sources, &self.folder(), &self.slot)
    }

    fn save(&self) -> Result<()> {
        files::write_json(&self.slot.join(STATE), &self.state)
    }
}

/// Returns the commit whose objects the plan's first work tree holds, if it holds any.
pub(super) fn commit_at_hand(trees: &Path, plan: &Plan) -> Option<String> {
    let state: State = read_json(&home(trees, plan).join("0").join(STATE))?;
    state.commit.filter(|_| state.used && !state.busy && !state.spoiled)
}

/// Unlike the time of modification, this is one that an installer cannot set back.
fn changed_at(path: &Path) -> Option<(i64, i64)> {
    path.symlink_metadata().ok().map(|it| (it.ctime(), it.ctime_nsec()))
}

fn home(trees: &Path, plan: &Plan) -> PathBuf {
    trees.join(format!("{}-{}", plan.compiler.replace(' ', "_"), plan.tree_key.short()))
}

/// Returns a lock that keeps the tree as it is, if it still holds the build in `out`.
pub(super) fn keep_if_holding(slot: &Path, out: &str) -> Result<Option<Lock>> {
    let holds = |state: State| state.holds.as_deref() == Some(out);
    Ok(Lock::try_shared(&slot.join(LOCK))?
        .filter(|_| read_json(&slot.join(STATE)).is_some_and(holds)))
}
