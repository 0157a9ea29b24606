//! k-means with limits on the clusters' sizes (Bradley, Bennett and Demiriz, 2000).

mod arcs;
mod descent;
mod holdings;
mod limits;
mod scan;
mod thresholds;
mod transport;

use garde::Validate;
pub use limits::SizeLimit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::arcs::Arcs;
use self::descent::{Descent, Solution, Start, sample_sizes};
use self::limits::Shares;
use self::scan::Prices;
use self::thresholds::{MOST_STARTS, NEARLY_MET, START_CLUSTERS, TOLERANCE};
use crate::base::Random;
use crate::base::memory::check_memory;
use crate::base::params::within;
use crate::data::{Points, check_cells, sphere};
use crate::engine::{Space, seeding};
use crate::result::numbering::{order_by_size, reorder_rows};
use crate::result::predictors::PredictorKind;
use crate::result::{Limits, Solver};
use crate::sample::Sample;
use crate::{
    Assignment, Cells, Data, Detail, Details, Effort, Fit, Init, KMeans, Metric, Model, Partition,
    Result, Run, Stop, Strategy, Warning,
};

/// k-means with clusters of equal size, or within limits. For its centres, no assignment that meets
/// the limits has a lower inertia. With row weights the limits are on each cluster's total weight,
/// and are met to within the weight of the heaviest row.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct BalancedKMeans {
    /// The number of clusters.
    #[garde(range(min = 1, max = 100_000))]
    pub n_clusters: usize,
    /// The fewest rows in a cluster or, below 1, their share of all. A list has one for each cluster.
    /// With neither limit, sizes differ by at most one.
    pub size_min: Option<SizeLimit>,
    /// The most rows in a cluster, in the same forms.
    pub size_max: Option<SizeLimit>,
    /// How rows are compared.
    pub metric: Metric,
    /// The number of starts, of which the best on a sample goes on to all rows. By default from six
    /// for a few clusters to one for many.
    #[garde(range(min = 1, max = 1000))]
    pub n_init: Option<usize>,
    /// The most assignments of all rows.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// Stop when moving the centres to their means would gain no more than this share of the
    /// inertia. By default it grows with the work of a pass, up to 0.0001.
    #[garde(custom(within(0.0..)))]
    pub tol: Option<f64>,
    /// Row-major centres to start from, which keep their order.
    #[serde(skip)]
    pub initial_centers: Option<Vec<f64>>,
}

impl Default for BalancedKMeans {
    fn default() -> Self {
        Self::new(8)
    }
}

impl BalancedKMeans {
    /// This many clusters of equal size.
    pub fn new(n_clusters: usize) -> Self {
        Self {
            n_clusters,
            size_min: None,
            size_max: None,
            metric: Metric::Euclidean,
            n_init: None,
            max_iter: 300,
            tol: None,
            initial_centers: None,
        }
    }

    /// The cheapest assignment of a batch to the centres of `model` that meets these limits, where
    /// [`Model::assign`] labels each row by itself.
    ///
    /// ```
    /// use klump::{Algorithm, BalancedKMeans, Data, Run};
    ///
    /// let halves = BalancedKMeans::new(2);
    /// let fit = halves.fit(&Data::new(&[0.0, 1.0, 2.0, 10.0], 1)?)?;
    /// assert_eq!(fit.labels, [0, 0, 1, 1]);
    /// let batch = Data::new(&[0.1, 0.2], 1)?;
    /// assert_eq!(fit.predict(&batch)?, [0, 0]);
    /// assert_eq!(halves.assign(&fit.model, &batch, &Run::new())?.labels, [0, 1]);
    /// # Ok::<(), klump::Error>(())
    /// ```
    pub fn assign(&self, model: &Model, data: &Data, run: &Run) -> Result<Assignment> {
        model.check_width(data)?;
        let (k, metric) = (model.n_clusters(), model.metric());
        let prices = model.details().reals("prices").map_or_else(|_| vec![0.0; k], <[f64]>::to_vec);
        let start = Start { centers: model.centers().to_vec(), prices: Prices::new(prices) };
        if data.n_rows() == 0 {
            return Ok(Assignment::default());
        }
        data.check_rows(1)?;
        let (model, labels) = self.with_rows(data, (k, metric), run, |points, space, shares| {
            let descent = Descent { space, shares, fills: false, tol: 0.0, max_iter: 1 };
            let sizes = sample_sizes(points.len(), k);
            let solution =
                descent.through_samples(points, &sizes, vec![start], &mut run.random(0))?;
            priced(solution, data, metric, run)
        })?;
        let squared_distances = model.squared_distances_to_own(data, &labels, run)?;
        Ok(Assignment { labels, squared_distances })
    }

    /// Checks the rows and the limits, and runs `job` on the rows as the metric sees them.
    fn with_rows<T: Send>(
        &self,
        data: &Data,
        (n_clusters, metric): (usize, Metric),
        run: &Run,
        job: impl FnOnce(Points, &Space, &Shares) -> Result<T> + Send,
    ) -> Result<T> {
        let points = data.points("BalancedKMeans")?;
        let limits = [self.size_min.as_ref(), self.size_max.as_ref()];
        let shares = Shares::new(limits, n_clusters, &points)?;
        let bytes = (n_clusters as f64).powi(2) * Arcs::BYTES as f64;
        check_memory(
            format_args!("all pairs of {n_clusters} clusters"),
            bytes,
            "ask for fewer",
            run,
        )?;
        run.install_for(4 * points.pass_cycles(n_clusters), || {
            check_cells(&points.rows)?;
            let is_cosine = metric == Metric::Cosine;
            let factors =
                is_cosine.then(|| sphere::inverse_norms(&points.rows, run)).transpose()?;
            let rows = factors.as_ref().map_or(points.rows, |factors| points.rows.scaled(factors));
            job(
                Points { rows, ..points },
                &Space::new(&rows, metric, Strategy::Auto, run)?,
                &shares,
            )
        })
    }

    /// The starts, and the sizes of the samples through which they go.
    fn starts(
        &self,
        data: &Data,
        (points, space, shares): (Points, &Space, &Shares),
        random: &mut Random,
    ) -> Result<(Vec<Vec<f64>>, Vec<usize>)> {
        let (k, run) = (self.n_clusters, &space.run.unobserved());
        let sizes = sample_sizes(points.len(), k);
        if let Some(mut centers) = self.initial_centers.clone() {
            KMeans { initial_centers: Some(centers.clone()), ..KMeans::new(k) }
                .check_start(self.metric, points.n_cols())?;
            sphere::project(self.metric, &mut centers, points.n_cols());
            return Ok((vec![centers], sizes));
        }
        let sample = sizes.first().map(|&size| Sample::draw(&points, size, random));
        let first = sample.as_ref().map_or(points, |sample| sample.view(&points));
        // Wide limits may leave room for a small group that a sample would miss.
        let is_wide = shares.min.iter().zip(&shares.max).any(|(min, max)| *max > 2.0 * min);
        let plain = match (&sample, is_wide) {
            (Some(_), false) => {
                // The cosine takes no view of another matrix.
                let copy = first.rows.gather(0..first.len());
                let sample = Data { weights: first.weights, ..Data::new(&copy, first.n_cols())? };
                KMeans { effort: Effort::Fast, ..KMeans::new(k) }.fit_by(
                    self.metric,
                    &sample,
                    run,
                )?
            }
            _ => KMeans::new(k).fit_by(self.metric, data, run)?,
        };
        let loads = loads(if is_wide { &points } else { &first }, &plain.labels, k);

        // The largest cluster gets the widest limits.
        let mut order = vec![0; k];
        let room = Vec::from_iter(shares.min.iter().zip(&shares.max).map(|(min, max)| min + max));
        let ranked =
            order_by_size(&room, |at| [at]).into_iter().zip(order_by_size(&loads, |at| [at]));
        ranked.for_each(|(limit, cluster)| order[limit] = cluster);
        let mut starts = vec![reorder_rows(plain.model.centers(), &order)];
        if is_wide && shares.violation(&reorder_rows(&loads, &order)) < NEARLY_MET {
            return Ok((starts, Vec::new()));
        }
        for start in 1..self.n_init.unwrap_or((START_CLUSTERS / k).clamp(1, MOST_STARTS)) {
            // Rows drawn evenly put centres where the load is, as tight limits do.
            let init = if start % 2 == 1 { Init::Random } else { Init::PlusPlus };
            starts.push(seeding::seed(first, space, init, k, random)?);
        }
        Ok((starts, sizes))
    }
}

/// The total weight of each cluster.
fn loads(points: &Points, labels: &[u32], n_clusters: usize) -> Vec<f64> {
    let mut loads = vec![0.0; n_clusters];
    (0..).zip(labels).for_each(|(row, &label)| loads[label as usize] += points.weight(row));
    loads
}

/// The model of a solution, and its labels. Rows of no weight go by the final prices.
fn priced(solution: Solution, data: &Data, metric: Metric, run: &Run) -> Result<(Model, Vec<u32>)> {
    let Solution { start: Start { centers, prices }, mut labels, .. } = solution;
    let prices = Detail::list(Cells::Reals(prices.values)).by_cluster();
    let model = Model::fitted(centers, data.n_cols(), metric)
        .with_predictor(PredictorKind::Priced, Details::default().with("prices", prices))?;
    if let Some(weights) = data.weights.filter(|weights| weights.contains(&0.0)) {
        let rows = labels.iter_mut().zip(model.predict_with(data, run)?).zip(weights);
        rows.filter(|(_, weight)| **weight == 0.0).for_each(|((label, own), _)| *label = own);
    }
    Ok((model, labels))
}

impl Solver for BalancedKMeans {
    const NAME: &'static str = "balanced";
    const FILLS_CLUSTERS: bool = false;

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, self.max_iter)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        let (k, metric, max_iter) = (self.n_clusters, self.metric, self.max_iter);
        self.with_rows(data, (k, metric), run, |points, space, shares| {
            let (random, distinct) = (&mut run.random(0), points.distinct_rows(k).len());
            let (starts, sizes) = self.starts(data, (points, space, shares), random)?;
            let start = |centers| Start { centers, prices: Prices::new(vec![0.0; k]) };
            let tol =
                self.tol.unwrap_or((TOLERANCE.0 * (points.len() * k) as f64).min(TOLERANCE.1));
            let descent = Descent { space, shares, fills: distinct == k, tol, max_iter };
            let starts = starts.into_iter().map(start).collect();
            let solution = descent.through_samples(points, &sizes, starts, random)?;

            let (n_iter, stop) =
                (solution.n_iter, if solution.converged { Stop::Converged } else { Stop::MaxIter });
            let (mut model, labels) = priced(solution, data, metric, run)?;
            let inertia = model.total(data, model.squared_distances_to_own(data, &labels, run)?);
            if points.weights.is_some() {
                let loads = Detail::list(Cells::Reals(loads(&points, &labels, k)));
                model = model.with_detail("cluster_weights", loads.by_cluster());
            }
            let mut partition = Partition::new(labels, k);
            if self.initial_centers.is_none() && !shares.differ() {
                let order = order_by_size(&partition.sizes, |cluster| model.center(cluster));
                (partition, model) = (partition.reordered(&order), model.reordered(&order)?);
            }
            let lacks_rows = distinct < k && partition.sizes.contains(&0);
            let warnings = Vec::from_iter(
                lacks_rows.then_some(Warning::FewDistinctRows { distinct, n_clusters: k }),
            );
            Ok(Fit { inertia, n_iter, stop, warnings, ..Fit::new(partition, model) })
        })
    }

    fn start(&mut self) -> Option<&mut Option<Vec<f64>>> {
        Some(&mut self.initial_centers)
    }
}
