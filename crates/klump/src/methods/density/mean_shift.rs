//! Mean shift (Comaniciu and Meer, 2002) with a flat kernel.

use std::collections::BTreeMap;

use crossbeam_utils::atomic::AtomicCell;
use garde::Validate;
use klump_kernels::Rows;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::thresholds::{ARRIVED, BANDWIDTH_SHARE, SHIFT_SAMPLE};
use crate::base::params::{POSITIVE, within};
use crate::methods::points::PointInput;
use crate::neighbors::{Pair, PointSet, Queries, Ruler, Space, Visitor, cells_of};
use crate::result::model::check_centers;
use crate::result::{Limits, Solver};
use crate::{
    Data, Detail, Details, Error, Fit, Metric, Model, NeighborMetric, Result, Run, Stop, for_caller,
};

/// Mean shift: the peaks of the density, each with the rows that are nearest to it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct MeanShift {
    /// The radius within which rows are averaged. Without one, it is the mean distance within which
    /// a row finds 30% of the rows.
    #[garde(custom(within(POSITIVE)))]
    #[schemars(extend("unit" = "distance"))]
    pub bandwidth: Option<f64>,
    /// Whether to start from the points of a grid that have rows, and not from the rows.
    pub bin_seeding: bool,
    /// The fewest rows, or the least weight, at such a point.
    #[garde(range(min = 1))]
    pub min_bin_freq: usize,
    /// Whether every row joins a cluster. Otherwise those beyond the bandwidth of every peak are noise.
    pub cluster_all: bool,
    /// The most steps from one seed.
    #[garde(range(min = 1))]
    pub max_iter: usize,
    /// Row-major points to start from.
    #[serde(skip)]
    pub seeds: Option<Vec<f64>>,
}

impl Default for MeanShift {
    fn default() -> Self {
        Self {
            bandwidth: None,
            bin_seeding: false,
            min_bin_freq: 1,
            cluster_all: true,
            max_iter: 300,
            seeds: None,
        }
    }
}

/// The points within the bandwidth of each seed.
struct Windows<'a> {
    reach: f64,
    /// Each point's weight times its offset from the first, and then its weight.
    terms: &'a [f64],
    width: usize,
    /// The same, summed for each seed.
    sums: Vec<AtomicCell<f64>>,
}

impl Visitor for Windows<'_> {
    type State = Vec<u32>;

    fn begin(&self, _: u32, points: &mut Vec<u32>) -> f64 {
        points.clear();
        self.reach
    }

    #[inline(always)]
    fn visit(&self, points: &mut Vec<u32>, pair: Pair) -> f64 {
        if pair.is_within(self.reach) {
            points.push(pair.point);
        }
        self.reach
    }

    fn end(&self, seed: u32, points: &mut Vec<u32>, _: &Ruler) {
        let sums = &self.sums[seed as usize * self.width..][..self.width];
        // Four columns at a time stay in registers.
        for (start, sums) in (0..).step_by(4).zip(sums.chunks(4)) {
            let terms =
                points.iter().map(|&point| &self.terms[point as usize * self.width + start..][..4]);
            let totals = terms
                .fold([0.0; 4], |totals, terms| std::array::from_fn(|at| totals[at] + terms[at]));
            sums.iter().zip(totals).for_each(|(sum, total)| sum.store(total));
        }
    }
}

impl MeanShift {
    fn fit_points(&self, input: PointInput, all: Rows) -> Result<Fit> {
        let (data, run, n_cols) = (input.data, input.run, all.n_cols());
        let points = all.select(&input.points.index.rows);
        let bandwidth = self.bandwidth.map_or_else(|| bandwidth_of(&input, points), Ok)?;
        let seeds = match &self.seeds {
            Some(seeds) => {
                check_centers(seeds, n_cols, Metric::Euclidean).map(|()| seeds.clone())?
            }
            None if self.bin_seeding && bandwidth > 0.0 => {
                self.grid_seeds(points, &input.points.weights, bandwidth)
            }
            None => covering_seeds(&input, points, bandwidth)?,
        };
        let (peaks, n_iter, stop) = self.climb(&input, points, seeds, bandwidth)?;
        if peaks.is_empty() {
            return Err(Error::Data(for_caller(
                "no seed has a row within `bandwidth`; raise it, or give other seeds",
            )));
        }
        let centers = highest_apart(peaks, n_cols, bandwidth, run)?;
        let (n_clusters, details) = (
            centers.len() / n_cols,
            Details::default().with("bandwidth", Detail::number(bandwidth)),
        );
        let model = Model::fitted(centers.clone(), n_cols, Metric::Euclidean);
        let model = if self.cluster_all {
            model.with_predictor(crate::result::predictors::PredictorKind::Centers, details)?
        } else {
            let (numbers, radii) =
                (Vec::from_iter(0..n_clusters as u32), vec![bandwidth * bandwidth; n_clusters]);
            let prototypes = (&Data::new(&centers, n_cols)?, &numbers[..]);
            model.with_prototypes(
                NeighborMetric::Euclidean,
                prototypes,
                (numbers.clone(), Some(radii)),
                details,
            )?
        };
        Fit::of(model, data, n_iter, stop, run)?.numbered_by_size(data, run)
    }

    fn grid_seeds(&self, points: Rows, weights: &[f64], bandwidth: f64) -> Vec<f64> {
        let mut bins = BTreeMap::<Vec<u64>, f64>::new();
        for (point, weight) in weights.iter().enumerate() {
            let nearest =
                |value: f64| ((value / bandwidth).round_ties_even() * bandwidth + 0.0).to_bits();
            *bins.entry(points.gather([point]).into_iter().map(nearest).collect()).or_default() +=
                weight;
        }
        bins.retain(|_, weight| *weight >= self.min_bin_freq as f64);
        // In many columns each row has a bin of its own, whose corner lies far from all rows.
        if bins.len() == weights.len() {
            return points.gather(0..weights.len());
        }
        bins.into_keys().flatten().map(f64::from_bits).collect()
    }

    /// Moves the seeds to their peaks, which it returns with the weight around them.
    fn climb(
        &self,
        input: &PointInput,
        points: Rows,
        mut seeds: Vec<f64>,
        bandwidth: f64,
    ) -> Result<(Vec<Peak>, usize, Stop)> {
        let (n_cols, origin, search) = (points.n_cols(), points.gather([0]), input.search());
        let (width, mut terms) = ((n_cols + 1).next_multiple_of(4), Vec::new());
        for (point, &weight) in input.points.weights.iter().enumerate() {
            terms.extend(
                origin
                    .iter()
                    .enumerate()
                    .map(|(col, at)| weight * (points.cell(point, col) - at))
                    .chain([weight]),
            );
            terms.resize((point + 1) * width, 0.0);
        }
        let (mut peaks, mut n_iter, mut stop) = (Vec::new(), 0, Stop::Converged);
        // The weight around each seed at its last step.
        let mut weights = vec![0.0; seeds.len() / n_cols];
        while !seeds.is_empty() {
            input.run.report("shifting", n_iter, self.max_iter, None);
            n_iter += 1;
            let ids = Vec::from_iter(0..(seeds.len() / n_cols) as u32);
            let windows = Windows {
                reach: bandwidth * bandwidth,
                terms: &terms,
                width,
                sums: cells_of(0.0, ids.len() * width),
            };
            search.visit(Queries::rows(Space::Dense(Rows::new(&seeds, n_cols)), &ids), &windows)?;
            let mut moving = Vec::new();
            for ((seed, &before), sums) in
                seeds.chunks(n_cols).zip(&weights).zip(windows.sums.chunks(width))
            {
                let weight = sums[n_cols].load();
                if weight == 0.0 {
                    // A mean has left its own window only if that is narrower than its rounding.
                    peaks.extend(
                        (before > 0.0).then(|| Peak { weight: before, place: seed.to_vec() }),
                    );
                    continue;
                }
                let place = Vec::from_iter(
                    origin.iter().zip(sums).map(|(at, sum)| at + sum.load() / weight),
                );
                let has_arrived =
                    klump_kernels::squared_distance(seed, &place).sqrt() <= ARRIVED * bandwidth;
                if has_arrived || n_iter == self.max_iter {
                    stop = if has_arrived { stop } else { Stop::MaxIter };
                    peaks.push(Peak { weight, place });
                } else {
                    moving.push(Peak { weight, place });
                }
            }
            // Seeds that have met go on as one. Their sums may differ in the last bits.
            let step = |(&x, at): (&f64, &f64)| {
                Some(((x - at) / bandwidth * 1e9).round())
                    .filter(|steps| steps.is_finite())
                    .unwrap_or(x)
                    .to_bits()
            };
            let keyed =
                |seed: Peak| (Vec::from_iter(seed.place.iter().zip(&origin).map(step)), seed);
            let distinct = BTreeMap::from_iter(moving.into_iter().map(keyed));
            weights = distinct.values().map(|seed| seed.weight).collect();
            seeds = distinct.into_values().flat_map(|seed| seed.place).collect();
        }
        Ok((peaks, n_iter, stop))
    }
}

#[derive(PartialEq, PartialOrd)]
struct Peak {
    weight: f64,
    place: Vec<f64>,
}

/// An even sample of the points, which lie in an order of their values.
fn sample(n_points: usize) -> impl Iterator<Item = usize> + Clone {
    (0..n_points).step_by(n_points.div_ceil(SHIFT_SAMPLE).max(1))
}

fn bandwidth_of(input: &PointInput, points: Rows) -> Result<f64> {
    let (picks, run) = (sample(points.n_rows()), input.run);
    let (cells, weights) = (
        points.gather(picks.clone()),
        Vec::from_iter(picks.map(|point| input.points.weights[point])),
    );
    let (isa, total) = (run.isa()?, weights.iter().sum::<f64>());
    // Whole rows, as scikit-learn counts them.
    let unit = input.counted_rows().1;
    let wanted =
        ((BANDWIDTH_SHARE * total / unit).floor().max(1.0) * unit).min(total) * (1.0 - 1e-12);
    let (targets, rows) = (
        klump_kernels::Targets::new(cells.clone(), points.n_cols()),
        Rows::new(&cells, points.n_cols()),
    );
    let reaches = crate::base::parallel::map(
        run,
        10 * weights.len().pow(2),
        weights.chunks(48),
        |block, own| {
            let mut distances = vec![0.0; own.len() * weights.len()];
            targets.distances(isa, &rows, 48 * block, &mut distances);
            let reach = |(distances, own): (&[f64], &f64)| {
                own * weighted_quantile(
                    &mut Vec::from_iter(distances.iter().copied().zip(weights.iter().copied())),
                    wanted,
                )
            };
            Ok(distances.chunks(weights.len()).zip(own).map(reach).sum::<f64>())
        },
    )?;
    Ok(reaches.iter().sum::<f64>() / total)
}

/// The least value up to which the pairs of a value and a weight weigh `wanted`.
fn weighted_quantile(mut pairs: &mut [(f64, f64)], mut wanted: f64) -> f64 {
    loop {
        let (lower, &mut (value, weight), higher) =
            pairs.select_nth_unstable_by_key(pairs.len() / 2, |pair| pair.0.to_bits());
        let below: f64 = lower.iter().map(|pair| pair.1).sum();
        if below >= wanted && !lower.is_empty() {
            pairs = lower;
        } else if below + weight >= wanted || higher.is_empty() {
            return value;
        } else {
            (pairs, wanted) = (higher, wanted - below - weight);
        }
    }
}

/// A sample of the points, and then all that are beyond the bandwidth of it, so that no small group
/// lacks a seed.
fn covering_seeds(input: &PointInput, points: Rows, bandwidth: f64) -> Result<Vec<f64>> {
    let (mut seeds, run) = (points.gather(sample(points.n_rows())), input.run);
    if points.n_rows() > SHIFT_SAMPLE {
        let sampled = Data::new(&seeds, points.n_cols())?;
        let index = PointSet::new(&sampled, NeighborMetric::Euclidean, run)?;
        let rows = Vec::from_iter(0..input.data.n_rows() as u32);
        let queries = Queries::rows(input.search().space, &rows);
        let nearest =
            index.search(&sampled, run).nearest_point(queries, bandwidth * bandwidth, None)?;
        let is_far = |&point: &usize| nearest[points.source_row(point)].point().is_none();
        seeds.extend(points.gather((0..points.n_rows()).filter(is_far)));
    }
    Ok(seeds)
}

/// The peaks that have no higher one within the bandwidth, of those that are kept.
fn highest_apart(
    mut peaks: Vec<Peak>,
    n_cols: usize,
    bandwidth: f64,
    run: &Run,
) -> Result<Vec<f64>> {
    peaks.sort_by(|a, b| b.partial_cmp(a).unwrap_or(std::cmp::Ordering::Equal));
    let places = Vec::from_iter(peaks.into_iter().flat_map(|peak| peak.place));
    let all = Data::new(&places, n_cols)?;
    let (index, mut is_covered) = (
        crate::NearestNeighbors::new(&all, NeighborMetric::Euclidean, run)?,
        vec![false; all.n_rows()],
    );
    let mut kept = Vec::new();
    for (at, place) in places.chunks(n_cols).enumerate() {
        if !is_covered[at] {
            kept.extend(place);
            let near = index.within(Some(&Data::new(place, n_cols)?), bandwidth, run)?;
            near.rows.into_iter().for_each(|other| is_covered[other as usize] = true);
        }
    }
    Ok(kept)
}

impl Solver for MeanShift {
    const NAME: &'static str = "meanshift";

    fn limits(&self) -> Limits {
        Limits::new(None, self.max_iter)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        let rows = data.dense("MeanShift")?;
        PointInput::fit(data, NeighborMetric::Euclidean, run, |input| self.fit_points(input, rows))
    }

    fn start(&mut self) -> Option<&mut Option<Vec<f64>>> {
        Some(&mut self.seeds)
    }
}
