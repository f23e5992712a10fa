//! The flags of `crush run`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use crush_domain::prompt_files::PromptName;
use crush_domain::race;
use crush_headless::OutputFormat;

use super::common::StartArgs;

#[derive(Debug, Default, Args)]
pub(crate) struct RunArgs {
    /// What to ask. Piped input goes before it
    pub prompt: Vec<String>,
    /// Use this model, as MODEL or PROVIDER/MODEL
    #[arg(short, long)]
    pub model: Option<String>,
    /// Start the turn in the background, print the session's id and exit; see `crush agents`
    #[arg(long = "bg", visible_alias = "background")]
    pub is_background: bool,
    /// Give the prompt to each of these models, in worktrees of their own, and let verify-command pick the winner
    #[arg(long, value_name = "MODEL,MODEL", value_parser = parse_race)]
    #[arg(conflicts_with_all = ["is_background", "model", "small_model", "output_schema", "reasoning_effort"])]
    pub race: Option<RaceModels>,
    /// Apply the winner's work to your files
    #[arg(long, requires = "race")]
    pub apply: bool,
    /// Use this model for the title
    #[arg(long, value_name = "MODEL")]
    pub small_model: Option<String>,
    /// How hard the model reasons, as one of the levels that it has
    #[arg(long, value_name = "LEVEL")]
    pub reasoning_effort: Option<String>,
    /// Do not report tool activity on stderr
    #[arg(short, long)]
    pub quiet: bool,
    /// Log to stderr instead of the log file
    #[arg(short, long)]
    pub verbose: bool,
    /// Do not read piped input
    #[arg(long)]
    pub no_stdin: bool,
    /// Send a text file or an image with the prompt; repeatable
    #[arg(short = 'f', long, visible_alias = "file", value_name = "FILE")]
    pub attach: Vec<PathBuf>,
    /// What to print on stdout
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    pub output_format: RunFormat,
    /// Answer with JSON that is valid against this JSON Schema
    #[arg(long, value_name = "FILE")]
    pub output_schema: Option<PathBuf>,
    /// Stop after this many model requests, sub-agents' included
    #[arg(long, value_name = "N", value_parser = parse_steps, allow_negative_numbers = true)]
    pub max_steps: Option<u64>,
    /// Stop once this many US dollars are spent
    #[arg(long, value_name = "USD", value_parser = parse_dollars, allow_negative_numbers = true)]
    pub max_cost: Option<f64>,
    /// Use this in place of the agent's rules of conduct
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub system_prompt: Option<String>,
    /// The same, from a file
    #[arg(long, value_name = "FILE", conflicts_with = "system_prompt")]
    pub system_prompt_file: Option<PathBuf>,
    /// Add this to the system prompt; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub append_system_prompt: Vec<String>,
    /// The same, from a file
    #[arg(long, value_name = "FILE")]
    pub append_system_prompt_file: Vec<PathBuf>,
    /// Replace one of Crush's own prompts with a file; repeatable
    #[arg(long = "prompt", value_name = "NAME=FILE", value_parser = parse_prompt_file)]
    pub prompt_files: Vec<String>,
    #[command(flatten)]
    pub start: StartArgs,
}

/// The names of a race's models.
#[derive(Debug, Clone)]
pub(crate) struct RaceModels(pub Vec<String>);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum RunFormat {
    /// The answer
    #[default]
    Text,
    /// One object, at the end
    Json,
    /// One event a line, and then that object
    StreamJson,
}

impl From<RunFormat> for OutputFormat {
    fn from(format: RunFormat) -> Self {
        match format {
            RunFormat::Text => Self::Text,
            RunFormat::Json => Self::Json,
            RunFormat::StreamJson => Self::StreamJson,
        }
    }
}

fn parse_race(text: &str) -> Result<RaceModels, String> {
    race::parse_models(text).map(RaceModels).map_err(|failure| failure.to_string())
}

fn parse_prompt_file(text: &str) -> Result<String, String> {
    let (name, _) = text.split_once('=').ok_or("write it as NAME=FILE; what to ask needs no flag")?;
    PromptName::parse(name)?;
    Ok(text.to_owned())
}

fn parse_steps(text: &str) -> Result<u64, &'static str> {
    match text.trim().parse() {
        Ok(steps) if steps > 0 => Ok(steps),
        _ => Err("give a whole number above 0"),
    }
}

fn parse_dollars(text: &str) -> Result<f64, &'static str> {
    match text.trim().trim_start_matches('$').parse::<f64>() {
        Ok(amount) if amount.is_finite() && amount > 0.0 => Ok(amount),
        _ => Err("give an amount above 0, such as 2.50"),
    }
}
