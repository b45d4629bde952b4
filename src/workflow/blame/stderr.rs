//! Whether a difference that shows only on stderr says anything about the compiler.
//!
//! Programs also print times, addresses and the names of temporary files there.

use super::reference::{Output, Rebuild};
use crate::engine::{Engine, Probe};
use crate::error::Result;
use crate::model::ProgramRequests;

const REPEATS: u32 = 2;

/// Says why the `reference`'s stderr is not the only right one, if it is not.
pub fn why_not_comparable(
    engine: &Engine,
    probe: &Probe,
    reference: &Output,
    requests: &ProgramRequests,
) -> Result<Option<&'static str>> {
    if requests.reads_clock {
        return Ok(Some("only its stderr differs, and it reads a clock, so that may be a time"));
    }
    for sample in 1..=REPEATS {
        let probe = Probe { sample, ..probe.clone() };
        let again = Rebuild::of(engine, &probe).unoptimised().output()?;
        if !again.is_ok_and(|output| output.stderr == reference.stderr) {
            return Ok(Some(
                "only its stderr differs, as it does between runs without optimisation",
            ));
        }
    }
    Ok(None)
}
