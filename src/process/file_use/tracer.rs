//! Follows every process of a build with ptrace.

use std::collections::HashSet;

use nix::errno::Errno;
use nix::libc::{PTRACE_EVENT_EXEC, PTRACE_EVENT_SECCOMP};
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, raise};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::log::Log;
use super::{SUBCOMMAND, become_shell, calls, places};
use crate::error::{Context, Error, Result};
use crate::files;

/// Runs `script` and ends as it does. `is_watched` is true in the child that becomes its shell.
pub fn watch(script: &str, is_watched: bool) -> Result<u8> {
    if is_watched {
        // Where the kernel refuses either call, the tracer sees no file and reports nothing.
        if ptrace::traceme().and_then(|()| raise(Signal::SIGSTOP)).is_ok() {
            let _ = seccompiler::apply_filter(&calls::filter());
        }
        return Err(become_shell(script));
    }
    let places = places();
    let Some((report, folders)) = places.split_first() else {
        return Err(Error::usage(format!("`{SUBCOMMAND}` is only for passwatch's own use")));
    };
    let child = std::process::Command::new("/proc/self/exe")
        .args([SUBCOMMAND, "--watched", "--", script])
        .spawn()
        .doing("start a build")?;
    let shell = Pid::from_raw(child.id() as i32);
    let mut tracer =
        Tracer { shell, log: Log::new(shell, folders), new: HashSet::new(), early: HashSet::new() };
    let ending = tracer.follow().doing("watch a build")?;
    if let Some(file_use) = tracer.log.finish() {
        files::write_binary(report, &file_use)?;
    }
    match ending {
        WaitStatus::Signaled(_, signal, _) => {
            let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
            Ok(128 + signal as u8)
        }
        WaitStatus::Exited(_, code) => Ok(code as u8),
        _ => Err(Error::machine("the build was lost")),
    }
}

struct Tracer {
    shell: Pid,
    log: Log,
    /// The threads that have been announced, and have yet to make their first stop.
    new: HashSet<Pid>,
    /// The threads whose first stop came before their announcement. They wait for it.
    early: HashSet<Pid>,
}

impl Tracer {
    /// Returns when the shell has ended. What it leaves running dies with this process.
    fn follow(&mut self) -> Result<WaitStatus, Errno> {
        self.new.insert(self.shell);
        loop {
            let status = match waitpid(None, Some(WaitPidFlag::__WALL)) {
                Err(Errno::EINTR) => continue,
                status => status?,
            };
            // A thread may be killed at any moment, and nothing more is then asked of it.
            let _ = match status {
                WaitStatus::Exited(thread, _) | WaitStatus::Signaled(thread, ..) => {
                    if thread == self.shell {
                        return Ok(status);
                    }
                    self.log.ended(thread);
                    Ok(())
                }
                WaitStatus::Stopped(thread, signal) => self.stopped(thread, signal),
                WaitStatus::PtraceEvent(thread, _, event) => self.event(thread, event),
                _ => Ok(()),
            };
        }
    }

    fn stopped(&mut self, thread: Pid, signal: Signal) -> Result<(), Errno> {
        if !self.log.knows(thread) {
            self.early.insert(thread);
            return Ok(());
        }
        if signal != Signal::SIGSTOP || !self.new.remove(&thread) {
            return ptrace::cont(thread, signal);
        }
        if thread == self.shell {
            let options = Options::PTRACE_O_TRACESECCOMP
                | Options::PTRACE_O_TRACEEXEC
                | Options::PTRACE_O_TRACEFORK
                | Options::PTRACE_O_TRACEVFORK
                | Options::PTRACE_O_TRACECLONE
                | Options::PTRACE_O_EXITKILL;
            ptrace::setoptions(thread, options)?;
        }
        ptrace::cont(thread, None)
    }

    fn event(&mut self, thread: Pid, event: i32) -> Result<(), Errno> {
        match event {
            PTRACE_EVENT_SECCOMP => match calls::named_files(thread, &ptrace::getregs(thread)?) {
                Ok(named) => {
                    named.into_iter().for_each(|(path, effect)| self.log.used(thread, path, effect))
                }
                Err(_) => self.log.missed_something(),
            },
            PTRACE_EVENT_EXEC => self.log.began_program(thread),
            _ => {
                let child = Pid::from_raw(ptrace::getevent(thread)? as i32);
                self.log.forked(thread, child);
                if self.early.remove(&child) {
                    let _ = ptrace::cont(child, None);
                } else {
                    self.new.insert(child);
                }
            }
        }
        ptrace::cont(thread, None)
    }
}
