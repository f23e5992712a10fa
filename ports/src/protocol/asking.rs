//! The requests that wait for the user's answer: questions, permission for a call, and trust in a project.

use std::path::PathBuf;

use crush_domain::failure::Failure;
use crush_domain::session::question::Questions;
use crush_domain::text::one_line;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::store::FileChange;

const MAX_SUBJECT_CHARS: usize = 200;

/// The questions that a tool call asks the user.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuestionRequest {
    pub id: RequestId,
    pub call_id: String,
    pub questions: Questions,
}

/// The id by which an answer names its question or permission request.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RequestId(pub String);

/// A tool call that waits for the user's permission. A session has at most one at a time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PermissionRequest {
    pub id: RequestId,
    pub call_id: String,
    pub tool: String,
    /// The second half of a `tool:action` rule.
    pub action: String,
    /// The call's arguments.
    pub input: Value,
    /// Why the call needs permission, such as "writes outside the workspace".
    pub reason: String,
    pub preview: Preview,
    /// The rules that allowing it for the session, or always, would add. There are none if it can only be allowed once.
    pub rules: Vec<String>,
    /// Whether yolo mode would allow the call. It would not allow a shell line that may hide a denied command.
    pub yolo_would_allow: bool,
}

impl PermissionRequest {
    /// Names the files, the command or the address that the call is about, on one line.
    pub fn subject(&self) -> String {
        match &self.preview {
            Preview::Read { path } | Preview::Change { path, .. } => path.display().to_string(),
            Preview::Changes { files } => {
                let paths: String = files.iter().map(|file| format!("{} ", file.path.display())).collect();
                one_line(&paths, MAX_SUBJECT_CHARS)
            }
            Preview::Command { command, .. } => one_line(command, MAX_SUBJECT_CHARS),
            Preview::Request { subject, .. } => one_line(subject, MAX_SUBJECT_CHARS),
        }
    }

    /// Says what is asked, for somebody who cannot see the session.
    pub fn describe(&self) -> String {
        format!("needs approval for {}: {}", self.tool, self.subject())
    }
}

/// What the user is shown of a call that needs permission.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Preview {
    /// The call reads a file or a folder.
    Read { path: PathBuf },
    /// The call writes one file. `before` is `None` for a new file.
    Change { path: PathBuf, before: Option<String>, after: String },
    /// The call runs a shell command in `dir`.
    Command { command: String, description: String, dir: PathBuf },
    /// The call changes several files at once.
    Changes { files: Vec<FileChange> },
    /// The call sends a request to something outside, such as a web address or an MCP server's tool.
    Request { subject: String, detail: String },
}

/// The answer to a [`PermissionRequest`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Decision {
    /// Allows only this call.
    AllowOnce,
    /// Allows the call, and adds the request's rules for the rest of the session.
    AllowForSession,
    /// Allows the call, and saves the request's rules for this project.
    AllowAlways,
    /// Refuses the call, and ends the turn.
    Deny,
    /// Refuses the call. The model reads the message and goes on.
    DenyWith { message: String },
    /// Refuses the call because there is nobody to ask. The model is told so and goes on.
    Unattended,
}

/// Files of the project that take effect only once the user trusts them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrustRequest {
    pub files: Vec<UntrustedFile>,
}

/// The user's answer to a [`TrustRequest`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrustAnswer {
    /// The request as the user saw it. The answer does not count for files that have changed since.
    pub shown: TrustRequest,
    pub is_trusted: bool,
}

/// The error with which a command that cannot ask the user refuses an untrusted project.
impl From<&TrustRequest> for Failure {
    fn from(request: &TrustRequest) -> Self {
        let files: String =
            request.files.iter().map(|file| format!("\n  {} {}", file.path.display(), file.reason)).collect();
        Self::new(format!("this project's config is new or has changed, and is not trusted:{files}"))
            .hint("read it and run `crush trust`, or set CRUSH_TRUST_PROJECT=1 for one run")
    }
}

/// One file of a [`TrustRequest`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UntrustedFile {
    pub path: PathBuf,
    /// Why the file needs trust, such as "sets environment variables".
    pub reason: String,
    /// What the user is shown of the file. For a `.env`, that is its names without their values.
    pub content: String,
}

impl UntrustedFile {
    /// The `reason` of the entry for the project's own folder, which stands for the code that language servers may run.
    pub const CODE: &str = "is run by the language servers that are installed";

    /// Names what is left out until the file is trusted, for use in a warning.
    pub fn subject(&self) -> String {
        if self.reason == Self::CODE { "starting language servers".into() } else { self.path.display().to_string() }
    }
}
