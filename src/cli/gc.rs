use std::collections::HashSet;

use bytesize::ByteSize;

use super::Exit;
use super::options::Global;
use crate::build::{Cache, Collected, Sharing, collect_garbage};
use crate::engine;
use crate::error::Result;
use crate::key::Key;
use crate::project::Project;
use crate::report::{count, progress};

/// Hold the cache to a size: the least recently used builds and work trees go first
///
/// The builds of this project's pins stay, and so does what is in use. Results stay in the database.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  passwatch gc --max-size 5GiB")]
pub struct Args {
    /// The size to hold the cache to
    #[arg(long, value_name = "SIZE", default_value = "20GiB")]
    max_size: ByteSize,
}

impl Args {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let cache = Cache::locate()?;
        let collected = collect_garbage(&cache, self.max_size.as_u64(), &pinned_builds(global)?)?;
        global.print(&collected, || {
            let Collected {
                removed_builds,
                removed_trees,
                freed_bytes,
                kept_bytes,
                pinned_or_in_use,
            } = collected;
            let held = if kept_bytes > self.max_size.as_u64() {
                format!("; {pinned_or_in_use} pinned or in use")
            } else {
                String::new()
            };
            Ok(format!(
                "removed {} and {} ({}); {} holds {}{held}\n",
                count(removed_builds, "build"),
                count(removed_trees, "work tree"),
                ByteSize(freed_bytes),
                cache.root().display(),
                ByteSize(kept_bytes),
            ))
        })?;
        Ok(Exit::Clean)
    }
}

fn pinned_builds(global: &Global) -> Result<HashSet<Key>> {
    if !Project::is_near() {
        return Ok(HashSet::new());
    }
    let engine = global.engine(engine::Options::default())?;
    let mut pinned = HashSet::new();
    for compiler in engine.project.config.compilers.keys() {
        match engine
            .pin(compiler)
            .and_then(|pin| engine.cached_build(&pin, Sharing::ByPaths))
        {
            Ok(build) => pinned.extend(build.map(|build| build.record.key)),
            Err(cause) => progress::warn(&format!(
                "cannot tell which build is the pin of {compiler}: {cause}"
            )),
        }
    }
    Ok(pinned)
}
