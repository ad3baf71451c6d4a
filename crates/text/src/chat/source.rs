//! Makes a template's text safe to compile, which takes no fuel and checks no operand.

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use super::{explain, portable, refused};
use crate::Result;

const BYTES: usize = 128 << 10;
const NAME_BYTES: usize = 64;
/// The compiler recurses once for each link of a chain of operators, and for each `elif`.
const TOKENS_IN_A_TAG: usize = 1024;
const ELIFS: usize = 1024;

/// A variable that holds 1.
pub(super) const ONE: &str = "_sworn_one";

pub(super) fn prepare(template: &str, syntax: &SyntaxConfig) -> Result<String> {
    at_most("bytes", template.len(), BYTES)?;
    // As Jinja does.
    let template = template.replace("\r\n", "\n").replace('\r', "\n");
    let (mut prepared, mut copied) = (String::new(), 0);
    let (mut in_tag, mut elifs, mut is_statement) = (0, 0, false);
    for token in tokenize(&template, false, syntax.clone()) {
        let (token, span) = token.map_err(explain)?;
        match token {
            Token::BlockStart | Token::VariableStart => in_tag = 0,
            // transformers lacks it too, and minijinja leaves its value on the stack.
            Token::Ident("do") if is_statement => return Err(refused("`do` is not supported")),
            Token::Ident("elif") => elifs += 1,
            // Only a Cargo feature of minijinja would allow it.
            Token::Ident(name) if !name.is_ascii() => return Err(refused("a name is not ASCII")),
            Token::Ident(name) => at_most("bytes in a name", name.len(), NAME_BYTES)?,
            Token::Int(number) => portable::check_number(&number.into()).map_err(explain)?,
            Token::Int128(ref number) => {
                portable::check_number(&(**number).into()).map_err(explain)?
            }
            Token::Float(number) => portable::check_number(&number.into()).map_err(explain)?,
            _ => {}
        }
        in_tag += 1;
        at_most("tokens in one tag", in_tag, TOKENS_IN_A_TAG)?;
        at_most("`elif` branches", elifs, ELIFS)?;
        let replacement = match token {
            // The compiler works out operations on constants. `[0] * 99999999` is a huge one, and
            // the others can leave the finite numbers. A variable puts them off until the run.
            Token::Mul => Some(format!("*{ONE}*")),
            Token::Div => Some(format!("*{ONE}/")),
            Token::FloorDiv => Some(format!("*{ONE}//")),
            Token::Pow => Some(format!("**{ONE}**")),
            // transformers' own tag, which only marks the assistant's text for training.
            Token::Ident("generation") if is_statement => Some("with".into()),
            Token::Ident("endgeneration") if is_statement => Some("endwith".into()),
            _ => None,
        };
        if let Some(replacement) = replacement {
            prepared.extend([&template[copied..span.start_offset as usize], &replacement]);
            copied = span.end_offset as usize;
        }
        is_statement = matches!(token, Token::BlockStart);
    }
    Ok(prepared + &template[copied..])
}

fn at_most(what: &str, count: usize, limit: usize) -> Result<()> {
    if count > limit {
        return Err(refused(format!("it has more than {limit} {what}")));
    }
    Ok(())
}
