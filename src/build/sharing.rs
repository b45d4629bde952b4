//! Which commits may share a build: those that agree under `paths`, and in whatever else builds have read.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use super::{Cache, Plan};
use crate::error::{Context, Result};
use crate::files;
use crate::history::History;
use crate::key::Key;
use crate::model::Revision;

/// Returns a key that is equal for revisions whose builds cannot differ, as far as is known.
pub fn sharing_key(
    cache: &Cache,
    history: &History,
    revision: &Revision,
    plan: &Plan,
) -> Result<Key> {
    let beyond: Vec<PathBuf> = read_beyond_paths(cache, plan).into_iter().map(Into::into).collect();
    match history.git() {
        Some(git) if !beyond.is_empty() && revision.is_commit() => {
            let versions = git.versions_at(revision, &beyond)?.into_iter();
            let keys = versions.map(|(file, version)| {
                (file.into_os_string(), version.map(|(mode, bytes)| (mode, Key::of_bytes(&bytes))))
            });
            Ok(Key::of(&(plan.shared_key, keys.collect::<Vec<_>>())))
        }
        Some(_) if !beyond.is_empty() => Ok(plan.key),
        _ => Ok(plan.shared_key),
    }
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
    let path = list(cache, plan);
    files::write_whole(&path, postcard::to_allocvec(&beyond).on_path("write", &path)?)
}

fn read_beyond_paths(cache: &Cache, plan: &Plan) -> BTreeSet<OsString> {
    let bytes = std::fs::read(list(cache, plan)).unwrap_or_default();
    postcard::from_bytes(&bytes).unwrap_or_default()
}

fn list(cache: &Cache, plan: &Plan) -> PathBuf {
    cache.root().join("shared").join(format!("{}.read", plan.tree_key))
}
