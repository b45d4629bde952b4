//! Target selectors: globs over a triple, and the keywords of effective targets.
//!
//! DejaGnu finds out about a keyword by compiling a program. Here it is known or stated, and a test
//! that hangs on any other is unsupported.

use globset::Glob;

use super::tcl;
use crate::config::suite::{SuiteTable, Unsupported};

const MOST_BYTES: usize = 2000;

/// These hold for GCC and clang on 64-bit Linux with glibc.
const PRESENT: &str = "alias alloca c99_runtime double64 double64plus exceptions fenv \
    fenv_exceptions fileio fork fpic global_constructor hard_float indirect_calls indirect_jumps \
    init_priority int128 int32 int32plus label_values large_double large_long_double le \
    longlong64 lp64 lto mmap named_sections nonlocal_goto pie ptr32plus pthread pthread_h \
    return_address scheduling shared signal size20plus size24plus size32plus stdint_types tls \
    tls_native tls_runtime trampolines untyped_assembly unwrapped visibility wchar weak \
    weak_undefined";
const ABSENT: &str = "avr_tiny be freestanding ia32 ilp32 int16 keeps_null_pointer_checks llp64 \
    newlib newlib_nano_io short_enums simulator stack_size uclibc vxworks_kernel x32";
/// `dg-add-options` adds nothing for these there.
const WITHOUT_OPTIONS: [&str; 4] = ["c99_runtime", "ieee", "stack_size", "tls"];

pub struct Machine<'a> {
    suite: &'a SuiteTable,
    triple: String,
}

/// What a `{ target ... xfail ... }` says.
pub struct Selection {
    pub applies: bool,
    pub is_expected_to_fail: bool,
}

impl<'a> Machine<'a> {
    pub fn of(suite: &'a SuiteTable) -> Self {
        Self { suite, triple: suite.triple() }
    }

    pub fn select(&self, clause: Option<&String>) -> Result<Selection, Unsupported> {
        let words = clause.map_or(Some(Vec::new()), |clause| tcl::words(clause));
        let words = words.ok_or_else(|| unreadable("selector"))?;
        let (target, xfail) =
            words.split_at(words.iter().position(|word| word == "xfail").unwrap_or(words.len()));
        let applies = match target {
            [] => true,
            [keyword, selector @ ..] if keyword == "target" => self.is_any(selector)?,
            _ => return Err(unreadable("selector")),
        };
        let is_expected_to_fail = applies && !xfail.is_empty() && self.is_any(&xfail[1..])?;
        Ok(Selection { applies, is_expected_to_fail })
    }

    /// Evaluates a selector that has lost its outer braces.
    pub fn is(&self, selector: &str) -> Result<bool, Unsupported> {
        let words = tcl::words(selector).filter(|_| selector.len() <= MOST_BYTES);
        match &words.ok_or_else(|| unreadable("selector"))?[..] {
            [word] if *word == selector.trim() && word.contains('-') => {
                Ok(matches(word, &self.triple))
            }
            [word] if *word == selector.trim() => self.has(word),
            words => self.is_any(words),
        }
    }

    /// An operand that is not known does no harm where the others settle the answer.
    fn is_any(&self, words: &[String]) -> Result<bool, Unsupported> {
        let settled_by = |decisive: bool, operands: &mut dyn Iterator<Item = &String>| {
            let values: Vec<_> = operands.map(|operand| self.is(operand)).collect();
            if values.contains(&Ok(decisive)) {
                return Ok(decisive);
            }
            values.into_iter().find(Result::is_err).unwrap_or(Ok(!decisive))
        };
        let is_chain = |operator: &str| {
            words.len() % 2 == 1 && words.iter().skip(1).step_by(2).all(|word| word == operator)
        };
        match words {
            [not, operand] if not == "!" => self.is(operand).map(|holds| !holds),
            _ if is_chain("&&") => settled_by(false, &mut words.iter().step_by(2)),
            _ if is_chain("||") => settled_by(true, &mut words.iter().step_by(2)),
            _ if words.iter().any(|word| ["!", "&&", "||"].contains(&&**word)) => {
                Err(unreadable("selector"))
            }
            _ => settled_by(true, &mut words.iter()),
        }
    }

    pub fn has(&self, keyword: &str) -> Result<bool, Unsupported> {
        let lists = |keywords: &str| keywords.split(' ').any(|listed| listed == keyword);
        match self.suite.stated(keyword) {
            Some(stated) => Ok(stated),
            None if keyword == "native" => Ok(self.suite.triple.is_none()),
            None if self.is_usual() && (lists(PRESENT) || lists(ABSENT)) => Ok(lists(PRESENT)),
            None => {
                Err(format!("it depends on `{keyword}`; put that or `!{keyword}` in `features`"))
            }
        }
    }

    pub fn check_needs_no_options(&self, feature: &str) -> Result<(), Unsupported> {
        if self.is_usual() && WITHOUT_OPTIONS.contains(&feature)
            || self.suite.stated(feature).is_some()
        {
            return Ok(());
        }
        Err(format!(
            "it needs the options for `{feature}`; put them in `flags`, and it in `features`"
        ))
    }

    fn is_usual(&self) -> bool {
        ["x86_64-", "aarch64-", "riscv64-"].iter().any(|machine| self.triple.starts_with(machine))
            && self.triple.ends_with("-linux-gnu")
    }
}

pub fn matches(glob: &str, text: &str) -> bool {
    // Making a matcher is slow, and most globs are settled by the text before their first wildcard.
    text.starts_with(glob.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default())
        && Glob::new(glob).is_ok_and(|glob| glob.compile_matcher().is_match(text))
}

pub fn unreadable(what: &str) -> Unsupported {
    format!("its {what} cannot be read")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_is_true_false_or_not_known() {
        let suite = SuiteTable {
            triple: Some("x86_64-pc-linux-gnu".to_owned()),
            features: Some(vec!["!alloca".to_owned()]),
            ..SuiteTable::default()
        };
        for (selector, expected) in [
            ("i?86-*-* x86_64-*-*", Some(true)),
            (r#" "vax-*-*" "#, Some(false)),
            ("! { i?86-*-* x86_64-*-* }", Some(false)),
            ("{ i?86-*-* x86_64-*-* } && ia32", Some(false)),
            ("lp64 && { ! alloca } && int128", Some(true)),
            ("arm*-*-* && arm_neon", Some(false)),
            ("avx2 || lp64", Some(true)),
            ("avx2 && lp64", None),
            ("lp64 && ia32 || le", None),
        ] {
            assert_eq!(Machine::of(&suite).is(selector).ok(), expected, "{selector}");
        }
    }
}
