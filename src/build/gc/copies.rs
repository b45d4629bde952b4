//! The record of the copies that `blame --build` makes, which lie outside the cache.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::build::Cache;
use crate::error::Result;
use crate::files;
use crate::key::Key;
use crate::process::{Lock, wait_for};

/// A folder that `gc` may remove, once this value is gone.
pub struct RecordedCopy {
    path: PathBuf,
    record: CopyRecord,
    _in_use: Lock,
}

#[derive(Serialize, Deserialize)]
struct CopyRecord {
    folder: OsString,
    /// A case that links in the copy was saved.
    is_saved: bool,
}

/// A copy as `gc` finds it.
pub(super) struct FoundCopy {
    pub record: PathBuf,
    pub folder: PathBuf,
    pub lock: PathBuf,
    pub is_saved: bool,
}

impl RecordedCopy {
    pub fn new(cache: &Cache, folder: &Path) -> Result<Self> {
        let id = Key::unique().to_string();
        let _in_use = wait_for("`passwatch gc`", || Lock::try_alone(&lock_in(folder, &id)))?;
        let record = CopyRecord { folder: folder.into(), is_saved: false };
        files::make_private_folder(&records(cache))?;
        let copy = Self { path: records(cache).join(id), record, _in_use };
        files::write_json(&copy.path, &copy.record).map(|()| copy)
    }

    /// Keeps the copy from `gc` for good. A case that seems gone may be in a stash or on a branch.
    pub fn keep_for_saved_case(&mut self) -> Result<()> {
        self.record.is_saved = true;
        files::write_json(&self.path, &self.record)
    }

    /// After this, `gc` knows nothing of the folder.
    pub fn forget(&self) -> Result<()> {
        files::remove(&self.path)
    }
}

/// Returns the recorded folders that still hold their own lock file, and so are still ours. The
/// records of the others are dropped.
pub(super) fn find(cache: &Cache) -> Result<Vec<FoundCopy>> {
    let mut found = Vec::new();
    for id in files::names_in(&records(cache))? {
        let record = records(cache).join(&id);
        let read = Key::try_from(id.clone()).ok().and_then(|_| files::read_json(&record));
        let Some(CopyRecord { folder, is_saved }) = read else { continue };
        let folder = PathBuf::from(folder);
        let lock = lock_in(&folder, &id);
        if lock.is_file() {
            found.push(FoundCopy { record, folder, lock, is_saved });
        } else {
            files::remove(&record)?;
        }
    }
    Ok(found)
}

fn records(cache: &Cache) -> PathBuf {
    cache.root().join("copies")
}

fn lock_in(folder: &Path, id: &str) -> PathBuf {
    folder.join(format!(".passwatch-{id}"))
}
