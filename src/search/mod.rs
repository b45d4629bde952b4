//! Searches as state machines. They do no I/O, so tests can play them thousands of times.

pub mod behind;
pub mod claim;
pub mod commits;
pub mod minimise;
pub mod passes;
pub mod recompiling;
pub mod steps;
pub mod trials;
