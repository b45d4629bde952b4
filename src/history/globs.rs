//! Those of a compiler's `paths` that are globs.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use git2::{ObjectType, Oid, Repository, Tree};
use globset::GlobMatcher;

use crate::files;
use crate::key::Key;
use crate::parallel::lock;

/// A folder that it matches counts with all that is in it.
pub struct PathGlob {
    /// Every match is under this folder.
    pub top: PathBuf,
    matcher: GlobMatcher,
    /// A match has this many parts, unless the glob crosses folders.
    depth: Option<usize>,
    /// The next commit has nearly all of its folders in common with this one.
    keys: Mutex<HashMap<(PathBuf, Oid), Option<Key>>>,
}

impl PathGlob {
    /// Returns nothing for a plain path.
    pub fn new(path: &Path) -> Option<Self> {
        let text = path.to_str().filter(|text| files::is_glob(text))?;
        Some(Self {
            top: files::top_of_glob(path),
            matcher: files::glob(text).ok()?.compile_matcher(),
            depth: (!text.contains("**")).then(|| path.iter().count()),
            keys: Mutex::default(),
        })
    }

    pub fn covers(&self, file: &Path) -> bool {
        file.ancestors().any(|path| self.matcher.is_match(path))
    }

    /// Returns a key of all that it matches in `tree`, which is at `folder`, if it matches anything.
    pub fn key_in(
        &self,
        own_files: &[PathBuf],
        repository: &Repository,
        tree: &Tree,
        folder: &Path,
    ) -> Result<Option<Key>, git2::Error> {
        let place = (folder.to_owned(), tree.id());
        if let Some(known) = lock(&self.keys).get(&place) {
            return Ok(*known);
        }
        let mut keys = Vec::new();
        for entry in tree {
            let path = folder.join(OsStr::from_bytes(entry.name_bytes()));
            let is_on_the_way = (path.starts_with(&self.top) || self.top.starts_with(&path))
                && self.depth.is_none_or(|depth| path.iter().count() < depth);
            let whole = || Some(Key::of(&(entry.id().as_bytes(), entry.filemode())));
            let key = match entry.kind() {
                _ if own_files.iter().any(|own| path.starts_with(own)) => None,
                Some(ObjectType::Tree) if is_on_the_way || self.covers(&path) => {
                    self.key_in(own_files, repository, &repository.find_tree(entry.id())?, &path)?
                }
                // A submodule may hold a match.
                Some(ObjectType::Commit) if is_on_the_way => whole(),
                _ if self.covers(&path) => whole(),
                _ => None,
            };
            keys.extend(key.map(|key| (entry.name_bytes().to_owned(), key)));
        }
        let key = (!keys.is_empty()).then(|| Key::of(&keys));
        lock(&self.keys).insert(place, key);
        Ok(key)
    }
}
