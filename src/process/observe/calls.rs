//! Reads the system call at which a traced process has stopped.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use nix::libc;
use nix::sys::ptrace;
use nix::unistd::Pid;
use procfs::process::{Process, Syscall};

/// The kernel's name for a program built with `-m32` on x86-64.
const ARCH_I386: u32 = 0x4000_0003;
const ARCH_IS_64_BIT: u32 = 0x8000_0000;
const AT_SYSINFO_EHDR: libc::c_long = 33;

pub enum Call {
    File(FileRequest),
    Clock,
    Other,
}

pub struct FileRequest {
    /// The path as the program spelled it.
    pub asked: PathBuf,
    pub absolute: PathBuf,
    /// These are absent where the program only looks the path up.
    pub open_flags: Option<i32>,
}

/// Those that end in `At` take a folder's descriptor before the path.
enum Kind {
    Open,
    OpenAt,
    LookUp,
    LookUpAt,
    Clock,
    Other,
}

/// Returns nothing if the call cannot be read. The end of a call counts as [`Call::Other`].
pub fn starting_in(pid: Pid) -> Option<Call> {
    let stop = ptrace::syscall_info(pid).ok()?;
    if stop.op != libc::PTRACE_SYSCALL_INFO_ENTRY {
        return Some(Call::Other);
    }
    let (number, arguments, _) = registers(pid)?;
    let kind = match stop.arch {
        ARCH_I386 => kind_on_i386(number),
        arch if arch & ARCH_IS_64_BIT != 0 => native_kind(number),
        _ => return None,
    };
    let (folder, path, flags) = match (kind, arguments) {
        (Kind::Open, [path, flags, ..]) => (libc::AT_FDCWD, path, Some(flags)),
        (Kind::OpenAt, [folder, path, flags, ..]) => (folder as i32, path, Some(flags)),
        (Kind::LookUp, [path, ..]) => (libc::AT_FDCWD, path, None),
        (Kind::LookUpAt, [folder, path, ..]) => (folder as i32, path, None),
        (Kind::Clock, _) => return Some(Call::Clock),
        (Kind::Other, _) => return Some(Call::Other),
    };
    let memory = File::open(format!("/proc/{pid}/mem")).ok()?;
    let mut bytes = [0; libc::PATH_MAX as usize];
    let length = memory.read_at(&mut bytes, path).unwrap_or(0);
    let asked = Path::new(OsStr::from_bytes(bytes[..length].split(|byte| *byte == 0).next()?));
    if asked.as_os_str().is_empty() {
        return Some(Call::Other);
    }
    let base = if folder == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{folder}") };
    let absolute = fs::read_link(format!("/proc/{pid}/{base}")).unwrap_or_default().join(asked);
    let open_flags = flags.map(|flags| flags as i32);
    Some(Call::File(FileRequest { asked: asked.to_owned(), absolute, open_flags }))
}

/// The C library reads most clocks through code that the kernel maps in, with no system call.
/// A 64-bit program that has just been loaded does not learn of that code, and so makes the calls.
pub fn make_clocks_visible(pid: Pid) -> Option<()> {
    ptrace::syscall_info(pid).ok().filter(|stop| stop.arch & ARCH_IS_64_BIT != 0)?;
    let (.., stack) = registers(pid)?;
    let word = |address: u64| ptrace::read(pid, address as ptrace::AddressType).ok();
    // The stack holds the count of arguments, the arguments, the environment, and pairs of words.
    let environment = stack + 8 * (word(stack)? as u64 + 2);
    let end = (environment..).step_by(8).find(|at| word(*at).is_none_or(|word| word == 0))?;
    let mut keys = (end + 8..).step_by(16).take_while(|at| word(*at).is_some_and(|key| key != 0));
    let key = keys.find(|at| word(*at) == Some(AT_SYSINFO_EHDR))?;
    ptrace::write(pid, key as ptrace::AddressType, libc::AT_IGNORE as libc::c_long).ok()
}

/// Returns the call's number, its arguments and the stack pointer.
fn registers(pid: Pid) -> Option<(i64, [u64; 6], u64)> {
    match Process::new(pid.as_raw()).ok()?.syscall().ok()? {
        Syscall::Blocked { syscall_number, argument_registers, stack_pointer, .. } => {
            Some((syscall_number, argument_registers, stack_pointer))
        }
        _ => None,
    }
}

fn native_kind(number: i64) -> Kind {
    match number as libc::c_long {
        libc::SYS_openat => Kind::OpenAt,
        libc::SYS_chdir | libc::SYS_execve => Kind::LookUp,
        libc::SYS_newfstatat | libc::SYS_statx | libc::SYS_faccessat | libc::SYS_faccessat2 => {
            Kind::LookUpAt
        }
        libc::SYS_clock_gettime
        | libc::SYS_gettimeofday
        | libc::SYS_times
        | libc::SYS_getrusage => Kind::Clock,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_open => Kind::Open,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_stat | libc::SYS_lstat | libc::SYS_access => Kind::LookUp,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_time => Kind::Clock,
        _ => Kind::Other,
    }
}

fn kind_on_i386(number: i64) -> Kind {
    match number {
        5 => Kind::Open,
        295 => Kind::OpenAt,
        // These are execve, chdir, access, stat64 and lstat64.
        11 | 12 | 33 | 195 | 196 => Kind::LookUp,
        // These are fstatat64, faccessat, statx and faccessat2.
        300 | 307 | 383 | 439 => Kind::LookUpAt,
        // These are time, times, getrusage, gettimeofday, clock_gettime and clock_gettime64.
        13 | 43 | 77 | 78 | 265 | 403 => Kind::Clock,
        _ => Kind::Other,
    }
}
