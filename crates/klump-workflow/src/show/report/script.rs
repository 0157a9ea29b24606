//! The page's script, and the hash by which its policy allows it.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

/// Each comes after those that it imports.
const MODULES: [&str; 8] = [
    include_str!("script/dom.js"),
    include_str!("script/data.js"),
    include_str!("script/view.js"),
    include_str!("script/labels.js"),
    include_str!("script/map.js"),
    include_str!("script/columns.js"),
    include_str!("script/panel.js"),
    include_str!("script/main.js"),
];

pub(super) struct Script {
    pub code: String,
    /// As a content security policy names it.
    pub source: String,
}

/// The modules are joined into one, which needs no imports.
pub(super) static SCRIPT: LazyLock<Script> = LazyLock::new(|| {
    let lines = MODULES.iter().flat_map(|module| module.lines());
    let code = Vec::from_iter(lines.filter(|line| !line.starts_with("import "))).join("\n");
    Script { source: format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(&code))), code }
});
