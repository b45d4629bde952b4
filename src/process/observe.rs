//! Runs a program under ptrace, to see which files it asks for and whether it reads a clock.
//!
//! passwatch starts itself for this, in the program's place. It ends as the program does, and
//! leaves what it saw in a file of the scratch folder.

mod calls;
mod supply;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::sys::ptrace::{self, Options};
use nix::sys::signal::Signal;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid, waitpid};
use nix::unistd::Pid;

use self::calls::Call;
use self::supply::Supply;
use super::in_place::end_like;
use super::{own_program, quote};
use crate::error::{Context, Result};
use crate::files;
use crate::model::ProgramRequests;

const FINDINGS: &str = ".passwatch-requests";
/// Each system call that is observed costs CPU time, which counts against the program's limit.
/// So a busy program is let go after this many for each second of that limit.
const CALLS_PER_SECOND: f64 = 5000.0;

/// Returns shell text that runs `script` under observation, and gives it the files that it asks
/// for in `folder`. The program may take `seconds` of CPU.
pub fn observing(script: &str, folder: Option<&Path>, seconds: f64) -> Result<String> {
    let calls = (seconds.max(1.0) * CALLS_PER_SECOND) as usize;
    let path = |path: &Path| quote(&path.to_string_lossy());
    let own = own_program()?;
    let from = folder.map(|folder| format!(" --files-from {}", path(folder))).unwrap_or_default();
    Ok(format!(
        r#"exec {} observe --most-calls {calls}{from} -- /bin/sh -c {} sh "$@""#,
        path(&own),
        quote(script)
    ))
}

/// Returns what was seen of a program that ran in `scratch`, if it was observed.
pub fn findings_in(scratch: &Path) -> Option<ProgramRequests> {
    files::read_json(&scratch.join(FINDINGS))
}

/// Runs a command in the current folder, and returns its exit code or dies of its signal.
pub fn run(command: &[OsString], files_from: Option<&Path>, most_calls: usize) -> Result<u8> {
    let scratch = std::env::current_dir().doing("read the current folder")?;
    let mut supply = Supply::new(&scratch, files_from);
    let mut starter = Command::new("/proc/self/exe");
    starter.args(["observe", "--traced", "--"]).args(command);
    // The kernel lets the program go on by itself once the thread that traces it has ended.
    let traced = std::thread::scope(|scope| {
        let tracer = scope.spawn(|| {
            let child = starter.spawn()?;
            supply.requests.is_complete =
                follow(Pid::from_raw(child.id() as i32), most_calls, &mut supply);
            Ok(child)
        });
        tracer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    let status: std::io::Result<_> = traced.and_then(|mut child| child.wait());
    let status = status.doing("start the program")?;

    // With no findings, the program counts as not observed.
    let _ = files::write_json(&scratch.join(FINDINGS), &supply.requests);
    Ok(end_like(status))
}

/// Turns this process into `command`, traced by its parent if the system allows that.
pub fn become_traced(command: &[OsString]) -> Result<u8> {
    let _ = ptrace::traceme();
    Err(Command::new(&command[0]).args(&command[1..]).exec()).doing("start the program")
}

/// Returns true if every system call of `first` and of its descendants was seen.
fn follow(first: Pid, most_calls: usize, supply: &mut Supply) -> bool {
    let options = Options::PTRACE_O_TRACESYSGOOD
        | Options::PTRACE_O_TRACEEXEC
        | Options::PTRACE_O_TRACEFORK
        | Options::PTRACE_O_TRACEVFORK
        | Options::PTRACE_O_TRACECLONE;
    // A signal that cannot be passed on is left unread, and so reaches the program all the same.
    let peek = WaitPidFlag::WEXITED | WaitPidFlag::WSTOPPED | WaitPidFlag::WNOWAIT;
    let (mut is_traced, mut understood_all) = (false, true);
    // A process stops before each call and after it.
    for _ in 0..most_calls.saturating_mul(2) {
        let pid = match waitid(Id::All, peek | WaitPidFlag::__WALL) {
            Ok(WaitStatus::Exited(pid, _) | WaitStatus::Signaled(pid, ..)) if pid == first => {
                return is_traced && understood_all;
            }
            Ok(status) => status.pid(),
            Err(_) => return false,
        };
        let (pid, signal) = match waitpid(pid, Some(WaitPidFlag::__WALL)) {
            Ok(WaitStatus::Stopped(pid, Signal::SIGTRAP)) if !is_traced => {
                is_traced = true;
                understood_all &= ptrace::setoptions(pid, options).is_ok();
                (pid, None)
            }
            Ok(WaitStatus::PtraceSyscall(pid)) => {
                match calls::starting_in(pid) {
                    Some(Call::File(request)) => supply.serve(&request),
                    Some(Call::Clock) => supply.requests.reads_clock = true,
                    Some(Call::Other) => {}
                    // A thread may be killed while it is stopped, and then makes no call.
                    None => understood_all &= ptrace::getsiginfo(pid).is_err(),
                }
                (pid, None)
            }
            Ok(WaitStatus::PtraceEvent(pid, _, event)) => {
                if event == ptrace::Event::PTRACE_EVENT_EXEC as i32 {
                    calls::make_clocks_visible(pid);
                }
                (pid, None)
            }
            // Each new process or thread starts with this signal.
            Ok(WaitStatus::Stopped(pid, Signal::SIGSTOP)) => (pid, None),
            Ok(WaitStatus::Stopped(pid, signal)) => (pid, Some(signal)),
            _ => continue,
        };
        let _ = ptrace::syscall(pid, signal);
    }
    false
}
