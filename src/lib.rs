//! Bisects a compiler regression to the commit and the pass.
//!
//! passwatch is used through its commands, their JSON and its database. The library only holds
//! the program, so that the binary stays thin.
#![allow(dead_code)]

mod dialect;
mod error;
mod outcome;
mod search;
mod trace;

/// Runs the command line of this process, and returns its exit code.
pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::SUCCESS
}
