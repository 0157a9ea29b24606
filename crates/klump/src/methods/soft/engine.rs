//! The one engine behind fuzzy c-means, maximum entropy clustering and their multi-view forms.
//!
//! An iteration is one pass. For each tile it finds the distances in every view, turns them into
//! memberships and adds those to the sums for the new centres, so memberships are never stored.

use std::ops::Bound::{self, Excluded, Included};

use klump_kernels::Rows;
use klump_kernels::tile::{Blend, Softness};

use super::weights::WeightRule;
use crate::data::Points;
use crate::engine::tiles::{
    Batch, Layout, PassSize, Tiles, ViewCenters, soft_pass_size, view_distances,
};
use crate::methods::input::{DenseInput, InitialCenters};
use crate::result::predictors::{Family, PredictorKind};
use crate::{Detail, Details, Fit, Result, Stop, Warning};

pub(crate) const MAX_ITER: usize = 300;
pub(crate) const TOL: f64 = 1e-6;
/// Beyond these, memberships to the power of the fuzzifier could vanish in `f64`.
pub(crate) const FUZZIFIERS: (Bound<f64>, Bound<f64>) = (Excluded(1.0), Included(32.0));
/// The default temperature, as a share of the least squared distance between two starting centres.
/// The centres of two points of equal weight merge at one half.
const TEMPERATURE: f64 = 0.2;
/// Centres count as merged if they end below this share of that distance.
const MERGED: f64 = 0.1;
/// Below this share they are not expected to part again, and a descent is given up early.
const COLLAPSED: f64 = 0.01;
/// Each halving of the default softness costs another descent.
const MOST_HALVINGS: usize = 8;
/// View weights have settled once none moves further.
const SETTLED_WEIGHTS: f64 = 1e-3;
/// A squared shift below this share of a centre's squared length is rounding.
const ROUNDING: f64 = 1e-28;

/// How soft a fit is, and when it ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub family: Family,
    /// The user's temperature or fuzzifier.
    pub softness: Option<f64>,
    /// The fuzzifier to try first, without one from the user.
    pub usual_fuzzifier: f64,
    pub collaboration: f64,
    pub max_iter: usize,
    pub tol: f64,
}

impl Settings {
    pub fn entropy(gamma: Option<f64>, max_iter: usize, tol: f64) -> Self {
        Self { family: Family::Entropy, ..Self::power(gamma, 2.0, max_iter, tol) }
    }

    pub fn power(softness: Option<f64>, usual_fuzzifier: f64, max_iter: usize, tol: f64) -> Self {
        Self { family: Family::Power, softness, usual_fuzzifier, collaboration: 0.0, max_iter, tol }
    }
}

pub(in crate::methods) struct Engine<'a> {
    input: &'a DenseInput<'a>,
    tiles: Tiles<'a>,
    settings: Settings,
    rule: WeightRule,
}

/// Where a descent has got to.
#[derive(Clone)]
pub(crate) struct State {
    pub centers: ViewCenters,
    pub view_weights: Vec<f64>,
    pub dispersions: Vec<f64>,
    pub objective: f64,
    /// The temperature or fuzzifier.
    pub softness: f64,
    pub n_iter: usize,
    pub stop: Stop,
}

impl<'a> Engine<'a> {
    pub fn new(
        input: &'a DenseInput<'a>,
        layout: &'a Layout,
        settings: Settings,
        rule: WeightRule,
    ) -> Result<Self> {
        Ok(Self { input, tiles: Tiles::new(input.points, layout, input.run)?, settings, rule })
    }

    /// The whole fit. A multi-view method gives the columns of its `views`, and has `describe` add
    /// its own details.
    pub fn fit(
        &self,
        mut start: InitialCenters,
        views: Option<Vec<Vec<usize>>>,
        describe: impl FnOnce(Details, &State) -> Details,
    ) -> Result<Fit> {
        let (Settings { family, collaboration, .. }, layout) = (self.settings, self.tiles.layout);
        let (end, merged) = self.solve(layout.enter(&start.centers), !start.are_given)?;
        if merged && start.warnings.is_empty() {
            start.warnings.push(Warning::MergedCenters { parameter: family.parameter() });
        }
        let details = Details::default()
            .with(family.parameter(), Detail::number(end.softness))
            .with("objective", Detail::number(end.objective));
        let model = (PredictorKind::Soft { family, collaboration, views }, describe(details, &end));
        let fit = self.input.label(layout.leave(&end.centers), model, (end.n_iter, end.stop))?;
        start.conclude(fit, self.input)
    }

    /// Descends from `centers`, more crisply each time that they merge, unless the user chose how
    /// soft to be. Also returns whether they merged all the same.
    fn solve(&self, centers: ViewCenters, are_means: bool) -> Result<(State, bool)> {
        let Settings { family, softness, usual_fuzzifier, .. } = self.settings;
        let mut start = State {
            centers,
            view_weights: self.rule.priors.clone(),
            dispersions: Vec::new(),
            objective: 0.0,
            softness: 0.0,
            n_iter: 0,
            stop: Stop::MaxIter,
        };
        // Given centres may be anywhere, but the means of their rows show the scale of the data.
        let mut means = start.clone();
        if !are_means {
            self.step(&mut means, Softness::Temperature(0.0), 1.0)?;
        }
        let gap = self.least_gap(&means.centers, &start.view_weights)?;
        start.softness = softness.unwrap_or(match family {
            Family::Entropy => TEMPERATURE * gap,
            Family::Power => usual_fuzzifier,
        });
        let mut halvings = if softness.is_some() { 0 } else { MOST_HALVINGS };
        loop {
            let end =
                self.descend(start.clone(), if halvings > 0 { COLLAPSED * gap } else { 0.0 })?;
            let left = self.least_gap(&end.centers, &end.view_weights)?;
            if left >= MERGED * gap || halvings == 0 {
                return Ok((end, left <= MERGED * gap && self.input.n_clusters > 1));
            }
            halvings -= 1;
            start.softness = match family {
                Family::Entropy => start.softness / 2.0,
                Family::Power => (start.softness + 1.0) / 2.0,
            };
        }
    }

    fn descend(&self, mut state: State, collapsed_gap: f64) -> Result<State> {
        let Settings { family, collaboration, max_iter, .. } = self.settings;
        let softness = family.at(state.softness);
        while state.stop == Stop::MaxIter && state.n_iter < max_iter {
            let objective = self.step(&mut state, softness, collaboration)?;
            self.tiles.run.report("memberships", state.n_iter, max_iter, Some(objective));
            // With few rows to a cluster, comparing all centres costs a good part of a pass.
            if collapsed_gap > 0.0
                && state.n_iter.is_multiple_of(4)
                && self.least_gap(&state.centers, &state.view_weights)? < collapsed_gap
            {
                break;
            }
        }
        Ok(state)
    }

    /// Updates memberships, centres and view weights, and returns the objective after the first.
    fn step(&self, state: &mut State, softness: Softness, collaboration: f64) -> Result<f64> {
        let (spans, n_clusters) = (&self.tiles.layout.spans, self.input.n_clusters);
        let blend = Blend { softness, collaboration, view_weights: &state.view_weights };
        let mut totals = self.pass(blend, &state.centers)?;
        let Sums { objective, dispersions, masses, pulled } = self.parts(&mut totals);
        let before = self.rule.objective(&state.view_weights, dispersions);
        let shared = *objective + self.rule.penalty(&state.view_weights);

        let (mut shifts, mut mass) = (vec![0.0; n_clusters], 0.0);
        for (view, (span, centers)) in spans.iter().zip(&mut state.centers).enumerate() {
            let pulled = pulled[n_clusters * span.start..].chunks_mut(span.len());
            for (cluster, (center, mean)) in centers.chunks_mut(span.len()).zip(pulled).enumerate()
            {
                let own_mass = masses[view * n_clusters + cluster];
                if own_mass < f64::MIN_POSITIVE {
                    continue;
                }
                mean.iter_mut().for_each(|sum| *sum /= own_mass);
                let (shift, length) = center
                    .iter()
                    .zip(&*mean)
                    .fold((0.0, 0.0), |sums, (a, b)| (sums.0 + (a - b) * (a - b), sums.1 + b * b));
                center.copy_from_slice(mean);
                // Moving to the mean gains exactly this, which saves measuring again.
                dispersions[view] = (dispersions[view] - own_mass * shift).max(0.0);
                shifts[cluster] += state.view_weights[view] * (shift - ROUNDING * length);
                mass += state.view_weights[view] * own_mass;
            }
        }
        let weights = self.rule.weights(dispersions);
        let spread: f64 = weights.iter().zip(&*dispersions).map(|(w, d)| w * d).sum();
        let mut moves = weights.iter().zip(&state.view_weights).map(|(new, old)| (new - old).abs());
        if shifts.iter().all(|&shift| shift * mass <= self.settings.tol * spread)
            && moves.all(|by| by <= SETTLED_WEIGHTS)
        {
            state.stop = Stop::Converged;
        }
        state.objective = shared - before + self.rule.objective(&weights, dispersions);
        (state.view_weights, state.dispersions) = (weights, dispersions.to_vec());
        state.n_iter += 1;
        Ok(shared)
    }

    fn pass(&self, blend: Blend, centers: &ViewCenters) -> Result<Vec<f64>> {
        let (layout, n_clusters) = (self.tiles.layout, self.input.n_clusters);
        self.tiles.sum(soft_pass_size(layout, n_clusters), |batch, sums| {
            let Batch { tile, columns, weights, .. } = batch;
            let (distances, scratch) = view_distances(batch, layout, centers);
            let (shared, pulls) = scratch.split_at_mut(n_clusters);
            let Sums { objective, dispersions, masses, pulled } = self.parts(sums);
            *objective +=
                tile.pulls(blend, (distances, weights), (pulls, shared), (masses, dispersions));
            for (span, pulls) in layout.spans.iter().zip(pulls.chunks(n_clusters)) {
                let pulled = &mut pulled[n_clusters * span.start..n_clusters * span.end];
                tile.add_products(pulls, &columns[span.clone()], pulled);
            }
        })
    }

    fn parts<'s>(&self, sums: &'s mut [f64]) -> Sums<'s> {
        let n_views = self.tiles.layout.spans.len();
        let (objective, rest) = sums.split_at_mut(1);
        let (dispersions, rest) = rest.split_at_mut(n_views);
        let (masses, pulled) = rest.split_at_mut(n_views * self.input.n_clusters);
        Sums { objective: &mut objective[0], dispersions, masses, pulled }
    }

    /// The least squared distance between two centres; zero if there is only one.
    fn least_gap(&self, centers: &ViewCenters, view_weights: &[f64]) -> Result<f64> {
        let (Tiles { layout, run, .. }, n_clusters) = (&self.tiles, self.input.n_clusters);
        // Halved, since a difference from the origin can be beyond the range of a cell.
        let mut joined = Vec::with_capacity(n_clusters * layout.width());
        for cluster in 0..n_clusters {
            for ((span, centers), weight) in layout.spans.iter().zip(centers).zip(view_weights) {
                let (center, scale) =
                    (&centers[cluster * span.len()..][..span.len()], weight.sqrt() / 2.0);
                joined.extend(center.iter().map(|value| value * scale));
            }
        }
        let (rows, plain) =
            (Rows::new(&joined, layout.width()), Layout::whole(&vec![0.0; layout.width()]));
        let size = PassSize { strips: n_clusters, sums: 0, products: joined.len() };
        let mut gaps = vec![f64::INFINITY; n_clusters];
        Tiles::new(Points::unweighted(rows), &plain, run)?.fill(
            size,
            (&mut gaps, 1),
            |batch, gaps| {
                batch.tile.distances(batch.columns, &joined, batch.scratch);
                for (row, gap) in gaps.iter_mut().enumerate() {
                    let earlier = batch.scratch[..batch.first + row].iter();
                    *gap = earlier.fold(*gap, |least, distances| least.min(distances.0[row]));
                }
            },
        )?;
        Ok(4.0 * gaps[1..].iter().copied().reduce(f64::min).unwrap_or(0.0))
    }
}

/// What a pass adds up. A row's pull on a centre is its weight times its membership, which fuzzy
/// methods raise to the power of the fuzzifier.
struct Sums<'a> {
    objective: &'a mut f64,
    /// For each view, its squared distances times their pulls.
    dispersions: &'a mut [f64],
    /// For each view and cluster, the pulls.
    masses: &'a mut [f64],
    /// For each view, cluster and column, the values times their pulls.
    pulled: &'a mut [f64],
}
