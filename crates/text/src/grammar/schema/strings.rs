//! The strings of a schema: their lengths, patterns and formats.

use derivre::ExprRef;

use super::keywords::{Schemas, not};
use crate::Result;
use crate::grammar::expressions::Expressions;
use crate::grammar::refused;
use crate::json::excerpt;

const PATTERN_BYTES: usize = 2048;

/// The 29th of February comes only in leap years.
const DATE: &str = concat!(
    "(([0-9]{3}[1-9]|[0-9]{2}[1-9]0|[0-9][1-9]00|[1-9]000)",
    "-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)",
    "|([0-9]{2}(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)-02-29)"
);
const TIME: &str =
    r"([01][0-9]|2[0-3])(:[0-5][0-9]){2}(\.[0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])";
const HOST: &str = r"([A-Za-z0-9]+(-[A-Za-z0-9]+)*\.)+[A-Za-z]{2,}";
const OCTET: &str = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])";

/// With every escape. Half of a surrogate pair never stands alone.
pub(super) fn any(all: &Expressions) -> ExprRef {
    if !all.is_json() {
        return all.quoted(all.any_text());
    }
    let pair = r"[dD][89abAB]H{2}\\u[dD][c-fC-F]H{2}";
    let escape = format!(r#"["\\/bfnrt]|u([0-9a-cefA-CEF]H{{3}}|[dD][0-7]H{{2}}|{pair})"#);
    all.fixed(&format!(r#""([^"\\\x00-\x1F]|\\({escape}))*""#).replace('H', "[0-9a-fA-F]"))
}

pub(super) fn of(all: &Expressions, schemas: &Schemas) -> Result<ExprRef> {
    let mut rules = Vec::new();
    for given in schemas.each("pattern") {
        rules.push(pattern(all, given.as_str().ok_or_else(|| not("pattern", "a string"))?)?);
    }
    for name in schemas.each("format") {
        match format(name.as_str().ok_or_else(|| not("format", "a string"))?) {
            Ok(own) => rules.extend(own.map(|pattern| all.escaped(all.fixed(&pattern)))),
            // Libraries give the pattern of a format that they have made up, and that is its rule.
            Err(_) if schemas.each("pattern").next().is_some() => {}
            Err(unknown) => return Err(unknown),
        }
    }
    let (least, most) = schemas.limits("minLength", "maxLength")?;
    if rules.is_empty() && (least, most) == (0, u32::MAX) {
        return Ok(any(all));
    }
    rules.push(all.repeat(all.escaped(all.fixed("(?s:.)")), least, most));
    Ok(all.quoted(all.and(&rules)))
}

/// The usual texts of a format, unless it allows all.
fn format(name: &str) -> Result<Option<String>> {
    let uuid = |version| {
        let digits = format!("H{{8}}-H{{4}}-{version}H{{3}}-[89abAB]H{{3}}-H{{12}}");
        digits.replace('H', "[0-9a-fA-F]")
    };
    Ok(Some(match name {
        "date" => DATE.into(),
        "time" => TIME.into(),
        "date-time" => format!("{DATE}T{TIME}"),
        "duration" => "P(N[YMWD]|(ND)?T(NH(NM(NS)?)?|NM(NS)?|NS))".replace('N', "[0-9]+"),
        "email" => format!(r"[A-Za-z0-9_+-]+(\.[A-Za-z0-9_+-]+)*@{HOST}"),
        "hostname" => HOST.into(),
        "ipv4" => format!(r"({OCTET}\.){{3}}{OCTET}"),
        "ipv6" => "([0-9a-f]{1,4}:){7}[0-9a-f]{1,4}".into(),
        "uri" => {
            let part = "([A-Za-z0-9._~!$&'()*+,;=:@/?-]|%[0-9A-Fa-f]{2})*";
            format!("https?://{HOST}(:[1-9][0-9]{{0,3}})?([/?]{part})?(#{part})?")
        }
        "uuid" => uuid("[1-8]"),
        "uuid4" => uuid("4"),
        "binary" | "password" | "path" => return Ok(None),
        _ => return Err(refused(format!("the `format` {:?} cannot be enforced", excerpt(name)))),
    }))
}

/// A pattern is ECMAScript's, and is searched for. It may look ahead only at the text's start.
fn pattern(all: &Expressions, given: &str) -> Result<ExprRef> {
    let unfit = || {
        refused(format!(
            "the `pattern` {:?} cannot be enforced; it may have {PATTERN_BYTES} bytes, and no flag, \
             word boundary, back reference, inner anchor or look-around past its start",
            excerpt(given)
        ))
    };
    let found = |own: &str| {
        all.visit()?;
        all.search(own).map(|texts| all.escaped(texts)).ok_or_else(unfit)
    };
    let is_short = given.len() <= PATTERN_BYTES;
    let (ahead, rest) = is_short.then(|| translate(given)).flatten().ok_or_else(unfit)?;
    let mut rules = vec![found(&rest)?];
    for (is_wanted, inner) in ahead {
        let texts = found(&format!("^(?:{inner})"))?;
        rules.push(if is_wanted { texts } else { all.not(texts) });
    }
    Ok(all.and(&rules))
}

/// In the syntax of Rust's `regex`: each look-ahead at the start, with whether it must match, and the rest.
fn translate(pattern: &str) -> Option<(Vec<(bool, String)>, String)> {
    const SPACES: &str = r"\t-\r \xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF";
    let (mut ahead, mut own, mut rest) = (Vec::new(), String::new(), pattern.chars());
    let (mut is_in_class, mut depth, mut looking) = (false, 0, None);
    while let Some(next) = rest.next() {
        match (next, is_in_class) {
            ('\\', _) => {
                let escaped = rest.next()?;
                let not = if escaped.is_ascii_uppercase() { "^" } else { "" };
                own += &match escaped {
                    'd' | 'D' => format!("[{not}0-9]"),
                    'w' | 'W' => format!("[{not}0-9A-Za-z_]"),
                    's' | 'S' => format!("[{not}{SPACES}]"),
                    // Rust gives these a meaning that ECMAScript does not.
                    'a' | 'A' | 'z' | 'U' => return None,
                    '<' | '>' => escaped.into(),
                    _ => format!("\\{escaped}"),
                };
            }
            ('[' | '&' | '~', true) => own.extend(['\\', next]),
            ('-', true) if own.ends_with('-') && !own.ends_with("\\-") => own += "\\-",
            // ECMAScript's `[]` and `[^]` are whole classes.
            ('[', false) if ["]", "^]"].iter().any(|end| rest.as_str().starts_with(end)) => {
                return None;
            }
            ('[' | ']', _) => {
                is_in_class = next == '[';
                own.push(next);
            }
            ('.', false) => own += r"[^\n\r\u2028\u2029]",
            ('(', false) => {
                let (after, is_first) = (rest.as_str(), depth == 0 && own == "^");
                depth += 1;
                rest = match after.get(..2) {
                    Some(look @ ("?=" | "?!")) if is_first => {
                        (looking, own) = (Some(look == "?="), String::new());
                        rest = after[2..].chars();
                        continue;
                    }
                    Some("?:") => after[2..].chars(),
                    Some("?<") if !after[2..].starts_with(['=', '!']) => {
                        after.split_once('>')?.1.chars()
                    }
                    _ if after.starts_with('?') => return None,
                    _ => rest,
                };
                own += "(?:";
            }
            (')', false) => {
                depth -= 1;
                match looking.take_if(|_| depth == 0) {
                    Some(is_wanted) => {
                        ahead.push((is_wanted, std::mem::replace(&mut own, "^".into())))
                    }
                    None => own.push(next),
                }
            }
            _ => own.push(next),
        }
    }
    looking.is_none().then_some((ahead, own))
}
