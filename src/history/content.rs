//! Keys for what a revision's source holds.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use git2::{ObjectType, Oid, Repository, Tree};

use super::{Git, Origin, Revision, conversion, submodule};
use crate::error::Result;
use crate::key::Key;
use crate::parallel::lock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ContentKeys {
    /// The whole tree, less passwatch's own files.
    pub whole: Key,
    /// What is under `paths`. Revisions that agree here may share a build.
    pub shared: Key,
}

impl Git {
    pub fn content_keys(&self, revision: &Revision) -> Result<ContentKeys> {
        let tree = self.tree_of(revision.base())?;
        let mut committed = (self.keys_of_tree(&lock(&self.repository), tree))
            .map_err(|cause| self.unreadable(&cause))?;
        if let Some(abilities) = self.key_of_abilities(tree)? {
            let [whole, shared] =
                [committed.whole, committed.shared].map(|key| Key::of(&(key, abilities)));
            committed = ContentKeys { whole, shared };
        }
        let whole = match &revision.origin {
            Origin::Worktree { edits, .. } if !edits.is_empty() => {
                Key::of(&(committed.whole, edits.key()))
            }
            Origin::Submodule { path, .. } => Key::of(&(committed.whole, path, &revision.id)),
            Origin::Altered { .. } => Key::of(&(committed.whole, &revision.id)),
            _ => return Ok(committed),
        };
        Ok(ContentKeys { whole, shared: whole })
    }

    /// One tree gives other sources once a filter is set up, or a submodule is cloned.
    fn key_of_abilities(&self, tree: Oid) -> Result<Option<Key>> {
        let blob = |name: &str| Ok(self.file_in(tree, Path::new(name))?.map(|(_, id)| id));
        let found: [Result<_>; 2] = [conversion::ATTRIBUTES_FILE, ".gitmodules"].map(blob);
        let [attributes, modules] = found;
        let (attributes, modules) = (attributes?, modules?);
        if let Some(known) = lock(&self.abilities).get(&[attributes, modules]) {
            return Ok(*known);
        }
        self.fetch_missing(attributes)?;
        let repository = lock(&self.repository);
        let rules = conversion::key_of_rules(&repository, attributes.as_slice());
        let cloned = modules.map(|_| submodule::cloned(&repository));
        let key = (rules.is_some() || cloned.is_some()).then(|| Key::of(&(rules, cloned)));
        lock(&self.abilities).insert([attributes, modules], key);
        Ok(key)
    }

    fn keys_of_tree(&self, repository: &Repository, tree: Oid) -> Result<ContentKeys, git2::Error> {
        let tree = repository.find_tree(tree)?;
        let whole = self.key_less_own_files(repository, &tree, Path::new(""))?;
        let under_paths = self.paths.iter().map(|path| self.key_at(repository, &tree, path));
        let under_paths = under_paths.collect::<Result<Vec<_>, _>>()?;
        // With none of the paths there, they say nothing about this revision.
        let shared = if under_paths.iter().all(Option::is_none) {
            whole
        } else {
            Key::of(&(&self.paths, under_paths))
        };
        Ok(ContentKeys { whole, shared })
    }

    /// Those of `paths` that `revision` does not have.
    pub fn missing_paths(&self, revision: &Revision) -> Result<Vec<&Path>> {
        let tree = self.tree_of(revision.base())?;
        let repository = lock(&self.repository);
        let search = || {
            let tree = repository.find_tree(tree)?;
            let mut missing = Vec::new();
            for path in &self.paths {
                if self.key_at(&repository, &tree, path)?.is_none() {
                    missing.push(path.as_path());
                }
            }
            Ok(missing)
        };
        search().map_err(|cause| self.unreadable(&cause))
    }

    /// A path into a submodule stands for the whole submodule.
    fn key_at(
        &self,
        repository: &Repository,
        root: &Tree,
        path: &Path,
    ) -> Result<Option<Key>, git2::Error> {
        if let Some(glob) = self.globs.get(path) {
            return glob.key_in(&self.own_files, repository, root, Path::new(""));
        }
        let mut tree = root.clone();
        for (depth, name) in path.iter().enumerate() {
            let Some(entry) = tree.get_name_bytes(name.as_bytes()).map(|entry| entry.to_owned())
            else {
                return Ok(None);
            };
            let is_last = depth + 1 == path.iter().count();
            let holds_own_files = self.own_files.iter().any(|own| own.starts_with(path));
            if entry.kind() != Some(ObjectType::Tree) || is_last && !holds_own_files {
                return Ok(Some(Key::of(&(entry.id().as_bytes(), entry.filemode()))));
            }
            tree = repository.find_tree(entry.id())?;
        }
        self.key_less_own_files(repository, &tree, path).map(Some)
    }

    fn key_less_own_files(
        &self,
        repository: &Repository,
        tree: &Tree,
        folder: &Path,
    ) -> Result<Key, git2::Error> {
        if self.own_files.is_empty() {
            return Ok(Key::of_bytes(tree.id().as_bytes()));
        }
        let mut listing = Vec::new();
        self.list_less_own_files(repository, tree, folder, &mut listing)?;
        Ok(Key::of_bytes(&listing))
    }

    /// Flat, so that a folder which holds only own files leaves no mark.
    fn list_less_own_files(
        &self,
        repository: &Repository,
        tree: &Tree,
        folder: &Path,
        listing: &mut Vec<u8>,
    ) -> Result<(), git2::Error> {
        for entry in tree {
            let path = folder.join(OsStr::from_bytes(entry.name_bytes()));
            if self.own_files.contains(&path) {
                continue;
            }
            if entry.kind() == Some(ObjectType::Tree)
                && self.own_files.iter().any(|own| own.starts_with(&path))
            {
                let inner = repository.find_tree(entry.id())?;
                self.list_less_own_files(repository, &inner, &path, listing)?;
            } else {
                listing.extend(path.as_os_str().as_bytes());
                listing.push(0);
                listing.extend(entry.filemode().to_be_bytes());
                listing.extend(entry.id().as_bytes());
            }
        }
        Ok(())
    }
}
