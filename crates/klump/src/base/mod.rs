//! What every other layer needs: errors, warnings, the run and its threads, memory and files.

mod buffer;
pub(crate) mod checksum;
pub(crate) mod error;
pub(crate) mod files;
pub(crate) mod json;
pub(crate) mod median;
pub(crate) mod memory;
pub(crate) mod parallel;
pub(crate) mod params;
pub(crate) mod run;
pub(crate) mod warning;
pub(crate) mod wording;

pub(crate) use buffer::Buffer;
pub(crate) use run::Random;
