//! The system calls of x86-64 that name a file: stopping at them, and reading what they ask for.

use std::ffi::OsString;
use std::io::IoSliceMut;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use nix::errno::Errno;
use nix::libc::{self, user_regs_struct};
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use seccompiler::sock_filter;

use super::AccessKind::{self, Looks, Reads, Replaces, Updates};

const AUDIT_ARCH_X86_64: u32 = 0xC000_003E;
/// The code segment of a 64-bit program.
const USER_CS: u64 = 0x33;
const PAGE_BYTES: usize = 4096;

/// What a call does to one of the files that it names.
#[derive(Clone, Copy)]
pub enum Effect {
    Plain(AccessKind),
    /// The file gets another name.
    GivesContent,
    /// It is that other name, and may be a whole folder.
    TakesContent,
}

#[derive(Clone, Copy)]
enum Meaning {
    Fixed(Effect),
    /// This argument holds the flags of `open`.
    Flags(usize),
    /// This argument points to them.
    FlagsAt(usize),
}

/// The argument with the folder that a path starts from, the one with the path, and what is done to it.
type Operand = (Option<usize>, usize, Meaning);

const LOOKS: Meaning = Meaning::Fixed(Effect::Plain(Looks));
const UPDATES: Meaning = Meaning::Fixed(Effect::Plain(Updates));
const REPLACES: Meaning = Meaning::Fixed(Effect::Plain(Replaces));
const GIVES: Meaning = Meaning::Fixed(Effect::GivesContent);
const TAKES: Meaning = Meaning::Fixed(Effect::TakesContent);

const CALLS: [(i64, &[Operand]); 21] = [
    (libc::SYS_openat, &[(Some(0), 1, Meaning::Flags(2))]),
    (libc::SYS_open, &[(None, 0, Meaning::Flags(1))]),
    (libc::SYS_openat2, &[(Some(0), 1, Meaning::FlagsAt(2))]),
    (libc::SYS_creat, &[(None, 0, REPLACES)]),
    (libc::SYS_truncate, &[(None, 0, UPDATES)]),
    (libc::SYS_newfstatat, &[(Some(0), 1, LOOKS)]),
    (libc::SYS_statx, &[(Some(0), 1, LOOKS)]),
    (libc::SYS_stat, &[(None, 0, LOOKS)]),
    (libc::SYS_lstat, &[(None, 0, LOOKS)]),
    (libc::SYS_access, &[(None, 0, LOOKS)]),
    (libc::SYS_faccessat, &[(Some(0), 1, LOOKS)]),
    (libc::SYS_faccessat2, &[(Some(0), 1, LOOKS)]),
    (libc::SYS_unlink, &[(None, 0, REPLACES)]),
    (libc::SYS_unlinkat, &[(Some(0), 1, REPLACES)]),
    (libc::SYS_symlink, &[(None, 1, REPLACES)]),
    (libc::SYS_symlinkat, &[(Some(1), 2, REPLACES)]),
    (libc::SYS_link, &[(None, 0, GIVES), (None, 1, TAKES)]),
    (libc::SYS_linkat, &[(Some(0), 1, GIVES), (Some(2), 3, TAKES)]),
    (libc::SYS_rename, &[(None, 0, GIVES), (None, 1, TAKES)]),
    (libc::SYS_renameat, &[(Some(0), 1, GIVES), (Some(2), 3, TAKES)]),
    (libc::SYS_renameat2, &[(Some(0), 1, GIVES), (Some(2), 3, TAKES)]),
];

/// Returns a filter that stops at those calls, and at any that could use a file unseen.
pub fn filter() -> Vec<sock_filter> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let jump = |test, value, if_so, if_not| instruction(BPF_JMP | test, value, if_so, if_not);
    let stop = || instruction(BPF_RET, libc::SECCOMP_RET_TRACE, 0, 0);
    let allow = || instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0);
    let (number, architecture, fourth_argument) = (0, 4, 40);
    let mut program =
        vec![load(architecture), jump(BPF_JEQ, AUDIT_ARCH_X86_64, 1, 0), stop(), load(number)];
    // The C library makes `fstat` this way, for every file that a compiler opens.
    program.extend([
        jump(BPF_JEQ, libc::SYS_newfstatat as u32, 0, 4),
        load(fourth_argument),
        jump(BPF_JSET, libc::AT_EMPTY_PATH as u32, 0, 1),
        allow(),
        stop(),
    ]);
    for call in CALLS.iter().map(|(call, _)| *call).chain([libc::SYS_io_uring_setup]) {
        program.extend([jump(BPF_JEQ, call as u32, 0, 1), stop()]);
    }
    program.push(allow());
    program
}

/// Returns the files that a stopped call names. An error means that they cannot be known.
pub fn named_files(
    thread: Pid,
    registers: &user_regs_struct,
) -> Result<Vec<(PathBuf, Effect)>, Errno> {
    let &user_regs_struct { orig_rax, cs, rdi, rsi, rdx, r10, .. } = registers;
    let call = CALLS.iter().find(|(call, _)| *call as u64 == orig_rax && cs == USER_CS);
    let (_, operands) = call.ok_or(Errno::ENOSYS)?;
    let arguments = [rdi, rsi, rdx, r10];
    let mut named = Vec::new();
    for &(folder, path, meaning) in *operands {
        let read = || {
            let effect = match meaning {
                Meaning::Fixed(effect) => effect,
                Meaning::Flags(flags) => opening(arguments[flags] as i32),
                Meaning::FlagsAt(address) => {
                    let mut flags = [0; 4];
                    read_memory(thread, arguments[address] as usize, &mut flags)?;
                    opening(i32::from_ne_bytes(flags))
                }
            };
            let folder = folder.map_or(libc::AT_FDCWD, |folder| arguments[folder] as i32);
            Ok((read_path(thread, folder, arguments[path] as usize)?, effect))
        };
        match read() {
            // The call is about to fail for the same reason, or its thread was killed.
            Err(Errno::EFAULT | Errno::ENOENT | Errno::ESRCH) => {}
            read => named.push(read?),
        }
    }
    Ok(named)
}

fn opening(flags: i32) -> Effect {
    Effect::Plain(match flags {
        _ if flags & libc::O_PATH != 0 => Looks,
        _ if flags & (libc::O_TRUNC | libc::O_EXCL) != 0 => Replaces,
        _ if flags & (libc::O_ACCMODE | libc::O_CREAT) != libc::O_RDONLY => Updates,
        _ => Reads,
    })
}

fn read_path(thread: Pid, folder: i32, mut address: usize) -> Result<PathBuf, Errno> {
    let mut bytes = Vec::new();
    let mut piece = [0; 256];
    while bytes.len() < libc::PATH_MAX as usize {
        // The next page may not be mapped.
        let piece = &mut piece[..256.min(PAGE_BYTES - address % PAGE_BYTES)];
        read_memory(thread, address, piece)?;
        let end = memchr::memchr(0, piece);
        bytes.extend_from_slice(&piece[..end.unwrap_or(piece.len())]);
        if end.is_some() {
            break;
        }
        address += piece.len();
    }
    let path = PathBuf::from(OsString::from_vec(bytes));
    if path.as_os_str().is_empty() {
        return Err(Errno::ENOENT);
    }
    if path.is_absolute() {
        return Ok(path);
    }
    let start = match folder {
        libc::AT_FDCWD => format!("/proc/{thread}/cwd"),
        descriptor => format!("/proc/{thread}/fd/{descriptor}"),
    };
    let start = std::fs::read_link(start);
    Ok(start.map_err(|cause| Errno::from_raw(cause.raw_os_error().unwrap_or(0)))?.join(path))
}

fn read_memory(thread: Pid, base: usize, buffer: &mut [u8]) -> Result<(), Errno> {
    let remote = [RemoteIoVec { base, len: buffer.len() }];
    process_vm_readv(thread, &mut [IoSliceMut::new(buffer)], &remote).map(drop)
}
