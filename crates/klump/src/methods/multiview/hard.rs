//! k-means on several views: side by side, or with learnt weights for views and columns.

use std::iter::repeat;

use klump_kernels::tile::TILE;

use super::{Views, multiview};
use crate::base::params::{POSITIVE, within};
use crate::engine::tiles::{Batch, Cross, Layout, MomentSums, Moments, PassSize, Tiles, one_hot};
use crate::methods::input::{DenseInput, solver};
use crate::methods::soft::weights::{WeightRule, relative_entropy, softmin};
use crate::result::predictors::PredictorKind;
use crate::{Cells, Detail, Details, Fit, Result, Stop};

multiview! {
    /// k-means on all views side by side, after scaling them so that none drowns the others.
    CombKM {}
}
solver!(CombKM, "combkm", search = choose);

multiview! {
    /// TW-k-means: learns a weight for each view, and for each column within it (Chen et al.,
    /// 2013).
    TWKMeans {
        /// How firmly the view weights are held to their priors. No scaled view gains on another
        /// by more than a factor of exp(1 / eta).
        #[garde(custom(within(POSITIVE)))]
        eta: f64 = 0.5,
        /// How firmly the weights of a view's columns are held equal. Well below 1, columns that
        /// are nearly constant take over.
        #[garde(custom(within(POSITIVE)))]
        feature_eta: f64 = 1.0,
        /// The most iterations.
        #[garde(range(min = 1))]
        max_iter: usize = 100,
        /// Stop when an iteration gains less than this share of the weighted dispersion.
        #[garde(custom(within(0.0..)))]
        tol: f64 = 1e-5,
        /// Row-major centres to start from, in the units of the data.
        #[serde(skip)]
        initial_centers: Option<Vec<f64>> = None,
    }
}
solver!(TWKMeans, "twkmeans", limit = max_iter, start = initial_centers, search = choose);

impl CombKM {
    fn fit_input(&self, input: &DenseInput) -> Result<Fit> {
        let views = self.views_of(input)?;
        let scales = views.weighted_scales(&views.priors);
        views.fit_k_means(views.describe(Details::default(), &scales, &views.priors), input)
    }
}

/// The weights of TW-k-means. Columns are in the order of the layout's strips.
struct Weights<'a> {
    layout: &'a Layout,
    rule: WeightRule,
    /// The penalty for unequal column weights.
    alpha: f64,
    of_views: Vec<f64>,
    /// They sum to one within each view.
    of_columns: Vec<f64>,
}

impl Weights<'_> {
    /// What each column's differences are multiplied by.
    fn factors(&self) -> Vec<f64> {
        let views = self.layout.spans.iter().zip(&self.of_views);
        views
            .flat_map(|(span, w)| self.of_columns[span.clone()].iter().map(move |r| (w * r).sqrt()))
            .collect()
    }

    /// Learns from each column's `squares` within clusters. Returns the objective, and the
    /// weighted dispersion that is part of it.
    fn update(&mut self, squares: &[f64]) -> (f64, f64) {
        let mut dispersions = Vec::new();
        for (span, weight) in self.layout.spans.iter().zip(&self.of_views) {
            let squares = &squares[span.clone()];
            let costs: Vec<f64> = squares.iter().map(|squares| weight * squares).collect();
            let shares = softmin(&costs, self.alpha, repeat(1.0));
            dispersions.push(shares.iter().zip(squares).map(|(r, e)| r * e).sum());
            self.of_columns[span.clone()].copy_from_slice(&shares);
        }
        self.of_views = self.rule.weights(&dispersions);
        let of_views = self.rule.objective(&self.of_views, &dispersions);
        let objective = of_views + self.alpha * relative_entropy(&self.of_columns, repeat(1.0));
        (objective, of_views - self.rule.penalty(&self.of_views))
    }
}

impl TWKMeans {
    fn fit_input(&self, input: &DenseInput) -> Result<Fit> {
        let scaled = self.views_of(input)?;
        // The weights of the columns take the place of dividing a view by its width.
        let views = scaled.with_unit_columns();
        let (by_view, layout) = (views.layout(), views.side_by_side());
        let equal_shares =
            by_view.spans.iter().flat_map(|span| span.clone().map(|_| 1.0 / span.len() as f64));
        let mut weights = Weights {
            layout: &by_view,
            rule: scaled.weight_rule(Some(self.eta)),
            alpha: (self.feature_eta * scaled.total_dispersion() / by_view.spans.len() as f64)
                .min(1e300),
            of_views: views.priors.clone(),
            of_columns: equal_shares.collect(),
        };
        let start = scaled.start(self.initial_centers.as_deref(), input)?;
        let tiles = Tiles::new(input.points, &layout, input.run)?;
        let mut centers = layout.enter(&start.centers).remove(0);
        let (mut objective, mut n_iter, mut stop) = (f64::INFINITY, 0, Stop::MaxIter);
        while stop == Stop::MaxIter && n_iter < self.max_iter {
            let found = self.relabel(&tiles, &centers, &weights.factors())?;
            let (lower, dispersion) = weights.update(&found.squares_within());
            if objective - lower <= self.tol * dispersion {
                stop = Stop::Converged;
            }
            (centers, objective, n_iter) = (found.means, lower, n_iter + 1);
            input.run.report("weighting", n_iter, self.max_iter, Some(objective));
        }

        let (mut scales, mut of_columns) = (views.scales.clone(), vec![0.0; input.points.n_cols()]);
        for (strip, factor) in weights.factors().into_iter().enumerate() {
            scales[layout.columns[strip]] *= factor;
            of_columns[layout.columns[strip]] = weights.of_columns[strip];
        }
        let details = Details::default()
            .with("feature_weights", Detail::list(Cells::Reals(of_columns)))
            .with("objective", Detail::number(objective));
        let model = (PredictorKind::Scaled, views.describe(details, &scales, &weights.of_views));
        let fit = input.label(layout.leave(&[centers]), model, (n_iter, stop))?;
        views.completed(start.conclude(fit, input)?, input)
    }

    /// The moments of the rows nearest to each centre.
    fn relabel(&self, tiles: &Tiles, centers: &[f64], factors: &[f64]) -> Result<Moments> {
        let n_clusters = self.n_clusters;
        let moments = MomentSums { n_clusters, width: factors.len(), cross: Cross::None };
        let size =
            PassSize { strips: moments.pass_size().strips + n_clusters, ..moments.pass_size() };
        let factors = factors.repeat(n_clusters);
        moments.with_full_precision(centers, &vec![1e-6; moments.width], |references| {
            tiles.sum(size, |batch, sums| {
                let (shares, scratch) = batch.scratch.split_at_mut(n_clusters);
                let labels = &mut [0; TILE][..batch.tile.n_rows()];
                batch.tile.scaled_distances(batch.columns, centers, &factors, shares);
                batch.tile.lowest(shares, labels);
                one_hot(labels, shares);
                moments.add(Batch { scratch, ..batch }, shares, references, sums);
            })
        })
    }
}
