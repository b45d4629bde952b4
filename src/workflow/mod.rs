//! The jobs that commands do. Each drives the engine, an oracle and a search to an answer.

pub mod bisect;
pub mod blame;
pub mod corpus;
pub mod doctor;
pub mod gate;
mod installed;
pub mod log;
pub mod measures;
pub mod reduce;
pub mod reproducer;
pub mod shard;
pub mod triage;
mod verify;
pub mod version;
pub mod watch;
