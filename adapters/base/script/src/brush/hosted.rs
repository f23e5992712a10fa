//! Runs a script for a [`Host`], which adds builtins of its own and reads the files that the script sources.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use brush_core::builtins::{BoxFuture, CommandExecuteFunc, Registration};
use brush_core::callstack::CallStack;
use brush_core::extensions::{ErrorFormatter, ShellExtensionsImpl};
use brush_core::{
    CommandArg, Error, ErrorKind, ExecutionContext, ExecutionControlFlow, ExecutionParameters, ExecutionResult, Shell,
    ShellExtensions, ShellFd, ShellValue, ShellVariable, openfiles,
};
use brush_parser::ParseError;
use parking_lot::Mutex;

use super::interpreter::{block_on, new_shell};
use super::sourced_files::SourcedFiles;
use crate::{Host, Location, PROBLEM_MARK};

const MAX_FILES: usize = 128;
const MAX_SOURCE_DEPTH: usize = 32;

// This state is global because builtins are plain functions, and task-local values are lost in subshells.
static HOST: OnceLock<Box<dyn Host>> = OnceLock::new();
static FILES: Mutex<SourcedFiles> = Mutex::new(SourcedFiles::new());

/// The exported variables as the host knows them.
static EXPORTED: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
/// The shell itself changes these variables as it runs.
const SHELL_VARIABLES: [&str; 4] = ["_", "OLDPWD", "PWD", "SHLVL"];

type Extensions = ShellExtensionsImpl<Reporter>;
/// The result of a builtin or of a sourced file.
type Outcome = Result<ExecutionResult, Error>;

/// Runs `text` as the file at `path`, with no input and its output discarded. Returns the status with
/// which `exit` or `set -e` cut it short, or else 0.
pub fn run_hosted(path: PathBuf, text: String, builtins: &'static [&str], host: Box<dyn Host>) -> Result<u8, String> {
    HOST.set(host).map_err(|_| "a process runs one script")?;
    block_on(run_script(path, text, builtins)).map_err(|error| error.to_string())
}

async fn run_script(path: PathBuf, text: String, builtins: &'static [&str]) -> Result<u8, Error> {
    let mut shell: Shell<Extensions> = new_shell(&path.to_string_lossy()).await?;
    for name in builtins {
        register(&mut shell, name, call_host);
    }
    for name in ["source", "."] {
        register(&mut shell, name, source);
    }
    let sources = ShellValue::Dynamic { getter: |shell| source_names(shell.call_stack()), setter: |_| () };
    shell.set_env_global("BASH_SOURCE", ShellVariable::new(sources))?;
    for descriptor in [0, 1] {
        shell.open_files_mut().set_fd(descriptor, openfiles::null()?);
    }
    let params = shell.default_exec_params();
    *EXPORTED.lock() = exported_variables(&shell);
    let end = Location { file: path.clone(), line: text.lines().count() };
    let result = run_text(&mut shell, params, path, text, Vec::new()).await?;
    shell.on_exit().await?;
    report_exports(&shell, &end);
    match result.next_control_flow {
        ExecutionControlFlow::ExitShell => Ok(result.exit_code.into()),
        _ => Ok(0),
    }
}

fn register(shell: &mut Shell<Extensions>, name: &str, execute_func: CommandExecuteFunc<Extensions>) {
    let builtin = Registration {
        execute_func,
        content_func: |name, _, _| Ok(format!("{name}\n")),
        disabled: false,
        special_builtin: false,
        declaration_builtin: false,
    };
    shell.register_builtin(name, builtin);
}

fn exported_variables(shell: &Shell<Extensions>) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for (name, variable) in shell.env().iter_exported() {
        if let ShellValue::String(value) = variable.value()
            && !SHELL_VARIABLES.contains(&name.as_str())
        {
            variables.insert(name.clone(), value.clone());
        }
    }
    variables
}

/// Tells the host of the exported variables that have changed since it was last told.
fn report_exports(shell: &Shell<Extensions>, at: &Location) {
    let now = exported_variables(shell);
    let before = std::mem::replace(&mut *EXPORTED.lock(), now.clone());
    for (name, value) in now.iter().filter(|(name, value)| before.get(*name) != Some(value)) {
        host().export(at, name, value);
    }
}

fn host() -> &'static dyn Host {
    &**HOST.get().expect("it is set before any script runs")
}

/// The builtin behind each of the host's commands.
fn call_host(context: ExecutionContext<'_, Extensions>, words: Vec<CommandArg>) -> BoxFuture<'_, Outcome> {
    Box::pin(async move {
        let words: Vec<_> = words.iter().map(ToString::to_string).collect();
        let at = location(context.shell.call_stack());
        // Exports are reported before each call, so that of two assignments to one variable the later wins.
        if !context.shell.is_subshell() {
            report_exports(context.shell, &at);
        }
        let printed = host().call(&at, &words);
        context.stdout().write_all(printed.as_bytes())?;
        Ok(ExecutionResult::success())
    })
}

/// Replaces the `source` builtin with one that asks the host for the file, and limits how many files are sourced.
fn source(context: ExecutionContext<'_, Extensions>, words: Vec<CommandArg>) -> BoxFuture<'_, Outcome> {
    Box::pin(async move {
        let at = location(context.shell.call_stack());
        let mut words = words.iter().skip(1).map(ToString::to_string).skip_while(|word| word == "--");
        let Some(name) = words.next() else { host().fail(&at, "source needs a file") };
        let arguments: Vec<_> = words.collect();
        if context.shell.call_stack().script_source_depth() > MAX_SOURCE_DEPTH || FILES.lock().count() >= MAX_FILES {
            let limits = format!("over {MAX_FILES} files are sourced, or over {MAX_SOURCE_DEPTH} inside each other");
            host().fail(&at, &limits);
        }
        let path = context.shell.absolute_path(&name);
        let text = match descriptor_named_by(&name).and_then(|descriptor| context.try_fd(descriptor)) {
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

/// The open file that a path such as `/dev/stdin` or `/dev/fd/63` means. The shell has it, so the host cannot read it.
fn descriptor_named_by(path: &str) -> Option<ShellFd> {
    if path == "/dev/stdin" {
        return Some(0);
    }
    path.strip_prefix("/dev/fd/")?.parse().ok()
}

/// Runs `text` as the content of `file`. It is parsed first, so that nothing runs if it has a syntax error.
async fn run_text(
    shell: &mut Shell<Extensions>,
    mut params: ExecutionParameters,
    file: PathBuf,
    text: String,
    arguments: Vec<String>,
) -> Outcome {
    if let Err(error) = shell.parse_string(text.as_str()) {
        fail_with_syntax_error(error, file, &text);
    }
    let number = FILES.lock().add(&file);
    let (alias, _guard) = super::feed::expose_as_path(text, number, &mut params)?;
    FILES.lock().set_alias(alias.clone(), file);
    shell.source_script(alias, arguments.into_iter(), &params).await
}

fn fail_with_syntax_error(error: ParseError, file: PathBuf, text: &str) -> ! {
    let last_line = text.trim_end().lines().count().max(1);
    let (line, cause) = match error {
        ParseError::ParsingNear(near) => (near.line, format!("syntax error at column {}", near.column)),
        ParseError::ParsingAtEndOfInput => (last_line, "syntax error: the file ends inside a command or block".into()),
        ParseError::Tokenizing { inner, position } => {
            (position.map_or(last_line, |near| near.line), format!("syntax error: {inner}"))
        }
    };
    host().fail(&Location { file, line: line.min(last_line) }, &cause)
}

fn location(stack: &CallStack) -> Location {
    FILES.lock().location(stack)
}

/// The value of `BASH_SOURCE`, with real paths in place of the aliases that the interpreter knows.
fn source_names(stack: &CallStack) -> ShellValue {
    let names = FILES.lock().names_on(stack);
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
