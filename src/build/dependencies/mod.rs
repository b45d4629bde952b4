//! What each product in a work tree was made from, as seen while it was made.
//!
//! A build's own dependencies may be incomplete. These are not, so they show which products are stale.
//! A step is stale once something that it read has changed, or the step that started it is stale.

mod files;
mod project_files;
mod recording;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::files::BuildFiles;
pub use self::project_files::ProjectFiles;
use crate::key::Key;

type FileId = u32;

#[derive(Default, Serialize, Deserialize)]
pub struct Dependencies {
    files: Vec<File>,
    /// A step comes after its parent. Each has a product, or has started one that has.
    steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Name {
    Tree(OsString),
    Project(OsString),
    Out(OsString),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Content {
    Absent,
    /// It comes from the revision or from the project.
    Given([u8; 16]),
    Made([u8; 16]),
}

/// The files as they are now.
pub trait Files {
    /// Returns nothing for a path that no build depends on.
    fn name(&self, path: &Path) -> Option<Name>;
    /// Returns the content of a source or of a file of the project.
    fn given(&self, name: &Name) -> Option<[u8; 16]>;
    /// Reads a file that a build has written, if it is still there.
    fn made(&self, name: &Name) -> Option<Product>;
}

pub struct Product {
    pub content: [u8; 16],
    pub is_binary: bool,
    /// If it holds only rules for make, with no recipe and no variable, these are the last parts
    /// of the paths that they name as prerequisites, leaving out those that lie elsewhere.
    pub prerequisites: Option<HashSet<OsString>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Form {
    Text,
    /// It only lists what its step read, as the output of `cc -MD` does.
    Prerequisites,
    Binary,
}

#[derive(Serialize, Deserialize)]
struct File {
    name: Name,
    content: Content,
    form: Form,
    /// A build tool writes it, or it is a list of prerequisites that a build tool reads.
    is_tools_own: bool,
}

#[derive(Serialize, Deserialize)]
struct Step {
    parent: Option<usize>,
    is_build_tool: bool,
    /// The command of passwatch in which it ran.
    session: Key,
    looked_for: Vec<FileId>,
    read: Vec<FileId>,
    written: BTreeSet<FileId>,
    is_stale: bool,
}

impl Dependencies {
    /// Returns true if no product is stale.
    pub fn is_fresh(&self) -> bool {
        self.steps.iter().all(|step| !step.is_stale)
    }

    /// Returns true if there are products, and all are stale.
    pub fn is_wholly_stale(&self) -> bool {
        !self.is_fresh() && self.steps.iter().all(|step| step.is_stale || step.written.is_empty())
    }

    /// Returns true if one command made every product, and so with one toolchain and one environment.
    pub fn is_all_from(&self, session: Key) -> bool {
        self.steps.iter().all(|step| step.session == session)
    }

    /// Returns the files that steps were seen to write.
    pub fn products(&self) -> HashSet<&Name> {
        let is_made = |file: &&File| matches!(file.content, Content::Made(_));
        self.files.iter().filter(is_made).map(|file| &file.name).collect()
    }

    /// Returns the files that the products were made from, and whether each was read or only looked for.
    pub fn inputs(&self) -> impl Iterator<Item = (&Name, bool)> {
        let mut is_read = vec![None; self.files.len()];
        for step in &self.steps {
            step.looked_for.iter().for_each(|&id| _ = is_read[id as usize].get_or_insert(false));
            step.read.iter().for_each(|&id| is_read[id as usize] = Some(true));
        }
        self.files.iter().zip(is_read).filter_map(|(file, is_read)| Some((&file.name, is_read?)))
    }

    /// Marks what a checkout, or an edit to the project, has made stale.
    pub fn note_changes(&mut self, now: &dyn Files) {
        let before: Vec<Content> = self.files.iter().map(|file| file.content).collect();
        for file in &mut self.files {
            file.content = match (now.given(&file.name), file.content) {
                (Some(given), _) => Content::Given(given),
                (None, Content::Given(_)) => Content::Absent,
                (None, made) => made,
            };
        }
        // The checkout has put back any source that a step wrote to.
        for step in &mut self.steps {
            step.is_stale |= step.written.iter().any(|&id| self.files[id as usize].is_given());
        }
        self.mark_readers(&before, self.steps.len());
    }

    /// Forgets the stale steps, and returns their products, which the caller must remove.
    pub fn take_stale(&mut self) -> Vec<Name> {
        let mut products = Vec::new();
        for step in self.steps.iter_mut().filter(|step| step.is_stale) {
            for id in std::mem::take(&mut step.written) {
                let file = &mut self.files[id as usize];
                if matches!(file.content, Content::Made(_)) {
                    file.content = Content::Absent;
                    products.push(file.name.clone());
                }
            }
        }
        self.drop_idle_steps();
        products
    }

    /// Marks those of the first `steps` whose files are not as `before`, and all that follows from them.
    fn mark_readers(&mut self, before: &[Content], steps: usize) {
        let files = &self.files;
        for step in &mut self.steps[..steps] {
            let came_or_went = |&id: &FileId| {
                files[id as usize].is_given() != matches!(before[id as usize], Content::Given(_))
            };
            step.is_stale |= step.looked_for.iter().any(came_or_went)
                || step.inputs(files).any(|id| files[id].content != before[id]);
        }
        self.drop_idle_steps();
        while self.spread_staleness() {}
    }

    /// Returns true if it found one more stale step.
    fn spread_staleness(&mut self) -> bool {
        let mut is_stale_file = vec![false; self.files.len()];
        let stale = self.steps.iter().filter(|step| step.is_stale);
        stale.flat_map(|step| &step.written).for_each(|&id| is_stale_file[id as usize] = true);
        let mut has_found = false;
        for index in 0..self.steps.len() {
            let step = &self.steps[index];
            let written = || step.written.iter().map(|&id| id as usize);
            if !step.is_stale
                && (step.parent.is_some_and(|parent| self.steps[parent].is_stale)
                    || step.inputs(&self.files).chain(written()).any(|id| is_stale_file[id]))
            {
                written().for_each(|id| is_stale_file[id] = true);
                (self.steps[index].is_stale, has_found) = (true, true);
            }
        }
        has_found
    }

    /// Drops the steps that no product comes from any more.
    fn drop_idle_steps(&mut self) {
        let mut is_kept = vec![false; self.steps.len()];
        for (index, step) in self.steps.iter().enumerate().rev() {
            is_kept[index] |= !step.written.is_empty();
            if let Some(parent) = step.parent {
                is_kept[parent] |= is_kept[index];
            }
        }
        let mut new_index = Vec::new();
        for (step, is_kept) in std::mem::take(&mut self.steps).into_iter().zip(is_kept) {
            new_index.push(self.steps.len());
            let parent = step.parent.map(|parent| new_index[parent]);
            self.steps.extend(is_kept.then_some(Step { parent, ..step }));
        }
    }
}

impl File {
    fn is_given(&self) -> bool {
        matches!(self.content, Content::Given(_))
    }
}

impl Step {
    /// Returns the files whose content may have shaped this step. A build tool takes its commands
    /// from text. Its notes and its lists of prerequisites only tell it when to run one.
    fn inputs<'a>(&'a self, files: &'a [File]) -> impl Iterator<Item = usize> + 'a {
        let read = self.read.iter().map(|&id| id as usize);
        let holds_commands = |file: &File| !file.is_tools_own && file.form != Form::Binary;
        read.filter(move |&id| !self.is_build_tool || holds_commands(&files[id]))
    }
}
