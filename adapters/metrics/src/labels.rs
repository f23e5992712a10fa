//! Makes every label whose value comes from outside this crate, so that one file shows that nothing private is sent.

use crush_domain::model::ModelRef;
use crush_domain::text;
use crush_domain::tool::builtin;
use crush_domain::turn::Outcome;

use crate::batch::Labels;

const MAX_ID_CHARS: usize = 80;
/// The extensions of files that hold a model's weights.
const WEIGHT_FILE_EXTENSIONS: [&str; 5] = [".gguf", ".bin", ".safetensors", ".llamafile", ".onnx"];

pub(crate) fn model(name: &ModelRef) -> Labels {
    vec![("provider", without_folders(&name.provider)), ("model", without_folders(&name.model))]
}

/// Keeps only the file name of an id that looks like a path. A local server names a model by its file, whose folders
/// may reveal the user's name. An id of the form `vendor/model` is kept whole.
fn without_folders(id: &str) -> String {
    let is_path = id.starts_with(['/', '.', '~'])
        || id.contains('\\')
        || id.matches('/').count() > 1
        || WEIGHT_FILE_EXTENSIONS.iter().any(|extension| id.to_ascii_lowercase().ends_with(extension));
    let kept = if is_path { id.rsplit(['/', '\\']).find(|name| !name.is_empty()).unwrap_or_default() } else { id };
    text::one_line(kept, MAX_ID_CHARS)
}

/// Only a built-in tool is reported by name, because a model can make up any name and the user names MCP tools.
pub(crate) fn tool(name: &str) -> &'static str {
    let fallback = if name.starts_with("mcp_") { "mcp" } else { "other" };
    builtin::names().find(|known| *known == name).unwrap_or(fallback)
}

pub(crate) fn outcome(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Done => "done",
        Outcome::Cancelled => "cancelled",
        Outcome::Denied => "denied",
        Outcome::Stopped(_) => "stopped",
        Outcome::Failed(_) => "failed",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_named_by_a_path_loses_its_folders() {
        for path in ["/home/me/q", "~/q", "./q", "home/me/q/", r"C:\Users\me\q", "file:///home/me/q"] {
            assert_eq!(without_folders(path), "q", "{path}");
        }
        assert_eq!(without_folders("me/q.GGUF"), "q.GGUF");
        assert_eq!(without_folders("qwen/qwen3-coder:free"), "qwen/qwen3-coder:free");
    }

    #[test]
    fn only_a_built_in_tool_is_named() {
        assert_eq!(["bash", "mcp_payroll_list", "cat /etc/passwd", ""].map(tool), ["bash", "mcp", "other", "other"]);
    }
}
