//! Which commits may share a build: those that agree under `paths`, and in whatever else builds have read.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Mutex;

use super::{Cache, Plan};
use crate::error::Result;
use crate::files;
use crate::history::History;
use crate::key::Key;
use crate::model::Revision;
use crate::parallel::lock;

/// Returns a key that is equal for revisions whose builds cannot differ, as far as is known.
pub fn sharing_key(
    cache: &Cache,
    history: &History,
    revision: &Revision,
    plan: &Plan,
) -> Result<Key> {
    // A search asks about each commit many times, and reading the files is slow.
    static KNOWN: Mutex<BTreeMap<Key, Key>> = Mutex::new(BTreeMap::new());
    let beyond = read_beyond_paths(cache, plan);
    let git = match history.git().filter(|_| !beyond.is_empty()) {
        Some(git) if revision.is_commit() => git,
        Some(_) => return Ok(plan.key),
        None => return Ok(plan.shared_key),
    };
    let question = Key::of(&(plan.shared_key, &revision.id, &beyond));
    if let Some(known) = lock(&KNOWN).get(&question) {
        return Ok(*known);
    }
    let versions = git.versions_at(revision, &Vec::from_iter(beyond.iter().map(PathBuf::from)))?;
    let keys = versions.into_iter().map(|(file, version)| {
        (file.into_os_string(), version.map(|(mode, bytes)| (mode, Key::of_bytes(&bytes))))
    });
    let key = Key::of(&(plan.shared_key, keys.collect::<Vec<_>>()));
    Ok(*lock(&KNOWN).entry(question).or_insert(key))
}

/// Remembers those of the sources that a build has read which `paths` leaves out.
pub(super) fn note_sources_read(
    cache: &Cache,
    history: &History,
    plan: &Plan,
    sources: Vec<PathBuf>,
) -> Result<()> {
    let is_beyond = |source: &PathBuf| history.git().is_some_and(|git| !git.is_under_paths(source));
    let mut beyond = read_beyond_paths(cache, plan);
    let known = beyond.len();
    beyond.extend(sources.into_iter().filter(is_beyond).map(PathBuf::into_os_string));
    if beyond.len() == known {
        return Ok(());
    }
    files::write_binary(&list(cache, plan), &beyond)
}

/// The list is read each time, since a build in another process may have added to it.
fn read_beyond_paths(cache: &Cache, plan: &Plan) -> BTreeSet<OsString> {
    files::read_binary(&list(cache, plan)).unwrap_or_default()
}

fn list(cache: &Cache, plan: &Plan) -> PathBuf {
    cache.root().join("shared").join(format!("{}.read", plan.tree_key))
}
