//! `jq`, on jaq.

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

const BAD_USAGE: u8 = 2;
const BAD_FILTER: u8 = 3;
const NO_OUTPUT: u8 = 4;
const FAILED: u8 = 5;

type Values = Box<dyn Iterator<Item = io::Result<Val>>>;

struct Json;

#[derive(Clone)]
struct Data<'a>(&'a Lut<Json>, Inputs<'a, Val>);

impl DataT for Json {
    type V<'a> = Val;
    type Data<'a> = Data<'a>;
}

impl<'a> HasLut<'a, Json> for Data<'a> {
    fn lut(&self) -> &'a Lut<Json> {
        self.0
    }
}

impl<'a> HasInputs<'a, Val> for Data<'a> {
    fn inputs(&self) -> Inputs<'a, Val> {
        self.1
    }
}

/// Runs with the arguments after the program's name, and returns the status.
pub fn main(words: impl Iterator<Item = String>) -> u8 {
    let mut arguments = match Arguments::parse(words) {
        Ok(arguments) => arguments,
        Err(problem) => return report_error(BAD_USAGE, problem),
    };
    if let Some(notice) = arguments.notice {
        return writeln!(io::stdout(), "{notice}").is_err().into();
    }
    let named = object(arguments.variables.iter().cloned());
    let all = object([("positional".into(), std::iter::empty().collect()), ("named".into(), named)]);
    let env =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let env = object(env.map(|(name, value)| (name, value.into())));
    arguments.variables.extend([("ARGS".into(), all), ("ENV".into(), env)]);
    match compile(&arguments).map(|filter| run(&filter, &arguments)) {
        Ok(Ok(status)) => status,
        Ok(Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => 0,
        Ok(Err(error)) => report_error(BAD_USAGE, error),
        Err(problem) => report_error(BAD_FILTER, problem),
    }
}

fn object(entries: impl IntoIterator<Item = (String, Val)>) -> Val {
    Val::obj(entries.into_iter().map(|(name, value)| (name.into(), value)).collect())
}

fn report_error(status: u8, problem: impl std::fmt::Display) -> u8 {
    let _ = writeln!(io::stderr(), "jq: error: {problem}");
    status
}

fn compile(arguments: &Arguments) -> Result<Filter<Json>, String> {
    let extra = load::parse(include_str!("extra.jq"), |parser| parser.defs()).into_iter().flatten();
    let loader = Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(extra));
    let arena = Arena::default();
    let modules = loader.load(&arena, load::File { code: arguments.filter.as_str(), path: () }).map_err(|errors| {
        let expected = |what: &str, found: &str| format!("syntax error: expected {what} at {found:?}");
        let described = errors.into_iter().flat_map(|(_, error)| match error {
            load::Error::Io(all) => all.into_iter().map(|(name, cause)| format!("{name}: {cause}")).collect::<Vec<_>>(),
            load::Error::Lex(all) => all.into_iter().map(|(what, found)| expected(what.as_str(), found)).collect(),
            load::Error::Parse(all) => all.into_iter().map(|(what, found)| expected(what.as_str(), found)).collect(),
        });
        described.collect::<Vec<_>>().join("; ")
    })?;
    let names: Vec<_> = arguments.variables.iter().map(|(name, _)| format!("${name}")).collect();
    let reading = input::funs::<Json>().into_vec().into_iter().map(jaq_core::native::run::<Json>);
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()).chain(reading);
    let compiler = Compiler::default().with_funs(functions).with_global_vars(names.iter().map(String::as_str));
    compiler.compile(modules).map_err(|errors| {
        let undefined = errors.into_iter().flat_map(|(_, all)| all);
        undefined
            .map(|(name, kind)| format!("the {} {name} is not defined", kind.as_str()))
            .collect::<Vec<_>>()
            .join("; ")
    })
}

fn run(filter: &Filter<Json>, arguments: &Arguments) -> io::Result<u8> {
    let source = open(&arguments.files)?;
    // Nothing is read before it is asked for, since with -n there may be no input to wait for.
    let values = std::iter::once_with(|| values(source, arguments)).flatten();
    let inputs = RcIter::new(values.map(|value| value.map_err(|error| error.to_string())));
    let inputs: Inputs<'_, Val> = &inputs;
    let variables = Vars::new(arguments.variables.iter().map(|(_, value)| value.clone()));
    let context = Ctx::<Json>::new(Data(&filter.lut, inputs), variables);
    let filter_inputs: Box<dyn Iterator<Item = _>> =
        if arguments.null_input { Box::new(std::iter::once(Ok(Val::Null))) } else { Box::new(inputs) };

    let mut out = BufWriter::new(io::stdout().lock());
    let (mut has_failed, mut status) = (false, NO_OUTPUT);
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
                Err(Err(other)) => {
                    return Ok(other.get_halt().ok().and_then(|code| code.try_into().ok()).unwrap_or(FAILED));
                }
            }
        }
        out.flush()?;
    }
    Ok(if has_failed {
        FAILED
    } else if arguments.sets_status {
        status
    } else {
        0
    })
}

/// The files as one stream, as jq reads them, each without its byte order mark.
fn open(files: &[String]) -> io::Result<Box<dyn BufRead>> {
    if files.is_empty() {
        return Ok(Box::new(io::stdin().lock()));
    }
    files.iter().try_fold(Box::new(io::empty()) as Box<dyn BufRead>, |earlier, name| {
        let unreadable = |error| io::Error::other(format!("cannot read {name}: {error}"));
        let mut file = BufReader::<Box<dyn Read>>::new(if name == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(name).map_err(unreadable)?)
        });
        if file.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
            file.consume(3);
        }
        Ok(Box::new(earlier.chain(file)) as _)
    })
}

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

/// jq has one type of number, so it prints a computed 2.0 as 2. It prints NaN, which JSON lacks, as null.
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
