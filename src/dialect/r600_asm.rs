//! The machine code of Mesa's r600 driver.

use std::io;

use super::machine_code::Programs;
use super::nir::DRIVERS_OWN;
use super::rename::is_number;
use super::sink::Sink;
use super::{Dialect, Ending, Invocation, Parser, PassChoice};

pub struct R600Asm;

#[derive(Default)]
struct Reader {
    programs: Programs,
    /// The next code is of a shader that the driver made for itself, whose TGSI it has printed.
    drivers_own: bool,
}

impl Dialect for R600Asm {
    fn name(&self) -> &str {
        "r600-asm"
    }

    fn dump(&self, call: &mut Invocation, _choice: &PassChoice) {
        call.add_to_list("R600_DEBUG", "vs,tcs,tes,gs,ps,cs");
    }

    fn parser(&self) -> Box<dyn Parser> {
        Box::<Reader>::default()
    }
}

impl Parser for Reader {
    fn line(&mut self, line: &str, sink: &mut Sink) -> bool {
        if line.starts_with("--TGSI--") || line.starts_with(DRIVERS_OWN) {
            self.drivers_own = true;
        } else if line.starts_with("bytecode ") {
            if !std::mem::take(&mut self.drivers_own) {
                self.programs.open(line.trim_end_matches(['-', ' ']), sink);
            }
        } else if self.programs.is_open() && line.starts_with("-----") {
            self.programs.close();
        } else if self.programs.is_open() && is_code(line) {
            self.programs.push(line);
        } else {
            // The title is followed by the shader's number, which is no code.
            if self.programs.is_open() && !line.starts_with("shader ") {
                self.programs.lose(line);
            }
            return false;
        }
        true
    }

    fn finish(&mut self, ending: Ending, sink: &mut Sink) -> io::Result<()> {
        // A run that failed made only a part of its code, which would look like a difference.
        if !ending.failed {
            sink.settle();
            self.programs.finish("r600", is_instruction, sink);
        }
        Ok(())
    }
}

/// An offset, then words of eight hexadecimal digits.
fn is_code(line: &str) -> bool {
    let mut fields = line.split_whitespace();
    fields.next().is_some_and(is_number) && fields.next().is_some_and(is_word)
}

/// A literal constant takes one word, and an instruction at least two.
fn is_instruction(line: &str) -> bool {
    is_code(line) && line.split_whitespace().nth(2).is_some_and(is_word)
}

fn is_word(field: &str) -> bool {
    field.len() == 8 && field.bytes().all(|byte| byte.is_ascii_hexdigit())
}
