//! A project in a temporary folder, and timing commands in it.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const DATABASE: &str = ".passwatch/results.db";

pub struct Project(TempDir);

#[derive(Clone, Copy)]
pub struct Measured {
    pub seconds: f64,
    /// Of the process itself, without its children.
    pub peak_mib: f64,
}

impl Project {
    pub fn new(config: &str) -> Self {
        let project = Self(TempDir::new().unwrap());
        project.write("passwatch.toml", config);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn size(&self, name: &str) -> f64 {
        self.path(name).metadata().unwrap().len() as f64
    }

    pub fn forget_results(&self) {
        let _ = fs::remove_dir_all(self.path(".passwatch"));
    }

    pub fn passwatch(&self, arguments: &str, exit_code: i32) -> Measured {
        self.measure(
            Command::new(env!("CARGO_BIN_EXE_passwatch")).args(arguments.split(' ')),
            exit_code,
        )
    }

    pub fn shell(&self, script: &str) -> Measured {
        self.measure(Command::new("sh").args(["-c", script]), 0)
    }

    fn measure(&self, command: &mut Command, exit_code: i32) -> Measured {
        command.current_dir(self.path("")).env("PASSWATCH_CACHE", self.path("cache"));
        // cargo sets it, and it slows the start of every process.
        command.env_remove("LD_LIBRARY_PATH").stdout(Stdio::null()).stderr(Stdio::null());
        let (started, ended) = (Instant::now(), AtomicBool::new(false));
        let mut child = command.spawn().unwrap();
        let status_file = format!("/proc/{}/status", child.id());
        std::thread::scope(|scope| {
            let watcher = scope.spawn(|| {
                let mut peak = 0.0;
                while !ended.load(Ordering::Relaxed) {
                    peak = peak_mib(&status_file).unwrap_or(peak);
                    std::thread::sleep(Duration::from_millis(20));
                }
                peak
            });
            let (status, seconds) = (child.wait().unwrap(), started.elapsed().as_secs_f64());
            ended.store(true, Ordering::Relaxed);
            assert_eq!(status.code(), Some(exit_code), "{command:?}");
            Measured { seconds, peak_mib: watcher.join().unwrap() }
        })
    }
}

fn peak_mib(status_file: &str) -> Option<f64> {
    let status = fs::read_to_string(status_file).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().trim_end_matches(" kB").parse::<f64>().ok()? / 1024.0)
}

/// Takes turns between the measurements, so that a busy spell hits them all, and gives each median.
pub fn medians<const N: usize>(
    rounds: usize,
    mut round: impl FnMut() -> [Measured; N],
) -> [Measured; N] {
    let all: Vec<[Measured; N]> = (0..rounds).map(|_| round()).collect();
    std::array::from_fn(|index| {
        let mut of_one: Vec<Measured> = all.iter().map(|round| round[index]).collect();
        of_one.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        of_one[rounds / 2]
    })
}

pub fn print_times(work: &str, ours: Measured, (peer_name, peer): (&str, Measured), target: &str) {
    let ratio = ours.seconds / peer.seconds;
    println!(
        "| {work} | {:.2} s | {peer_name}: {:.2} s | {ratio:.2} | {target} |",
        ours.seconds, peer.seconds
    );
}
