//! What a compiled program was seen to ask of the machine.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProgramRequests {
    /// These files were copied from the user's folder, and are relative to it.
    pub given_files: BTreeSet<String>,
    /// The program could not have these.
    pub missing_files: BTreeSet<String>,
    pub reads_clock: bool,
    /// The program was observed from its start to its end.
    pub is_complete: bool,
}
