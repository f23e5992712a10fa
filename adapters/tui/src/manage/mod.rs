//! Setting up a model, answering the model's questions and minding background jobs.

mod effort;
mod jobs;
mod key_entry;
mod question;
mod welcome;

pub(crate) use self::effort::Effort;
pub(crate) use self::jobs::Jobs;
pub(crate) use self::key_entry::{KeyEntry, KeyStep};
pub(crate) use self::question::{Form, FormStep};
pub(crate) use self::welcome::Welcome;
