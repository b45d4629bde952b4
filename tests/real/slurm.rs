//! Builds through a real Slurm: one node, on loopback, with its own configuration and munge.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::stand_in::eventually;
use crate::support::{Project, assert_mentions, finish, git};

/// Each build says which job it is, and waits while there is a file `hold`.
const CONFIG: &str = r#"
[compiler.program]
repo = "history"
build = '''
echo "${SLURM_JOB_ID:?}" >>"$PROJECT/jobs"
while [ -e "$PROJECT/hold" ]; do sleep .1; done
cc -o "$OUT/program" main.c
'''
[target.native]
compiler = "program"
run = '"$BUILD/program"'
"#;
const LAUNCH: [&str; 4] = ["--launcher", "srun --quiet --ntasks=1", "--parallel", "3"];

struct Cluster {
    project: Project,
    daemons: Vec<Child>,
}

impl Cluster {
    fn start() -> Self {
        let mut cluster = Self { project: Project::empty(), daemons: Vec::new() };
        let home = cluster.project.path("slurm");
        cluster
            .project
            .write("slurm/munge.key", (0..128).map(|_| fastrand::u8(..)).collect::<Vec<_>>());
        fs::set_permissions(home.join("munge.key"), fs::Permissions::from_mode(0o600)).unwrap();
        cluster.project.write("slurm/slurm.conf", configuration(&home.display().to_string()));
        let file =
            |flag: &str| format!("--{flag}={}", home.join(format!("munge.{flag}")).display());
        let key = format!("--key-file={}", home.join("munge.key").display());
        cluster.spawn(
            "munged",
            &[
                "--foreground",
                "--force",
                &key,
                &file("socket"),
                &file("pid-file"),
                &file("seed-file"),
            ],
        );
        eventually("munged starts", || home.join("munge.socket").exists());
        cluster.spawn("slurmctld", &["-D"]);
        cluster.spawn("slurmd", &["-D", "-N", "node"]);
        eventually("the node is idle", || {
            cluster.ask("sinfo", &["--noheader", "--format=%t"]) == "idle"
        });
        cluster
    }

    fn spawn(&mut self, daemon: &str, args: &[&str]) {
        let mut command = self.command(&format!("/usr/sbin/{daemon}"));
        let started = command.args(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        self.daemons
            .push(started.unwrap_or_else(|_| panic!("{daemon} is missing; ci/test installs it")));
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.project.path("")).stdin(Stdio::null());
        command.env("SLURM_CONF", self.project.path("slurm/slurm.conf"));
        command.env("PASSWATCH_CACHE", self.project.path("cache"));
        command
    }

    fn ask(&self, program: &str, args: &[&str]) -> String {
        String::from_utf8(self.command(program).args(args).output().unwrap().stdout)
            .unwrap()
            .trim()
            .to_owned()
    }

    fn passwatch(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_passwatch"));
        command.args(args).args(LAUNCH).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn jobs(&self) -> Vec<String> {
        fs::read_to_string(self.project.path("jobs"))
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// Starts a `run` whose build waits, and returns it with its job's id.
    fn hold_a_build(&self) -> (Child, String) {
        self.project.write("hold", "");
        let before = self.jobs().len();
        let child = self.passwatch(&["run", "--rev", "main~40", "--rebuild"]).spawn().unwrap();
        eventually("the job starts", || self.jobs().len() > before);
        (child, self.jobs().pop().unwrap())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.project.path("hold"));
        for daemon in self.daemons.iter_mut().rev() {
            let _ = kill_process(Pid::from_child(daemon), Signal::TERM);
            let _ = daemon.wait();
        }
    }
}

fn configuration(home: &str) -> String {
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [controller, node] = listeners.map(|listener| listener.local_addr().unwrap().port());
    let user = finish(Command::new("id").arg("-un"), 0).stdout;
    let user = user.trim();
    format!(
        "ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={controller}\nSlurmdPort={node}\n\
         SlurmUser={user}\nSlurmdUser={user}\nAuthInfo=socket={home}/munge.socket\n\
         CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\nProctrackType=proctrack/linuxproc\n\
         TaskPlugin=task/none\nMpiDefault=none\nSelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\n\
         SlurmdParameters=config_overrides\nKillWait=2\nStateSaveLocation={home}\nSlurmdSpoolDir={home}/spool\n\
         SlurmctldPidFile={home}/controller.pid\nSlurmdPidFile={home}/node.pid\n\
         NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=3\n\
         PartitionName=all Nodes=node Default=YES State=UP\n"
    )
}

/// 64 commits after the first. The program fails from the 43rd on, whose id is returned.
fn make_history(project: &Project) -> String {
    project.write("passwatch.toml", CONFIG);
    project.write("cases/exit/case.toml", "input = 'input'\ntargets = ['native']");
    project.write("cases/exit/input", "");
    let history = project.path("history");
    git(&project.path(""), &["init", "--quiet", "--initial-branch=main", "history"]);
    for number in 0..=64 {
        project.write("history/main.c", format!("int main(void) {{ return {number} >= 43; }}\n"));
        git(&history, &["add", "main.c"]);
        git(
            &history,
            &[
                "-c",
                "user.name=Test",
                "-c",
                "user.email=test@example.org",
                "commit",
                "--quiet",
                "-m",
                "Count",
            ],
        );
    }
    git(&history, &["rev-parse", "main~21"])
}

#[test]
fn a_bisection_goes_through_slurm_and_survives_what_happens_to_jobs() {
    let cluster = Cluster::start();
    let culprit = make_history(&cluster.project);

    let printed = finish(
        &mut cluster.passwatch(&["bisect", "--good", "main~64", "--bad", "main", "--json"]),
        0,
    );
    let document: Value = serde_json::from_str(&printed.stdout).unwrap();
    assert_eq!(document["bisections"][0]["culprits"], json!([culprit]));
    assert_eq!(document["builds"], cluster.jobs().len());
    let events: Vec<bool> = printed
        .stderr
        .lines()
        .filter(|line| line.starts_with("buil"))
        .map(|line| line.starts_with("building"))
        .collect();
    assert!(
        events.windows(3).any(|three| three == [true; 3]),
        "no round built three at once:\n{}",
        printed.stderr
    );

    let (child, job) = cluster.hold_a_build();
    cluster.ask("scancel", &[&job]);
    eventually("the job is launched again", || cluster.jobs().last() != Some(&job));
    fs::remove_file(cluster.project.path("hold")).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_mentions(&String::from_utf8_lossy(&output.stderr), &["launching it again"]);
    assert_eq!(output.status.code(), Some(0));

    let (child, _) = cluster.hold_a_build();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(130));
    eventually("Ctrl-C cancels the job", || cluster.ask("squeue", &["--noheader"]).is_empty());
}
