//! Tables as people save them, turned into numbers to cluster.
//!
//! 1. [`Table::read`] reads CSV, JSON Lines, Parquet, Arrow, xlsx or `.npy` into cells, and decides nothing about them.
//!    A [`DataSet`] is a table in several files.
//! 2. [`Roles::decide`] gives each column a role with a reason, and reads the useful ones as [`Variable`]s.
//! 3. [`Encoding::fit`] learns how to scale them; [`Encoding::encode`] makes the matrix. An encoding can be saved,
//!    and [`Encoding::read`] finds the same variables in another table.
//! 4. [`TableWriter`] writes results beside the input's columns.
//!
//! A file larger than memory is a [`Source`]: steps 2 and 3 learn from its [`Sample`], and its blocks are tables.
//!
//! ```
//! use klump_table::{Encoding, ReadOptions, RoleOptions, Roles, Table};
//!
//! let csv = "id;spend;plan\n001;1.200,50 €;Basic\n002;80,00 €;basic\n003;?;Pro\n";
//! let table = Table::from_reader("export.csv", csv.as_bytes(), &ReadOptions::default())?;
//! let options = RoleOptions::default();
//! let roles = Roles::decide(&table, &options)?;
//! let encoding = Encoding::fit(&table, &roles, &options)?;
//! let encoded = encoding.encode(&table, &roles.variables)?;
//! assert_eq!(encoding.dimension_names(), ["spend", "plan=Pro"]);
//! assert_eq!(encoded.matrix.row(1), [2_f64.sqrt(), 0.0]);
//! assert_eq!(encoded.gaps.len(), 1);
//! # Ok::<(), klump_table::Error>(())
//! ```

mod cells;
mod encoding;
mod error;
pub mod limits;
mod matrix;
mod packing;
mod read;
mod roles;
mod rows;
pub mod spelling;
pub mod sql;
pub mod stats;
mod survey;
mod table;
mod tally;
mod typed;
mod variable;
mod write;

pub use cells::{Cell, Cells};
pub use encoding::{
    Census, Coding, EARTH_RADIUS_KM, Encoded, Encoding, Feature, Findings, Gap, Reading, Spread,
    Transform, Unseen, on_circle, on_globe,
};
pub use error::{Error, Place, Result};
pub use matrix::{Elements, Matrix};
pub use packing::{Packer, Packing};
pub use read::{DataSet, is_table};
pub use read::{Feed, Format, Position, ReadOptions, Records, Source, Stop, is_document};
pub use roles::names::Personal;
pub use roles::{
    Decision, Plain, ProfiledColumn, ProfiledKind, Role, RoleOptions, Roles, Scale, Usage,
    is_unspaced,
};
pub use spelling::date::Order as DateOrder;
pub use spelling::number::Decimal;
pub use survey::Sample;
pub use table::{Column, Content, Table};
pub use tally::{BadRows, Tally};
pub use variable::{Categories, Values, Variable};
pub use write::{Entry, Keep, Output, OutputFormat, Sheet, TableWriter};
