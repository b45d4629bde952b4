//! Confinement by Landlock, which lists the places where a thread may write.

use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, path_beneath_rules,
};
use walkdir::os::unix::FileTypeExt;

use crate::error::{Context, Result};

/// Before this version, no confined command could move a file to another folder.
const OLDEST: ABI = ABI::V2;
/// This version also governs truncation.
const WANTED: ABI = ABI::V3;

/// Tries a ruleset on a thread that does nothing else.
pub(super) fn check() -> Result<(), RulesetError> {
    let trial = std::thread::spawn(|| ruleset()?.restrict_self().map(drop));
    trial.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub(super) fn enter(writable: &[PathBuf], also_writable: Vec<PathBuf>) -> Result<()> {
    let allowed = writable.iter().chain(&also_writable);
    let rules = path_beneath_rules(allowed, AccessFs::from_write(WANTED));
    let restricted = ruleset().and_then(|ruleset| ruleset.add_rules(rules)?.restrict_self());
    restricted.map(drop).doing("confine the build with Landlock")
}

fn ruleset() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_write(WANTED))?
        .create()
}

/// A rule holds for everything beneath its folder, so the folders above `read_only` get none, and
/// their other entries get one each.
pub(super) fn all_but(read_only: &[PathBuf], path: &Path) -> Vec<PathBuf> {
    if path.is_symlink() || read_only.iter().any(|place| place == path) {
        return Vec::new();
    }
    if !read_only.iter().any(|place| place.starts_with(path)) {
        return vec![path.to_owned()];
    }
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    entries.flat_map(|entry| all_but(read_only, &entry.path())).collect()
}

/// Returns `/dev/null`, the terminals, the GPUs and their like.
pub(super) fn devices() -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new("/dev").same_file_system(true).into_iter().flatten();
    let devices = entries.filter(|entry| entry.file_type().is_char_device());
    devices.map(walkdir::DirEntry::into_path).chain(["/dev/pts".into()]).collect()
}
