//! The last stage: an explanation as text for a terminal, or as an HTML report.

mod comparison;
mod levels;
mod profiled;
pub(crate) mod report;
mod rules;
pub(crate) mod sheets;
pub(crate) mod terminal;
mod views;
