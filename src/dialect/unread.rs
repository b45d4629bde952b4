//! When the lines that no dialect took are too many to be messages, and so are IR that was lost.

use crate::process::secrets;
use crate::text::count;

/// A dump is unread once it has lost one line for this many instructions.
const INSTRUCTIONS_PER_LOST_LINE: usize = 10;
/// Fewer lines than this, in a whole run without one dump, are taken for messages.
const FEWEST_LINES_OF_DUMPS: usize = 10;
const SHOWN_CHARACTERS: usize = 100;

/// Lines of output that no dialect took.
#[derive(Default)]
pub struct Strays {
    lines: usize,
    first: String,
}

impl Strays {
    pub fn push(&mut self, line: &str) {
        if line.trim().is_empty() {
            return;
        }
        if self.lines == 0 {
            self.first = secrets::redact(line).trim().chars().take(SHOWN_CHARACTERS).collect();
        }
        self.lines += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.lines == 0
    }

    /// Says why a dump is unread, if these lines came inside it and are much beside `kept`.
    pub fn inside(&self, ir: &str, instructions: Option<u32>) -> Option<String> {
        let size = instructions.map_or_else(|| ir.lines().count(), |n| n as usize);
        // One line alone is more likely a warning from another thread.
        let is_much = self.lines > 1 && self.lines * INSTRUCTIONS_PER_LOST_LINE > size
            || self.lines > 0 && size == 0;
        is_much.then(|| self.describe())
    }

    /// Says why a trace is unread, if these lines came after the `taken` lines that named passes.
    pub fn in_place_of_dumps(&self, taken: usize) -> Option<String> {
        (taken > 0 && self.lines >= taken.max(FEWEST_LINES_OF_DUMPS))
            .then(|| format!("it found passes and no IR, and {}", self.describe()))
    }

    fn describe(&self) -> String {
        format!("it passed over {}, starting with `{}`", count(self.lines, "line"), self.first)
    }
}

#[cfg(test)]
mod tests {
    use crate::dialect::fuzzing::{dialects, read_trace};

    fn unread(name: &str, output: &str, files: &[(&str, &str)]) -> Option<String> {
        read_trace(&dialects(name, ""), output, files, false).1
    }

    #[test]
    fn every_way_of_losing_ir_is_reported() {
        let nir = "nir_a\nshader: MESA_SHADER_VERTEX\nimpl main {\n|%1 = fneg %0\n}\n";
        let llvm =
            "*** IR Dump After P on f ***\ndefine void @f() {\n\t%1 = a\n\t%2 = b\n  ret\n}\n";
        let glsl =
            "START GLSL optimization a\n(\n[x]\n[y]\n)\nGLSL optimization a: made progress\n";
        let renamed = format!("nir_a\n{}", "new shader line\n".repeat(10));
        let ion = |pass: &str| format!(r#"{{"functions":[{{"name":"f","passes":[{pass}]}}]}}"#);
        for (name, output, file, content, reason) in [
            ("nir", nir, "a", "", "1 line, starting with `|%1 = fneg %0`"),
            ("nir", &renamed, "a", "", "passes and no IR"),
            ("llvm", llvm, "a", "", "after P, it passed over 2 lines"),
            ("glsl-ir", glsl, "a", "", "starting with `[x]`"),
            ("spirv-opt", "; IR before pass a\n  %1 = OpA\n  OpB\n", "a", "", "2 lines"),
            ("mlir", "// -----// IR Dump After A (a) //----- //\n", "a", "", "no operation"),
            ("r600-asm", "bytecode 2 dw\nALU a\nALU b\n-----\n", "a", "", "`ALU a`"),
            ("intel-asm", "Native code for a\nmov.8 a\nmov.8 b\n", "a", "", "`mov.8 a`"),
            ("wasm-opt", "", "byn-1-001-dce.wasm", "\0asm", "could not decode"),
            ("ion", "", "ion.json", &ion(r#"{"name":"GVN","graph":{}}"#), "no instruction"),
            ("ion", "", "ion.json", &ion(r#"{"name":"GVN","mir":7}"#), "could not parse"),
        ] {
            let found = unread(name, output, &[(file, content)]).unwrap_or_default();
            assert!(found.contains(reason), "{name}: {found:?}");
        }
    }

    #[test]
    fn messages_between_dumps_and_one_inside_are_no_loss() {
        let dump = "*** IR Dump After P on f ***\ndefine void @f() {\nwarning: x\n  ret void\n}\n";
        assert_eq!(unread("llvm", &(dump.to_owned() + &"warning: y\n".repeat(30)), &[]), None);
    }
}
