//! Copies a file of the user's into the scratch folder just before the program opens it there.

use std::fs;
use std::path::{Component, Path, PathBuf};

use nix::libc::{O_CREAT, O_TRUNC};
use rustix::fs::{Access, access};

use super::calls::FileRequest;
use crate::model::ProgramRequests;
use crate::process::secrets;

const MOST_FILES: usize = 1000;
const MOST_BYTES: u64 = 256 << 20;

/// The C library looks for optional files at paths that start so, whatever the program does.
const LIBRARY_PATHS: [&str; 10] = [
    "/dev/",
    "/proc/",
    "/sys/",
    "/etc/ld",
    "/etc/localtime",
    "/usr/lib/locale/",
    "/usr/share/locale",
    "/usr/share/zoneinfo/",
    "/usr/lib/x86_64-linux-gnu/gconv/",
    "/usr/lib64/gconv/",
];

pub struct Supply<'a> {
    scratch: &'a Path,
    folder: Option<&'a Path>,
    copied_bytes: u64,
    pub requests: ProgramRequests,
}

impl<'a> Supply<'a> {
    pub fn new(scratch: &'a Path, folder: Option<&'a Path>) -> Self {
        Self { scratch, folder, copied_bytes: 0, requests: ProgramRequests::default() }
    }

    pub fn serve(&mut self, FileRequest { asked, absolute, open_flags }: &FileRequest) {
        let has = |flag| open_flags.is_some_and(|flags| flags & flag != 0);
        let parent = absolute.parent().unwrap_or(absolute);
        // To open a folder is to list it, so one that is there already needs the rest of its files.
        let is_wanted = if absolute.exists() { open_flags.is_some() } else { !has(O_TRUNC) };
        let mut is_whole = !is_wanted || self.copy_in(absolute).is_some();
        if has(O_CREAT) && !parent.exists() {
            is_whole &= self.copy_in(parent).is_some();
        }
        let can_have = match open_flags {
            None => absolute.exists(),
            Some(_) if has(O_CREAT) => parent.is_dir(),
            Some(_) => access(absolute, Access::READ_OK).is_ok(),
        };
        let inside = absolute.strip_prefix(self.scratch).ok();
        let name = secrets::redact(&inside.unwrap_or(asked).to_string_lossy()).into_owned();
        if can_have && is_whole {
            // A program may look for a file, and then make it.
            if has(O_CREAT) {
                self.requests.missing_files.remove(&name);
            }
        } else if inside.is_some() || open_flags.is_some() && !is_of_library(&name) {
            let missing = &mut self.requests.missing_files;
            let name = if name.is_empty() { ".".to_owned() } else { name };
            missing.extend((missing.len() < MOST_FILES).then_some(name));
        }
    }

    /// Copies what the user's folder has at this path. Returns nothing if a part is left out.
    fn copy_in(&mut self, path: &Path) -> Option<()> {
        let inside = path.strip_prefix(self.scratch).ok().and_then(without_parents);
        let Some((folder, inside)) = self.folder.zip(inside) else { return Some(()) };
        let entries = walkdir::WalkDir::new(folder.join(inside)).follow_links(true);
        for entry in entries.into_iter().flatten().filter(|it| it.file_type().is_file()) {
            let name = entry.path().strip_prefix(folder).ok()?.to_str()?;
            let copy = self.scratch.join(name);
            if copy.exists() || self.requests.given_files.contains(name) {
                continue;
            }
            let bytes = self.copied_bytes + entry.metadata().ok()?.len();
            if self.requests.given_files.len() >= MOST_FILES || bytes > MOST_BYTES {
                return None;
            }
            fs::create_dir_all(copy.parent()?).and_then(|()| fs::copy(entry.path(), &copy)).ok()?;
            self.copied_bytes = bytes;
            self.requests.given_files.insert(name.to_owned());
        }
        Some(())
    }
}

/// Returns nothing for a path that leaves its folder.
fn without_parents(path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => plain.push(name),
            Component::ParentDir if !plain.pop() => return None,
            _ => {}
        }
    }
    Some(plain)
}

/// The loader tries many folders for each library, and starts no program that lacks one.
fn is_of_library(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.starts_with("lib") && name.contains(".so")
        || LIBRARY_PATHS.iter().any(|start| path.starts_with(start))
}
