//! Checks the views, and puts them on an equal footing.

use std::ops::Range;

use super::thresholds::{LEAST_VARIANCE, START_CELLS, START_ROWS, WIDEST_PRIOR};
use crate::base::memory::check_memory;
use crate::data::Points;
use crate::engine::tiles::{Cross, Layout, MomentSums, Tiles, check_views};
use crate::methods::input::{DenseInput, InitialCenters};
use crate::methods::soft::weights::{WeightRule, normalized};
use crate::result::Choice;
use crate::result::predictors::PredictorKind;
use crate::sample::Sample;
use crate::select::ChooseK;
use crate::{Cells, Data, Detail, Details, Error, Fit, Result, Run};

/// The views as the user gave them.
#[derive(Clone, Copy, Default)]
pub(in crate::methods) struct ViewSpec<'a> {
    pub views: Option<&'a [Vec<usize>]>,
    pub scale: bool,
    pub priors: Option<&'a [f64]>,
    pub categories: &'a [Range<usize>],
}

/// Views of particular rows.
#[derive(Clone)]
pub(in crate::methods) struct Views {
    /// The columns of each view that count. A view of constant columns may have none.
    pub columns: Vec<Vec<usize>>,
    /// What each column is multiplied by; zero if it does not count.
    pub scales: Vec<f64>,
    /// For each view that has columns. They sum to one.
    pub priors: Vec<f64>,
    /// The weight of all rows.
    pub mass: f64,
    is_scaled: bool,
    /// Of each column, in the units of the data.
    pub means: Vec<f64>,
    pub variances: Vec<f64>,
}

impl Views {
    /// Drops constant columns, and gives the others equal shares of a variance of one per view.
    pub fn new(given: ViewSpec, input: &DenseInput) -> Result<Self> {
        let n_cols = input.points.n_cols();
        let mut columns = given.views.map_or_else(|| vec![(0..n_cols).collect()], <[_]>::to_vec);
        check_views(&columns, n_cols)?;
        check_priors(given.priors, columns.len())?;
        let (mass, means, variances) = column_moments(input)?;
        let mut units = variances.clone();
        for levels in given.categories {
            let missing =
                || Error::Parameter(format!("categories: there are no columns {levels:?}"));
            let levels = units.get_mut(levels.clone()).ok_or_else(missing)?;
            levels.fill(levels.iter().sum());
        }
        let varies = |&column: &usize| variances[column] >= LEAST_VARIANCE;
        let scale = given.scale && columns.iter().flatten().any(varies);
        let (mut scales, mut priors) = (vec![0.0; n_cols], Vec::new());
        for (view, columns) in columns.iter_mut().enumerate() {
            columns.retain(|column| !scale || varies(column));
            let width: f64 = columns.iter().map(|&column| variances[column] / units[column]).sum();
            for &column in &*columns {
                scales[column] = if scale { (units[column] * width).sqrt().recip() } else { 1.0 };
            }
            let usual = if scale { width.min(WIDEST_PRIOR) } else { 1.0 };
            let prior = given.priors.map_or(usual, |priors| priors[view]);
            priors.extend((!columns.is_empty()).then_some(prior));
        }
        let priors = normalized(priors);
        Ok(Self { columns, scales, priors, mass, is_scaled: scale, means, variances })
    }

    /// The same rows as one view, whose columns are multiplied by `scales`. Some must be above
    /// zero.
    pub fn with_scales(self, scales: Vec<f64>) -> Self {
        let columns = vec![(0..scales.len()).filter(|&column| scales[column] > 0.0).collect()];
        Self { columns, scales, priors: vec![1.0], ..self }
    }

    pub fn layout(&self) -> Layout {
        Layout::new(&self.columns, &self.means, &self.scales)
    }

    /// The columns of the views that have any.
    pub fn used(&self) -> impl Iterator<Item = &Vec<usize>> {
        self.columns.iter().filter(|columns| !columns.is_empty())
    }

    /// The scales under which a squared distance is the sum of those in the views, with `weights`.
    pub fn weighted_scales(&self, weights: &[f64]) -> Vec<f64> {
        let mut scales = self.scales.clone();
        for (columns, weight) in self.used().zip(weights) {
            columns.iter().for_each(|&column| scales[column] *= weight.sqrt());
        }
        scales
    }

    /// The same views without the division of each by the root of its width, if there was one.
    pub fn with_unit_columns(&self) -> Self {
        let mut scales = self.scales.clone();
        for columns in self.columns.iter().filter(|_| self.is_scaled) {
            columns.iter().for_each(|&column| scales[column] *= (columns.len() as f64).sqrt());
        }
        Self { scales, ..self.clone() }
    }

    /// All views as one.
    pub fn side_by_side(&self) -> Layout {
        Layout::new(&[self.columns.concat()], &self.means, &self.scales)
    }

    /// All views as one, each weighted by its prior.
    pub fn concatenation(&self) -> Layout {
        Layout::new(&[self.columns.concat()], &self.means, &self.weighted_scales(&self.priors))
    }

    /// The squared distances of all rows from their mean, in the concatenation.
    pub fn total_dispersion(&self) -> f64 {
        let scales = self.weighted_scales(&self.priors);
        self.mass * scales.iter().zip(&self.variances).map(|(s, v)| s * s * v).sum::<f64>()
    }

    /// View weights that are learnt, under a penalty of `eta` times the total dispersion, or fixed.
    pub fn weight_rule(&self, eta: Option<f64>) -> WeightRule {
        let beta = eta.map(|eta| (eta * self.total_dispersion()).min(f64::MAX));
        WeightRule { priors: self.priors.clone(), beta }
    }

    /// The concatenation of `points`, and what `method` makes of it.
    fn on_copy<T>(
        &self,
        points: Points,
        run: &Run,
        method: impl FnOnce(&Data) -> Result<T>,
    ) -> Result<(Vec<f64>, T)> {
        let layout = self.concatenation();
        let bytes = 8.0 * (points.len() * layout.width()) as f64;
        check_memory("a scaled copy", bytes, "fit a sample", run)?;
        let copy = Tiles::new(points, &layout, run)?.copy()?;
        let made = method(&Data { weights: points.weights, ..Data::new(&copy, layout.width())? })?;
        Ok((copy, made))
    }

    /// The concatenation of `points`, and k-means on it.
    pub fn k_means(&self, points: Points, input: &DenseInput) -> Result<(Vec<f64>, Fit)> {
        self.on_copy(points, input.run, |data| input.k_means(data))
    }

    /// k-means on the concatenation of all rows, as a model in the units of the data.
    pub fn fit_k_means(&self, details: Details, input: &DenseInput) -> Result<Fit> {
        let (_, Fit { model, n_iter, stop, warnings, .. }) = self.k_means(input.points, input)?;
        let centers = self.concatenation().leave(&[model.centers().to_vec()]);
        let fit = input.label(centers, (PredictorKind::Scaled, details), (n_iter, stop))?;
        self.completed(Fit { warnings, ..fit.numbered_by_size(input.data, input.run)? }, input)
    }

    /// The sweep of k-means over the concatenation.
    pub fn choose_k(&self, ks: Option<&[usize]>, input: &DenseInput) -> Result<Choice> {
        let sweep = ChooseK { ks: ks.map(<[_]>::to_vec), ..ChooseK::default() };
        Ok(self.on_copy(input.points, input.run, |data| sweep.choose(data, input.run))?.1)
    }

    /// The `given` centres, or those of k-means. One partition serves all views, so that a cluster
    /// means the same in each.
    pub fn start(&self, given: Option<&[f64]>, input: &DenseInput) -> Result<InitialCenters> {
        if let Some(centers) = given {
            return input.given_start(centers);
        }
        let all = &input.points;
        let size = START_ROWS.min(START_CELLS / all.n_cols()).max(256 * input.n_clusters).max(8192);
        let sample =
            (all.len() > 2 * size).then(|| Sample::draw(all, size, &mut input.run.random(0)));
        let sample = sample.as_ref().map(|sample| sample.view(all));
        // A sample may have too few different rows where the whole has enough.
        let rich = sample
            .filter(|sample| sample.distinct_rows(input.n_clusters).len() == input.n_clusters);
        let (_, fit) = self.k_means(rich.unwrap_or(*all), input)?;
        let centers = self.concatenation().leave(&[fit.model.centers().to_vec()]);
        Ok(InitialCenters { centers, warnings: fit.warnings, are_given: false })
    }

    /// One value for each view, given those of the views that have columns.
    pub fn for_each(&self, values: &[f64]) -> Detail {
        let mut values = values.iter().copied();
        let each = self.columns.iter().map(|view| view.first().and_then(|_| values.next()));
        Detail::list(Cells::Reals(each.map(Option::unwrap_or_default).collect()))
    }

    /// Adds what every multi-view model keeps.
    pub fn describe(&self, details: Details, scales: &[f64], view_weights: &[f64]) -> Details {
        details
            .with("column_scales", Detail::list(Cells::Reals(scales.to_vec())))
            .with("view_priors", self.for_each(&self.priors))
            .with("view_weights", self.for_each(view_weights))
    }

    /// The mean of the rows with each label, in the units of the data.
    pub fn means_of(&self, labels: &[u32], input: &DenseInput) -> Result<Vec<f64>> {
        let (layout, n_clusters) = (Layout::whole(&self.means), input.n_clusters);
        let moments = MomentSums { n_clusters, width: layout.width(), cross: Cross::None };
        let tiles = Tiles::new(input.points, &layout, input.run)?;
        let origins = vec![0.0; n_clusters * layout.width()];
        let (mut found, width) = (moments.of_labels(&tiles, labels, &origins)?, layout.width());
        // An empty cluster repeats another's centre, since the mean of all may lie where no row
        // does.
        let filled = found.masses.iter().position(|&mass| mass > 0.0).unwrap_or(0);
        for empty in (0..n_clusters).filter(|&cluster| found.masses[cluster] == 0.0) {
            found.means.copy_within(filled * width..(filled + 1) * width, empty * width);
        }
        Ok(layout.leave(&[found.means]))
    }

    /// Gives the centres the means of their rows in the columns that are in no view.
    pub fn completed(&self, fit: Fit, input: &DenseInput) -> Result<Fit> {
        let is_open = |column: usize| self.scales[column] == 0.0 && self.variances[column] > 0.0;
        let n_cols = self.scales.len();
        if !(0..n_cols).any(is_open) {
            return Ok(fit);
        }
        let mut centers = self.means_of(&fit.labels, input)?;
        for (at, &fitted) in fit.model.centers().iter().enumerate() {
            if !is_open(at % n_cols) {
                centers[at] = fitted;
            }
        }
        Ok(Fit { model: fit.model.with_centers(centers)?, ..fit })
    }
}

/// The weight of all rows, and the mean and variance of each column.
fn column_moments(input: &DenseInput) -> Result<(f64, Vec<f64>, Vec<f64>)> {
    let (points, width) = (input.points, input.points.n_cols());
    // About a row that counts, a constant column has a variance of exactly zero.
    let counted = (0..points.len()).find(|&row| points.weight(row) > 0.0);
    let layout = Layout::whole(&points.rows.gather(counted));
    let moments = MomentSums { n_clusters: 1, width, cross: Cross::None };
    let found =
        moments.of_labels(&Tiles::new(points, &layout, input.run)?, &[], &vec![0.0; width])?;
    let variances = found.squares.iter().map(|squares| squares / found.masses[0]).collect();
    Ok((found.masses[0], layout.leave(&[found.means]), variances))
}

fn check_priors(priors: Option<&[f64]>, n_views: usize) -> Result<()> {
    let Some(priors) = priors else { return Ok(()) };
    if priors.len() == n_views && priors.iter().all(|prior| (1e-100..=1e100).contains(prior)) {
        return Ok(());
    }
    Err(Error::Parameter(format!(
        "{}: give one positive number for each of the {n_views} views, not {priors:?}",
        crate::option_name("view_priors")
    )))
}
