//! The command line that GCC and clang share.

use std::path::{Path, PathBuf};

use super::{Call, Compilation, Link, Work};
use crate::dialect::driver::extension;
use crate::dialect::profile::profile;
use crate::key::Key;

const SOURCES: [&str; 11] = ["c", "i", "cc", "cpp", "cxx", "c++", "C", "cp", "ii", "m", "mm"];
const MAKES_NO_CODE: [&str; 8] =
    ["-E", "-S", "-M", "-MM", "-fsyntax-only", "-###", "-", "--precompile"];

/// What an argument is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Source,
    /// It is an object, a library, or another file that is no C.
    Input,
    Output,
    OnlyCompile,
    Language,
    Preprocessor,
    Dependencies,
    Library,
    LibraryFolder,
    Linker,
    /// It steers LLVM or clang's own compiler, and means nothing to another release.
    Internal,
    Other,
}

/// The value of these flags is joined to them, or is the next word.
const WITH_VALUE: [(Part, &[&str]); 9] = [
    (Part::Output, &["-o"]),
    (Part::Language, &["-x"]),
    (
        Part::Preprocessor,
        &["-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"],
    ),
    (Part::Dependencies, &["-MF", "-MT", "-MQ", "-MJ"]),
    (Part::Library, &["-l"]),
    (Part::LibraryFolder, &["-L"]),
    (Part::Linker, &["-Xlinker", "-T", "-u", "-z"]),
    (Part::Internal, &["-mllvm", "-Xclang"]),
    (
        Part::Other,
        &["-target", "--param", "--sysroot", "-isysroot", "-B", "-Xassembler", "-Xpreprocessor"],
    ),
];

/// A flag with its value, or a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Argument {
    pub part: Part,
    pub words: Vec<String>,
}

pub(super) fn parse(args: &[String]) -> Vec<Argument> {
    let (mut parsed, mut args) = (Vec::new(), args.iter());
    while let Some(arg) = args.next() {
        let takes_next = WITH_VALUE.iter().any(|(_, flags)| flags.contains(&arg.as_str()));
        let value = if takes_next { args.next() } else { None };
        let words = std::iter::once(arg).chain(value).cloned().collect();
        parsed.push(Argument { part: part_of(arg), words });
    }
    parsed
}

fn part_of(arg: &str) -> Part {
    let starts = |leads: &[&str]| leads.iter().any(|lead| arg.starts_with(lead));
    match arg {
        _ if !arg.starts_with('-') && SOURCES.contains(&extension(arg)) => Part::Source,
        _ if !arg.starts_with('-') => Part::Input,
        "-c" => Part::OnlyCompile,
        "-undef" => Part::Preprocessor,
        "-shared" | "-static" | "-rdynamic" | "-pie" | "-no-pie" | "-s" => Part::Linker,
        _ if starts(&["-Wl,", "-static-", "-unwindlib"]) => Part::Linker,
        _ if starts(&["-M", "-Wp,-M"]) => Part::Dependencies,
        _ if starts(&["-Wp,"]) => Part::Preprocessor,
        _ => WITH_VALUE.iter().find(|(_, flags)| starts(flags)).map_or(Part::Other, |it| it.0),
    }
}

impl Argument {
    /// Returns the file, or the value of a flag of one letter.
    pub fn value(&self) -> &str {
        match &self.words[..] {
            [word] if word.starts_with('-') => word.get(2..).unwrap_or_default(),
            words => words.last().map_or("", String::as_str),
        }
    }
}

pub(super) fn words(arguments: &[Argument], is_kept: impl Fn(Part) -> bool) -> Vec<String> {
    arguments.iter().filter(|it| is_kept(it.part)).flat_map(|it| it.words.clone()).collect()
}

pub(super) fn work(call: &Call, spare: &Path) -> Option<Work> {
    let arguments = parse(&call.args);
    let all = |part| arguments.iter().filter(move |it| it.part == part);
    let makes_no_code = arguments.iter().any(|it| MAKES_NO_CODE.contains(&&*it.words[0]))
        || all(Part::Language).any(|it| !["c", "c++"].contains(&it.value()));
    let (has_inputs, sources) = (all(Part::Input).count() > 0, Vec::from_iter(all(Part::Source)));
    let output = all(Part::Output).next_back().map(|it| call.path(it.value()));
    let has_odd_source = has_inputs && all(Part::Language).count() > 0 && sources.is_empty();
    if makes_no_code || has_odd_source || output.as_ref().is_some_and(|it| it.starts_with("/dev")) {
        return None;
    }
    if all(Part::OnlyCompile).count() > 0 {
        if has_inputs || output.is_some() && sources.len() > 1 {
            return None;
        }
        let compile = |source: &&Argument| {
            let usual = Path::new(Path::new(source.value()).file_name()?).with_extension("o");
            let others = arguments.iter().filter(|it| it.part != Part::Source || it == source);
            let object = output.clone().unwrap_or_else(|| call.path(usual));
            let args = others.flat_map(|it| it.words.clone()).collect();
            Some(compilation(call.with_args(args), source.value(), object, spare))
        };
        let compilations = sources.iter().map(compile).collect::<Option<_>>()?;
        return Some(Work { compilations, link: None });
    }
    let output = output.unwrap_or_else(|| call.path("a.out"));
    (has_inputs || !sources.is_empty()).then(|| split(call, &arguments, output, spare))
}

/// Compiles each source of a call that also links by itself, and links their objects.
fn split(call: &Call, arguments: &[Argument], output: PathBuf, spare: &Path) -> Work {
    let flags = words(arguments, |part| {
        matches!(part, Part::Language | Part::Preprocessor | Part::Internal | Part::Other)
    });
    let (mut compilations, mut args) = (Vec::new(), Vec::new());
    for argument in arguments {
        match argument.part {
            Part::Source => {
                let source = argument.value();
                let name = Key::of(&(&call.folder, source, &output));
                let object = spare.join(format!("{name}.o"));
                let path = object.display().to_string();
                let own = ["-w", "-c", source, "-o", &path].map(str::to_owned);
                let call = call.with_args([&flags, &own[..]].concat());
                let product = output.clone();
                compilations
                    .push(Compilation { product, ..compilation(call, source, object, spare) });
                args.push(path);
            }
            Part::Language => {}
            _ => args.extend_from_slice(&argument.words),
        }
    }
    // With no source left, clang would warn of unused flags, and a warning may be an error.
    args.extend((!compilations.is_empty()).then(|| "-w".to_owned()));
    Work { compilations, link: Some(Link { call: call.with_args(args), output }) }
}

fn compilation(mut call: Call, source: &str, object: PathBuf, spare: &Path) -> Compilation {
    let flags = words(&parse(&call.args), |part| part == Part::Dependencies);
    let named = flags.iter().enumerate().find_map(|(index, flag)| match flag.as_str() {
        "-MF" => flags.get(index + 1).map(String::as_str),
        _ => ["-MF", "-Wp,-MD,", "-Wp,-MMD,"].iter().find_map(|lead| flag.strip_prefix(lead)),
    });
    let dependency_file = match named {
        Some(file) => call.path(file),
        None if !flags.is_empty() => object.with_extension("d"),
        None => {
            let file = spare.join(format!("{}.d", Key::of(&object)));
            if !["i", "ii"].contains(&extension(source)) {
                call.args.extend(["-MMD".to_owned(), format!("-MF{}", file.display())]);
            }
            file
        }
    };
    Compilation {
        source: call.path(source),
        outputs: vec![object.clone(), dependency_file.clone()],
        dependency_file: Some(dependency_file),
        product: object,
        call,
    }
}

pub(super) fn is_optimised(call: &Call) -> bool {
    call.args.iter().rfind(|arg| arg.starts_with("-O")).is_some_and(|level| level != "-O0")
}

/// A reference object holds machine code, so that a link optimises only the suspect files.
pub(super) fn reference(call: &Call, good: Option<&str>) -> Call {
    let mut args = match good {
        Some(_) => words(&parse(&call.args), |part| part != Part::Internal),
        None => profile!("c").unoptimised(&call.args),
    };
    let needs_link_time = ["-flto", "-fwhole-program", "-fno-fat-lto", "-ffat-lto"];
    args.retain(|arg| !needs_link_time.iter().any(|lead| arg.starts_with(lead)));
    // Other warnings come with other flags, and the build may take them for errors.
    args.push("-w".to_owned());
    Call { program: good.unwrap_or(&call.program).to_owned(), ..call.with_args(args) }
}
