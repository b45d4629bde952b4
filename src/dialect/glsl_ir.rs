//! Mesa's GLSL IR, as the optimisation loop prints it once `GLSL_PASS_DUMP` turns its switch on.

use std::collections::HashSet;

use super::nir::rename_namesakes;
use super::rename::words;
use super::sink::{Dump, Sink, Text, push_line, tidy};
use super::{Diagnosis, Dialect, Invocation, Parser, PassChoice, Validation, before};
use crate::model::Kind;

pub struct GlslIr;

struct Reader {
    /// The IR since the running pass started. Absent between passes.
    body: Option<String>,
    /// The shader dumped last. A pass that prints no dump is taken to have run on it.
    unit: &'static str,
}

impl Dialect for GlslIr {
    fn name(&self) -> &str {
        "glsl-ir"
    }

    fn validate(&self, call: &mut Invocation, _validation: Validation) {
        call.env.entry("GLSL_VALIDATE".to_owned()).or_insert_with(|| "true".to_owned());
    }

    fn passes_are_functions(&self) -> bool {
        true
    }

    fn dump(&self, call: &mut Invocation, _choice: &PassChoice) {
        call.env.insert("GLSL_PASS_DUMP".to_owned(), "1".to_owned());
    }

    fn diagnose(&self, output: &str) -> Option<Diagnosis> {
        let complaint =
            output.lines().find(|line| line.starts_with("ir_") && line.contains(" @ 0x"))?;
        let words = complaint.split(' ').filter(|word| *word != "@" && !word.starts_with("0x"));
        Some(Diagnosis::new(Kind::InvalidIr, Some(&words.collect::<Vec<_>>().join(" ")), None))
    }

    fn prerequisite(&self) -> Option<&'static str> {
        Some("`glsl-ir` needs a Mesa with passwatch's ci/mesa/glsl-pass-dump.patch")
    }

    fn parser(&self) -> Box<dyn Parser> {
        Box::new(Reader { body: None, unit: "glsl" })
    }
}

impl Parser for Reader {
    fn line(&mut self, line: &str, sink: &mut Sink) -> bool {
        if let Some(pass) = line.strip_prefix("START GLSL optimization ") {
            sink.begin(pass, self.unit);
            self.body = Some(String::new());
        } else if let Some(verdict) = line.strip_prefix("GLSL optimization ") {
            match self.body.take().filter(|body| body.starts_with('(')) {
                Some(body) => {
                    sink.end();
                    self.unit = unit_of(&body);
                    let pass = before(verdict, ": ");
                    sink.dump(Dump { pass, unit: self.unit, raw: &body }, normalise);
                }
                None => sink.settle(),
            }
        } else {
            let is_ir = line.trim_start().starts_with(['(', ')']) || is_jump(line);
            let Some(body) = self.body.as_mut().filter(|_| is_ir) else {
                return false;
            };
            push_line(body, line);
        }
        true
    }

    fn is_inside_dump(&self) -> bool {
        self.body.is_some()
    }
}

/// The only instructions that are printed without brackets.
fn is_jump(line: &str) -> bool {
    ["break", "continue"].contains(&line.trim())
}

/// A dump does not name its stage, but its variables give it away.
fn unit_of(body: &str) -> &'static str {
    const SIGNS: [(&str, &str); 7] = [
        (" gl_Frag", "glsl fragment"),
        ("(emit-vertex", "glsl geometry"),
        (" gl_TessCoord)", "glsl tess_eval"),
        (" gl_TessLevelOuter)", "glsl tess_ctrl"),
        (" gl_Position)", "glsl vertex"),
        ("InvocationID)", "glsl compute"),
        ("shader_out", "glsl fragment"),
    ];
    SIGNS.iter().find(|(sign, _)| body.contains(sign)).map_or("glsl compute", |(_, unit)| unit)
}

/// Leaves out the hundred built-in variables that the shader never mentions.
fn normalise(raw: &str) -> Text {
    let built_in = |line| words(line, b"@").map(|word| word.text).filter(|w| w.starts_with("gl_"));
    let is_global = |line: &str| line.starts_with("(declare ");
    let used: HashSet<_> = raw.lines().filter(|line| !is_global(line)).flat_map(built_in).collect();
    let kept = raw.lines().filter(|line| {
        !is_global(line) || built_in(line).last().is_none_or(|name| used.contains(name))
    });
    let ir = rename_namesakes(&tidy(kept));
    let operations = ["(assign ", "(expression ", "(call ", "(if ", "(loop ", "(discard"];
    let count: usize = operations.iter().map(|operation| ir.matches(operation).count()).sum();
    Text { instructions: u32::try_from(count).ok(), ir }
}
