//! A test's text, and the files around it that it needs.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::Unsupported;
use crate::error::{Context, Result};
use crate::files;
use crate::text::pattern;

/// Directives are looked for this far into a file.
const MOST_BYTES: u64 = 64 << 20;
/// Each of a case's files is copied for each run.
const MOST_FILES: usize = 2000;

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u:\b)include[ \t]*"([^"\n]+)""#));

pub struct TestFile<'a> {
    pub root: &'a Path,
    /// Relative to `root`, as are all paths that the methods take and return.
    pub path: &'a Path,
    pub text: String,
}

impl<'a> TestFile<'a> {
    pub fn read(root: &'a Path, path: &'a str) -> Result<Self> {
        let (path, whole) = (Path::new(path), root.join(path));
        Ok(Self { root, path, text: read_text(&whole).on_path("read", &whole)? })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// Returns the text of another file, if there is one.
    pub fn text_of(&self, path: &Path) -> Option<String> {
        let whole = self.root.join(path);
        whole.is_file().then(|| read_text(&whole).ok())?
    }

    /// Returns the file that the test knows as `name`, or all that are in the folder of that name.
    /// A test may well name one that is not there.
    pub fn files_at(&self, name: &str) -> Result<Vec<String>, Unsupported> {
        self.files_from(self.folder(), name)
    }

    /// Returns `others`, the files that they and the test name in `#include "..."`, and so on.
    pub fn included_files(&self, others: &[String]) -> Result<Vec<String>, Unsupported> {
        let mut found: Vec<String> = Vec::new();
        let mut unread = self.included_by(self.path, &self.text)?;
        unread.extend_from_slice(others);
        while let Some(file) = unread.pop() {
            if !found.contains(&file) {
                let text = self.text_of(Path::new(&file)).unwrap_or_default();
                unread.extend(self.included_by(Path::new(&file), &text)?);
                found.push(file);
            }
        }
        Ok(found)
    }

    fn included_by(&self, file: &Path, text: &str) -> Result<Vec<String>, Unsupported> {
        let folder = file.parent().unwrap_or(Path::new(""));
        let mut files = Vec::new();
        for found in INCLUDE.captures_iter(text).filter(|found| !found[1].starts_with('/')) {
            files.extend(self.files_from(folder, &found[1])?);
        }
        Ok(files)
    }

    fn files_from(&self, folder: &Path, name: &str) -> Result<Vec<String>, Unsupported> {
        let named = folder.join(name);
        if !self.root.join(&named).exists() {
            return Ok(Vec::new());
        }
        let top = files::without_parents(&named)
            .ok_or_else(|| format!("it reads {name}, which is outside the suite's `root`"))?;
        let entries = walkdir::WalkDir::new(self.root.join(top)).follow_links(true).into_iter();
        let shown = entries.filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        });
        let files = shown.flatten().filter(|entry| entry.file_type().is_file());
        let files: Vec<String> = files
            .filter_map(|file| Some(file.path().strip_prefix(self.root).ok()?.to_str()?.to_owned()))
            .take(MOST_FILES + 1)
            .collect();
        if files.len() > MOST_FILES {
            return Err(format!("it reads a folder of over {MOST_FILES} files"));
        }
        Ok(files)
    }
}

fn read_text(path: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MOST_BYTES).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
