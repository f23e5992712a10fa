//! A turn: everything between a prompt and the agent falling silent.
//!
//! [`supervisor`] starts and cancels turns, and [`runner`] holds the loop. The domain picks each step, and one of the
//! other components here carries it out. They are built for each turn by [`factory`], and share the turn's [`state`].

mod approval;
mod background_subagents;
mod call_record;
pub(crate) mod checkpoints;
mod command_expander;
mod command_steps;
mod compaction;
mod completion;
pub(crate) mod factory;
mod hook_model;
mod hooks;
mod model;
mod model_call;
mod model_repair;
mod next_step;
mod prompt;
pub(crate) mod provider_errors;
mod reply;
mod result_notes;
pub(crate) mod runner;
mod side_request;
mod spending;
pub(crate) mod state;
mod stream;
pub(crate) mod subagents;
mod summary;
pub(crate) mod supervisor;
mod title;
mod tool_pipeline;
mod tool_planner;
mod user_command;
mod waker;
