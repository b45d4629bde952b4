//! Bisects a compiler regression to the commit and the pass.
//!
//! passwatch is used through its commands, their JSON and its database. The library only holds
//! the program, so that the binary stays thin.

mod bisect;
mod blame;
mod build;
mod cli;
mod config;
mod corpus;
mod dialect;
mod doctor;
mod engine;
mod error;
mod files;
mod gate;
mod history;
mod key;
mod outcome;
mod parallel;
mod process;
mod project;
mod report;
mod search;
mod shard;
mod snapshot;
mod store;
mod suite;
mod trace;

#[cfg(fuzzing)]
pub use dialect::fuzzing::fuzz_dialect;

/// Runs the command line of this process, and returns its exit code.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
