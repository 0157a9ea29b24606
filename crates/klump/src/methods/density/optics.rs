//! OPTICS (Ankerst, Breunig, Kriegel and Sander, 1999).
//!
//! Each step takes the point that is easiest to reach from those before it. A point offers only the
//! few nearest that are left, and is searched for again once the level of the steps passes them.
//! The order starts at the densest point, and ties go by the points' values, not by their rows.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::thresholds::{MIN_SAMPLES, min_cluster_size};
use super::xi::Valleys;
use crate::base::params::within;
use crate::methods::points::{PointClusters, PointInput};
use crate::neighbors::{ByDistance, Cores, Groups, Neighbor, Queries, Search, renumber};
use crate::result::Solver;
use crate::{Cells, Data, Detail, Details, Error, Fit, NOISE, NeighborMetric, Result, Run};

/// The most points that are searched for again at once. In cells it costs no more to search for
/// the least, so points whose turn is near are added.
const MOST_RENEWED: usize = 256;
const LEAST_RENEWED_IN_CELLS: usize = 64;

/// OPTICS: an order of the rows in which clusters of any density show as valleys.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct OPTICS {
    /// The neighbours whose reach measures the density at a row. It counts itself. Below 1, it is a
    /// share of the rows. Without it, the square root of the number of rows, from 5 to 30.
    #[garde(custom(within(0.0..)))]
    pub min_samples: Option<f64>,
    /// Rows that are further apart are never neighbours.
    #[garde(custom(within(0.0..)))]
    #[schemars(extend("unit" = "distance"))]
    pub max_eps: Option<f64>,
    /// The distance between two rows.
    pub metric: NeighborMetric,
    /// How clusters are read from the order.
    pub cluster_method: Extraction,
    /// For "dbscan", the distance at which the order is cut. Without it, `max_eps`.
    #[garde(custom(within(0.0..)))]
    #[schemars(extend("unit" = "distance"))]
    pub eps: Option<f64>,
    /// For "xi", the share by which reachability must rise or fall at the edge of a cluster.
    #[garde(custom(within(0.0..=1.0)))]
    pub xi: f64,
    /// For "xi", whether to trim rows from a cluster's end that were reached from outside it.
    pub predecessor_correction: bool,
    /// For "xi", the fewest rows of a cluster. Below 1, it is a share of the rows. Without it,
    /// `min_samples` or else the square root of the number of rows.
    #[garde(custom(within(0.0..)))]
    pub min_cluster_size: Option<f64>,
}

/// How clusters are read from the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Extraction {
    /// The innermost valleys between steep slopes.
    Xi,
    /// The stretches below `eps`.
    Dbscan,
}

impl Default for OPTICS {
    fn default() -> Self {
        Self {
            min_samples: None,
            max_eps: None,
            metric: NeighborMetric::Euclidean,
            cluster_method: Extraction::Xi,
            eps: None,
            xi: 0.05,
            predecessor_correction: true,
            min_cluster_size: None,
        }
    }
}

/// The points in their order, and by point how each was reached.
struct Order {
    points: Vec<u32>,
    /// The reduced reachability, and the point that it is from.
    sources: Vec<Neighbor>,
}

/// The least first. The bits of numbers that are not negative order as they do.
type Queue = BinaryHeap<Reverse<(u64, u32)>>;

fn order(search: &Search, cores: &Cores, limit: f64) -> Result<Order> {
    let (n_points, nodes) = (search.n_points(), search.index.nodes());
    let (mut left, mut is_done) = (search.index.tags(vec![0; n_points]), vec![false; n_points]);
    let mut order =
        Order { points: Vec::with_capacity(n_points), sources: vec![Neighbor::NONE; n_points] };
    // Points by their reachability, and done points by the least that they can still offer.
    let (mut offers, mut floors) = (Queue::new(), Queue::new());
    let mut starts = Queue::from_iter(
        (0..).zip(&cores.distances).map(|(point, core)| Reverse((core.to_bits(), point))),
    );
    let mut fresh: Vec<u32> = Vec::new();
    while order.points.len() < n_points {
        for point in fresh.drain(..) {
            let core = cores.distances[point as usize];
            for one in cores.lists.of(point).filter(|one| !is_done[one.point as usize]) {
                let (cost, source) = (one.cost.max(core), &mut order.sources[one.point as usize]);
                if cost < source.cost && cost <= limit {
                    *source = Neighbor { cost, point };
                    offers.push(Reverse((cost.to_bits(), one.point)));
                }
            }
            let floor = cores.lists.floor(point).max(core);
            floors.extend((floor <= limit).then_some(Reverse((floor.to_bits(), point))));
        }
        while offers.peek().is_some_and(|offer| is_done[offer.0.1 as usize]) {
            offers.pop();
        }
        let level = offers.peek().map_or(u64::MAX, |offer| offer.0.0);
        while let Some(&Reverse((floor, point))) = floors.peek()
            && fresh.len() < MOST_RENEWED
        {
            if floor >= level
                && !(search.has_cells() && (1..LEAST_RENEWED_IN_CELLS).contains(&fresh.len()))
            {
                break;
            }
            floors.pop();
            fresh.push(point);
        }
        if !fresh.is_empty() {
            fresh.sort_unstable();
            let take = |point, best: &[Neighbor]| cores.lists.set(point, best.iter().copied());
            search.best(
                Queries::points(&fresh).ignoring(&left),
                cores.lists.width(),
                &ByDistance { limit, ..ByDistance::new(take) },
            )?;
            continue;
        }
        let Some(Reverse((_, point))) = offers.pop().or_else(|| starts.pop()) else { break };
        if !std::mem::replace(&mut is_done[point as usize], true) {
            left.remove(point, nodes);
            order.points.push(point);
            fresh.push(point);
            if order.points.len().is_multiple_of(1 << 13) {
                search.run.report("ordering", order.points.len(), n_points, None);
                search.run.check()?;
            }
        }
    }
    Ok(order)
}

impl OPTICS {
    fn fit_points(&self, input: PointInput) -> Result<Fit> {
        let (points, metric, (n_rows, _)) = (&input.points, self.metric, input.counted_rows());
        let count = |size: f64| {
            if size < 1.0 { (size * n_rows as f64) as usize } else { size as usize }.max(2)
        };
        let min_samples =
            self.min_samples.map_or(min_cluster_size(n_rows).clamp(MIN_SAMPLES, 30), count);
        let limit = self.max_eps.map_or(f64::MAX, |most| metric.reduce(most).min(f64::MAX));
        let mut cores = input.search().cores(&points.weights, min_samples as f64)?;
        cores
            .distances
            .iter_mut()
            .filter(|core| **core > limit)
            .for_each(|core| *core = f64::INFINITY);
        let order = order(&points.search(input.data, input.run), &cores, limit)?;

        // Equal rows follow the first, and are reached from it unless it was reached more easily.
        let (rows_of_points, first_row) = (Groups::new(&points.point_of, points.len()), |point| {
            points.index.rows.get(point as usize)
        });
        let (mut ordering, mut reachability) =
            (Vec::new(), vec![f64::INFINITY; points.point_of.len()]);
        let mut predecessors = vec![-1.0; points.point_of.len()];
        for &point in &order.points {
            let mut source = order.sources[point as usize];
            for &row in rows_of_points.of(point) {
                ordering.push(row);
                reachability[row as usize] = metric.restore(source.cost);
                predecessors[row as usize] =
                    first_row(source.point).map_or(-1.0, |&row| row.into());
                let own = Neighbor { cost: cores.distances[point as usize], point };
                source = if own.cost < source.cost { own } else { source };
            }
        }
        ordering.extend(points.left_out());

        let mut details =
            Details::default().with("min_samples", Detail::number(min_samples as f64));
        let mut labels = match self.cluster_method {
            Extraction::Dbscan => self.cut(&order, &cores, limit)?,
            Extraction::Xi => {
                let size = self
                    .min_cluster_size
                    .or(self.min_samples)
                    .map_or(min_cluster_size(n_rows), count);
                let valleys = Valleys {
                    xi: self.xi,
                    min_samples,
                    min_size: size,
                    trims: self.predecessor_correction,
                };
                let (labels, spans) = valleys.find(&ordering, &reachability, &predecessors);
                let dims = [spans.len(), 2];
                details = details
                    .with(
                        "cluster_hierarchy",
                        Detail::list(Cells::Rows(spans.into_flattened())).with_dims(dims),
                    )
                    .with("min_cluster_size", Detail::number(size as f64));
                input.by_point(&labels)
            }
        };
        let n_clusters = renumber(&mut labels, ordering.len());
        // A new row joins a cluster from as far as the farthest of its own rows did.
        let mut radii = vec![0.0; n_clusters];
        for (source, &label) in order.sources.iter().zip(&labels) {
            if label != NOISE && labels.get(source.point as usize) == Some(&label) {
                radii[label as usize] = source.cost.max(radii[label as usize]);
            }
        }
        let details = details.with("ordering", Detail::list(Cells::Rows(ordering)));
        let fit = input.conclude(PointClusters {
            radii: Some(radii),
            details,
            ..PointClusters::new((labels, n_clusters))
        })?;
        let cores = Vec::from_iter(cores.distances.iter().map(|&core| metric.restore(core)));
        let row_values = [
            ("reachability", reachability),
            ("core_distances", points.by_row(&cores, f64::INFINITY)),
            ("predecessor", predecessors),
        ];
        Ok(Fit { row_values: row_values.into(), ..fit })
    }

    /// A core point that cannot be reached within `eps` starts a cluster.
    fn cut(&self, order: &Order, cores: &Cores, limit: f64) -> Result<Vec<u32>> {
        let reach = self.eps.map_or(limit, |eps| self.metric.reduce(eps).min(f64::MAX));
        if reach > limit {
            return Err(Error::Parameter(crate::for_caller("`eps` must not be above `max_eps`")));
        }
        let (mut labels, mut label) = (vec![NOISE; order.points.len()], NOISE);
        for &point in &order.points {
            let (is_reached, is_core) = (
                order.sources[point as usize].cost <= reach,
                cores.distances[point as usize] <= reach,
            );
            label = if !is_reached && is_core { point } else { label };
            labels[point as usize] = if is_reached || is_core { label } else { NOISE };
        }
        Ok(labels)
    }
}

impl Solver for OPTICS {
    const NAME: &'static str = "optics";

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        data.refuse_weights("OPTICS")?;
        PointInput::fit(data, self.metric, run, |input| self.fit_points(input))
    }
}
