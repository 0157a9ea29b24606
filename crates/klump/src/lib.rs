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
//! holds their labels and a [`Model`] that labels new rows. A [`Run`] sets the seed and threads, and can watch or
//! cancel the work. One seed gives the same bits on any number of threads.
//!
//! | For | See |
//! |---|---|
//! | Groups of an unknown kind and number | [`AutoCluster`] |
//! | Round clusters | [`KMeans`], [`MiniBatchKMeans`], [`GlobalKMeans`] |
//! | Clusters of equal or limited size | [`BalancedKMeans`] |
//! | Groups in only some of the columns | [`SubspaceKMeans`], [`subspace`] |
//! | Text and embeddings | [`SphericalKMeans`], and [`Csr`] for sparse rows |
//! | Other distances, or rows as centres | [`KMedoids`], [`KMedians`], [`KCenter`] |
//! | Degrees of membership | [`GaussianMixture`], [`FuzzyCMeans`], [`MEC`] |
//! | An unknown number of clusters | [`select`], [`AffinityPropagation`], [`FRSMEAP`] |
//! | Any shape, with [`NOISE`] | [`HDBSCAN`], [`DBSCAN`], [`OPTICS`] |
//! | Any shape, every row in a cluster | [`SpanningTreeCut`], [`SpectralClustering`], [`Leiden`] |
//! | A [`Hierarchy`] | [`AgglomerativeClustering`] |
//! | Nearest rows, duplicates and outliers | [`NearestNeighbors`] |
//! | Coordinates for a plot | [`UMAP`] |
//! | Several views of the same rows | [`WCoMEC`], [`TWKMeans`] |
//! | More rows than fit in memory | [`stream`], [`step`], [`distributed`] |
//! | Scoring a clustering | [`metrics`] |
//! | Saving a model | [`Fit::save`], [`ModelFile`] |
//! | Choosing a method by name | [`catalog`] |
//!
//! Matrices are row-major slices, in and out. With the feature `ndarray`, `Data::from_array` takes an
//! array's view, and `Model::centers_view` and its like give arrays back.

// The layers, from the lowest. Each uses only those above it, which a test checks.
mod base;

mod data;

mod linalg;

mod sample;

mod engine;

mod neighbors;

mod result;

pub mod metrics;

mod kmeans;

pub mod select;

mod methods;

mod passes;

mod model_file;

pub mod catalog;

#[cfg(feature = "ndarray")]
mod arrays;

pub use base::error::{Error, Result};
#[doc(hidden)]
pub use base::files::{Drafts, descriptor, open_in_place, write_atomically};
#[doc(hidden)]
pub use base::json::parse_json;
pub use base::run::{Progress, Run};
pub use base::warning::Warning;
#[doc(hidden)]
pub use base::wording::{for_caller, option_name, use_flags};
pub use data::{Csr, Data, Indices, Metric, SparseValues};
pub use engine::Assignment;
pub use engine::plan::Strategy;
pub use engine::seeding::Init;
pub use half::f16;
pub use klump_kernels::{Distance, Element};
pub use kmeans::{Effort, KMeans, SphericalKMeans, step};
#[doc(hidden)]
pub use linalg::principal_components;
pub use methods::auto::{AutoCluster, Finding, Outcome};
pub use methods::balanced::{BalancedKMeans, SizeLimit};
pub use methods::density::{ClusterSelection, DBSCAN, Extraction, HDBSCAN, MeanShift, OPTICS};
pub use methods::exemplar::{
    Affinity, AffinityPropagation, DensityTarget, Dissimilarity, FRSDE, FRSMEAP, KCenter, KMedians,
    KMedoids, MEAP, MedoidInit, MedoidSearch, Preference, Preset,
};
pub use methods::global::{GlobalKMeans, GlobalMiniBatchKMeans, GlobalPreset, GlobalVariant};
pub use methods::graph::{GraphAffinity, LabelAssignment, Leiden, SpectralClustering};
pub use methods::linkage::{AgglomerativeClustering, Linkage, SpanningTreeCut};
pub use methods::minibatch::MiniBatchKMeans;
pub use methods::mixture::{GaussianMixture, InitParams};
pub use methods::multiview::{CoFKM, CoMEC, CombKM, DRCC, LSSMTC, TWKMeans, WCoMEC};
pub use methods::soft::{FuzzyCMeans, MEC};
pub use methods::stream::{self, Birch, CluStream, StreamLSearch, StreamingKMeans};
pub use methods::subspace::{self, SubspaceKMeans};
pub use methods::variants::{
    BiLayerKMeans, BisectingKMeans, BisectingStrategy, RPKM, TriLevelKMeans,
};
pub use model_file::ModelFile;
pub use neighbors::map::{Map, MapInit, UMAP};
pub use neighbors::{Duplicates, Hierarchy, Merge, NearestNeighbors, NeighborMetric, Neighbors};
#[doc(hidden)]
pub use neighbors::{NeighborIndex, intrinsic_dimension};
pub use passes::distributed;
#[doc(hidden)]
pub use passes::lloyd::{Blocks, Iteration, LloydPasses, Tolerance};
pub use result::algorithm::Algorithm;
#[doc(hidden)]
pub use result::count_labels;
pub use result::fit::{Fit, Stop, Training};
pub use result::model::families::{Exemplars, Medoids, ReducedSet, SoftSettings, ViewWeights};
pub use result::model::{Cells, Detail, Details, Model};
#[doc(hidden)]
pub use result::numbering::{order_by_size, order_like};
pub use result::predictors::mixture::{Covariance, Likelihood, Mixture};
pub use result::{NOISE, Partition};
#[doc(hidden)]
pub use sample::priority::PrioritySample;

/// Runs the manual's Rust example with the other tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/kmeans.md")]
struct Manual;
