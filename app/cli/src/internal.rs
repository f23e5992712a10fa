//! The parts that this binary plays when it starts itself.

use std::process::ExitCode;

use crush_config::CRUSHRC_ROLE;
use crush_process::Shell;
use crush_script::jq;

/// Does the job and returns its status, if that is why the process was started.
pub(crate) fn intercept() -> Option<ExitCode> {
    let mut words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    if std::path::Path::new(&words.next()?).file_stem().is_some_and(|name| name == jq::NAME) {
        return Some(jq::main(words).into());
    }
    match words.next()?.as_str() {
        CRUSHRC_ROLE => Some(crush_config::crushrc_main()),
        #[cfg(target_os = "linux")]
        crush_shell::SANDBOX_ROLE => {
            Some(crush_shell::sandbox_main(&std::env::args_os().skip(2).collect::<Vec<_>>()).into())
        }
        Shell::ROLE => Some(crush_script::run_command(words.next()?).into()),
        _ => None,
    }
}
