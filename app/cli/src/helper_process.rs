//! The jobs for which this binary starts a second copy of itself: `jq`, a crushrc, the sandbox, the embedded shell and
//! reading a PDF.

use std::path::Path;
use std::process::ExitCode;

use crush_config::CRUSHRC_ROLE;
use crush_process::Shell;
use crush_script::jq;

/// Does the job that the program's name or first argument asks for, and returns its exit code. Returns `None` for an
/// ordinary command line.
pub(crate) fn run_if_requested() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let program = arguments.next()?;
    if Path::new(&program).file_stem().is_some_and(|name| name == jq::NAME) {
        return Some(jq::main(arguments).into());
    }
    match arguments.next()?.as_str() {
        CRUSHRC_ROLE => Some(crush_config::crushrc_main()),
        #[cfg(target_os = "linux")]
        crush_shell::SANDBOX_ROLE => {
            // The sandbox's arguments hold paths, which need not be UTF-8.
            let raw_arguments: Vec<_> = std::env::args_os().skip(2).collect();
            Some(crush_shell::sandbox_main(&raw_arguments).into())
        }
        crush_tools::PDF_ROLE => Some(crush_tools::pdf_main()),
        Shell::ROLE => Some(crush_script::run_command(arguments.next()?).into()),
        _ => None,
    }
}
