//! Our own `jq` command, which is built on the jaq crates.

mod arguments;

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use jaq_core::data::HasLut;
use jaq_core::load::{self, Arena, Loader};
use jaq_core::{Compiler, Ctx, DataT, Filter, Lut, Vars};
use jaq_json::{Num, Val, read, write};
use jaq_std::input::{self, HasInputs, Inputs, RcIter};

use self::arguments::Arguments;

/// The binary acts as `jq` when it is started under this name.
pub const NAME: &str = "jq";
/// The interpreter offers no `jq` of ours if this variable is `0`.
pub(crate) const ENABLE_VARIABLE: &str = "CRUSH_BUILTIN_JQ";

const BOM: &[u8] = "\u{feff}".as_bytes();

// These exit statuses are the same as jq's.
const BAD_USAGE: u8 = 2;
const BAD_FILTER: u8 = 3;
const NO_OUTPUT: u8 = 4;
const FAILED: u8 = 5;

/// A stream of input values.
type Values = Box<dyn Iterator<Item = io::Result<Val>>>;

/// Tells jaq which types a filter works with.
struct Json;

/// What a running filter can reach: its table of compiled terms, and the inputs that have not been read.
#[derive(Clone)]
struct Data<'a> {
    lut: &'a Lut<Json>,
    inputs: Inputs<'a, Val>,
}

impl DataT for Json {
    type V<'a> = Val;
    type Data<'a> = Data<'a>;
}

impl<'a> HasLut<'a, Json> for Data<'a> {
    fn lut(&self) -> &'a Lut<Json> {
        self.lut
    }
}

impl<'a> HasInputs<'a, Val> for Data<'a> {
    fn inputs(&self) -> Inputs<'a, Val> {
        self.inputs
    }
}

/// Runs `jq` with the arguments that follow the program's name, and returns the exit status.
pub fn main(words: impl Iterator<Item = String>) -> u8 {
    let mut arguments = match Arguments::parse(words) {
        Ok(arguments) => arguments,
        Err(problem) => return report_error(BAD_USAGE, problem),
    };
    if let Some(notice) = arguments.notice {
        return match writeln!(io::stdout(), "{notice}") {
            Ok(()) => 0,
            Err(_) => 1,
        };
    }
    let args = args_variable(&arguments.variables);
    arguments.variables.push(("ARGS".into(), args));
    arguments.variables.push(("ENV".into(), env_variable()));
    let filter = match compile(&arguments) {
        Ok(filter) => filter,
        Err(problem) => return report_error(BAD_FILTER, problem),
    };
    match run(&filter, &arguments) {
        Ok(status) => status,
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => 0,
        Err(error) => report_error(BAD_USAGE, error),
    }
}

/// The value of `$ARGS`, which holds the variables that the command line sets.
fn args_variable(variables: &[(String, Val)]) -> Val {
    let positional = std::iter::empty().collect();
    let named = object(variables.iter().cloned());
    object([("positional".into(), positional), ("named".into(), named)])
}

/// The value of `$ENV`, which holds the environment variables that are valid Unicode.
fn env_variable() -> Val {
    let mut entries = Vec::new();
    for (name, value) in std::env::vars_os() {
        if let Ok(name) = name.into_string()
            && let Ok(value) = value.into_string()
        {
            entries.push((name, value.into()));
        }
    }
    object(entries)
}

fn object(entries: impl IntoIterator<Item = (String, Val)>) -> Val {
    Val::obj(entries.into_iter().map(|(name, value)| (name.into(), value)).collect())
}

/// Prints an error, and returns `status` for the caller to exit with.
fn report_error(status: u8, problem: impl std::fmt::Display) -> u8 {
    let _ = writeln!(io::stderr(), "jq: error: {problem}");
    status
}

/// Compiles the filter with jaq's standard library and our `extra.jq`. The error is the message to print.
fn compile(arguments: &Arguments) -> Result<Filter<Json>, String> {
    let extra = load::parse(include_str!("extra.jq"), |parser| parser.defs()).into_iter().flatten();
    let loader = Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(extra));
    let arena = Arena::default();
    let file = load::File { code: arguments.filter.as_str(), path: () };
    let modules = loader.load(&arena, file).map_err(describe_load_errors)?;
    let names: Vec<_> = arguments.variables.iter().map(|(name, _)| format!("${name}")).collect();
    let reading = input::funs::<Json>().into_vec().into_iter().map(jaq_core::native::run::<Json>);
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()).chain(reading);
    let compiler = Compiler::default().with_funs(functions).with_global_vars(names.iter().map(String::as_str));
    compiler.compile(modules).map_err(describe_undefined_names)
}

fn describe_load_errors(errors: load::Errors<&str, ()>) -> String {
    let expected = |what: &str, found: &str| format!("syntax error: expected {what} at {found:?}");
    let mut messages = Vec::new();
    for (_, error) in errors {
        match error {
            load::Error::Io(all) => messages.extend(all.iter().map(|(name, cause)| format!("{name}: {cause}"))),
            load::Error::Lex(all) => messages.extend(all.iter().map(|(what, found)| expected(what.as_str(), found))),
            load::Error::Parse(all) => messages.extend(all.iter().map(|(what, found)| expected(what.as_str(), found))),
        }
    }
    messages.join("; ")
}

fn describe_undefined_names(errors: jaq_core::compile::Errors<&str, ()>) -> String {
    let mut messages = Vec::new();
    for (_, undefined) in errors {
        for (name, kind) in undefined {
            messages.push(format!("the {} {name} is not defined", kind.as_str()));
        }
    }
    messages.join("; ")
}

/// Runs the filter on each input, prints its outputs, and returns the exit status.
fn run(filter: &Filter<Json>, arguments: &Arguments) -> io::Result<u8> {
    let source = open(&arguments.files)?;
    // Nothing is read before it is asked for, since with -n there may be no input to wait for.
    let values = std::iter::once_with(|| values(source, arguments)).flatten();
    let inputs = RcIter::new(values.map(|value| value.map_err(|error| error.to_string())));
    let inputs: Inputs<'_, Val> = &inputs;
    let variables = Vars::new(arguments.variables.iter().map(|(_, value)| value.clone()));
    let context = Ctx::<Json>::new(Data { lut: &filter.lut, inputs }, variables);
    let filter_inputs: Box<dyn Iterator<Item = _>> =
        if arguments.null_input { Box::new(std::iter::once(Ok(Val::Null))) } else { Box::new(inputs) };

    let mut out = BufWriter::new(io::stdout().lock());
    let mut has_failed = false;
    // With `-e`, the last output decides the status: 1 if it is null or false, and otherwise 0.
    let mut status = NO_OUTPUT;
    for filter_input in filter_inputs {
        let filter_input = match filter_input {
            Ok(filter_input) => filter_input,
            Err(cause) => return Ok(report_error(FAILED, format!("cannot parse the input: {cause}"))),
        };
        for output in filter.id.run((context.clone(), filter_input)) {
            match output.map_err(|exception| exception.get_err()) {
                Ok(value) => {
                    status = matches!(value, Val::Null | Val::Bool(false)).into();
                    print(&mut out, &value, arguments)?;
                }
                Err(Ok(error)) => {
                    report_error(FAILED, error);
                    has_failed = true;
                    break;
                }
                // The filter called `halt`, or raised something else that is not an error.
                Err(Err(other)) => {
                    return Ok(other.get_halt().ok().and_then(|code| code.try_into().ok()).unwrap_or(FAILED));
                }
            }
        }
        out.flush()?;
    }
    if has_failed {
        return Ok(FAILED);
    }
    Ok(if arguments.sets_status { status } else { 0 })
}

/// Opens the files as one stream, as jq does, each without its byte order mark. With no files, it reads stdin.
fn open(files: &[String]) -> io::Result<Box<dyn BufRead>> {
    if files.is_empty() {
        return Ok(Box::new(io::stdin().lock()));
    }
    let mut stream: Box<dyn BufRead> = Box::new(io::empty());
    for name in files {
        let mut file = BufReader::new(open_file(name)?);
        if file.fill_buf()?.starts_with(BOM) {
            file.consume(BOM.len());
        }
        stream = Box::new(stream.chain(file));
    }
    Ok(stream)
}

/// Opens a file, or stdin if its name is `-`.
fn open_file(name: &str) -> io::Result<Box<dyn Read>> {
    if name == "-" {
        return Ok(Box::new(io::stdin()));
    }
    let file = File::open(name).map_err(|error| io::Error::other(format!("cannot read {name}: {error}")))?;
    Ok(Box::new(file))
}

/// Splits the stream into inputs: JSON values or lines of text, one by one or all as one.
fn values(mut source: Box<dyn BufRead>, arguments: &Arguments) -> Values {
    let one = |value| Box::new(std::iter::once(value));
    match (arguments.raw_input, arguments.slurps) {
        (false, false) => Box::new(read::read_many(source)),
        (false, true) => one(read::read_many(source).collect()),
        (true, false) => Box::new(source.split(b'\n').map(|line| line.map(Val::utf8_str))),
        (true, true) => {
            let mut bytes = Vec::new();
            one(source.read_to_end(&mut bytes).map(|_| Val::utf8_str(bytes)))
        }
    }
}

fn print(out: &mut impl Write, value: &Val, arguments: &Arguments) -> io::Result<()> {
    match value {
        Val::TStr(text) | Val::BStr(text) if arguments.raw_output => out.write_all(text)?,
        _ => write::write(out, &arguments.format, 0, &as_jq_prints(value))?,
    }
    if arguments.joins { Ok(()) } else { out.write_all(b"\n") }
}

/// Converts numbers to the form in which jq prints them. jq has one type of number, so it prints a computed 2.0 as 2.
/// It prints NaN, which JSON lacks, as null.
fn as_jq_prints(value: &Val) -> Val {
    match value {
        Val::Num(Num::Float(number)) if number.is_nan() => Val::Null,
        Val::Num(Num::Float(number)) if (*number as isize) as f64 == *number && number.abs() < 1e17 => {
            Val::Num(Num::Int(*number as isize))
        }
        Val::Arr(items) => items.iter().map(as_jq_prints).collect(),
        Val::Obj(entries) => Val::obj(entries.iter().map(|(key, inner)| (key.clone(), as_jq_prints(inner))).collect()),
        other => other.clone(),
    }
}
