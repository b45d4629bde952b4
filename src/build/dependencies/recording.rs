//! Adds what one build did to what is known of a work tree.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;

use super::{Content, Dependencies, File, FileId, Files, Form, Name, Product, Step};
use crate::key::Key;
use crate::process::file_use::{Access, AccessKind, FileUse, Output};

impl Dependencies {
    pub fn record(&mut self, seen: &FileUse, now: &dyn Files, session: Key) {
        let first_new = self.steps.len();
        self.steps.extend(seen.steps.iter().map(|step| Step {
            parent: step.parent.map(|parent| first_new + parent as usize),
            is_build_tool: step.is_build_tool,
            session,
            looked_for: Vec::new(),
            read: Vec::new(),
            written: BTreeSet::new(),
            is_stale: false,
        }));
        let names: Vec<Option<Name>> =
            seen.paths.iter().map(|path| now.name(path.as_ref())).collect();
        let ids = self.add_files(&names, now);
        let before: Vec<Content> = self.files.iter().map(|file| file.content).collect();
        let by_tools_alone = self.replay(seen, &ids, first_new);
        self.read_products(&by_tools_alone, now, first_new);
        // A build tool looks after its own notes, and may fail if a list of prerequisites is missing.
        let is_product = |id: &FileId| {
            let File { name, content, is_tools_own, .. } = &self.files[*id as usize];
            matches!((name, content), (Name::Tree(_), Content::Made(_) | Content::Given(_)))
                && !is_tools_own
        };
        self.steps.iter_mut().for_each(|step| step.written.retain(is_product));
        self.pass_on_printed_reads(seen, &names, first_new);
        self.mark_readers(&before, first_new);
    }

    /// Returns the file of each name that a later build can find again.
    fn add_files(&mut self, names: &[Option<Name>], now: &dyn Files) -> Vec<Option<FileId>> {
        let mut ids: HashMap<Name, FileId> =
            self.files.iter().map(|file| file.name.clone()).zip(0..).collect();
        let id_of = |name: &Option<Name>| {
            let name = name.as_ref().filter(|name| !matches!(name, Name::Out(_)))?;
            Some(*ids.entry(name.clone()).or_insert_with(|| {
                let content = now.given(name).map_or(Content::Absent, Content::Given);
                self.files.push(File {
                    name: name.clone(),
                    content,
                    form: Form::Text,
                    is_tools_own: false,
                });
                self.files.len() as FileId - 1
            }))
        };
        names.iter().map(id_of).collect()
    }

    /// Gives each new step its files. Returns those that were written, and whether by build tools alone.
    fn replay(
        &mut self,
        seen: &FileUse,
        ids: &[Option<FileId>],
        first_new: usize,
    ) -> HashMap<FileId, bool> {
        let mut writers: HashMap<FileId, Vec<usize>> = HashMap::new();
        for (index, step) in self.steps.iter().enumerate() {
            step.written.iter().for_each(|&id| writers.entry(id).or_default().push(index));
        }
        let mut tools: HashMap<FileId, bool> = HashMap::new();
        for &Access { step, path, kind } in &seen.accesses {
            let (index, Some(id)) = (first_new + step as usize, ids[path as usize]) else {
                continue;
            };
            let step = &mut self.steps[index];
            match kind {
                AccessKind::Looks => step.looked_for.push(id),
                AccessKind::Reads => step.read.push(id),
                AccessKind::Updates | AccessKind::Replaces => {
                    tools
                        .entry(id)
                        .and_modify(|all| *all &= step.is_build_tool)
                        .or_insert(step.is_build_tool);
                    let keeps_nothing = kind == AccessKind::Replaces && !step.read.contains(&id);
                    let writers = writers.entry(id).or_default();
                    for earlier in writers.extract_if(.., |_| keeps_nothing) {
                        self.steps[earlier].written.remove(&id);
                    }
                    writers.push(index);
                    self.steps[index].written.insert(id);
                }
            }
        }
        for step in &mut self.steps[first_new..] {
            step.read.retain(|id| !step.written.contains(id));
        }
        tools
    }

    /// Takes the content and the form of each file that the new steps wrote.
    fn read_products(
        &mut self,
        by_tools_alone: &HashMap<FileId, bool>,
        now: &dyn Files,
        first_new: usize,
    ) {
        for index in first_new..self.steps.len() {
            for id in self.steps[index].written.clone() {
                let file = &self.files[id as usize];
                if file.is_given() {
                    continue;
                }
                let made = now.made(&file.name);
                let form =
                    made.as_ref().map_or(Form::Text, |made| self.form_of(made, &self.steps[index]));
                let file = &mut self.files[id as usize];
                file.content = made.map_or(Content::Absent, |made| Content::Made(made.content));
                file.is_tools_own =
                    by_tools_alone[&id] || file.is_tools_own && form == Form::Prerequisites;
                file.form = form;
            }
        }
        let tools = self.steps[first_new..].iter().filter(|step| step.is_build_tool);
        for &id in tools.flat_map(|step| &step.read) {
            let file = &mut self.files[id as usize];
            file.is_tools_own |= file.form == Form::Prerequisites;
        }
    }

    /// Other rules may decide what a command does, as through make's `$^`. CMake copies the lists
    /// of a compiler into one of its own.
    fn form_of(&self, made: &Product, writer: &Step) -> Form {
        let Some(prerequisites) = &made.prerequisites else {
            return if made.is_binary { Form::Binary } else { Form::Text };
        };
        let used = || writer.read.iter().chain(&writer.written).map(|&id| &self.files[id as usize]);
        let names: HashSet<&OsStr> = used().filter_map(File::last_part).collect();
        let reads_a_list =
            writer.read.iter().any(|&id| self.files[id as usize].form == Form::Prerequisites);
        if reads_a_list || prerequisites.iter().all(|name| names.contains(&**name)) {
            Form::Prerequisites
        } else {
            Form::Text
        }
    }

    /// A step that acts on what another prints depends on all that the other has read.
    fn pass_on_printed_reads(&mut self, seen: &FileUse, names: &[Option<Name>], first_new: usize) {
        let mut has_product: Vec<bool> =
            self.steps[first_new..].iter().map(|step| !step.written.is_empty()).collect();
        for Access { step, path, .. } in seen.accesses.iter().filter(|access| access.is_write()) {
            has_product[*step as usize] |= matches!(names[*path as usize], Some(Name::Out(_)));
        }
        for (index, step) in seen.steps.iter().enumerate().rev() {
            if let Some(parent) = step.parent {
                has_product[parent as usize] |= has_product[index];
            }
        }
        // Each step comes with the readers of all the steps above it.
        let mut readers: Vec<Vec<u32>> = Vec::new();
        for (index, step) in seen.steps.iter().enumerate() {
            let mut own =
                step.parent.map_or_else(Vec::new, |parent| readers[parent as usize].clone());
            own.extend(match step.output {
                Output::ReadBy(reader) => Some(reader),
                Output::Collected if !has_product[index] => step.parent,
                Output::Collected | Output::Shown => None,
            });
            for &reader in &own {
                let printer = &self.steps[first_new + index];
                let looked_for = printer.looked_for.clone();
                let read: Vec<_> = printer.inputs(&self.files).map(|id| id as FileId).collect();
                let reader = &mut self.steps[first_new + reader as usize];
                reader.looked_for.extend(looked_for);
                reader.read.extend(read);
            }
            readers.push(own);
        }
    }
}

impl File {
    fn last_part(&self) -> Option<&OsStr> {
        let (Name::Tree(path) | Name::Project(path) | Name::Out(path)) = &self.name;
        Path::new(path).file_name()
    }
}
