//! Fits that read their rows in passes, from a file or from other machines.

pub mod distributed;
pub(crate) mod lloyd;
