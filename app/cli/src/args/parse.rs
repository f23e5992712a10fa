//! Parses the command line, and checks the rules between flags that clap cannot express.

use std::ffi::OsString;
use std::io::{self, Write};
use std::mem;

use clap::builder::BoolishValueParser;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, Command, CommandFactory, FromArgMatches, ValueEnum};
use crush_domain::failure::Failure;
use crush_domain::prompt_files::PromptName;
use crush_domain::worktree;
use crush_headless::Report;

use super::cli::{Cli, Subcommand};
use super::common::{GlobalArgs, StartArgs};
use super::run::{RunArgs, RunFormat};

/// Parses the arguments of the process. It exits after printing a usage error, the help or the version.
pub(crate) fn parse_or_exit() -> Cli {
    let arguments: Vec<_> = std::env::args_os().collect();
    let error = match parse(&arguments) {
        Ok(cli) => return cli,
        Err(error) => redact_urls(error),
    };
    // Clap also reports the help and the version as errors, but prints those on stdout.
    if error.use_stderr() && requested_format(&arguments) != RunFormat::Text {
        print_json_result(&error);
    }
    error.exit()
}

fn parse(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    let mut command = Cli::command().args_override_self(true);
    // Values on switches clutter the help, so they are allowed only if the command line may hold one.
    if arguments.iter().any(|argument| is_flag_with_value(argument.as_encoded_bytes())) {
        command = allow_switch_values(command);
    }
    let mut cli = Cli::from_arg_matches(&command.try_get_matches_from_mut(arguments)?)?;
    check_global_flags(&cli, &mut command)?;
    move_start_flags(&mut cli, &mut command)?;
    match &cli.command {
        Some(Subcommand::Run(run)) => {
            check_start_flags(&run.start, &mut command)?;
            check_race_flags(run, &cli.global, &mut command)?;
        }
        Some(Subcommand::Agents(agents)) if agents.format.json && agents.action.is_some() => {
            return Err(command.error(ErrorKind::ArgumentConflict, "--json is for `crush agents` alone"));
        }
        _ => check_start_flags(&cli.start, &mut command)?,
    }
    Ok(cli)
}

fn check_global_flags(cli: &Cli, command: &mut Command) -> Result<(), clap::Error> {
    let texts = cli.prompt.iter().filter(|value| PromptName::split_flag(value).is_none()).count();
    let takes_files = matches!(cli.command, None | Some(Subcommand::Run(_)));
    if (texts > 0 && cli.command.is_some()) || (!cli.prompt.is_empty() && !takes_files) {
        return Err(command.error(ErrorKind::ArgumentConflict, "--prompt is for `crush` alone"));
    }
    if texts > 1 {
        return Err(command.error(ErrorKind::ArgumentConflict, "give --prompt only one text to send"));
    }
    let takes_host = matches!(cli.command, None | Some(Subcommand::Run(_) | Subcommand::Serve(_)));
    if cli.global.host.is_some() && !takes_host {
        let message = "--host is for `crush`, `crush run` and `crush serve` only";
        return Err(command.error(ErrorKind::ArgumentConflict, message));
    }
    if cli.global.insecure_http && cli.global.host.is_none() {
        return Err(command.error(ErrorKind::MissingRequiredArgument, "--insecure-http is for a --host"));
    }
    Ok(())
}

/// Hands the flags that came before a subcommand to that subcommand, as in `crush --yolo run`.
fn move_start_flags(cli: &mut Cli, command: &mut Command) -> Result<(), clap::Error> {
    match &mut cli.command {
        None => {}
        Some(Subcommand::Run(run)) => {
            run.start.merge_earlier(mem::take(&mut cli.start));
            run.prompt_files.splice(..0, mem::take(&mut cli.prompt));
            recover_prompt_from_worktree_name(run);
        }
        Some(Subcommand::Acp(permissions)) if cli.start.has_no_session_flags() => {
            permissions.merge_earlier(mem::take(&mut cli.start.permissions));
        }
        Some(_) if cli.start == StartArgs::default() => {}
        Some(_) => {
            let message = "this command does not take that flag, which is for `crush` and `crush run`";
            return Err(command.error(ErrorKind::ArgumentConflict, message));
        }
    }
    Ok(())
}

/// The name after `--worktree` is optional, so clap takes a prompt that follows the flag for the name. A name has no
/// white space, which tells the two apart.
fn recover_prompt_from_worktree_name(run: &mut RunArgs) {
    if let Some(name) = &mut run.start.worktree
        && let Some(prompt) = name.take_if(|name| name.contains(char::is_whitespace))
    {
        run.prompt.insert(0, prompt);
    }
}

fn check_start_flags(start: &StartArgs, command: &mut Command) -> Result<(), clap::Error> {
    if start.session.is_some() && start.continue_latest {
        return Err(command.error(ErrorKind::ArgumentConflict, "--session and --continue cannot be used together"));
    }
    if let Some(Some(name)) = &start.worktree
        && let Err(problem) = worktree::check_name(name)
    {
        return Err(command.error(ErrorKind::InvalidValue, problem));
    }
    Ok(())
}

fn check_race_flags(run: &RunArgs, global: &GlobalArgs, command: &mut Command) -> Result<(), clap::Error> {
    if run.race.is_some() && (!run.start.has_no_session_flags() || run.start.permissions.plan || global.host.is_some())
    {
        let message = "--race makes its own sessions and worktrees, and cannot be used with --session, --continue, \
            --worktree, --plan or --host";
        return Err(command.error(ErrorKind::ArgumentConflict, message));
    }
    Ok(())
}

fn is_flag_with_value(argument: &[u8]) -> bool {
    argument.starts_with(b"-") && argument.contains(&b'=')
}

/// Lets a switch be written as `--quiet=false`, which scripts for Go Crush may do.
fn allow_switch_values(command: Command) -> Command {
    let allow_value = |arg: Arg| match arg.get_action() {
        ArgAction::SetTrue => arg.num_args(0..=1).require_equals(true).value_parser(BoolishValueParser::new()),
        _ => arg,
    };
    command.mut_args(allow_value).mut_subcommands(allow_switch_values)
}

/// Cuts URLs in the error down to their scheme. Clap quotes a misplaced argument, which may be a database URL with its
/// password.
fn redact_urls(mut error: clap::Error) -> clap::Error {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand] {
        if let Some(ContextValue::String(quoted)) = error.get(kind)
            && let Some((scheme, _)) = quoted.split_once("://")
        {
            error.insert(kind, ContextValue::String(format!("{scheme}://…")));
            error.remove(ContextKind::Suggested);
        }
    }
    error
}

/// Finds the value of `--output-format` in a command line that could not be parsed.
fn requested_format(arguments: &[OsString]) -> RunFormat {
    let texts = arguments.iter().filter_map(|argument| argument.to_str());
    let words: Vec<_> = texts.flat_map(|text| text.splitn(2, '=')).collect();
    let Some(flag_and_value) = words.windows(2).rfind(|pair| pair[0] == "--output-format") else {
        return RunFormat::Text;
    };
    let ignore_case = true;
    RunFormat::from_str(flag_and_value[1], ignore_case).unwrap_or(RunFormat::Text)
}

/// Prints a usage error as the result of a run, since a script that asked for JSON expects one in every case.
fn print_json_result(error: &clap::Error) {
    let text = error.to_string();
    let first_paragraph = text.split("\n\n").next().unwrap_or_default();
    let failure = Failure::new(first_paragraph.trim_start_matches("error: "));
    // If the write fails, the error on stderr and the exit code still tell what happened.
    let _ = io::stdout().write_all(Report::usage_error_line(failure).as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_line(line: &str) -> Result<Cli, clap::Error> {
        let arguments: Vec<_> = line.split(' ').map(OsString::from).collect();
        parse(&arguments)
    }

    #[test]
    fn flags_go_anywhere_and_switches_take_a_value() {
        let cli = parse_line("crush -y --allow edit r fix -qC it --verbose=false --allow=ls -d -- --now").unwrap();
        let Some(Subcommand::Run(run)) = cli.command else { panic!("not a run") };
        assert_eq!(run.prompt, ["fix", "it", "--now"]);
        assert_eq!(run.start.permissions.allow, ["ls", "edit"]);
        assert!(cli.global.debug);
        assert!(run.start.permissions.yolo);
        assert!(run.start.continue_latest);
        assert!(run.quiet);
        assert!(!run.verbose);
    }

    #[test]
    fn misuse_is_a_usage_error() {
        for line in ["crush fix", "crush -C run -s a x", "crush --yolo trust", "crush run --allow bash( x"] {
            assert_eq!(parse_line(line).unwrap_err().exit_code(), 2, "{line}");
        }
    }
}
