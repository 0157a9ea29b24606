//! Clustering of rows whose columns form several views: W-CoMEC (Zhang, Deng and Wang, 2016) and
//! the methods that it is compared with.
//!
//! ```
//! use klump::{Algorithm, Data, WCoMEC};
//!
//! // The first column has two groups, and the second has none.
//! let rows = [0.0, 1.0, 0.1, 2.0, 0.2, 3.0, 9.0, 1.0, 9.1, 2.0, 9.2, 3.0];
//! let method = WCoMEC { views: Some(vec![vec![0], vec![1]]), ..WCoMEC::new(2) };
//! let fit = method.fit(&Data::new(&rows, 2)?)?;
//! assert!(fit.model.details().reals("view_weights")?[0] > 0.8);
//! # Ok::<(), klump::Error>(())
//! ```

mod collaborative;
mod factor;
mod hard;
mod thresholds;
mod views;

pub use collaborative::{CoFKM, CoMEC, WCoMEC};
pub use factor::{DRCC, LSSMTC};
pub use hard::{CombKM, TWKMeans};
pub(super) use thresholds::LEAST_VARIANCE;
pub(super) use views::{ViewSpec, Views};

/// A parameter struct with the fields of every multi-view method, and its own with their defaults.
/// Serde cannot flatten a shared struct and still refuse unknown names.
macro_rules! multiview {
    ($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema, garde::Validate)]
        #[serde(default, deny_unknown_fields)]
        #[garde(allow_unvalidated)]
        pub struct $name {
            /// The number of clusters.
            #[garde(range(min = 1, max = 1_000_000))]
            pub n_clusters: usize,
            /// The columns of each view. Those in none are not used. By default, one view of all.
            pub views: Option<Vec<Vec<usize>>>,
            /// Standardise the columns, and give each view a total variance of one.
            pub scale_views: bool,
            /// The worth of each view before anything is learnt. By default in proportion to its
            /// columns, counting at most ten; equal if the views are not scaled.
            pub view_priors: Option<Vec<f64>>,
            /// Runs of columns that each encode one category. A run is scaled and counted as one
            /// column, so that rare levels do not take over.
            #[serde(skip_serializing)]
            #[schemars(skip)]
            pub categories: Vec<std::ops::Range<usize>>,
            $($(#[$meta])* pub $field: $type,)*
        }

        impl $name {
            /// The defaults, with this many clusters.
            pub fn new(n_clusters: usize) -> Self {
                Self { n_clusters, views: None, scale_views: true, view_priors: None, categories: Vec::new(), $($field: $default,)* }
            }

            fn views_of(&self, input: &DenseInput) -> Result<Views> {
                let (views, priors) = (self.views.as_deref(), self.view_priors.as_deref());
                Views::new($crate::methods::multiview::ViewSpec { views, scale: self.scale_views, priors, categories: &self.categories }, input)
            }

            /// The sweep over K sees the views as the method does.
            fn choose(&self, ks: Option<&[usize]>, input: &DenseInput) -> Result<$crate::result::Choice> {
                let choice = self.views_of(input)?.choose_k(ks, input)?;
                let method = Self { n_clusters: choice.fit.sizes.len(), ..self.clone() };
                Ok($crate::result::Choice { fit: $crate::Algorithm::fit_with(&method, input.data, input.run)?, ..choice })
            }
        }
    };
}
use multiview;

#[cfg(test)]
mod tests {
    use super::thresholds::{MOST_NODES, START_ROWS, WIDEST_VIEW};
    use crate::{Algorithm, CoMEC, DRCC, Data, LSSMTC};

    #[test]
    fn a_start_from_a_sample_finds_the_groups_and_a_rare_row_that_it_missed() {
        for n_rows in [2 * START_ROWS, 2 * START_ROWS + 2] {
            let mut values = Vec::from_iter((0..n_rows).map(|row| (row % 2) as f64));
            let fit = CoMEC::new(2).fit(&Data::new(&values, 1).unwrap()).unwrap();
            assert_eq!(fit.sizes, [n_rows / 2; 2]);
            for rare in 0..4 {
                values.fill(0.0);
                values[rare] = 1.0;
                let fit = CoMEC::new(2).fit(&Data::new(&values, 1).unwrap()).unwrap();
                assert_eq!(fit.sizes, [n_rows - 1, 1]);
            }
        }
    }

    #[test]
    fn the_factorising_methods_refuse_only_data_beyond_their_limits() {
        // Equal rows need no iteration.
        let fit = |method: &dyn Algorithm, n_rows: usize, n_cols: usize| {
            method.fit(&Data::new(&vec![0.0; n_rows * n_cols], n_cols).unwrap())
        };
        fit(&LSSMTC::new(1), 2, WIDEST_VIEW).unwrap();
        assert!(
            fit(&LSSMTC::new(1), 2, WIDEST_VIEW + 1).unwrap_err().to_string().contains("limit")
        );
        fit(&DRCC::new(1), MOST_NODES, 1).unwrap();
        assert!(fit(&DRCC::new(1), MOST_NODES + 1, 1).unwrap_err().to_string().contains("at most"));
    }
}
