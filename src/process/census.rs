//! What a command's processes use together, read from `/proc`.

use std::collections::{HashMap, HashSet};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::Pid;

use crate::parallel::lock;

/// One reading serves every running command for this long.
const FRESH_FOR: Duration = Duration::from_millis(40);

static LATEST: Mutex<Option<(Instant, Arc<Vec<Process>>)>> = Mutex::new(None);

#[derive(Debug, Default)]
pub struct Usage {
    pub cpu: Duration,
    pub memory_bytes: u64,
    /// Some process is running, waiting for a core, or waiting for the disk.
    pub busy: bool,
    /// Descendants that moved to another process group, as `timeout` and `setsid` do.
    pub strays: Vec<Pid>,
}

#[derive(Debug, PartialEq)]
struct Process {
    id: i32,
    parent: i32,
    group: i32,
    busy: bool,
    /// Its own, and those of the children that it has waited for.
    ticks: u64,
    pages: u64,
}

/// Counts the process group of `leader`, and all that descends from it.
pub fn usage(leader: Pid) -> Usage {
    let group = leader.as_raw_nonzero().get();
    let all = processes();
    let mut children: HashMap<i32, Vec<&Process>> = HashMap::new();
    for process in all.iter() {
        children.entry(process.parent).or_default().push(process);
    }
    let mut pending: Vec<&Process> = all.iter().filter(|process| process.group == group).collect();
    let (mut usage, mut seen, mut ticks) = (Usage::default(), HashSet::new(), 0);
    while let Some(process) = pending.pop() {
        if !seen.insert(process.id) {
            continue;
        }
        pending.extend(children.get(&process.id).into_iter().flatten());
        ticks += process.ticks;
        usage.memory_bytes += process.pages * rustix::param::page_size() as u64;
        usage.busy |= process.busy;
        if process.group != group {
            usage.strays.extend(Pid::from_raw(process.id));
        }
    }
    usage.cpu = Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second());
    usage
}

/// The processes that have `pipe` open and are no children of ours: daemons that a command left.
pub fn holders(pipe: BorrowedFd) -> Vec<Pid> {
    let Ok(name) = std::fs::read_link(format!("/proc/self/fd/{}", pipe.as_raw_fd())) else {
        return Vec::new();
    };
    // Every terminal's other end has one name, so a match would prove nothing.
    if !name.to_string_lossy().starts_with("pipe:") {
        return Vec::new();
    }
    let ours = rustix::process::getpid().as_raw_nonzero().get();
    let holds = |process: &&Process| {
        let open =
            std::fs::read_dir(format!("/proc/{}/fd", process.id)).into_iter().flatten().flatten();
        process.id != ours
            && process.parent != ours
            && open.filter_map(|fd| fd.path().read_link().ok()).any(|link| link == name)
    };
    read_processes().iter().filter(holds).filter_map(|process| Pid::from_raw(process.id)).collect()
}

fn processes() -> Arc<Vec<Process>> {
    let mut latest = lock(&LATEST);
    if let Some((_, all)) = latest.as_ref().filter(|(taken, _)| taken.elapsed() < FRESH_FOR) {
        return all.clone();
    }
    latest.insert((Instant::now(), Arc::new(read_processes()))).1.clone()
}

fn read_processes() -> Vec<Process> {
    // A process can end between the listing and the reading.
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit))
        .filter_map(|entry| std::fs::read(entry.path().join("stat")).ok())
        .filter_map(|stat| parse(&String::from_utf8_lossy(&stat)))
        .collect()
}

/// Fields are numbered as in proc(5). The second, the name, may hold anything.
fn parse(stat: &str) -> Option<Process> {
    let (head, rest) = stat.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').collect();
    let field = |number: usize| fields.get(number - 3).copied();
    Some(Process {
        id: head.split(' ').next()?.parse().ok()?,
        busy: matches!(field(3)?, "R" | "D"),
        parent: field(4)?.parse().ok()?,
        group: field(5)?.parse().ok()?,
        ticks: (14..=17).map(|number| field(number)?.parse::<u64>().ok()).sum::<Option<u64>>()?,
        pages: field(24)?.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_brackets_does_not_shift_the_fields() {
        let stat = "71 (a) R (b) R 70 69 69 0 -1 0 0 0 0 0 10 20 30 40 20 0 1 0 5 1000 77 0";
        let expected = Process { id: 71, parent: 70, group: 69, busy: true, ticks: 100, pages: 77 };
        assert_eq!(parse(stat), Some(expected));
    }
}
