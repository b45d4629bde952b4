//! The commands, through the real binary, on a scripted stand-in for a compiler.

mod run;
mod support;
