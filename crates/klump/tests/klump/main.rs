//! Tests of the public interface.

mod dense;
mod input;
mod line;
mod model_file;
mod sparse;
mod step;
mod support;
