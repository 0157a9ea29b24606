//! Reading JSON whose numbers must come back to the last bit.

use serde_json::Value;

/// Parses saved JSON. `serde_json` rounds exactly only under a feature that would also change the
/// parsing in every other crate of the user's build, so another parser reads the numbers.
pub fn parse_json(text: &str) -> Result<Value, String> {
    // This one limits the nesting, which would otherwise overflow the stack.
    serde_json::from_str::<Value>(text).map_err(|error| error.to_string())?;
    json5::from_str(text).map_err(|error| error.to_string())
}
