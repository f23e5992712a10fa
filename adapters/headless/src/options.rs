//! The flags that say how a run behaves and what it prints.

pub use crush_domain::agents::OutputFormat;
use crush_domain::permission::Mode;

/// The choices that hold for all turns of a run.
pub struct RunOptions {
    pub format: OutputFormat,
    /// Whether to leave out the progress lines on stderr. Warnings are still printed.
    pub is_quiet: bool,
    /// The name of the model to use, if it is not the configured one.
    pub large_model: Option<String>,
    /// The name of the model that writes the title, if it is not the configured one.
    pub small_model: Option<String>,
    /// The client's own mode, if the run starts by planning.
    pub plan_mode: Option<Mode>,
}
