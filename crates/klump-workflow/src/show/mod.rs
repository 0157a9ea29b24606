//! The last stage: an explanation as text for a terminal, or as an HTML report.

mod comparison;
pub(crate) mod report;
pub(crate) mod terminal;
mod views;
