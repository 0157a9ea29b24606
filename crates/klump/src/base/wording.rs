//! Messages name an option as their reader writes it: `min_df` in Rust and Python, `--min-df` on
//! the command line.
//!
//! The spelling is set for the whole process, since the command owns its process, and messages are
//! written deep in readers and on any thread.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static USES_FLAGS: AtomicBool = AtomicBool::new(false);

/// Makes all later messages name options as flags.
pub fn use_flags() {
    USES_FLAGS.store(true, Relaxed);
}

pub(crate) fn uses_flags() -> bool {
    USES_FLAGS.load(Relaxed)
}

/// Words of a message in the caller's spelling. Options stand in backticks, as Python has them:
/// `` `min_df` ``, `` `scale='none'` `` or `` `header=False` ``.
///
/// It takes only literals, so that no name or cell of the user's can be mistaken for an option.
pub fn for_caller(words: &'static str) -> String {
    if uses_flags() { with_flags(words) } else { words.to_owned() }
}

/// The bare name of an option or a method's parameter, in the caller's spelling.
pub fn option_name(name: &str) -> String {
    if uses_flags() { flag(name) } else { name.to_owned() }
}

fn with_flags(words: &str) -> String {
    let option = |text: &str| match text.split_once('=') {
        None => flag(text),
        Some((name, "True")) => flag(name),
        Some((name, "False")) => flag(&format!("no_{name}")),
        Some((name, value)) => format!("{} {}", flag(name), value.trim_matches('\'')),
    };
    let pieces = words.split('`').enumerate();
    pieces.map(|(at, text)| if at % 2 == 1 { option(text) } else { text.to_owned() }).collect()
}

fn flag(name: &str) -> String {
    match name {
        "k" | "n_clusters" | "n_components" => "-k".to_owned(),
        "views" => "--view".to_owned(),
        _ => format!("--{}", name.replace('_', "-")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_in_backticks_become_flags() {
        let words =
            "set `min_df`, `k`, `header=False`, `header=True` or `weight='spend=2'`; min_df";
        assert_eq!(for_caller(words), words);
        assert_eq!(
            with_flags(words),
            "set --min-df, -k, --no-header, --header or --weight spend=2; min_df"
        );
    }
}
