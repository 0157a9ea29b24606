//! From centres that fit a sample to centres that fit the file.
//!
//! The first pass does three things at once: a step of Lloyd's algorithm, the exact moments of each
//! column, and a summary. The summary draws rows by their distance from the sample's centres (Bachem,
//! Lucic and Krause, 2017), so it holds the rare and distant rows that a uniform sample misses. If
//! the method finds better centres on it, both sets go into the next pass, and the better one stays.

use std::cmp::Ordering;

use klump::step::{Stats, Step, Update};
use klump::stream::Coreset;
use klump::{Assignment, Data, Model, Stop};
use klump_table::{Elements, Source, Spread, Table};

use super::Solution;
use crate::Result;
use crate::prepare::features::Features;
use crate::prepare::{Encoded, PreparedTable, report_position};

/// A summary of the expected size fills six of the eight buckets that a coreset takes before it reduces them.
const BUCKETS: usize = 6;
/// The sample has missed something if the file's inertia, or a column's scale, is this far from its own.
const SURPRISE: f64 = 0.02;

/// Whether the method's centres are means, which passes over the file can improve.
pub(crate) fn applies_to(prepared: &PreparedTable) -> Result<bool> {
    Ok(prepared.text.is_none() && prepared.method()?.capabilities.means)
}

/// When the passes end.
struct Goal {
    /// With given centres or `tol`, the rule of the in-memory fit.
    tol: Option<f64>,
    /// Otherwise, the share of the inertia that a pass must gain to earn another.
    gain: f64,
    max_passes: usize,
}

impl Goal {
    fn of(prepared: &PreparedTable, solution: &Solution) -> Result<Self> {
        let (params, is_lloyd) = (&solution.params, prepared.method()?.capabilities.lloyd);
        let tol = params["tol"]
            .as_f64()
            .or(prepared.options.start.as_ref().map(|_| 1e-4))
            .filter(|_| is_lloyd);
        let (gain, max_passes) = match params["effort"].as_str() {
            _ if tol.is_some() => (0.0, usize::MAX),
            Some("fast") => (1e-2, 2),
            Some("thorough") => (2e-5, 50),
            _ => (5e-4, 12),
        };
        let max_iter = params["max_iter"].as_u64().filter(|_| is_lloyd).unwrap_or(u64::MAX);
        Ok(Self { tol, gain, max_passes: max_passes.min(max_iter as usize) })
    }

    fn is_met(&self, Stepped { update, stats }: &Stepped) -> bool {
        let gain = stats.inertia() - update.error;
        self.tol.map_or(!update.mended && gain <= self.gain * stats.inertia(), |tol| {
            update.is_within(tol)
        })
    }
}

/// The result of a pass.
struct Stepped {
    update: Update,
    stats: Stats,
}

/// Improves `solution`, and corrects the scales of `prepared`'s encoding. `features` are of its sample.
pub(crate) fn refine(
    source: &Source,
    prepared: &mut PreparedTable,
    features: &Features,
    solution: &mut Solution,
) -> Result<()> {
    let goal = Goal::of(prepared, solution)?;
    let (mut candidates, mut last, mut n_passes) = (Vec::new(), None, 0);
    if prepared.options.start.is_some() && goal.tol.is_some() {
        rescale_only(source, prepared)?;
        let centers = prepared.start()?.unwrap_or_default();
        candidates.push(Model::new(
            centers,
            solution.fit.model.n_cols(),
            solution.fit.model.metric(),
        )?);
    } else {
        let (stepped, is_final);
        (stepped, candidates, is_final) = summarise(source, prepared, features, solution)?;
        (last, n_passes) = (Some(stepped).filter(|_| is_final), 1);
    }
    let stepped = loop {
        match last.take() {
            Some(stepped) if goal.is_met(&stepped) || n_passes >= goal.max_passes => break stepped,
            _ => {}
        }
        let stepped = best_step(source, prepared, std::mem::take(&mut candidates))?;
        candidates.push(stepped.update.model.clone());
        (last, n_passes) = (Some(stepped), n_passes + 1);
    };
    let mut centers = candidates[0].centers().to_vec();
    // As in memory, the centres of `f32` rows are `f32`.
    if matches!(features.matrix.elements, Elements::F32(_)) {
        centers.iter_mut().for_each(|value| *value = f64::from(*value as f32));
    }
    solution.fit.model =
        Model::new(centers, solution.fit.model.n_cols(), solution.fit.model.metric())?;
    let mut sizes: Vec<usize> = stepped.stats.sizes().iter().map(|&size| size as usize).collect();
    if prepared.options.start.is_none() {
        // As in memory, clusters of equal size go by their centres.
        let centers: Vec<_> =
            solution.fit.model.centers().chunks(solution.fit.model.n_cols()).collect();
        let mut order: Vec<usize> = (0..sizes.len()).collect();
        order.sort_by(|&a, &b| centers[a].partial_cmp(centers[b]).unwrap_or(Ordering::Equal));
        sizes = order.iter().map(|&cluster| sizes[cluster]).collect();
        solution.fit.model = solution.fit.model.reordered(&order)?;
    }
    solution.sizes = Some(sizes);
    let fit = &mut solution.fit;
    fit.warnings.retain(|warning| matches!(warning, klump::Warning::ZeroRows { .. }));
    fit.n_iter = n_passes;
    fit.stop = match goal.tol {
        _ if goal.is_met(&stepped) => Stop::Converged,
        Some(_) => Stop::MaxIter,
        None => Stop::Early,
    };
    Ok(())
}

impl PreparedTable<'_> {
    /// Calls `work` on a block's encoded rows.
    fn with_block<T>(
        &self,
        block: &Table,
        work: impl FnOnce(&mut Encoded) -> Result<T>,
    ) -> Result<T> {
        let block = self.options.view_of(block);
        let mut encoded = self.encoder().encode(&block, self.run)?;
        work(&mut encoded)
            .map_err(|error| encoded.features.locate_error(error, &block, &self.encoding))
    }

    fn spread(&self, Encoded { features, weights, .. }: &Encoded) -> Spread {
        match self.encoding.is_standardised(self.options.roles.scale) {
            true => {
                Spread::of(&self.encoding, &features.matrix, &features.gaps, weights.as_deref())
            }
            false => Spread::default(),
        }
    }

    /// The sums of a block, and each row's centre. Gaps are filled from the step's centres.
    fn step(&self, step: &Step, encoded: &mut Encoded) -> Result<(Stats, Assignment)> {
        encoded.features.fill_from_centers(step.model());
        let Some(data) = encoded.weighted()? else { return Ok(Default::default()) };
        let assignment = step.model().assign(&data, self.run)?;
        Ok((step.sum(&data, &assignment, self.run)?, assignment))
    }
}

/// One pass from each of `models`, of which the one with the lowest error is kept.
fn best_step(source: &Source, prepared: &PreparedTable, models: Vec<Model>) -> Result<Stepped> {
    let steps: Vec<Step> = models.into_iter().map(Step::new).collect();
    let mut all = vec![Stats::default(); steps.len()];
    let sums = |encoded: &mut Encoded| -> Result<Vec<Stats>> {
        steps.iter().map(|step| Ok(prepared.step(step, encoded)?.0)).collect()
    };
    source.scan(
        |block| prepared.with_block(&block, sums),
        |more, position| {
            all.iter_mut().zip(&more).try_for_each(|(all, more)| all.merge(more))?;
            report_position(prepared.run, "refining", position)
        },
    )?;
    let stepped =
        |(step, stats): (&Step, Stats)| Ok(Stepped { update: step.update(&stats)?, stats });
    let all: Vec<Stepped> = steps.iter().zip(all).map(stepped).collect::<Result<_>>()?;
    Ok(all
        .into_iter()
        .min_by(|a, b| a.update.error.total_cmp(&b.update.error))
        .expect("there is a model"))
}

fn rescale_only(source: &Source, prepared: &mut PreparedTable) -> Result<()> {
    let (mut spread, scale) = (Spread::default(), prepared.options.roles.scale);
    if prepared.encoding.is_standardised(scale) {
        source.scan(
            |block| prepared.with_block(&block, |encoded| Ok(prepared.spread(encoded))),
            |more, position| {
                spread.merge(&more);
                report_position(prepared.run, "scaling", position)
            },
        )?;
        prepared.encoding.rescale(scale, &spread);
    }
    Ok(())
}

/// Draws rows by their shares of all weight, of their cluster's, and of the inertia, as the sample estimates those.
struct Lottery {
    /// For each cluster.
    per_weight: Vec<f64>,
    per_error: f64,
    seed: u64,
}

impl Lottery {
    /// For about `size` rows in all.
    fn new(size: usize, sample: &Stats, seed: u64) -> Self {
        let (part, weights) = (size as f64 / 3.0, sample.weights());
        let (total, n_clusters) = (weights.iter().sum::<f64>(), weights.len() as f64);
        let per_weight = |weight: &f64| (part / total + part / n_clusters / weight).min(f64::MAX);
        let per_error = (part / sample.inertia()).min(f64::MAX);
        Self { per_weight: weights.iter().map(per_weight).collect(), per_error, seed }
    }

    /// The drawn rows of a block, and the weight that each stands for.
    fn draw(
        &self,
        block: &Table,
        encoded: &Encoded,
        placement: &Assignment,
    ) -> (Vec<f64>, Vec<f64>) {
        let tickets = block.random_ranks(self.seed);
        let (mut points, mut weights) = (Vec::new(), Vec::new());
        for (row, (&label, error)) in
            placement.labels.iter().zip(&placement.squared_distances).enumerate()
        {
            let weight = encoded.weight(row);
            let chance = weight * (self.per_weight[label as usize] + self.per_error * error);
            if tickets[encoded.features.table_row(row)] <= chance {
                points.extend(encoded.features.matrix.row(row));
                weights.push(weight / chance.min(1.0));
            }
        }
        (points, weights)
    }
}

/// The first pass. Returns its step, the centres to go on from, and whether that step is still true of them.
fn summarise(
    source: &Source,
    prepared: &mut PreparedTable,
    features: &Features,
    solution: &mut Solution,
) -> Result<(Stepped, Vec<Model>, bool)> {
    let (run, step) = (prepared.run, Step::new(solution.fit.model.clone()));
    let (n_clusters, width) = (step.model().n_clusters(), step.model().n_cols());
    let size = (features.n_rows() / 2).min(run.memory() / 12 / (8 * width)).max(2 * n_clusters);
    let expected = step.accumulate(&features.data()?, run)?;
    let lottery = Lottery::new(size, &expected, run.seed().wrapping_add(1));
    let mut coreset = Coreset::new(width, size.div_ceil(BUCKETS).max(n_clusters), run.seed())?;
    let (mut stats, mut spread) = (Stats::default(), Spread::default());
    let work = |block: Table| {
        prepared.with_block(&block, |encoded| {
            let spread = prepared.spread(encoded);
            let (stats, placement) = prepared.step(&step, encoded)?;
            Ok((stats, spread, lottery.draw(&block, encoded, &placement)))
        })
    };
    source.scan(work, |(more_stats, more_spread, (points, weights)), position| {
        stats.merge(&more_stats)?;
        spread.merge(&more_spread);
        coreset.insert(&Data::new(&points, width)?.with_weights(&weights)?, run)?;
        report_position(run, "summarising", position)
    })?;
    let stepped = Stepped { update: step.update(&stats)?, stats };

    let changes = prepared.encoding.rescale(prepared.options.roles.scale, &spread);
    let rescaled = |mut rows: Vec<f64>| {
        rows.iter_mut()
            .zip(changes.iter().cycle())
            .for_each(|(x, (shift, factor))| *x = (*x - shift) * factor);
        rows
    };
    let moved = rescaled(stepped.update.model.centers().to_vec());
    let mut candidates = vec![Model::new(moved, width, step.model().metric())?];
    let is_scale_right = changes.iter().all(|(_, factor)| (factor - 1.0).abs() < SURPRISE);
    let is_surprise =
        !is_scale_right || stepped.stats.inertia() > (1.0 + SURPRISE) * expected.inertia();

    let mut summary = coreset.snapshot();
    drop(coreset);
    summary.points = rescaled(summary.points);
    if summary.weights.len() >= n_clusters {
        let data = summary.data()?;
        let (fit, choice) = match solution.choice {
            Some(_) if is_surprise => prepared.first_fit(data)?,
            _ => (prepared.fit_at(Some(n_clusters), &data)?, solution.choice.take()),
        };
        // Centres always suit the rows they were fitted on a little better than others do.
        let flattery = 0.002 + 3.0 * n_clusters as f64 / size as f64;
        if fit.sizes.len() != n_clusters {
            solution.params = prepared.algorithm(Some(fit.sizes.len()))?.params();
            (solution.choice, candidates) = (choice, vec![fit.model]);
            return Ok((stepped, candidates, false));
        }
        solution.choice = choice;
        if fit.inertia < (1.0 - flattery.min(SURPRISE)) * candidates[0].inertia(&data, run)? {
            candidates.push(fit.model);
        }
    }
    let is_final = is_scale_right && candidates.len() == 1;
    Ok((stepped, candidates, is_final))
}
