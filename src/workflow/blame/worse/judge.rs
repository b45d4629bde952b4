//! Deciding whether one way to compile does worse than another, by the case's test or by a measure.

use std::cell::Cell;

use crate::engine::{Engine, Probe};
use crate::error::Result;
use crate::model::{Metric, Outcome};
use crate::oracle::{measure_in_turn, response_to};
use crate::search::behind::Both;
use crate::search::trials::Response;
use crate::stats::{Paired, Shift};

/// A gap that barely stands out from the noise would otherwise cost thousands of runs.
const MOST_PAIRS: usize = 300;

pub enum Judge {
    /// The bad compiler fails the case's test in this way.
    Test(Box<Outcome>),
    /// `whole` holds the good and the bad compiler's values, with every pass on.
    Measure { metric: Metric, whole: Paired, pairs_taken: Cell<usize> },
}

impl Judge {
    pub fn by_test(failure: &Outcome) -> Self {
        Self::Test(Box::new(failure.clone()))
    }

    pub fn by_measure(metric: &Metric, whole: Paired) -> Self {
        Self::Measure { metric: metric.clone(), whole, pairs_taken: Cell::new(0) }
    }

    pub fn metric(&self) -> Option<&Metric> {
        match self {
            Self::Test(_) => None,
            Self::Measure { metric, .. } => Some(metric),
        }
    }

    /// Returns true for what compiling costs, which need not show in the IR.
    pub fn is_of_compiling(&self) -> bool {
        matches!(self.metric(), Some(Metric::CompileTime | Metric::CompileMemory))
    }

    /// Tells whether `probes.bad` still does worse than `probes.good`, by over half of the whole gap
    /// if it is a measure. A test needs only the former.
    pub fn response(&self, engine: &Engine, probes: Both<&Probe>) -> Result<Response> {
        match self {
            Self::Test(failure) => {
                Ok(response_to(probes.bad.target, failure, &engine.observe(probes.bad)?.outcome))
            }
            Self::Measure { pairs_taken, .. } if pairs_taken.get() > MOST_PAIRS => {
                Ok(Response::Unclear)
            }
            Self::Measure { metric, whole, pairs_taken } => {
                let Both { good, bad } = probes.map(|probe| measurable(probe, metric));
                let trial = measure_in_turn([(engine, &good), (engine, &bad)], metric, |trial| {
                    let shift = whole.shift_in(trial);
                    pairs_taken.set(pairs_taken.get() + usize::from(shift == Shift::Undecided));
                    shift
                })?;
                Ok(match trial.map(|trial| whole.shift_in(&trial)) {
                    Ok(Shift::Rose) => Response::Fails,
                    Ok(_) => Response::Cured,
                    Err(_) => Response::Unclear,
                })
            }
        }
    }
}

/// The instructions to count are the last dialect's, so every dialect has to dump.
fn measurable<'a>(probe: &Probe<'a>, metric: &Metric) -> Probe<'a> {
    let mut probe = probe.clone();
    probe.variant.passes.dialect.take_if(|_| *metric == Metric::Instructions);
    probe
}
