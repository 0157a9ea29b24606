//! The bytes that pass between processes of one release. They are not a file format.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub(super) fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(&(RELEASE, message)).expect("messages hold only plain values and lists")
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let damaged = |error| Error::Data(format!("a message between processes is damaged: {error}"));
    let (release, rest) = postcard::take_from_bytes::<&str>(bytes).map_err(damaged)?;
    if release != RELEASE {
        return Err(Error::Data(format!(
            "klump {RELEASE} got a message from klump {release}; install one release everywhere"
        )));
    }
    postcard::from_bytes(rest).map_err(damaged)
}
