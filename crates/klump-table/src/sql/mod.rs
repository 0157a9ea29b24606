//! A fitted [`Encoding`](crate::Encoding) as SQL: the readers and transforms of this crate, for a database to run.
//!
//! A [`Query`] is a chain of steps over one table. A column is cast to text before it is read, so
//! the query need not know its type.

mod dates;
mod dialect;
mod prepare;
mod query;
mod read;

pub use dialect::{Dialect, real};
pub use prepare::Part;
pub use query::{Query, Value, least, sum, too_large};
