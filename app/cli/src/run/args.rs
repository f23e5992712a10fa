//! The flags of `crush run`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::args::Start;

#[derive(Debug, Args)]
pub(crate) struct RunArgs {
    /// What to ask. Piped input goes before it
    pub prompt: Vec<String>,
    /// Use this model, as MODEL or PROVIDER/MODEL
    #[arg(short, long)]
    pub model: Option<String>,
    /// Use this model for the title
    #[arg(long, value_name = "MODEL")]
    pub small_model: Option<String>,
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
    pub output_format: Format,
    /// Answer with JSON that is valid against this JSON Schema
    #[arg(long, value_name = "FILE")]
    pub output_schema: Option<PathBuf>,
    /// Stop after this many model requests, sub-agents' included
    #[arg(long, value_name = "N", value_parser = steps, allow_negative_numbers = true)]
    pub max_steps: Option<u64>,
    /// Stop once this many US dollars are spent
    #[arg(long, value_name = "USD", value_parser = dollars, allow_negative_numbers = true)]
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
    #[command(flatten)]
    pub start: Start,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// The answer
    Text,
    /// One object, at the end
    Json,
    /// One event a line, and then that object
    StreamJson,
}

impl Format {
    /// What a command line that could not be parsed asks for.
    pub(crate) fn named_in(arguments: &[std::ffi::OsString]) -> Self {
        let words: Vec<_> = arguments.iter().filter_map(|it| it.to_str()).flat_map(|it| it.splitn(2, '=')).collect();
        let named = words.windows(2).rfind(|pair| pair[0] == "--output-format");
        named.and_then(|pair| Self::from_str(pair[1], true).ok()).unwrap_or(Self::Text)
    }
}

fn steps(text: &str) -> Result<u64, &'static str> {
    text.trim().parse().ok().filter(|&steps| steps > 0).ok_or("give a whole number above 0")
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim().trim_start_matches('$').parse::<f64>().ok();
    amount.filter(|amount| amount.is_finite() && *amount > 0.0).ok_or("give an amount above 0, such as 2.50")
}
