//! What the methods that work on tiles of dense rows begin and end with.

use klump_kernels::Frame;

use crate::data::Points;
use crate::engine::tiles::Layout;
use crate::result::predictors::PredictorKind;
use crate::{Algorithm, Data, Details, Fit, KMeans, Metric, Model, Result, Run, Stop, Warning};

/// The input of one fit.
#[derive(Clone, Copy)]
pub(super) struct DenseInput<'a> {
    pub data: &'a Data<'a>,
    pub points: Points<'a>,
    pub n_clusters: usize,
    pub run: &'a Run,
}

impl<'a> DenseInput<'a> {
    /// Refuses sparse rows in the name of `method`.
    pub fn new(method: &str, n_clusters: usize, data: &'a Data, run: &'a Run) -> Result<Self> {
        Ok(Self { data, points: data.points(method)?, n_clusters, run })
    }

    /// Roughly the cycles of one iteration.
    pub fn cycles(&self) -> usize {
        let per_row = (self.n_clusters + 4).saturating_mul(self.points.n_cols() + 12) / 8;
        self.points.len().saturating_mul(8 + per_row)
    }

    /// All columns in their own units, less what can be subtracted without rounding.
    pub fn whole_layout(&self) -> Layout {
        Layout::whole(Frame::new(&self.points.rows).offset())
    }

    /// k-means as a start, which need not have converged.
    pub fn k_means(&self, data: &Data) -> Result<Fit> {
        let mut fit = KMeans::new(self.n_clusters).fit_with(data, &self.run.unobserved())?;
        fit.warnings.retain(|warning| !matches!(warning, Warning::NotConverged { .. }));
        Ok(fit)
    }

    /// The user's centres to start from, if they are one for each cluster.
    pub fn given_start(&self, centers: &[f64]) -> Result<InitialCenters> {
        let centers = centers.to_vec();
        KMeans { initial_centers: Some(centers.clone()), ..KMeans::new(self.n_clusters) }
            .check_start(Metric::Euclidean, self.points.n_cols())?;
        Ok(InitialCenters { centers, warnings: Vec::new(), are_given: true })
    }

    /// Labels all rows by a new model.
    pub fn label(
        &self,
        centers: Vec<f64>,
        (kind, details): (PredictorKind, Details),
        (n_iter, stop): (usize, Stop),
    ) -> Result<Fit> {
        let model = Model::fitted(centers, self.points.n_cols(), Metric::Euclidean);
        Fit::of(model.with_predictor(kind, details)?, self.data, n_iter, stop, self.run)
    }
}

/// Row-major centres to start from, in the units of the data.
pub(super) struct InitialCenters {
    pub centers: Vec<f64>,
    /// Those of the k-means fit that found them.
    pub warnings: Vec<Warning>,
    pub are_given: bool,
}

impl InitialCenters {
    /// Passes the warnings on to the fit. Given centres keep their order, and others go by size.
    pub fn conclude(self, fit: Fit, input: &DenseInput) -> Result<Fit> {
        let fit = Fit { warnings: self.warnings, ..fit };
        if self.are_given { Ok(fit) } else { fit.numbered_by_size(input.data, input.run) }
    }
}

/// `Default` and [`Solver`](crate::result::Solver) for a struct with `new` and `fit_input`, and
/// optionally its fields for the most iterations and the centres to start from, and a search for K.
macro_rules! solver {
    ($class:ident, $name:literal $(, limit = $limit:ident)? $(, start = $start:ident)? $(, search = $search:ident)?) => {
        impl Default for $class {
            fn default() -> Self {
                Self::new(8)
            }
        }

        impl $crate::result::Solver for $class {
            const NAME: &'static str = $name;
            const FILLS_CLUSTERS: bool = false;

            fn limits(&self) -> $crate::result::Limits {
                $crate::result::Limits::new(self.n_clusters, None$(.or(Some(self.$limit)))?)
            }

            fn solve(&self, data: &$crate::Data, run: &$crate::Run) -> Result<Fit> {
                let input = DenseInput::new(stringify!($class), self.n_clusters, data, run)?;
                run.install_for(input.cycles(), || self.fit_input(&input))
            }

            $(fn start(&mut self) -> Option<&mut Option<Vec<f64>>> {
                Some(&mut self.$start)
            })?

            $(fn search_k(&self, ks: Option<&[usize]>, data: &$crate::Data, run: &$crate::Run) -> Result<Option<$crate::result::Choice>> {
                data.check_rows(1)?;
                self.$search(ks, &DenseInput::new(stringify!($class), 1, data, run)?).map(Some)
            })?
        }
    };
}
pub(super) use solver;
