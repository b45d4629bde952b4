//! insta snapshots of the IR: one file for each case, target and pass that changed it.
//!
//! This is the only module that uses insta. Comparing is apart from writing, so that only
//! `run` and `gate` leave anything pending.

mod compare;
mod folder;
mod public_values;

pub use self::compare::{Change, Checked, Status, check, produce};
pub use self::folder::{Folder, Settled};
pub use self::public_values::restore_public_values;
