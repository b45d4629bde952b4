//! The switches that a probe sets on a compiler's passes.

use serde::{Deserialize, Serialize};

/// Which passes run, and what a trace shows of them. The default is all of them, and all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Controls {
    /// Passes that never run.
    pub skip: Vec<String>,
    /// How many pass runs happen before the optional ones stop.
    pub limit: Option<u64>,
    /// The one dialect that is steered and traced. All of them when absent.
    pub dialect: Option<String>,
    /// Every pass run, for a compiler that is steered by spelling its pipeline out.
    pub pipeline: Vec<String>,
    /// Instructions are selected without being simplified.
    pub plain_back_end: bool,
    pub view: View,
    /// The passes that run at link time are steered and traced too. Stored traces are found by a
    /// key that holds it only when it is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub linker: Option<Linker>,
}

/// The linker counts its passes by itself, and so has a limit of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Linker {
    pub limit: Option<u64>,
}

/// What a trace must hold. A dialect may give more.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum View {
    #[default]
    Everything,
    /// One step for each pass run that a limit counts. The IR is not needed.
    Listing,
    /// The IR of one unit.
    Unit(String),
}
