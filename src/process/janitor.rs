//! A small process that outlives passwatch, even `kill -9`, and cleans up after it.
//!
//! It is told which process groups are alive. When its input closes, it ends them and
//! removes the scratch folders.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use rustix::process::Pid;
use tempfile::TempDir;

use crate::error::{Context, Result};
use crate::parallel::lock;

// SIGTERM comes first so that a launcher can cancel its job.
const SCRIPT: &str = r#"
while read -r line; do groups=$line; done
if [ -n "$groups" ]; then kill -s TERM -- $groups; sleep 1; kill -s KILL -- $groups; fi
chmod -R u+rwx -- "$1"; rm -rf -- "$1"
"#;

static JANITOR: Mutex<Option<Janitor>> = Mutex::new(None);

struct Janitor {
    process: Child,
    scratch_root: PathBuf,
    groups: Vec<Pid>,
}

/// Keeps a process group on the janitor's list until it is dropped.
pub(super) struct Watch(Pid);

/// An empty folder that is removed on drop, or by the janitor.
pub fn scratch_folder() -> Result<TempDir> {
    let root = with_janitor(|janitor| janitor.scratch_root.clone())?;
    tempfile::Builder::new().prefix("run-").tempdir_in(&root).on_path("make a folder in", &root)
}

/// Lets the janitor finish, so that nothing is left when passwatch exits.
pub fn clean_up() {
    if let Some(mut janitor) = lock(&JANITOR).take() {
        // Waiting closes its input first. There is no one left to tell of a failure.
        let _ = janitor.process.wait();
    }
}

/// Starts the janitor, so that a command is never running before there is one.
pub(super) fn hire() -> Result<()> {
    with_janitor(|_| ())
}

impl Watch {
    pub(super) fn new(group: Pid) -> Self {
        Self::update(|groups| groups.push(group));
        Self(group)
    }

    fn update(change: impl FnOnce(&mut Vec<Pid>)) {
        let mut janitor = lock(&JANITOR);
        let Some(Janitor { process, groups, .. }) = &mut *janitor else {
            return;
        };
        change(groups);
        let line: String =
            groups.iter().map(|group| format!("-{} ", group.as_raw_nonzero())).collect();
        if let Some(input) = &mut process.stdin {
            // A janitor that someone killed only matters if passwatch is killed too.
            let _ = input.write_all((line + "\n").as_bytes());
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        Self::update(|groups| groups.retain(|group| *group != self.0));
    }
}

fn with_janitor<T>(read: impl FnOnce(&Janitor) -> T) -> Result<T> {
    let mut slot = lock(&JANITOR);
    if let Some(janitor) = &*slot {
        return Ok(read(janitor));
    }
    let temporary = std::env::temp_dir();
    let scratch_root = std::fs::canonicalize(&temporary)
        .and_then(|folder| tempfile::Builder::new().prefix("passwatch-").tempdir_in(folder))
        .doing(format_args!("make a folder in {} (TMPDIR chooses another)", temporary.display()))?
        .keep();
    let process = Command::new("/bin/sh")
        .args(["-c", SCRIPT, "janitor"])
        .arg(&scratch_root)
        .current_dir("/")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .doing("start /bin/sh")?;
    Ok(read(slot.insert(Janitor { process, scratch_root, groups: Vec::new() })))
}
