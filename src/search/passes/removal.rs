//! The smallest sets of passes whose removal cures the failure.

use std::cmp::Reverse;

use super::{Known, Search, Switch, Variation, Verdict};

/// More families than this are no answer that a person can use, so they are not searched for.
const LARGEST_SET: usize = 6;

type Family = Vec<usize>;

impl Search {
    pub(super) fn without(&self, switches: &[usize]) -> Known<Verdict> {
        let mut switches = switches.to_vec();
        switches.sort_unstable();
        self.samples.verdict(&Variation::Without(switches))
    }

    pub(super) fn family_of(&self, switch: usize) -> Family {
        let switches = &self.pipeline.switches;
        (0..switches.len()).filter(|&i| switches[i].family == switches[switch].family).collect()
    }

    pub(super) fn sturdy_switches(&self) -> Vec<usize> {
        let switches = &self.pipeline.switches;
        (0..switches.len()).filter(|&index| !switches[index].fragile).collect()
    }

    /// Tries the suspects that had an effect, by role, and from the last to the first: a pass that
    /// cures the failure further down the pipeline is less likely to have only prepared it.
    pub(super) fn first_single_cure(
        &self,
        is_suspect: impl Fn(usize, &Switch) -> bool,
    ) -> Known<Option<Vec<usize>>> {
        let switches = &self.pipeline.switches;
        let mut suspects: Vec<_> = (0..switches.len())
            .filter(|&index| switches[index].active && is_suspect(index, &switches[index]))
            .collect();
        suspects.sort_by_key(|&index| (switches[index].role, Reverse(index)));
        for &suspect in &suspects {
            let family = self.family_of(suspect);
            if self.without(&family)? != Verdict::Cured {
                continue;
            }
            for &instance in suspects.iter().filter(|index| family.contains(index)) {
                if self.without(&[instance])? == Verdict::Cured {
                    return Ok(Some(vec![instance]));
                }
            }
            return Ok(Some(family));
        }
        Ok(None)
    }

    /// `base` does not cure the failure alone. Finds the fewest families that do with it.
    pub(super) fn smallest_cure(&self, base: &[usize]) -> Known<Option<Vec<usize>>> {
        let mut families: Vec<Family> = Vec::new();
        for switch in self.sturdy_switches() {
            if !base.contains(&switch) && !families.iter().any(|family| family.contains(&switch)) {
                families.push(self.family_of(switch));
            }
        }
        // Those that come first are left out first.
        families.sort_by_key(|family| Reverse(self.pipeline.switches[family[0]].role));
        let mut needed = base.to_vec();
        if families.is_empty() || !self.cures(&needed, &families)? {
            return Ok(None);
        }
        // Invariant: `needed` and `rest` together cure it, and `needed` alone does not.
        let mut rest = &families[..];
        for _ in 0..LARGEST_SET {
            let (mut enough, mut too_few) = (0, rest.len());
            while too_few - enough > 1 {
                let middle = enough.midpoint(too_few);
                if self.cures(&needed, &rest[middle..])? {
                    enough = middle;
                } else {
                    too_few = middle;
                }
            }
            needed.extend(&rest[enough]);
            rest = &rest[enough + 1..];
            if rest.is_empty() || self.cures(&needed, &[])? {
                needed.sort_unstable();
                return Ok(Some(needed));
            }
        }
        Ok(None)
    }

    fn cures(&self, switches: &[usize], families: &[Family]) -> Known<bool> {
        Ok(self.without(&[switches, &families.concat()].concat())? == Verdict::Cured)
    }
}
