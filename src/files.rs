//! File operations that survive being killed half way, and globs of paths.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use globset::{Glob, GlobBuilder, GlobSet};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Context, Result};

/// Readers see the old content or the new, never a part. Makes the folder if it is missing.
pub fn write_whole(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        file.write_all(content.as_ref())?;
        file.persist(path)?;
        Ok(())
    };
    write().on_path("write", path)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_whole(path, serde_json::to_vec(value).on_path("write", path)?)
}

/// Returns nothing if the file is missing or damaged.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Writes a value that is too large for JSON to be quick.
pub fn write_binary(path: &Path, value: &impl Serialize) -> Result<()> {
    write_whole(path, postcard::to_allocvec(value).on_path("write", path)?)
}

/// Returns nothing if the file is missing or damaged.
pub fn read_binary<T: DeserializeOwned>(path: &Path) -> Option<T> {
    postcard::from_bytes(&fs::read(path).ok()?).ok()
}

/// Changes the content of a user's file, and keeps its mode, its owner and the links to it.
pub fn rewrite(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || -> io::Result<()> {
        let Ok(real) = path.canonicalize() else { return fs::write(path, &content) };
        let old = real.metadata()?;
        let mut file = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
        // A new file cannot take over hard links, nor an owner that we may not give it.
        if old.nlink() > 1 || fchown(&file, Some(old.uid()), Some(old.gid())).is_err() {
            return fs::write(real, &content);
        }
        file.write_all(content.as_ref())?;
        file.as_file().set_permissions(old.permissions())?;
        file.persist(real)?;
        Ok(())
    };
    write().on_path("write", path)
}

/// Returns names such as `report~new.md`, `report~new2.md` and so on, without end.
pub fn names_beside(path: &Path, word: &str) -> impl Iterator<Item = PathBuf> {
    (1_u64..).map(move |number| {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(if number == 1 { format!("~{word}") } else { format!("~{word}{number}") });
        if let Some(extension) = path.extension() {
            name.push(".");
            name.push(extension);
        }
        path.with_file_name(name)
    })
}

/// Copies a file, with its mode, to the first of `places` that does not exist, and returns that.
pub fn copy_to_free(file: &Path, mut places: impl Iterator<Item = PathBuf>) -> Result<PathBuf> {
    let free = places.find(|place| place.symlink_metadata().is_err()).unwrap_or_default();
    make_folder(free.parent().unwrap_or(Path::new(".")))?;
    fs::copy(file, &free).doing(format_args!("copy {} to {}", file.display(), free.display()))?;
    Ok(free)
}

pub fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).on_path("create", path)
}

/// Only the user can enter the folder afterwards, whether or not it is new.
pub fn make_private_folder(path: &Path) -> Result<()> {
    make_folder(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o700)).on_path("protect", path)
}

/// Removes a file, a link or a whole folder. What is not there is no error.
pub fn remove(path: &Path) -> Result<()> {
    let removal = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            make_folders_writable(path);
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    match removal {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.on_path("remove", path),
    }
}

/// Builds leave read-only folders, which cannot be emptied as they are.
fn make_folders_writable(root: &Path) {
    let entries = walkdir::WalkDir::new(root).into_iter().flatten();
    for folder in entries.filter(|entry| entry.file_type().is_dir()) {
        // A folder that stays read-only makes the removal fail, with the better message.
        let _ = fs::set_permissions(folder.path(), Permissions::from_mode(0o700));
    }
}

/// The names in a folder, sorted. A missing folder has none.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.on_path("list", folder)?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>().on_path("list", folder)?;
    names.sort();
    Ok(names)
}

pub fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// Takes each `..` out of a path, unless that leads out of the folder that it is relative to.
pub fn without_parents(path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => plain.push(name),
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            _ => return None,
        }
    }
    Some(plain)
}

/// Square brackets alone do not count, since real folders have them in their names.
pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '{'])
}

/// Only `**` crosses folders. The error gives the cause and the cure.
pub fn glob(text: &str) -> Result<Glob, String> {
    let text = text.trim_start_matches("./").trim_end_matches('/');
    GlobBuilder::new(text)
        .literal_separator(true)
        .build()
        .map_err(|cause| format!("{cause}; correct it"))
}

pub fn glob_set(texts: &[String]) -> Result<GlobSet, String> {
    let globs = texts.iter().map(|text| glob(text)).collect::<Result<Vec<_>, _>>()?;
    GlobSet::new(globs).map_err(|cause| format!("{cause}; use fewer globs"))
}

/// Returns the parts before the first wildcard, under which every match is.
pub fn top_of_glob(glob: &Path) -> PathBuf {
    let is_plain =
        |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(['*', '?', '{', '[', '\\']);
    glob.iter().filter(|part| *part != ".").take_while(is_plain).collect()
}
