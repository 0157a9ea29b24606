//! Hartigan's rule (1975) with annealing: move one row at a time to where it costs least.
//!
//! Under Lloyd's rule a document is compared with a centre that it is part of, and its rare terms,
//! which no other centre has, hold it there. Here its own share is taken out first. The early
//! passes also add Gumbel noise to the costs, which draws each row's cluster from a Boltzmann
//! distribution; as the noise fades, whole topics can still change sides.

use klump_kernels::ClusterSums;
use rand::RngExt;

use super::packed::Packed;
use super::{FIRST_TEMPERATURE, LAST_TEMPERATURE, REVISIT_PERIOD, Schedule, Search, Start};
use crate::base::Random;
use crate::{KMeans, Metric, Result};

const NOISE_VALUES: usize = 1024;
const UNPLACED: u32 = u32::MAX;

struct Descent<'a> {
    search: &'a Search<'a>,
    partition: ClusterSums,
    n_clusters: usize,
    labels: Vec<u32>,
    /// Each row's margin when it was last visited.
    margins: Vec<f32>,
    noise: Vec<f32>,
}

/// Grows a cluster from each of `seeds` and improves the partition until few rows move.
pub(super) fn descend(
    search: &Search,
    params: &KMeans,
    seeds: &[usize],
    random: &mut Random,
) -> Result<Start> {
    let (packed, schedule) = (&search.packed, Schedule::new(params, search.points));
    let mut descent = Descent::new(search, params.n_clusters, random)?;
    let first_temperature = descent.grow(seeds)?;
    // One pass is left for the exact step that follows.
    let most_passes = params.max_iter.saturating_sub(1).max(1);
    let warm_passes =
        if first_temperature > 0.0 { schedule.warm_passes.min(most_passes / 2) } else { 0 };
    let (mut passes, mut visit_all) = (1, true);
    while passes < most_passes {
        let warm = passes <= warm_passes;
        let cooled = (passes - 1) as f32 / warm_passes as f32;
        let temperature =
            if warm { first_temperature * (1.0 - (1.0 - LAST_TEMPERATURE) * cooled) } else { 0.0 };
        // Rows with a wider margin than this are unlikely to move.
        let wide = match (visit_all, warm) {
            (true, _) => f32::INFINITY,
            (false, true) => 2.0 * temperature,
            (false, false) => 0.5 * LAST_TEMPERATURE * first_temperature,
        };
        let before = descent.error();
        let moved = descent.pass(passes, temperature, wide, random)?;
        passes += 1;
        search.run.report("moving rows", passes, params.max_iter, Some(descent.error()));
        // Rounding can keep rows moving between clusters that cost the same.
        let stalled = descent.error() >= before * (1.0 - 1e-8);
        let settled =
            !warm && (stalled || moved as f64 <= schedule.moved_share * packed.len() as f64);
        if settled && visit_all {
            break;
        }
        visit_all = settled || first_temperature == 0.0;
    }
    let mut labels = vec![0; search.points.len()];
    (0..packed.len()).for_each(|row| labels[packed.source(row)] = descent.labels[row]);
    Ok(Start { labels, error: descent.error(), passes })
}

impl<'a> Descent<'a> {
    fn new(search: &'a Search<'a>, n_clusters: usize, random: &mut Random) -> Result<Self> {
        let (isa, spherical) = (search.run.isa()?, search.points.metric == Metric::Cosine);
        let partition = ClusterSums::new(isa, search.columns.n_terms(), n_clusters, spherical);
        let gumbel = |_| (-random.random_range(1e-9..1.0_f64).ln()).ln() as f32;
        let noise = (0..NOISE_VALUES + partition.stride()).map(gumbel).collect();
        let n_rows = search.packed.len();
        let (labels, margins) = (vec![UNPLACED; n_rows], vec![0.0; n_rows]);
        Ok(Self { search, partition, n_clusters, labels, margins, noise })
    }

    /// Places the seeds and then the other rows, and returns the temperature to anneal from.
    fn grow(&mut self, seeds: &[usize]) -> Result<f32> {
        let packed: &Packed = &self.search.packed;
        let mut costs = vec![0.0; packed.len()];
        let seeded = seeds.iter().enumerate().map(|(cluster, &row)| (row, Some(cluster)));
        for (index, cluster) in seeded.chain((0..packed.len()).map(|row| (row, None))) {
            if index % 1024 == 0 {
                self.search.run.check()?;
            }
            if self.labels[index] == UNPLACED {
                let choice = self.partition.choose(packed.row(index), None, 0.0, &self.noise);
                (costs[index], self.margins[index]) = (choice.cost, choice.margin);
                self.shift(index, None, cluster.unwrap_or(choice.cluster));
            }
        }
        self.search.run.count_distances(packed.len() * self.n_clusters);
        // The first rows met clusters that had hardly formed.
        let [cost, margin] =
            [&costs, &self.margins].map(|values| median(&values[packed.len() / 2..]));
        // Clusters that lie well apart gain nothing from noise, and could be lost in it.
        Ok(if margin < cost { FIRST_TEMPERATURE * margin.max(0.0) } else { 0.0 })
    }

    /// Offers rows a move, and returns how many took it. Those with a `wide` margin take turns.
    fn pass(
        &mut self,
        number: usize,
        temperature: f32,
        wide: f32,
        random: &mut Random,
    ) -> Result<usize> {
        let packed = &self.search.packed;
        let (mut moved, mut visited) = (0, 0);
        for (group, first) in (0..packed.len()).step_by(64).enumerate() {
            self.search.run.check()?;
            let wide =
                if (group + number).is_multiple_of(REVISIT_PERIOD) { f32::INFINITY } else { wide };
            let (offset, step) =
                (random.random::<u16>() as usize, random.random::<u16>() as usize | 1);
            for index in first..packed.len().min(first + 64) {
                let own = self.labels[index] as usize;
                if self.margins[index] > wide || self.partition.fills(packed.row(index), own) {
                    continue;
                }
                let noise = &self.noise[(offset + (index - first) * step) % NOISE_VALUES..];
                let choice =
                    self.partition.choose(packed.row(index), Some(own), temperature, noise);
                self.margins[index] = choice.margin;
                visited += 1;
                if choice.cluster != own {
                    self.shift(index, Some(own), choice.cluster);
                    moved += 1;
                }
            }
        }
        self.search.run.count_distances(visited * self.n_clusters);
        Ok(moved)
    }

    fn shift(&mut self, index: usize, from: Option<usize>, to: usize) {
        self.partition.shift(self.search.packed.row(index), from, to);
        self.labels[index] = to as u32;
    }

    /// The objective, in the units of the input.
    fn error(&self) -> f64 {
        let packed = &self.search.packed;
        self.partition.objective(packed.total_square) * packed.heaviest / packed.squared_scale
    }
}

fn median(values: &[f32]) -> f32 {
    *values.to_vec().select_nth_unstable_by(values.len() / 2, f32::total_cmp).1
}
