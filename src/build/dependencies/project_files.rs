//! The files of the project that a build used, by which a cached build is known to be out of date.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::files;
use crate::key::Key;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProjectFiles(Vec<(OsString, Found)>);

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Found {
    Nothing,
    /// The build only asked whether it is there.
    Something,
    /// An equal stamp spares reading the file again.
    Content {
        key: Key,
        stamp: Stamp,
    },
}

/// An inode, with the seconds and nanoseconds at which it last changed.
type Stamp = (u64, i64, i64);

impl ProjectFiles {
    /// Takes files as they are now. Each comes with whether its content matters.
    pub fn read(project: &Path, used: impl IntoIterator<Item = (OsString, bool)>) -> Self {
        let found = |(name, is_read): (OsString, bool)| {
            let found = match stamp(project, &name) {
                None => Found::Nothing,
                Some(stamp) => is_read
                    .then(|| content(project, &name))
                    .flatten()
                    .map_or(Found::Something, |key| Found::Content { key, stamp }),
            };
            (name, found)
        };
        Self(used.into_iter().map(found).collect())
    }

    /// Keeps the files that are still as they were.
    pub fn without_changed(mut self, project: &Path) -> Self {
        self.0.retain(|(name, found)| found.still_holds(project, name));
        self
    }

    pub fn are_unchanged_in(&self, project: &Path) -> bool {
        self.0.iter().all(|(name, found)| found.still_holds(project, name))
    }
}

impl Found {
    fn still_holds(&self, project: &Path, name: &OsStr) -> bool {
        match (self, stamp(project, name)) {
            (Self::Content { key, stamp }, Some(now)) => {
                now == *stamp || content(project, name) == Some(*key)
            }
            (Self::Something, Some(_)) | (Self::Nothing, None) => true,
            _ => false,
        }
    }
}

/// The content of a folder is its names, except at the top, where reports and databases come and go.
pub fn content(project: &Path, name: &OsStr) -> Option<Key> {
    let path = project.join(name);
    match path.metadata().ok()? {
        found if found.is_file() => Key::of_file(&path).ok(),
        found if found.is_dir() && !name.is_empty() => Some(Key::of(&files::names_in(&path).ok()?)),
        _ => Some(Key::default()),
    }
}

fn stamp(project: &Path, name: &OsStr) -> Option<Stamp> {
    project.join(name).metadata().ok().map(|found| (found.ino(), found.ctime(), found.ctime_nsec()))
}
