//! Splits a formula's text into numbers, names and signs.

use std::fmt;

use super::{LONGEST, Mistake};

/// A longer sign comes before the shorter one that it starts with.
const SIGNS: [&str; 15] = [
    "<=", ">=", "==", "!=", "**", "<", ">", "+", "-", "*", "/", "^", "(", ")", ",",
];
const WORDS: [&str; 3] = ["and", "or", "not"];

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Number(f64),
    Name(String),
    Quoted(String),
    /// An operator, a bracket or a comma.
    Sign(&'static str),
    End,
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Token::Number(number) => write!(f, "`{number}`"),
            Token::Name(name) | Token::Quoted(name) => write!(f, "`{name}`"),
            Token::Sign(sign) => write!(f, "`{sign}`"),
            Token::End => f.write_str("the end of the formula"),
        }
    }
}

/// Each token with the position of its first character. The last is [`Token::End`].
pub fn split(text: &str) -> Result<Vec<(usize, Token)>, Mistake> {
    if text.chars().count() > LONGEST {
        let message = format!("a formula may have at most {LONGEST} characters");
        return Err(Mistake::new(LONGEST, message).help("name its parts in earlier formulas"));
    }
    let (mut tokens, mut rest, mut position) = (Vec::new(), text, 0);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if !first.is_whitespace() {
            let token;
            (token, length) = leading_token(rest, first, position)?;
            tokens.push((position, token));
        }
        position += rest[..length].chars().count();
        rest = &rest[length..];
    }
    tokens.push((position, Token::End));
    Ok(tokens)
}

/// The token that `text` starts with, and its length in bytes.
fn leading_token(text: &str, first: char, position: usize) -> Result<(Token, usize), Mistake> {
    const QUOTING: &str = "put a column's name in quotes if it is not a plain word: \"52w high\"";
    let mistake = |message: String, help: &str| Mistake::new(position, message).help(help);
    if let Some(sign) = SIGNS.into_iter().find(|sign| text.starts_with(sign)) {
        let token = Token::Sign(if sign == "**" { "^" } else { sign });
        return Ok((token, sign.len()));
    }
    if matches!(first, '"' | '\'' | '`') {
        let (name, _) = text[1..].split_once(first).ok_or_else(|| {
            let help = format!("end the name or text with {first}");
            mistake("this quote is never closed".into(), &help)
        })?;
        return Ok((Token::Quoted(name.to_owned()), name.len() + 2));
    }
    let word = leading_word(text);
    if first.is_ascii_digit() || first == '.' {
        let signed_exponent =
            word.ends_with(['e', 'E']) && text[word.len()..].starts_with(['+', '-']);
        let mut length = word.len();
        if signed_exponent {
            length += 1 + leading_word(&text[length + 1..]).len();
        }
        return match text[..length].parse::<f64>() {
            Ok(number) if number.is_finite() => Ok((Token::Number(number), length)),
            _ => Err(mistake(
                format!("`{}` is not a number", &text[..length]),
                QUOTING,
            )),
        };
    }
    if !word.is_empty() {
        let operator = WORDS.into_iter().find(|&operator| operator == word);
        let token = operator.map_or_else(|| Token::Name(word.to_owned()), Token::Sign);
        return Ok((token, word.len()));
    }
    let help = match first {
        '=' => "compare with `==`; a function's arguments have no names",
        '&' => "write `and`",
        '|' => "write `or`",
        '!' | '~' => "write `not`",
        '[' => "write `lag(x, n)` for the value n rows ago",
        '?' => "write `if(condition, then, otherwise)`",
        '$' => "declare it under `params`",
        '%' => "write a percentage as a fraction, such as 0.05",
        _ => QUOTING,
    };
    Err(mistake(
        format!("unexpected `{}`", first.escape_debug()),
        help,
    ))
}

fn leading_word(text: &str) -> &str {
    let end = text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.');
    &text[..end.unwrap_or(text.len())]
}
