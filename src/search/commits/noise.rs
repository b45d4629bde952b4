//! What a number of runs proves, when the failure may not show every time.

use std::ops::Add;

/// The prior chance that a failure shows on every run. Otherwise its rate is uniform in 0..1.
const DETERMINISTIC: f64 = 0.8;
/// The Bayes factor at which two ends are taken to fail at different rates.
const DECISIVE: f64 = 1000.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub fails: u32,
    pub passes: u32,
}

/// How often revisions fail with the fault, and without it.
#[derive(Clone, Copy, Debug)]
pub struct Noise {
    /// The runs of revisions that are known to have the fault.
    pub faulty: Tally,
    /// The runs of a healthy revision, if even that one fails now and then.
    pub background: Option<Tally>,
}

impl Tally {
    pub const FAIL: Self = Self { fails: 1, passes: 0 };
    pub const PASS: Self = Self { fails: 0, passes: 1 };

    pub fn runs(self) -> u32 {
        self.fails + self.passes
    }

    pub fn fails_more_often_than(self, other: Self) -> bool {
        let apart = self.ln_chance() + other.ln_chance() - (self + other).ln_chance();
        self.fails * other.runs() > other.fails * self.runs() && apart > DECISIVE.ln()
    }

    /// The log of the chance of these runs, in their order, over the prior of the rate.
    fn ln_chance(self) -> f64 {
        let (fails, passes) = (f64::from(self.fails), f64::from(self.passes));
        let ln_beta = libm::lgamma(fails + 1.0) + libm::lgamma(passes + 1.0)
            - libm::lgamma(fails + passes + 2.0);
        let flaky = (1.0 - DETERMINISTIC).ln() + ln_beta;
        if self.passes == 0 { (DETERMINISTIC + flaky.exp()).ln() } else { flaky }
    }

    /// The log of the chance of `runs` at the rate that these runs suggest.
    fn ln_predicts(self, runs: Self) -> f64 {
        (self + runs).ln_chance() - self.ln_chance()
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { fails: self.fails + other.fails, passes: self.passes + other.passes }
    }
}

impl Noise {
    pub fn is_flaky(&self) -> bool {
        self.faulty.passes > 0 || self.background.is_some()
    }

    /// How much likelier these runs are with the fault than without it.
    pub fn fault_odds(&self, runs: Tally) -> f64 {
        let faulty = self.faulty.ln_predicts(runs);
        match self.background {
            Some(background) => (faulty - background.ln_predicts(runs)).exp(),
            None if runs.fails > 0 => f64::INFINITY,
            None => faulty.exp(),
        }
    }

    pub fn shows_fault(&self, runs: Tally) -> bool {
        runs.fails > 0 && self.fault_odds(runs) > 1.0
    }

    /// The odds against what these runs seem to show.
    pub fn doubt(&self, runs: Tally) -> f64 {
        let odds = self.fault_odds(runs);
        odds.min(1.0 / odds)
    }
}
