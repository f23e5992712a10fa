//! The parser, kept from the numbers that it cannot hold, on which it would panic.

use brush_parser::ast::{IoFd, Program};
use brush_parser::{ParserOptions, Token, parse_tokens, uncached_tokenize_str};

pub(super) fn program(text: &str, options: &ParserOptions) -> Option<Program> {
    let tokens = uncached_tokenize_str(text, &options.tokenizer_options()).ok()?;
    if tokens.windows(2).any(is_huge_descriptor) || tokens.iter().any(has_huge_tilde) {
        return None;
    }
    parse_tokens(&tokens, options).ok()
}

/// As in `99999999999>file`.
fn is_huge_descriptor(pair: &[Token]) -> bool {
    let [Token::Word(word, left), Token::Operator(operator, right)] = pair else { return false };
    operator.starts_with(['<', '>'])
        && left.end.index == right.start.index
        && word.bytes().all(|byte| byte.is_ascii_digit())
        && word.parse::<IoFd>().is_err()
}

/// As in `~99999999999999999999`, a place in the stack of folders.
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
