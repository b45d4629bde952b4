//! The record of the copies that `blame --build` makes, which lie outside the cache.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::build::Cache;
use crate::config::case;
use crate::error::{Context, Result};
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
    /// A case that links in the copy was saved in this project.
    project: Option<OsString>,
}

/// A copy as `gc` finds it.
pub(super) struct FoundCopy {
    pub record: PathBuf,
    pub folder: PathBuf,
    pub lock: PathBuf,
    pub is_needed: bool,
}

impl RecordedCopy {
    pub fn new(cache: &Cache, folder: &Path) -> Result<Self> {
        let id = Key::unique().to_string();
        let _in_use = wait_for("`passwatch gc`", || Lock::try_alone(&lock_in(folder, &id)))?;
        let record = CopyRecord { folder: folder.into(), project: None };
        let copy = Self { path: records(cache).join(id), record, _in_use };
        copy.write().map(|()| copy)
    }

    /// Keeps the copy from `gc` for as long as a case of `project` names it.
    pub fn keep_for_cases_of(&mut self, project: &Path) -> Result<()> {
        self.record.project = Some(project.into());
        self.write()
    }

    /// After this, `gc` knows nothing of the folder.
    pub fn forget(&self) -> Result<()> {
        files::remove(&self.path)
    }

    fn write(&self) -> Result<()> {
        let json = serde_json::to_vec(&self.record).on_path("write", &self.path)?;
        files::write_whole(&self.path, json)
    }
}

/// Returns the recorded folders that still hold their own lock file, and so are still ours. The
/// records of the others are dropped.
pub(super) fn find(cache: &Cache) -> Result<Vec<FoundCopy>> {
    let mut found = Vec::new();
    for id in files::names_in(&records(cache))? {
        let record = records(cache).join(&id);
        let json = Key::try_from(id.clone()).ok().and_then(|_| std::fs::read(&record).ok());
        let Ok(CopyRecord { folder, project }) = serde_json::from_slice(&json.unwrap_or_default())
        else {
            continue;
        };
        let folder = PathBuf::from(folder);
        let lock = lock_in(&folder, &id);
        if lock.is_file() {
            let is_needed = project.is_some_and(|project| may_need(Path::new(&project), &folder));
            found.push(FoundCopy { record, folder, lock, is_needed });
        } else {
            files::remove(&record)?;
        }
    }
    Ok(found)
}

/// A case may have been renamed or reduced, so all are read. A project that is gone may have moved.
fn may_need(project: &Path, copy: &Path) -> bool {
    let names_copy = |entry: walkdir::DirEntry| {
        entry.file_name() == case::FILE_NAME
            && std::fs::read_to_string(entry.path())
                .map_or(true, |text| text.contains(&*copy.to_string_lossy()))
    };
    let cases = walkdir::WalkDir::new(project.join(case::FOLDER)).follow_links(true);
    !project.exists() || cases.into_iter().flatten().any(names_copy)
}

fn records(cache: &Cache) -> PathBuf {
    cache.root().join("copies")
}

fn lock_in(folder: &Path, id: &str) -> PathBuf {
    folder.join(format!(".passwatch-{id}"))
}
