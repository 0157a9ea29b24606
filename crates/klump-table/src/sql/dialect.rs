//! What the engines spell differently. All text of the user's enters a query through this file.

use clap::ValueEnum;

use crate::spelling::quoted;
use crate::{Error, Result};

/// The table's name within a query.
pub(super) const SOURCE: &str = "klump_source";
/// The white space that cells commonly hold, other than the space itself.
const SPACES: [char; 6] = ['\t', '\n', '\r', '\u{a0}', '\u{202f}', '\u{3000}'];

/// A database engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[allow(missing_docs)]
pub enum Dialect {
    Sqlite,
    #[value(alias = "postgres")]
    Postgresql,
    Duckdb,
    Spark,
}

impl std::str::FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        <Self as ValueEnum>::from_str(name, true).map_err(|_| {
            let name = quoted(name);
            Error::new(format!("{name} is no SQL dialect; use sqlite, postgresql, duckdb or spark"))
        })
    }
}

/// A number with all its digits. Without an exponent it would be an integer or a decimal.
pub fn real(number: f64) -> String {
    format!("{:e}", number.clamp(f64::MIN, f64::MAX))
}

impl Dialect {
    /// A string, without any NUL, which would end the query.
    pub(super) fn text(self, text: &str) -> String {
        let text = &text.replace('\0', "");
        match self {
            // Spark replaces `${name}` anywhere in a query, before it looks for quotes.
            Self::Spark => {
                let escaped = text.replace('\\', r"\\").replace('\'', r"\'");
                format!("'{}'", escaped.replace("${", r"\u0024{"))
            }
            // This form does not depend on the setting `standard_conforming_strings`.
            Self::Postgresql if text.contains('\\') => {
                format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''"))
            }
            _ => format!("'{}'", text.replace('\'', "''")),
        }
    }

    pub(super) fn texts(self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        Vec::from_iter(texts.into_iter().map(|text| self.text(text.as_ref()))).join(", ")
    }

    /// A name, with those that qualify it.
    pub(super) fn name(self, parts: &[impl AsRef<str>]) -> Result<String> {
        let mark = if self == Self::Spark { "`" } else { "\"" };
        let quote = |part: &str| match part.is_empty() || part.contains('\0') {
            true => Err(Error::new(format!(
                "{} cannot be a name in SQL, since it is empty or holds a NUL; rename it",
                quoted(part)
            ))),
            false => Ok(format!("{mark}{}{mark}", part.replace(mark, &mark.repeat(2)))),
        };
        let parts: Vec<String> = parts.iter().map(|p| quote(p.as_ref())).collect::<Result<_>>()?;
        let name = parts.join(".");
        // A name has no escape for `${`, but a string has.
        let is_expanded = self == Self::Spark && name.contains("${");
        Ok(if is_expanded { format!("IDENTIFIER({})", self.text(&name)) } else { name })
    }

    /// A table such as `sales.customers`. A part in double quotes may hold dots.
    pub(super) fn table(self, name: &str) -> Result<String> {
        let (mut parts, mut rest) = (Vec::new(), Some(name));
        while let Some(text) = rest {
            let in_quotes =
                text.strip_prefix('"').and_then(|inner| match inner.split_once("\".") {
                    Some((part, rest)) => Some((part, Some(rest))),
                    None => Some((inner.strip_suffix('"')?, None)),
                });
            let bare =
                || text.split_once('.').map_or((text, None), |(own, rest)| (own, Some(rest)));
            let part;
            (part, rest) = in_quotes.unwrap_or_else(bare);
            parts.push(part);
        }
        self.name(&parts)
    }

    pub(super) fn cast_to_text(self, cell: &str) -> String {
        format!("CAST({cell} AS {})", if self == Self::Spark { "STRING" } else { "TEXT" })
    }

    /// Whether a cell is stored as text.
    pub(super) fn is_text(self, cell: &str) -> String {
        let kind = if self == Self::Postgresql { "pg_typeof" } else { "typeof" };
        let kind = format!("lower({})", self.cast_to_text(&format!("{kind}({cell})")));
        format!("({kind} IN ('text', 'string') OR {kind} LIKE '%char%')")
    }

    /// `text` with single spaces, and none at its ends.
    pub(super) fn squeeze(self, text: &str) -> String {
        if self == Self::Sqlite {
            let blank =
                |text, &space: &char| format!("replace({text}, char({}), ' ')", space as u32);
            let text = SPACES.iter().fold(text.to_owned(), blank);
            // Each space gets a mark, which goes together with any space that follows it.
            let marked = format!("replace({text}, ' ', char(32, 1))");
            return format!("trim(replace(replace({marked}, char(1, 32), ''), char(1), ''))");
        }
        let escape = |&space: &char| match self {
            Self::Duckdb => format!(r"\x{{{:x}}}", space as u32),
            _ => format!(r"\u{:04x}", space as u32),
        };
        let pattern = self.text(&format!("[ {}]+", String::from_iter(SPACES.iter().map(escape))));
        let everywhere = if self == Self::Spark { "" } else { ", 'g'" };
        format!("trim(regexp_replace({text}, {pattern}, ' '{everywhere}))")
    }

    pub(super) fn trim_start(self, text: &str, characters: &str) -> String {
        match self {
            Self::Spark => format!("trim(LEADING '{characters}' FROM {text})"),
            _ => format!("ltrim({text}, '{characters}')"),
        }
    }

    /// The number that `text` spells as programs do, or NULL. A bare cast would fail, or give 0.
    pub(super) fn number(self, text: &str) -> String {
        const PLAIN: &str = "'^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]+)?$'";
        let (is_number, kind) = match self {
            // The comparison makes a number of the text, if all of it is one.
            Self::Sqlite => (format!("CAST({text} AS REAL) = {text}"), "REAL"),
            Self::Postgresql => (format!("{text} ~ {PLAIN}"), "DOUBLE PRECISION"),
            Self::Duckdb => (format!("regexp_matches({text}, {PLAIN})"), "DOUBLE"),
            Self::Spark => (format!("{text} RLIKE {PLAIN}"), "DOUBLE"),
        };
        format!("CASE WHEN {is_number} THEN CAST({text} AS {kind}) END")
    }

    /// A zero that makes its `CASE` one of doubles. PostgreSQL's literals are decimals.
    pub fn zero(self) -> &'static str {
        if self == Self::Postgresql { "0::float8" } else { "0e0" }
    }

    /// Whether all cells of a row are empty, if the engine can ask that without their names.
    pub(super) fn is_empty_row(self) -> Option<String> {
        match self {
            Self::Sqlite => None,
            Self::Postgresql => Some(format!(r#"CAST({SOURCE} AS TEXT) ~ '^[(][ ,"]*[)]$'"#)),
            Self::Duckdb => Some(format!("trim(concat(*COLUMNS({SOURCE}.*))) = ''")),
            Self::Spark => {
                Some(format!("CAST(struct({SOURCE}.*) AS STRING) RLIKE '^[{{](null|[ ,])*+[}}]$'"))
            }
        }
    }
}
