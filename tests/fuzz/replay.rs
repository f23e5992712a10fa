// Included beside each fuzz target's check, so that the ordinary tests run it on its seeds and past findings.
#[cfg(test)]
fn replay(target: &str, check: fn(&[u8])) {
    let mut folders = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let seeds = folders.find_map(|top| top.join("tests/fuzz/seeds").join(target).read_dir().ok()).unwrap();
    for file in seeds.map(|entry| entry.unwrap().path()) {
        eprintln!("{}", file.display());
        check(&std::fs::read(file).unwrap());
    }
}
