//! Calls the shell parser, and guards it from the input on which it would panic, overflow its stack or never finish.

use brush_parser::ast::{IoFd, Program};
use brush_parser::{ParserOptions, Token, parse_tokens, uncached_tokenize_str};

/// Nesting is limited because the parser takes exponential time on malformed nesting, and has no limit of its own.
pub(super) const MAX_NESTING: usize = 16;
/// The most keywords and brackets that a line may have, of those that can each make the parser recurse.
const MAX_OPENERS: usize = 2000;
const OPENING_KEYWORDS: [&str; 8] = ["if", "while", "until", "for", "case", "select", "coproc", "function"];

/// Returns `None` if the text is not valid shell, or has a number that would make the parser panic.
pub(super) fn program(text: &str, options: &ParserOptions) -> Option<Program> {
    let tokens = uncached_tokenize_str(text, &options.tokenizer_options()).ok()?;
    if tokens.windows(2).any(is_huge_descriptor) || tokens.iter().any(has_huge_tilde) {
        return None;
    }
    parse_tokens(&tokens, options).ok()
}

/// Estimates, without regard to quotes, whether the text nests too deeply to be given to the parser.
pub(super) fn is_too_nested(text: &str) -> bool {
    let mut depth = 0_usize;
    for byte in text.bytes() {
        match byte {
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_NESTING {
            return true;
        }
    }
    let words = text.split(|c: char| !c.is_ascii_alphabetic());
    let keywords = words.filter(|word| OPENING_KEYWORDS.contains(word)).count();
    let symbols = text.matches(['(', '{', '[', '!']).count();
    keywords + symbols > MAX_OPENERS
}

/// Whether two tokens redirect a descriptor whose number overflows, as in `99999999999>file`.
fn is_huge_descriptor(pair: &[Token]) -> bool {
    let [Token::Word(word, left), Token::Operator(operator, right)] = pair else { return false };
    operator.starts_with(['<', '>'])
        && left.end.index == right.start.index
        && word.bytes().all(|byte| byte.is_ascii_digit())
        && word.parse::<IoFd>().is_err()
}

/// Whether a token names a position in the stack of folders that overflows, as in `~99999999999999999999`.
fn has_huge_tilde(token: &Token) -> bool {
    token.to_str().split('~').skip(1).any(|after| {
        let digits = after.trim_start_matches(['+', '-']).split(|c: char| !c.is_ascii_digit()).next();
        digits.is_some_and(|digits| !digits.is_empty() && digits.parse::<usize>().is_err())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_that_the_parser_cannot_hold_are_kept_from_it() {
        let parses = |text| program(text, &ParserOptions::default()).is_some();
        for text in ["echo 99999999999>a", "cat 99999\\\n999999<a", "cd ~-99999999999999999999/a"] {
            assert!(!parses(text), "{text}");
        }
        for text in ["echo 99999999999 > a 2>&1", "echo '<b>99999999999</b>'", "git diff HEAD~3 ~/a"] {
            assert!(parses(text), "{text}");
        }
    }
}
