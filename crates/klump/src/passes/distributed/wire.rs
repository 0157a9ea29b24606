//! The bytes that pass between processes of one release. They are not a file format.

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::thresholds::MAX_CENTER_BYTES;
use crate::base::memory::check_within;
use crate::kmeans::step::{Step, zero_runs};
use crate::{Error, Metric, Model, Result};

const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// A step that is sent as its centres, and prepared once for all partitions of a process.
#[derive(Clone, Debug)]
pub(super) struct SharedStep(pub Arc<Step>);

#[derive(Serialize, Deserialize)]
struct Centers<'a>(#[serde(with = "zero_runs")] Cow<'a, [f64]>, usize, Metric);

impl Serialize for SharedStep {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let model = self.0.model();
        Centers(model.centers().into(), model.n_cols(), model.metric()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for SharedStep {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Centers(cells, n_cols, metric) = Centers::deserialize(from)?;
        Ok(Self(Arc::new(Step::new(Model::fitted(cells.into_owned(), n_cols, metric)))))
    }
}

/// Refuses more `centers`, or candidates for them, than can be sent.
pub(super) fn check_size(centers: usize, n_cols: usize) -> Result<()> {
    let what = format_args!("{centers} centres or candidates of {n_cols} features");
    let bytes = 8.0 * centers as f64 * n_cols as f64;
    check_within(what, bytes, ("limit", MAX_CENTER_BYTES), "use fewer features or clusters")
}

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
