use std::path::PathBuf;

use serde_json::json;

use super::options::{Exit, Global};
use crate::engine;
use crate::error::Result;
use crate::text::count;

/// Join the databases of shards into this project's; exits 1 if a shard is missing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  passwatch merge shard-*/results.db")]
pub struct Args {
    #[arg(value_name = "DB", required = true)]
    databases: Vec<PathBuf>,
}

impl Args {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        // One bad file stops the command before anything is merged.
        let jobs = engine::sharded_jobs(&self.databases)?;
        let engine = global.engine(engine::Options::default())?;
        let added = engine.merge(&self.databases)?;
        let mut missing = Vec::new();
        for (job, shards) in
            engine.archive().missing_shards()?.into_iter().filter(|(job, _)| jobs.contains(job))
        {
            missing.extend(shards.iter().map(|shard| (job.clone(), shard.to_string())));
        }
        let listed: Vec<_> =
            missing.iter().map(|(job, shard)| json!({"job": job, "shard": shard})).collect();
        global.print(&json!({"added_runs": added, "missing_shards": listed}), || {
            let complaints = missing.iter().map(|(job, shard)| {
                format!("shard {shard} of `{job}` is missing; run it, and merge again\n")
            });
            let merged = format!(
                "merged {}: {}\n",
                count(self.databases.len(), "database"),
                count(added, "new run")
            );
            Ok(merged + &complaints.collect::<String>())
        })?;
        Ok(Exit::clean_if(missing.is_empty()))
    }
}
