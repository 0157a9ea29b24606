//! The bytes of saved streams. The stored structs, and the structs that they hold, are a promise to
//! later releases: their fields must keep their order and types. Loading checks every value.

mod state;
mod tree;

use serde::Serialize;
use serde::de::DeserializeOwned;
pub(super) use tree::StoredPoints;

use crate::base::checksum;
use crate::data::MAX_MAGNITUDE;
use crate::{Error, Result};

const FORMAT: u8 = 1;

/// The line `klump <kind>`, the format's number, `value` in the postcard encoding, and a CRC-32.
pub fn seal(kind: &str, value: &impl Serialize) -> Vec<u8> {
    let header = [heading(kind).as_bytes(), &[FORMAT]].concat();
    let mut bytes = postcard::to_extend(value, header).expect("stored structs have known lengths");
    bytes.extend([0; checksum::LEN]);
    checksum::stamp(&mut bytes);
    bytes
}

/// Reads what [`seal`] wrote.
pub fn unseal<T: DeserializeOwned>(kind: &str, bytes: &[u8]) -> Result<T> {
    let refuse = |problem: String| Err(Error::ModelFile(problem));
    let Some(rest) = bytes.strip_prefix(heading(kind).as_bytes()) else {
        return refuse(format!("this is not a klump {kind}"));
    };
    let [format, body @ .., _, _, _, _] = rest else { return Err(damaged("it is cut short")) };
    ensure(checksum::holds(bytes), "checksum")?;
    if *format != FORMAT {
        return refuse(format!("this {kind} has format {format}, which needs a later klump"));
    }
    postcard::from_bytes(body).map_err(|error| damaged(&error.to_string()))
}

fn heading(kind: &str) -> String {
    format!("klump {kind}\n")
}

fn damaged(problem: &str) -> Error {
    Error::ModelFile(format!("the saved state is damaged: {problem}"))
}

fn ensure(is_valid: bool, part: &str) -> Result<()> {
    if is_valid { Ok(()) } else { Err(damaged(&format!("wrong {part}"))) }
}

/// Whether `values` are `len` numbers in the supported range, which a mean may pass by rounding.
fn are_numbers(values: &[f64], len: Option<usize>) -> bool {
    Some(values.len()) == len && values.iter().all(|value| value.abs() <= 2.0 * MAX_MAGNITUDE)
}
