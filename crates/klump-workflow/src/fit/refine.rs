//! From centres that fit a sample to centres that fit the file.
//!
//! The first pass does three things at once: a step of Lloyd's algorithm, the exact moments of each
//! column, and a summary. The summary draws rows by their distance from the sample's centres (Bachem,
//! Lucic and Krause, 2017), so it holds the rare and distant rows that a uniform sample misses. If
//! the method finds better centres on it, both sets go into the next pass, and the better one stays.

use std::cmp::Reverse;
use std::sync::Arc;

use klump::step::{Stats, Step};
use klump::{Assignment, Blocks, Iteration, LloydPasses, Model, PrioritySample, Stop, Tolerance};
use klump_table::{Elements, Source, Spread, Table};

use super::Solution;
use crate::prepare::features::Features;
use crate::prepare::{Encoded, PreparedTable, report_position};
use crate::{Error, Result};

/// For each effort, the share of the inertia that a pass must gain to earn another, and the most
/// passes. They trade the last digits of the inertia against reading the file again.
const FAST: (f64, usize) = (1e-2, 2);
const BALANCED: (f64, usize) = (5e-4, 12);
const THOROUGH: (f64, usize) = (2e-5, 50);
/// The sample has missed something if the file's inertia, or a column's scale, differs from its own
/// by this share. A lower value takes more sampling noise for a finding, and repeats work for it.
const SAMPLING_ERROR: f64 = 0.02;

/// Whether the method's centres are means, which passes over the file can improve.
pub(crate) fn applies_to(prepared: &PreparedTable) -> Result<bool> {
    Ok(prepared.text.is_none() && prepared.method()?.capabilities.means)
}

/// With given centres or `tol`, the passes end as in memory, and otherwise by the effort.
fn settings(prepared: &PreparedTable, solution: &Solution) -> Result<LloydPasses> {
    let (params, is_lloyd) = (&solution.params, prepared.method()?.capabilities.lloyd);
    let has_start = prepared.options.start.is_some();
    let (gain, max_passes) = match params["effort"].as_str() {
        Some("fast") => FAST,
        Some("thorough") => THOROUGH,
        _ => BALANCED,
    };
    let (tolerance, max_passes) = match params["tol"].as_f64().or(has_start.then_some(1e-4)) {
        Some(tol) if is_lloyd => (Tolerance::Shift(tol), usize::MAX),
        _ => (Tolerance::Gain(gain), max_passes),
    };
    let max_iter = params["max_iter"].as_u64().filter(|_| is_lloyd).unwrap_or(u64::MAX);
    let max_passes = max_passes.min(max_iter as usize);
    Ok(LloydPasses { tolerance, max_passes, numbers_by_size: !has_start })
}

/// Improves `solution`, and corrects the scales of `prepared`'s encoding. `features` are of its sample.
pub(crate) fn refine(
    source: &Source,
    prepared: &mut PreparedTable,
    features: &Features,
    solution: &mut Solution,
) -> Result<()> {
    let lloyd = settings(prepared, solution)?;
    let (n_cols, metric) = (solution.fit.model.n_cols(), solution.fit.model.metric());
    let is_as_in_memory = matches!(lloyd.tolerance, Tolerance::Shift(_));
    let (first, n_passes) = if prepared.options.start.is_some() && is_as_in_memory {
        rescale_only(source, prepared)?;
        let start = Model::new(prepared.start()?.unwrap_or_default(), n_cols, metric)?;
        (FileBlocks(source, prepared).iterate(vec![start])?, 1)
    } else {
        summarise(source, prepared, features, solution)?
    };
    let (last, n_iter, stop) =
        lloyd.converge(&mut FileBlocks(source, prepared), first, n_passes)?;
    let (mut centers, mut sizes) = (lloyd.next_centers(&last)?.centers().to_vec(), last.sizes());
    // As in memory, the centres of `f32` rows are `f32`.
    if matches!(features.matrix.elements, Elements::F32(_)) {
        centers.iter_mut().for_each(|value| *value = f64::from(*value as f32));
    }
    if lloyd.numbers_by_size {
        sizes.sort_by_key(|&size| Reverse(size));
    }
    let fit = &mut solution.fit;
    (fit.model, fit.n_iter) = (Model::new(centers, n_cols, metric)?, n_iter);
    // An effort's limit on passes is by design, and needs no warning.
    fit.stop = if stop == Stop::MaxIter && !is_as_in_memory { Stop::Early } else { stop };
    fit.warnings.retain(|warning| matches!(warning, klump::Warning::ZeroRows { .. }));
    solution.sizes = Some(sizes);
    Ok(())
}

impl PreparedTable<'_> {
    /// One pass, which shows as `stage`. `work` gets the encoded blocks in parallel, and `merge`
    /// gets its results in order.
    fn scan<T: Send>(
        &self,
        source: &Source,
        stage: &'static str,
        work: impl Fn(&Table, &mut Encoded) -> Result<T> + Sync,
        mut merge: impl FnMut(T) -> klump::Result<()> + Send,
    ) -> Result<()> {
        let encode = |block: Table| {
            let view = self.options.view_of(&block);
            let mut encoded = self.encoder().encode(&view, self.run)?;
            let result = work(&block, &mut encoded);
            result.map_err(|error| encoded.features.locate_error(error, &view, &self.encoding))
        };
        let collect = |result, position| {
            merge(result)?;
            report_position(self.run, stage, position)
        };
        source.scan(encode, collect).map(drop)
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

/// A file's blocks, encoded as its sample was.
struct FileBlocks<'a, 'b>(&'a Source, &'a PreparedTable<'b>);

impl Blocks for FileBlocks<'_, '_> {
    type Error = Error;

    fn sum(&mut self, steps: &[Arc<Step>]) -> Result<Vec<Stats>> {
        let (Self(source, prepared), mut all) = (&*self, vec![Stats::default(); steps.len()]);
        let sums = |_: &Table, encoded: &mut Encoded| -> Result<Vec<Stats>> {
            steps.iter().map(|step| Ok(prepared.step(step, encoded)?.0)).collect()
        };
        prepared.scan(source, "refining", sums, |more| {
            all.iter_mut().zip(&more).try_for_each(|(all, more)| all.merge(more))
        })?;
        Ok(all)
    }
}

fn rescale_only(source: &Source, prepared: &mut PreparedTable) -> Result<()> {
    let (mut spread, scale) = (Spread::default(), prepared.options.roles.scale);
    if prepared.encoding.is_standardised(scale) {
        let merge = |more| {
            spread.merge(&more);
            Ok(())
        };
        prepared.scan(source, "scaling", |_, encoded| Ok(prepared.spread(encoded)), merge)?;
        prepared.encoding.rescale(scale, &spread);
    }
    Ok(())
}

/// Draws about `size` rows of the file, block by block: a third each by their shares of all weight,
/// of their cluster's weight, and of the inertia, as the `expected` sums estimate those.
fn sensitivity_sampler(
    size: usize,
    expected: &Stats,
    seed: u64,
) -> impl Fn(&Table, &Encoded, &Assignment) -> PrioritySample + use<> {
    let (third, weights) = (size as f64 / 3.0, expected.weights());
    let (total, n_clusters) = (weights.iter().sum::<f64>(), weights.len() as f64);
    let per_weight = |weight: &f64| (third / total + third / n_clusters / weight).min(f64::MAX);
    let per_weight: Vec<f64> = weights.iter().map(per_weight).collect();
    let per_error = (third / expected.inertia()).min(f64::MAX);
    move |block, encoded, Assignment { labels, squared_distances, .. }| {
        let (uniforms, mut sample) = (block.random_ranks(seed), PrioritySample::by_chance());
        for (row, (&label, error)) in labels.iter().zip(squared_distances).enumerate() {
            let (weight, base) = (encoded.weight(row), per_weight[label as usize]);
            let chances = [weight * base, weight * (base + per_error * error)];
            let (features, uniform) =
                (&encoded.features, uniforms[encoded.features.table_row(row)]);
            sample.offer(weight, chances, uniform, || (None, features.matrix.row(row)));
        }
        sample
    }
}

/// The first pass, and a second if that changed the scales or found rival centres. Returns the
/// later one and its number.
fn summarise(
    source: &Source,
    prepared: &mut PreparedTable,
    features: &Features,
    solution: &mut Solution,
) -> Result<(Iteration, usize)> {
    let (run, step) = (prepared.run, Arc::new(Step::new(solution.fit.model.clone())));
    let (n_clusters, width) = (step.model().n_clusters(), step.model().n_cols());
    let size = (features.n_rows() / 2).min(run.memory() / 12 / (8 * width)).max(2 * n_clusters);
    // A third more than is expected, so that only a file unlike its sample needs trimming.
    let max_cells = (size + size / 3) * PrioritySample::cells_for(width);
    let expected = step.accumulate(&features.data()?, run)?;
    let draw = sensitivity_sampler(size, &expected, run.seed().wrapping_add(1));
    let (mut stats, mut spread, mut summary) = <(Stats, Spread, PrioritySample)>::default();
    let work = |block: &Table, encoded: &mut Encoded| {
        let spread = prepared.spread(encoded);
        let (stats, assignment) = prepared.step(&step, encoded)?;
        Ok((stats, spread, draw(block, encoded, &assignment)))
    };
    prepared.scan(source, "summarising", work, |(more_stats, more_spread, drawn)| {
        spread.merge(&more_spread);
        summary.merge(drawn);
        if summary.new_cells() > max_cells / 2 {
            summary.trim(max_cells, 0);
        }
        stats.merge(&more_stats)
    })?;
    summary.trim(max_cells, 0);
    let mut first = Iteration::new(step, stats)?;

    let changes = prepared.encoding.rescale(prepared.options.roles.scale, &spread);
    let rescale = |row: &mut [f64]| {
        row.iter_mut().zip(&changes).for_each(|(x, (shift, factor))| *x = (*x - shift) * factor);
    };
    let mut centers = first.update.model.centers().to_vec();
    centers.chunks_mut(width).chain(summary.rows_mut()).for_each(rescale);
    first.update.model = Model::new(centers, width, first.update.model.metric())?;
    first.baseline = f64::INFINITY;
    let is_scale_right = changes.iter().all(|(_, factor)| (factor - 1.0).abs() < SAMPLING_ERROR);
    let is_like_sample =
        is_scale_right && first.stats.inertia() <= (1.0 + SAMPLING_ERROR) * expected.inertia();

    let mut candidates = vec![first.update.model.clone()];
    if summary.n_rows() >= n_clusters {
        summary.with_data(width, |data| -> Result<()> {
            let fit;
            (fit, solution.choice) = match solution.choice {
                Some(_) if !is_like_sample => prepared.first_fit(*data)?,
                _ => (prepared.fit_at(Some(n_clusters), data)?, solution.choice.take()),
            };
            // Centres suit the rows that they were fitted on a little better than other centres do.
            let overfit = (0.002 + 3.0 * n_clusters as f64 / size as f64).min(SAMPLING_ERROR);
            if fit.sizes.len() != n_clusters {
                solution.params = prepared.algorithm(Some(fit.sizes.len()))?.params();
                candidates = vec![fit.model];
            } else if fit.inertia < (1.0 - overfit) * candidates[0].inertia(data, run)? {
                candidates.push(fit.model);
            }
            Ok(())
        })??;
    }
    match &candidates[..] {
        [only] if is_scale_right && only.n_clusters() == n_clusters => Ok((first, 1)),
        _ => Ok((FileBlocks(source, prepared).iterate(candidates)?, 2)),
    }
}
