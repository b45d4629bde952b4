//! The commands, through the real binary, on a scripted stand-in for a compiler.

mod browse;
mod builds;
mod faults;
mod gc;
mod machines;
mod run;
mod setup;
mod snapshots;
mod support;
