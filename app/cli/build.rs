//! In the `dist` profile, has the linker put the functions that every session runs next to each other.
//!
//! The kernel maps code in blocks of 64 KB or more, so scattered they would take twice the memory. A name in the
//! list that no longer exists does no harm.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=hot-functions.txt");
    let variable = |name| env::var(name).unwrap_or_default();
    // Not every linker reads scripts, so one that the user has chosen is left alone.
    let has_own_linker = ["link", "fuse-ld"].iter().any(|flag| variable("CARGO_ENCODED_RUSTFLAGS").contains(flag))
        || !variable("RUSTC_LINKER").is_empty();
    // Cargo does not name a custom profile to a build script, but `OUT_DIR` is `<profile>/build/<crate>/out`.
    let is_dist = Path::new(&variable("OUT_DIR")).ancestors().nth(3).is_some_and(|folder| folder.ends_with("dist"));
    if variable("CARGO_CFG_TARGET_OS") != "linux" || !is_dist || has_own_linker {
        return Ok(());
    }
    let names = fs::read_to_string("hot-functions.txt")?;
    let section = |group: &str| {
        format!(
            "*({})\n",
            group.lines().map(|name| format!(".text.{name}* .text.unlikely.{name}*\n")).collect::<String>()
        )
    };
    let groups: String = names.replace('\r', "").split("\n\n").map(section).collect();
    let script = Path::new(&variable("OUT_DIR")).join("hot.ld");
    fs::write(&script, format!("SECTIONS {{ .text.hot : {{ {groups} }} }} INSERT BEFORE .text;"))?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}
