//! Tests of the public interface.

mod conformance;
mod dense;
mod distributed;
mod exemplars;
mod families;
mod global;
mod input;
mod line;
mod minibatch;
mod model_file;
mod neighbors;
mod select;
mod shapes;
mod soft;
mod sparse;
mod step;
mod stream;
mod support;
mod work;
