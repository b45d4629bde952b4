use bytesize::ByteSize;

use super::options::{Exit, Global};
use crate::build::{Cache, Collected, collect_garbage};
use crate::config::Project;
use crate::error::Result;
use crate::text::count;
use crate::{engine, events};

/// Hold the cache to a size: the least recently used builds, work trees and copies go first
///
/// The builds of each project's pins stay, and so do a copy that was made for a saved case and what
/// is in use. A project's results stay in its database.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  passwatch gc --max-size 5GiB")]
pub struct Args {
    /// The size to hold the cache to
    #[arg(long, value_name = "SIZE", default_value = "20GiB")]
    max_size: ByteSize,
}

impl Args {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        if Project::is_near() {
            protect_pins(global)?;
        }
        let cache = Cache::locate()?;
        let collected = collect_garbage(&cache, self.max_size.as_u64())?;
        global.print(&collected, || Ok(self.text(&cache, &collected))).map(|()| Exit::Clean)
    }

    fn text(&self, cache: &Cache, collected: &Collected) -> String {
        let mut text = format!(
            "removed {}, {}, {} and {} ({}); {} holds {}",
            count(collected.removed_builds, "build"),
            count(collected.removed_trees, "work tree"),
            count(collected.removed_databases, "database"),
            count(collected.removed_copies, "other folder"),
            ByteSize(collected.freed_bytes),
            cache.root().display(),
            ByteSize(collected.kept_bytes),
        );
        if collected.kept_bytes > self.max_size.as_u64() {
            text += &format!("; {} pinned or in use", collected.pinned_or_in_use);
        }
        for copy in &collected.saved_copies {
            text += &format!("\nkept {}; delete it once no saved case needs it", copy.display());
        }
        text + "\n"
    }
}

/// Running a case on a pin does this too, but the pin may have been moved since.
fn protect_pins(global: &Global) -> Result<()> {
    let engine = global.engine(engine::Options::default())?;
    for compiler in engine.project.config.compilers.keys() {
        if let Err(cause) = engine.protect_pin(compiler) {
            events::warn(&format!("cannot tell which build is the pin of {compiler}: {cause}"));
        }
    }
    Ok(())
}
