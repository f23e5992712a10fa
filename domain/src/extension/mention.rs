//! Finds the files that a text names with `@`, as in `See @docs/style.md.`

/// Returns the paths, in order. An `@` counts at the start of a word, and a path ends at a space without a backslash
/// before it. Punctuation and a `#section` at its end are left out.
pub fn paths(text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut word = String::new();
    for c in text.chars().chain(['\n']) {
        if c == ' ' && word.ends_with('\\') {
            word.pop();
            word.push(c);
        } else if c.is_whitespace() {
            paths.extend(path_in(&word).map(str::to_owned));
            word.clear();
        } else {
            word.push(c);
        }
    }
    paths
}

fn path_in(word: &str) -> Option<&str> {
    let mention = word.trim_start_matches(['*', '_']).strip_prefix('@')?;
    let path = mention.split('#').next()?.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*', '_']);
    if path.is_empty() { None } else { Some(path) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_starts_a_word_and_loses_its_punctuation() {
        let text = "@a.md, me@b.md (@c.md) @d.md#top **@e.md** @my\\ file.md.\n@~/f @ @../g";
        assert_eq!(super::paths(text), ["a.md", "d.md", "e.md", "my file.md", "~/f", "../g"]);
    }
}
