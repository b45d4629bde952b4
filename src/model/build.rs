//! What the cache and the database remember of a build.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::key::Key;

/// What is known of a finished build, in the cache and in the database alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub key: Key,
    pub shared_key: Key,
    pub compiler: String,
    /// The revision that it was really made from.
    pub made_from: String,
    pub seconds: f64,
    /// For a failed build, the end of its log.
    pub failure: Option<String>,
    /// It cannot hold stale objects: its tree was clean, or all that was made there was watched.
    pub clean: bool,
    /// Equal for builds that one command made, and so with one toolchain and one environment.
    pub session: Option<Key>,
    /// How the build reaches into its work tree, if it does. It then lasts only until that tree
    /// moves on. The database does not keep this.
    pub tree_link: Option<String>,
    /// The project's folder, if the build links to a file in it. It then serves no other checkout of
    /// that project. The database does not keep this.
    #[serde(default)]
    pub linked_project: Option<PathBuf>,
}
