//! What waits for the user.

use std::path::PathBuf;

use crush_domain::failure::Failure;
use crush_domain::session::question::Questions;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::store::FileChange;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuestionRequest {
    pub id: RequestId,
    pub call_id: String,
    pub questions: Questions,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RequestId(pub String);

/// A call that waits for the user. A session has at most one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PermissionRequest {
    pub id: RequestId,
    pub call_id: String,
    pub tool: String,
    /// The second half of a `tool:action` rule.
    pub action: String,
    /// The call's arguments.
    pub input: Value,
    /// Why it asks, such as "writes outside the workspace".
    pub reason: String,
    pub preview: Preview,
    /// The rules that either lasting answer adds. Empty when only "allow once" can let it through.
    pub rules: Vec<String>,
    /// False for a shell line that may hide a denied command, which asks in every mode.
    pub yolo_would_allow: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Preview {
    Read {
        path: PathBuf,
    },
    /// `before` is `None` for a new file.
    Change {
        path: PathBuf,
        before: Option<String>,
        after: String,
    },
    Command {
        command: String,
        description: String,
        dir: PathBuf,
    },
    /// To several files at once.
    Changes {
        files: Vec<FileChange>,
    },
    /// To something outside, such as a web address or a server's tool.
    Request {
        subject: String,
        detail: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Decision {
    AllowOnce,
    AllowForSession,
    /// Saved for this project.
    AllowAlways,
    /// Ends the turn.
    Deny,
    /// The model reads the message and goes on.
    DenyWith {
        message: String,
    },
    /// There is nobody to ask. The model is told so and goes on.
    Unattended,
}

/// Files of the project that take effect only once the user trusts them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrustRequest {
    pub files: Vec<UntrustedFile>,
}

/// The refusal of a command that cannot ask.
impl From<&TrustRequest> for Failure {
    fn from(request: &TrustRequest) -> Self {
        let files: String =
            request.files.iter().map(|file| format!("\n  {} {}", file.path.display(), file.reason)).collect();
        Self::new(format!("this project's config is new or has changed, and is not trusted:{files}"))
            .hint("read it and run `crush trust`, or set CRUSH_TRUST_PROJECT=1 for one run")
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UntrustedFile {
    pub path: PathBuf,
    /// Why it needs trust, such as "sets environment variables".
    pub reason: String,
    /// What to show of it. A `.env` shows its names and no values.
    pub content: String,
}

impl UntrustedFile {
    /// The reason of a project's own folder, which stands for its code.
    pub const CODE: &str = "is run by the language servers that are installed";

    /// What is left out until it is trusted.
    pub fn subject(&self) -> String {
        if self.reason == Self::CODE { "starting language servers".into() } else { self.path.display().to_string() }
    }
}
