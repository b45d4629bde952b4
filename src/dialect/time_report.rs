//! A compiler's own report of the CPU time that each pass took.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::before;
use crate::text::pattern;

#[derive(Clone, Copy)]
pub struct TimeReport {
    pub flag: &'static str,
    /// Returns the seconds of each pass, over all its runs.
    pub read: fn(&str) -> BTreeMap<String, f64>,
}

/// The time of these is that of the passes which they run.
const LLVM_CONTAINERS: [&str; 5] =
    ["PassManager", "PassAdaptor", "WrapperPass", "RepeatedPass", "AnalysisManagerProxy"];

/// The last two columns are the CPU time and the wall time. Those before them come and go.
static LLVM_ROW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"([\d.]+) \( *[\d.]+%\) +[\d.]+ \( *[\d.]+%\) +(?:\d+ +)*([^\d ].*)$")
});

pub(super) fn read_llvm(report: &str) -> BTreeMap<String, f64> {
    let (mut times, mut is_of_passes) = (BTreeMap::new(), false);
    for line in report.lines() {
        is_of_passes |= line.contains("execution timing report");
        let Some(row) = LLVM_ROW.captures(line).filter(|_| is_of_passes) else { continue };
        let pass = before(&row[2], " #");
        is_of_passes = pass != "Total";
        if is_of_passes && !LLVM_CONTAINERS.iter().any(|name| pass.contains(name)) {
            *times.entry(pass.to_owned()).or_default() += row[1].parse().unwrap_or(0.0);
        }
    }
    times
}

/// GCC names a timer, such as `tree PRE`, which several passes may share.
pub(super) fn read_gcc(report: &str) -> BTreeMap<String, f64> {
    let mut times = BTreeMap::new();
    for (name, seconds) in gcc_rows(report).filter(|(name, _)| *name != GCC_TOTAL) {
        *times.entry(name.to_owned()).or_default() += seconds;
    }
    times
}

const GCC_TOTAL: &str = "TOTAL";

/// Reads lines such as ` tree PRE  :  0.52 ( 30%) ...`, less those that only sum others up.
fn gcc_rows(report: &str) -> impl Iterator<Item = (&str, f64)> {
    report.lines().filter_map(|line| {
        let (name, figures) = line.strip_prefix(' ')?.split_once(':')?;
        let is_sum = ["|", "phase ", "callgraph "].iter().any(|start| name.starts_with(start));
        Some((name.trim(), figures.split_whitespace().next()?.parse().ok()?)).filter(|_| !is_sum)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_passes_own_times_are_read() {
        let llvm = "  ... Pass execution timing report ...\n\
             \x20  0.5 ( 9.0%)   2.00 ( 50.0%)   9.0 ( 1.0%)  ModuleInlinerWrapperPass\n\
             \x20  0.5 ( 9.0%)   1.00 ( 25.0%)   9.0 ( 1.0%)  Machine code sinking\n\
             \x20  0.50 ( 25.0%)   9.0 ( 1.0%)  Machine code sinking #2\n\
             \x20  4.00 (100.0%)   9.0 (100.0%)  Total\n  Clang time report\n\
             \x20  4.00 (100.0%)   9.0 (100.0%)  Optimizer\n";
        assert_eq!(read_llvm(llvm), [("Machine code sinking".to_owned(), 1.5)].into());
        let gcc =
            " phase opt and generate : 2.00 (99%)\n tree PRE : 1.25 ( 60%) 0.01\n TOTAL : 2.01";
        assert_eq!(read_gcc(gcc), [("tree PRE".to_owned(), 1.25)].into());
    }
}
