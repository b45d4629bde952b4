//! The files of a work tree, of its `$OUT` and of the project, as dependencies see them.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::ops::Bound;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Dependencies, Files, Form, Name, Product};
use crate::error::{Context, Result};
use crate::files;
use crate::history::Sources;
use crate::key::Key;
use crate::process::file_use::FileUse;

/// Of a larger product, only the start is looked at to tell its form.
const MOST_READ_BYTES: u64 = 16 << 20;

pub struct BuildFiles<'a> {
    sources: Option<&'a Sources<'a>>,
    tree: PathBuf,
    out: PathBuf,
    /// Absent if the build is not told of it.
    project: Option<PathBuf>,
    /// It may lie inside the project.
    cache: PathBuf,
}

/// The files of the project that one build read, with their content. An absent one has none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProjectFiles(Vec<(OsString, Option<Key>)>);

impl<'a> BuildFiles<'a> {
    pub fn new(
        sources: Option<&'a Sources<'a>>,
        [tree, out, cache]: [&Path; 3],
        project: Option<&Path>,
    ) -> Result<Self> {
        let real = |path: &Path| path.canonicalize().on_path("resolve", path);
        let project = project.map(real).transpose()?;
        Ok(Self { sources, tree: real(tree)?, out: real(out)?, project, cache: real(cache)? })
    }

    pub fn folders(&self) -> Vec<&Path> {
        [&self.tree, &self.out].into_iter().chain(&self.project).map(PathBuf::as_path).collect()
    }

    /// Removes products, and the folders that this leaves empty, since a folder can be a target too.
    pub fn remove(&self, products: &[Name]) -> Result<()> {
        for path in products.iter().map(|name| self.path(name)) {
            files::remove(&path)?;
            let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != self.tree);
            let _ = folders.try_for_each(std::fs::remove_dir);
        }
        Ok(())
    }

    /// Returns false if a file was written unseen, as by a compile server or in a container.
    pub fn are_accounted_for(&self, dependencies: &Dependencies, seen: &FileUse) -> bool {
        let written = seen.accesses.iter().filter(|access| access.is_write());
        let written: HashSet<&OsStr> = written.map(|it| &*seen.paths[it.path as usize]).collect();
        let products = dependencies.products();
        let is_known = |path: &Path| match self.name(path) {
            Some(Name::InTree(inside)) if self.is_source(&inside) => true,
            Some(name) => products.contains(&name) || written.contains(path.as_os_str()),
            None => true,
        };
        let entries = [&self.tree, &self.out].into_iter().flat_map(walkdir::WalkDir::new).flatten();
        entries.filter(|entry| !entry.file_type().is_dir()).all(|entry| is_known(entry.path()))
    }

    /// Returns what the build read of the project, now or for the products that it kept.
    pub fn project_files(&self, seen: &FileUse, kept: Option<&Dependencies>) -> ProjectFiles {
        let [mut used, mut written] = [HashSet::new(), HashSet::new()];
        for access in &seen.accesses {
            if access.is_write() { &mut written } else { &mut used }.insert(access.path);
        }
        let names = used
            .difference(&written)
            .filter_map(|&path| self.name(seen.paths[path as usize].as_ref()));
        let names: HashSet<Name> =
            names.chain(kept.into_iter().flat_map(Dependencies::inputs).cloned()).collect();
        let with_content = |name: Name| {
            let content = self.given(&name).map(Key);
            if let Name::InProject(inside) = name { Some((inside, content)) } else { None }
        };
        let in_project = names.into_iter().filter(|name| matches!(name, Name::InProject(_)));
        ProjectFiles(in_project.filter_map(with_content).collect())
    }

    fn path(&self, name: &Name) -> PathBuf {
        match name {
            Name::InTree(inside) => self.tree.join(inside),
            Name::InOut(inside) => self.out.join(inside),
            Name::InProject(inside) => self.project.clone().unwrap_or_default().join(inside),
        }
    }

    fn is_source(&self, inside: &OsStr) -> bool {
        self.sources.is_some_and(|sources| sources.files.contains_key(inside))
    }

    /// The content of a folder is the names of the sources in it.
    fn source(&self, inside: &OsStr) -> Option<Key> {
        let all = &self.sources?.files;
        if let Some(file) = all.get(inside) {
            return Some(Key::of_bytes(&[&file.key.0[..], &[file.mode as u8]].concat()));
        }
        let mut prefix = inside.as_bytes().to_vec();
        prefix.extend((!inside.is_empty()).then_some(b'/'));
        let (mut names, mut from) = (Vec::new(), prefix.clone());
        while let Some((path, _)) = all
            .range::<OsStr, _>((Bound::Included(OsStr::from_bytes(&from)), Bound::Unbounded))
            .next()
            && let Some(rest) = path.as_bytes().strip_prefix(&prefix[..])
        {
            // The byte after `/` leads past a whole folder, and a zero past one file.
            let (name, past) = match memchr::memchr(b'/', rest) {
                Some(end) => (&rest[..end], b'/' + 1),
                None => (rest, 0),
            };
            names.extend([name, b"/"].concat());
            from = [&prefix[..], name, &[past]].concat();
        }
        (!names.is_empty()).then(|| Key::of_bytes(&names))
    }
}

impl Files for BuildFiles<'_> {
    fn name(&self, path: &Path) -> Option<Name> {
        let under = |folder: &Path| Some(path.strip_prefix(folder).ok()?.as_os_str().to_owned());
        if let Some(inside) = under(&self.tree) {
            // Builds are shared between commits with one tree, so what git says is no input.
            return (!Path::new(&inside).starts_with(".git")).then_some(Name::InTree(inside));
        }
        let in_project =
            || under(self.project.as_ref().filter(|_| !path.starts_with(&self.cache))?);
        under(&self.out).map(Name::InOut).or_else(|| in_project().map(Name::InProject))
    }

    fn given(&self, name: &Name) -> Option<[u8; 16]> {
        let key = match name {
            Name::InTree(inside) => self.source(inside),
            Name::InProject(inside) => project_content(self.project.as_ref()?, inside),
            Name::InOut(_) => None,
        };
        key.map(|key| key.0)
    }

    fn made(&self, name: &Name) -> Option<Product> {
        let path = self.path(name);
        let metadata = path.symlink_metadata().ok()?;
        let bytes = if metadata.is_symlink() {
            path.read_link().ok()?.into_os_string().into_vec()
        } else if !metadata.is_file() {
            return None;
        } else if metadata.len() < MOST_READ_BYTES {
            std::fs::read(&path).ok()?
        } else {
            let mut start = [0; 4096];
            std::fs::File::open(&path).ok()?.read_exact(&mut start).ok()?;
            let form = if start.contains(&0) { Form::Binary } else { Form::Text };
            return Some(Product { content: Key::of_file(&path).ok()?.0, form });
        };
        Some(Product { content: Key::of_bytes(&bytes).0, form: form_of(&bytes) })
    }
}

impl ProjectFiles {
    /// Takes the named files as they are now.
    pub fn read(project: &Path, names: &[String]) -> Self {
        Self(
            names
                .iter()
                .map(|name| (name.into(), project_content(project, name.as_ref())))
                .collect(),
        )
    }

    /// Keeps the files that are still as they were.
    pub fn without_changed(mut self, project: &Path) -> Self {
        self.0.retain(|(name, content)| project_content(project, name) == *content);
        self
    }

    pub fn are_unchanged_in(&self, project: &Path) -> bool {
        self.0.iter().all(|(name, content)| project_content(project, name) == *content)
    }
}

/// The content of a folder is its names, except at the top, where reports and databases come and go.
fn project_content(project: &Path, inside: &OsStr) -> Option<Key> {
    let path = project.join(inside);
    match path.metadata().ok()? {
        found if found.is_file() => Key::of_file(&path).ok(),
        found if found.is_dir() && !inside.is_empty() => {
            Some(Key::of(&files::names_in(&path).ok()?))
        }
        _ => Some(Key::default()),
    }
}

fn form_of(bytes: &[u8]) -> Form {
    if bytes.contains(&0) {
        Form::Binary
    } else if lists_prerequisites(bytes) {
        Form::Prerequisites
    } else {
        Form::Text
    }
}

/// Returns true for text that make would read as rules, with no recipe and no variable.
fn lists_prerequisites(bytes: &[u8]) -> bool {
    let Ok(text) = std::str::from_utf8(bytes) else { return false };
    let text = text.replace("\\\n", " ");
    let mut lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let is_rule = |line: &str| {
        line.contains(':') && !line.starts_with('\t') && !line.contains(['=', '$', ';'])
    };
    lines.next().is_some_and(is_rule) && lines.all(is_rule)
}
