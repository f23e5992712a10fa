//! Running a script that has builtins of its host's, and whose files the host reads.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use brush_core::builtins::{BoxFuture, CommandExecuteFunc, Registration};
use brush_core::callstack::{CallStack, Frame};
use brush_core::extensions::{ErrorFormatter, ShellExtensionsImpl};
use brush_core::{
    CommandArg, Error, ErrorKind, ExecutionContext, ExecutionControlFlow, ExecutionParameters, ExecutionResult, Shell,
    ShellExtensions, ShellValue, ShellVariable, openfiles,
};
use brush_parser::ParseError;

use super::interpreter::{block_on, new_shell};
use crate::{Host, Location, PROBLEM_MARK};

const MAX_FILES: usize = 128;
const MAX_SOURCE_DEPTH: usize = 32;

// Builtins are plain functions, and task-locals are lost in subshells.
static HOST: OnceLock<Box<dyn Host>> = OnceLock::new();
static FILES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
/// The file that each path given to the interpreter stands for.
static STAND_INS: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());

type Extensions = ShellExtensionsImpl<Reporter>;
type Outcome = Result<ExecutionResult, Error>;

/// Runs `text` as the file at `path`, with no input and its output discarded. Returns the status with
/// which `exit` or `set -e` cut it short, or else 0.
pub fn run_hosted(path: PathBuf, text: String, builtins: &'static [&str], host: Box<dyn Host>) -> Result<u8, String> {
    HOST.set(host).map_err(|_| "a process runs one script")?;
    let run = async move {
        let mut shell: Shell<Extensions> = new_shell(&path.to_string_lossy()).await?;
        let mut register = |name: &str, execute_func: CommandExecuteFunc<Extensions>| {
            let builtin = Registration {
                execute_func,
                content_func: |name, _, _| Ok(format!("{name}\n")),
                disabled: false,
                special_builtin: false,
                declaration_builtin: false,
            };
            shell.register_builtin(name, builtin);
        };
        builtins.iter().for_each(|name| register(name, call_host));
        ["source", "."].iter().for_each(|name| register(name, source));
        let sources = ShellValue::Dynamic { getter: |shell| source_names(shell.call_stack()), setter: |_| () };
        shell.set_env_global("BASH_SOURCE", ShellVariable::new(sources))?;
        for descriptor in [0, 1] {
            shell.open_files_mut().set_fd(descriptor, openfiles::null()?);
        }
        let params = shell.default_exec_params();
        let result = run_text(&mut shell, params, path, text, Vec::new()).await?;
        shell.on_exit().await?;
        Ok(if matches!(result.next_control_flow, ExecutionControlFlow::ExitShell) {
            result.exit_code.into()
        } else {
            0
        })
    };
    block_on(run).map_err(|error| error.to_string())
}

fn host() -> &'static dyn Host {
    &**HOST.get().expect("it is set before any script runs")
}

fn files() -> MutexGuard<'static, Vec<PathBuf>> {
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn call_host(context: ExecutionContext<'_, Extensions>, words: Vec<CommandArg>) -> BoxFuture<'_, Outcome> {
    Box::pin(async move {
        let words: Vec<_> = words.iter().map(ToString::to_string).collect();
        let printed = host().call(&location(context.shell.call_stack()), &words);
        context.stdout().write_all(printed.as_bytes())?;
        Ok(ExecutionResult::success())
    })
}

fn source(context: ExecutionContext<'_, Extensions>, words: Vec<CommandArg>) -> BoxFuture<'_, Outcome> {
    Box::pin(async move {
        let at = location(context.shell.call_stack());
        let mut words = words.iter().skip(1).map(ToString::to_string).skip_while(|word| word == "--");
        let Some(name) = words.next() else { host().fail(&at, "source needs a file") };
        let arguments: Vec<_> = words.collect();
        if context.shell.call_stack().script_source_depth() > MAX_SOURCE_DEPTH || files().len() >= MAX_FILES {
            let limits = format!("over {MAX_FILES} files are sourced, or over {MAX_SOURCE_DEPTH} inside each other");
            host().fail(&at, &limits);
        }
        let descriptor = name.strip_prefix("/dev/fd/").or((name == "/dev/stdin").then_some("0"));
        let path = context.shell.absolute_path(&name);
        let text = match descriptor.and_then(|number| context.try_fd(number.parse().ok()?)) {
            Some(stream) => {
                tokio::task::spawn_blocking(|| io::read_to_string(stream)).await?.map_err(|error| error.to_string())
            }
            None => host().read(&path),
        };
        match text {
            Ok(text) => run_text(context.shell, context.params, path, text, arguments).await,
            Err(cause) => {
                writeln!(context.stderr(), "{PROBLEM_MARK}{at}: source: {cause}")?;
                Ok(ExecutionResult::new(1))
            }
        }
    })
}

async fn run_text(
    shell: &mut Shell<Extensions>,
    mut params: ExecutionParameters,
    file: PathBuf,
    text: String,
    arguments: Vec<String>,
) -> Outcome {
    if let Err(error) = shell.parse_string(text.as_str()) {
        let last = text.trim_end().lines().count().max(1);
        let (line, cause) = match error {
            ParseError::ParsingNear(near) => (near.line, format!("syntax error at column {}", near.column)),
            ParseError::ParsingAtEndOfInput => (last, "syntax error: the file ends inside a command or block".into()),
            ParseError::Tokenizing { inner, position } => {
                (position.map_or(last, |near| near.line), format!("syntax error: {inner}"))
            }
        };
        host().fail(&Location { file, line: line.min(last) }, &cause);
    }
    let number = {
        let mut files = files();
        files.iter().position(|known| *known == file).unwrap_or_else(|| {
            files.push(file.clone());
            files.len() - 1
        })
    };
    let (stand_in, _source) = super::feed::expose_as_path(text, number, &mut params)?;
    STAND_INS.lock().unwrap_or_else(PoisonError::into_inner).insert(stand_in.clone(), file);
    shell.source_script(stand_in, arguments.into_iter(), &params).await
}

fn file_of(frame: &Frame) -> Option<PathBuf> {
    STAND_INS.lock().unwrap_or_else(PoisonError::into_inner).get(&frame.source_info.source).cloned()
}

fn location(stack: &CallStack) -> Location {
    let found = stack.iter().find_map(|frame| Some(Location { file: file_of(frame)?, line: frame.current_line()? }));
    found.unwrap_or_else(|| Location { file: files().first().cloned().unwrap_or_default(), line: 1 })
}

fn source_names(stack: &CallStack) -> ShellValue {
    let names: Vec<_> = stack.iter().filter_map(file_of).map(|file| file.to_string_lossy().into_owned()).collect();
    ShellValue::indexed_array_from_strings(names)
}

/// Hands the errors that would end the script to the host, and marks the others.
#[derive(Clone, Default)]
struct Reporter;

impl ErrorFormatter for Reporter {
    fn format_error(&self, error: &Error, shell: &Shell<impl ShellExtensions>) -> String {
        let at = location(shell.call_stack());
        match error.kind() {
            ErrorKind::ParseError(..) => host().fail(&at, "syntax error in a substitution or eval"),
            ErrorKind::MaxFunctionCallDepthExceeded => host().fail(&at, "functions call each other without end"),
            _ if error.is_fatal() && !shell.is_subshell() => host().fail(&at, &error.to_string()),
            _ => format!("{PROBLEM_MARK}{at}: {error}\n"),
        }
    }
}
