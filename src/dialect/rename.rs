//! One-to-one renaming of the numbers that a compiler makes up.
//!
//! A value is named after what defines it (`%load.2` is the second load), so that one more
//! instruction renames few of the others, and a small change stays a small diff.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// One family of names. A new name is the prefix, a stem, the glue and an ordinal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scheme {
    pub family: char,
    pub prefix: &'static str,
    pub glue: &'static str,
}

pub const ADDRESS: Scheme = Scheme { family: 'x', prefix: "", glue: "#" };

/// Collects the mentions of names in a text, then replaces them all.
pub struct Renamer<'t> {
    text: &'t str,
    mentions: Vec<Mention<'t>>,
    reserved: HashSet<&'t str>,
}

struct Mention<'t> {
    at: Range<usize>,
    scheme: Scheme,
    stem: &'t str,
    defines: bool,
}

impl<'t> Renamer<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, mentions: Vec::new(), reserved: HashSet::new() }
    }

    /// `name` is a slice of the text. Its first definition decides its new name.
    pub fn define(&mut self, name: &'t str, scheme: Scheme, stem: &'t str) {
        self.mentions.push(Mention { at: span(self.text, name), scheme, stem, defines: true });
    }

    /// `name` is a slice of the text. `stem` counts only if nothing defines the name.
    pub fn refer(&mut self, name: &'t str, scheme: Scheme, stem: &'t str) {
        self.mentions.push(Mention { at: span(self.text, name), scheme, stem, defines: false });
    }

    /// Keeps a name that stays as it is from being given to another.
    pub fn reserve(&mut self, name: &'t str) {
        self.reserved.insert(name);
    }

    pub fn finish(mut self) -> String {
        self.mentions.sort_by_key(|mention| mention.at.start);
        let names = self.new_names();
        let mut renamed = String::with_capacity(self.text.len() * 5 / 4);
        let mut copied = 0;
        for Mention { at, scheme, .. } in &self.mentions {
            if at.start >= copied {
                renamed.push_str(&self.text[copied..at.start]);
                renamed.push_str(&names[&(scheme.family, &self.text[at.clone()])]);
                copied = at.end;
            }
        }
        renamed + &self.text[copied..]
    }

    fn new_names(&self) -> HashMap<(char, &'t str), String> {
        let mut names = HashMap::new();
        let mut ordinals: HashMap<(char, &str), u32> = HashMap::new();
        let definitions = self.mentions.iter().filter(|mention| mention.defines);
        for Mention { at, scheme, stem, .. } in definitions.chain(&self.mentions) {
            names.entry((scheme.family, &self.text[at.clone()])).or_insert_with(|| {
                let ordinal = ordinals.entry((scheme.family, stem)).or_default();
                loop {
                    *ordinal += 1;
                    let name = format!("{}{stem}{}{ordinal}", scheme.prefix, scheme.glue);
                    if !self.reserved.contains(name.as_str()) {
                        break name;
                    }
                }
            });
        }
        names
    }
}

/// A run of name characters, with its surroundings in the line.
pub struct Word<'t> {
    pub before: &'t str,
    pub text: &'t str,
    pub after: &'t str,
}

/// The words of a line that are outside double quotes. `extra` are name characters too.
pub fn words<'t>(line: &'t str, extra: &'static [u8]) -> impl Iterator<Item = Word<'t>> {
    let in_name = move |byte: &u8| {
        byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii() || extra.contains(byte)
    };
    let bytes = line.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        while !in_name(bytes.get(at)?) {
            at += match bytes[at] {
                b'"' => memchr::memchr(b'"', &bytes[at + 1..]).map_or(1, |length| length + 2),
                _ => 1,
            };
        }
        let start = at;
        at += bytes[at..].iter().take_while(|byte| in_name(byte)).count();
        Some(Word { before: &line[..start], text: &line[start..at], after: &line[at..] })
    })
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `word` is `prefix` and then a number.
pub fn is_numbered(word: &str, prefix: &str) -> bool {
    word.strip_prefix(prefix).is_some_and(is_number)
}

/// Whether `word` looks like a pointer into a 64-bit process, rather than like a mask.
pub fn is_address(word: &str) -> bool {
    let Some(digits) = word.strip_prefix("0x") else {
        return false;
    };
    let digits = digits.trim_start_matches('0');
    digits.len() == 12
        && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        && digits.starts_with(['5', '6', '7', 'a', 'f'])
        && !digits.ends_with("fffff")
        && !digits.ends_with("00000000")
}

/// Where `part`, which is a slice of `text`, lies in it.
fn span(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
