//! The search among the passes of one compilation. It makes experiments, and records each as a
//! control of the claim that it bears on.

mod pipeline;
mod suspects;
#[cfg(test)]
mod tests;

pub use self::pipeline::{BackEnd, PassRun, Pipeline, Switch, Variation};
pub use self::suspects::{Dumps, Found, Search, shortest_failing};
