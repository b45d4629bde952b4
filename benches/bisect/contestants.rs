//! Runs `passwatch bisect` and `git bisect run` on one history, with nothing cached.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::history::{History, git};

pub struct Case {
    /// The name of the fault that it shows.
    pub fault: String,
    pub percent_failing: u32,
}

pub struct Bisected {
    /// For each build beyond the two ends, the seconds of CPU that passwatch had used before it.
    pub builds: Vec<f64>,
    /// For each case, passwatch's JSON.
    pub bisections: Vec<Value>,
    pub peak_mib: u64,
}

const CONFIGURATION: &str = r#"
[compiler.cc]
repo = "../compiler"
paths = PATHS
build = 'cat "/proc/$PPID/stat" >> "$PROJECT/builds" && cp -R src "$OUT/"'

[target.cc]
compiler = "cc"
dialect = "cc"
run = '"$BUILD/src/cc" "$@" "$INPUT"'

[dialect.cc]
stream = "stderr"
header = '^=== (?<pass>\S+)'
dump.args = ["--dump"]
skip.args = ["--skip={passes}"]
"#;

impl Case {
    fn input(&self) -> String {
        format!("{} {}\n", self.fault, self.percent_failing)
    }
}

pub fn passwatch(history: &History, cases: &[Case], paths: &[&str]) -> Bisected {
    let project = tempfile::tempdir_in(history.repository.parent().unwrap()).unwrap();
    let project = project.path();
    fs::write(
        project.join("passwatch.toml"),
        CONFIGURATION.replace("PATHS", &format!("{paths:?}")),
    )
    .unwrap();
    for (number, case) in cases.iter().enumerate() {
        let folder = project.join(format!("cases/case-{number:02}"));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("input"), case.input()).unwrap();
        let table = "input = 'input'\ntargets = ['cc']\nexpect.stdout = \"right\\n\"\n";
        fs::write(folder.join("case.toml"), table).unwrap();
    }
    let child = Command::new(env!("CARGO_BIN_EXE_passwatch"))
        .args(["bisect", "--json", "--good", "good", "--bad", "main"])
        .args((0..cases.len()).map(|number| format!("case-{number:02}")))
        .current_dir(project)
        .env("PASSWATCH_CACHE", project.join("cache"))
        .stdout(fs::File::create(project.join("json")).unwrap())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let peak_mib = wait_for_peak_memory(child);
    let read = |name| fs::read_to_string(project.join(name)).unwrap();
    let json: Value = serde_json::from_str(&read("json")).unwrap();
    let mut bisections = json["bisections"].as_array().unwrap().clone();
    bisections.sort_by_key(|bisection| bisection["case"].to_string());
    let builds = read("builds").lines().skip(2).map(cpu_seconds).collect();
    Bisected { builds, bisections, peak_mib }
}

/// From a line of `/proc/PID/stat`, whose user and system times are in hundredths of a second.
fn cpu_seconds(stat: &str) -> f64 {
    assert!(stat.contains("(passwatch)"), "{stat}");
    let times = stat.split(' ').skip(13).take(2);
    times.map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}

fn wait_for_peak_memory(mut child: Child) -> u64 {
    let mut peak_kib = 0;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        if let Some(line) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
            peak_kib = line.trim_end_matches("kB").trim().parse().unwrap();
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    peak_kib / 1024
}

/// Returns how many commits git tested, and the one that it named.
pub fn git_bisect(history: &History, case: &Case, paths: &[&str]) -> (usize, String) {
    let repository: &Path = &history.repository;
    let (input, log) = (repository.with_file_name("input"), repository.with_file_name("log"));
    fs::write(&input, case.input()).unwrap();
    fs::write(&log, "").unwrap();
    git(repository, &[&["bisect", "start", "main", "good", "--"], paths].concat());
    let test = r#"echo >> ../log; [ "$("$PWD/src/cc" ../input)" = right ]"#;
    git(repository, &["bisect", "run", "sh", "-c", test]);
    let named = git(repository, &["rev-parse", "refs/bisect/bad"]).trim().to_owned();
    git(repository, &["bisect", "reset"]);
    (fs::read(&log).unwrap().len(), named)
}
