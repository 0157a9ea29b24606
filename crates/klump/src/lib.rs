//! Fast, exact k-means and its relatives.
//!
//! ```
//! use klump::{Algorithm, Data, KMeans};
//!
//! let points = [0.0, 0.0, 0.0, 1.0, 10.0, 0.0, 10.0, 1.0];
//! let fit = KMeans::new(2).fit(&Data::new(&points, 2)?)?;
//! assert_eq!(fit.labels, [0, 0, 1, 1]);
//! assert_eq!(fit.inertia, 1.0);
//! assert_eq!(fit.predict(&Data::new(&[9.0_f32, 3.0], 2)?)?, [1]);
//! # Ok::<(), klump::Error>(())
//! ```
//!
//! [`Data`] borrows the rows, a parameter struct such as [`KMeans`] fits them, and the [`Fit`]
//! holds a [`Model`] that labels new rows. A [`Run`] sets the seed and threads, and can watch or
//! cancel the work. One seed gives the same bits on any number of threads.
//!
//! | For | See |
//! |---|---|
//! | Round clusters | [`KMeans`], [`MiniBatchKMeans`], [`GlobalKMeans`] |
//! | Groups in only some of the columns | [`SubspaceKMeans`], [`subspace`] |
//! | Text and embeddings | [`SphericalKMeans`], and [`Csr`] for sparse rows |
//! | Other distances, or rows as centres | [`KMedoids`], [`KMedians`], [`KCenter`] |
//! | Degrees of membership | [`GaussianMixture`], [`FuzzyCMeans`], [`MEC`] |
//! | An unknown number of clusters | [`select`], [`AffinityPropagation`], [`FRSMEAP`] |
//! | Several views of the same rows | [`WCoMEC`], [`TWKMeans`] |
//! | More rows than fit in memory | [`stream`], [`step`], [`distributed`] |
//! | Scoring a clustering | [`metrics`] |
//! | Saving a model | [`ModelFile`] |
//! | Choosing a method by name | [`catalog`] |
//!
//! Matrices are row-major slices, in and out. An `ndarray` array in standard layout gives one with
//! `as_slice()`.

pub mod catalog;
mod checksum;
mod data;
pub mod distributed;
mod engine;
mod error;
mod exemplar;
mod files;
mod fit;
mod global;
mod kmeans;
mod medoids;
pub mod metrics;
mod minibatch;
mod mixture;
mod model;
mod multiview;
mod numbering;
mod run;
mod seeding;
pub mod select;
mod soft;
pub mod step;
pub mod stream;
pub mod subspace;
mod warning;

pub use data::{Csr, Data, Indices, SparseValues};
pub use error::{Error, Result};
pub use exemplar::{
    Affinity, AffinityPropagation, DensityTarget, FRSDE, FRSMEAP, MEAP, Preference, Preset,
};
pub use files::{Drafts, descriptor, open_in_place, write_atomically};
pub use fit::{Algorithm, Fit, Stop, count_labels};
pub use global::{GlobalKMeans, GlobalMiniBatchKMeans, GlobalPreset, GlobalVariant};
pub use half::f16;
pub use klump_kernels::{Distance, Element};
pub use kmeans::{Effort, Init, KMeans, SphericalKMeans, Strategy};
pub use medoids::{Dissimilarity, KCenter, KMedians, KMedoids, MedoidInit, MedoidSearch};
pub use minibatch::MiniBatchKMeans;
pub use mixture::{Covariance, GaussianMixture, InitParams, Likelihood, Mixture};
pub use model::{Assignment, Cells, Detail, Details, Metric, Model, ModelFile, Training};
pub use multiview::{CoFKM, CoMEC, CombKM, DRCC, LSSMTC, TWKMeans, WCoMEC};
pub use numbering::order_like;
pub use run::{Progress, Run};
pub use soft::{FuzzyCMeans, MEC};
pub use stream::{Birch, CluStream, StreamingKMeans};
pub use subspace::SubspaceKMeans;
pub use warning::Warning;

/// Runs the manual's Rust example with the other tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/kmeans.md")]
struct Manual;
