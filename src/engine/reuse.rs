//! Decides whether a stored run may serve in place of a new one.
//!
//! No key can hold a whole machine, so a run of an earlier command is only a hint.

use std::collections::HashSet;
use std::sync::Mutex;

use crate::key::Key;
use crate::parallel::lock;

/// Names one verdict run, trace run or measure: its question, and the number of the sample.
pub(super) type SampleKey = (Key, u32);

/// The results of earlier commands that the user has handed over, and a verdict may rest on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HandedOver {
    #[default]
    Nothing,
    /// Those that `merge` has brought in, until they are run here.
    Merged,
    AllStored,
}

/// Where the samples of the present command came from.
#[derive(Default)]
pub(super) struct Provenance {
    run_now: Mutex<HashSet<SampleKey>>,
    pub stood_in: Mutex<HashSet<SampleKey>>,
}

impl Provenance {
    pub fn note_run(&self, sample: SampleKey) {
        lock(&self.run_now).insert(sample);
    }

    pub fn was_run_now(&self, sample: SampleKey) -> bool {
        lock(&self.run_now).contains(&sample)
    }
}
