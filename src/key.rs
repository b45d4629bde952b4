//! Content keys: what builds, answers and trace chunks are stored under.

use std::fmt;
use std::fs::File;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// The first 128 bits of a BLAKE3 hash.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(into = "String", try_from = "String")]
pub struct Key(pub [u8; 16]);

impl Key {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().into())
    }

    /// Hashes a value's JSON, which keeps its parts apart: `("ab", "c")` is not `("a", "bc")`.
    pub fn of(value: &impl Serialize) -> Self {
        let json = serde_json::to_vec(value).expect("keys are made of strings, numbers and lists");
        Self::of_bytes(&json)
    }

    /// A key that no other call returns.
    pub fn unique() -> Self {
        Self::of(&(std::process::id(), jiff::Timestamp::now().to_string(), fastrand::u64(..)))
    }

    /// Enough of the key to tell a few folders apart.
    pub fn short(self) -> String {
        self.to_string()[..8].to_owned()
    }
}

impl From<blake3::Hash> for Key {
    fn from(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        key.to_string()
    }
}

impl TryFrom<String> for Key {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16).map(|number| Self(number.to_be_bytes()))
    }
}
