//! The search itself: sweep, judge, widen the range if need be, and score.

use super::columns::{Cells, Views};
use super::rule::{self, Candidate, Judge, LOOKAHEAD};
use super::separation::Separation;
use super::{Clarity, rough, silhouettes};
use crate::base::parallel;
use crate::metrics::{Agreement, Dense, Groups, Scatter, Vectors, variance_ratio};
use crate::result::{Choice, Score, count_labels};
use crate::{Error, Fit, Metric, Result};

/// The default range ends here,
const FIRST_RANGE: usize = 30;
/// unless a lone fit with one of these numbers finds clear clusters, in which case it ends at the
/// next.
const SCOUTS: [usize; 5] = [FIRST_RANGE, 45, 68, 100, 150];
/// An elbow so sharp that nothing beyond the range is looked for.
const DECISIVE: f64 = 2.5;
const REFITS: u64 = 4;
/// Clusters that agree less than this with those of resampled rows are an accident of the sample.
const LEAST_STABILITY: f64 = 0.6;
const SILHOUETTE_ROWS: usize = 1000;

/// The partition for one K.
pub(super) struct Step {
    pub k: usize,
    /// The inertia, perhaps estimated from a sample.
    pub error: f64,
    /// Of the probe's rows.
    pub labels: Vec<u32>,
    /// Row-major, if the sweep keeps them.
    pub centers: Vec<f64>,
}

/// The fits that a search needs, on dense or sparse rows.
pub(super) trait Sweep: Sync {
    /// Whether large Ks cost so little that they are worth a look without a sign of them.
    const IS_CHEAP: bool;
    /// Whether each K starts afresh, which calls for the [`rough`] rule.
    const IS_ROUGH: bool = false;

    /// The steps for ascending `ks`, which start at 1, as far as there are distinct rows.
    fn steps(&self, ks: &[usize]) -> Result<Vec<Step>>;
    /// The inertia of all rows at each step.
    fn inertias(&self, steps: &[&Step]) -> Result<Vec<f64>>;
    /// The step, converged on all rows.
    fn finish(&self, step: &Step) -> Result<Fit>;
    /// The probe's labels after a fresh fit to randomly reweighted rows.
    fn refit(&self, k: usize, number: u64) -> Result<Vec<u32>>;
    /// The probe's labels after a lone fit, beyond the steps.
    fn scout(&self, k: usize) -> Result<Vec<u32>> {
        self.refit(k, 0)
    }
}

pub(super) struct Search<'a, S, V> {
    pub sweep: &'a S,
    pub judge: Judge<'a, V>,
    /// For dense rows under the Euclidean metric, unless they are very wide.
    pub separation: Option<&'a Separation<'a>>,
    pub views: Views,
    /// The weight of all rows.
    pub mass: f64,
    /// The rows that have weight.
    pub n_rows: usize,
    pub n_cols: usize,
    pub metric: Metric,
}

/// A sweep, judged.
struct Verdict {
    ks: Vec<usize>,
    steps: Vec<Step>,
    elbows: Vec<Option<f64>>,
    best: Vec<Candidate>,
    /// Whether it rests on the continuous columns alone.
    is_continuous: bool,
}

/// The rows that the probe needs for this range.
pub(super) fn probe_size(ks: Option<&[usize]>) -> usize {
    ks.and_then(<[usize]>::last).map_or(0, |largest| 16 * largest).clamp(4096, 8192)
}

impl<S: Sweep, V: Vectors> Search<'_, S, V> {
    pub fn choose(&self, ks: Option<Vec<usize>>) -> Result<Choice> {
        let verdict = self.judged(ks)?;
        let finished = |step: &Step| -> Result<(Fit, Option<f64>)> {
            let fit = self.sweep.finish(step)?;
            let stability = (step.k > 1).then(|| self.stability(&fit)).transpose()?;
            Ok((fit, stability))
        };
        let is_stable = |stability: Option<f64>| stability >= Some(LEAST_STABILITY);
        let mut clear = verdict.best.iter().map(|candidate| candidate.k);
        let (mut fit, mut stability) = finished(verdict.first_choice())?;
        let mut best_k = clear.next().filter(|_| is_stable(stability));
        if best_k.is_none()
            && let Some(k) = clear.next()
        {
            let (other, its_stability) = finished(verdict.step(k))?;
            if is_stable(its_stability) {
                (best_k, fit, stability) = (Some(k), other, its_stability);
            }
        }

        let steps: Vec<(&Step, Option<f64>)> = verdict.in_range().collect();
        let curve = self.curve(&verdict.steps[0], &steps, &fit)?;
        let runner_up = best_k.and_then(|best| {
            let others = curve.iter().filter(|score| score.k != best);
            let rated = others.filter_map(|score| Some((score.k, score.silhouette?)));
            let by_silhouette = rated.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(k, _)| k);
            clear.next().or(by_silhouette)
        });
        Ok(Choice { best_k, runner_up, stability, curve, fit })
    }

    /// The centres that [`choose`](Self::choose) tries first, and how clear their clusters are.
    pub fn first_choice(&self, ks: Option<Vec<usize>>) -> Result<(Vec<f64>, Clarity)> {
        let verdict = self.judged(ks)?;
        let Step { centers, labels, .. } = verdict.first_choice();
        let clarity = match self.separation {
            _ if verdict.best.is_empty() => Clarity::Unclear,
            Some(separation) if separation.is_mostly_separate(labels) => Clarity::Separate,
            _ => Clarity::Valleys,
        };
        Ok((centers.clone(), clarity))
    }

    /// The verdict of the valleys, or a finer one in which every two clusters are separate.
    fn judged(&self, ks: Option<Vec<usize>>) -> Result<Verdict> {
        let mut verdict = match ks {
            Some(ks) => self.verdict(ks)?,
            None => self.widening_verdict()?,
        };
        if verdict.in_range().next().is_none() {
            let least = verdict.ks[0];
            return Err(Error::Data(format!(
                "there are too few distinct rows for {least} clusters; search smaller numbers"
            )));
        }
        let finer = self.separation.and_then(|separation| self.finest(separation, &verdict));
        if let Some(finer) = finer {
            verdict.best.retain(|other| other.k != finer.k);
            verdict.best.insert(0, finer);
        }
        Ok(verdict)
    }

    /// The partition with the most clusters that are all separate, if it has more than the best so far.
    /// The sharpest elbow is often at a few groups of groups.
    fn finest(&self, separation: &Separation, verdict: &Verdict) -> Option<Candidate> {
        let elbows = rule::elbows(&verdict.steps, &self.errors(&verdict.steps), self.n_cols);
        let mut most = verdict.best.first().map_or(1, |best| best.k);
        let mut finest = None;
        for (step, elbow) in verdict.in_range_with(elbows) {
            if let Some(elbow) = elbow.filter(|_| step.k > most)
                && let Some(count) = separation.count_if_separate(&step.labels, elbow >= 1.0)
                && count > most
            {
                (most, finest) = (count, Some(Candidate { k: step.k, elbow, depth: 1.0 }));
            }
        }
        finest
    }

    /// Without their rounding, discrete columns would have no error once each distinct row is a cluster.
    fn errors(&self, steps: &[Step]) -> Vec<f64> {
        steps.iter().map(|step| step.error + self.mass * self.views.rounding).collect()
    }

    fn widening_verdict(&self) -> Result<Verdict> {
        let most = (self.n_rows / 3).max(2);
        let verdict = self.verdict((1..=FIRST_RANGE.min(most)).collect())?;
        let best = verdict.best.first();
        let at_edge = best.is_some_and(|best| best.k + LOOKAHEAD >= FIRST_RANGE);
        let in_doubt = S::IS_CHEAP && best.is_none_or(|best| best.elbow < DECISIVE);
        if !(at_edge || in_doubt) || verdict.steps.len() <= FIRST_RANGE {
            return Ok(verdict);
        }
        // Valleys much shallower than those already found are not worth a longer sweep.
        let wanted = best.map_or(0.0, |best| 0.8 * best.depth);
        let scouts = SCOUTS.windows(2).filter(|pair| pair[0] <= most);
        let ends = parallel::map(self.judge.run, usize::MAX, scouts, |_, pair| {
            let labels = match verdict.steps.get(pair[0] - 1) {
                Some(step) => step.labels.clone(),
                None => self.sweep.scout(pair[0])?,
            };
            let depth = match self.views.continuous.as_ref().filter(|_| verdict.is_continuous) {
                Some(cells) => self.on_view(cells, None, |judge| judge.clear_depth(&labels))?,
                None => match &self.views.unrounded {
                    Some(cells) => self.on_view(cells, self.judge.separation, |judge| {
                        judge.clear_depth(&labels)
                    })?,
                    None => self.judge.clear_depth(&labels)?,
                },
            };
            Ok(depth.filter(|&depth| depth >= wanted).map(|_| pair[1]))
        })?;
        let Some(end) = ends.into_iter().flatten().max() else { return Ok(verdict) };
        let mut wider = self.verdict((1..=end.min(most)).collect())?;
        // Each K that is reported costs a pass over all rows.
        let needed = wider.best.iter().map(|candidate| candidate.k + candidate.k / 4).max();
        wider.ks.truncate(needed.unwrap_or(0).max(FIRST_RANGE));
        Ok(wider)
    }

    fn verdict(&self, ks: Vec<usize>) -> Result<Verdict> {
        let window = |&k: &usize| {
            if S::IS_ROUGH { rough::window(k) } else { rule::window(k) }
        };
        let mut fitted: Vec<usize> = ks.iter().flat_map(window).chain([1]).collect();
        fitted.sort_unstable();
        fitted.dedup();
        let steps = self.sweep.steps(&fitted)?;
        let mut verdict =
            Verdict { ks, steps, elbows: Vec::new(), best: Vec::new(), is_continuous: false };
        let errors = self.errors(&verdict.steps);
        (verdict.elbows, verdict.best) = match &self.views.unrounded {
            Some(cells) => self.on_view(cells, self.judge.separation, |judge| {
                verdict.rank::<S, _>(judge, &errors, self.n_cols)
            })?,
            None => verdict.rank::<S, _>(&self.judge, &errors, self.n_cols)?,
        };
        // Categories blunt the elbow of groups that lie in the other columns, so those are heard apart too.
        if let Some(cells) = &self.views.continuous {
            let (elbows, best) = self.on_view(cells, None, |judge| {
                let errors = parallel::map(judge.run, usize::MAX, &verdict.steps, |_, step| {
                    let groups = Groups::of(0.., &step.labels);
                    Ok(Scatter::new(judge.vectors, &groups, judge.run)?.within(&groups))
                })?;
                verdict.rank::<S, _>(judge, &errors, cells.rows().n_cols())
            })?;
            if best.first().map(Candidate::score) > verdict.best.first().map(Candidate::score) {
                verdict = Verdict { elbows, best, is_continuous: true, ..verdict };
            }
        }
        Ok(verdict)
    }

    fn on_view<T>(
        &self,
        cells: &Cells,
        separation: Option<&Separation>,
        job: impl FnOnce(&Judge<Dense>) -> Result<T>,
    ) -> Result<T> {
        let rows = cells.rows();
        let (run, all) = (self.judge.run, (0..rows.n_rows() as u32).collect::<Vec<_>>());
        job(&Judge {
            separation,
            vectors: &Dense::new(rows, Metric::Euclidean, run)?,
            rows: &all,
            run,
        })
    }

    fn curve(
        &self,
        whole: &Step,
        scored: &[(&Step, Option<f64>)],
        fit: &Fit,
    ) -> Result<Vec<Score>> {
        let Judge { vectors, rows, run, .. } = self.judge;
        let steps: Vec<&Step> = std::iter::once(whole).chain(scored.iter().map(|s| s.0)).collect();
        let inertias = self.sweep.inertias(&steps)?;
        let rows = &rows[..rows.len().min(SILHOUETTE_ROWS)];
        let silhouettes = silhouettes::of_steps(vectors, rows, &steps[1..], self.metric, run)?;
        let score = |((&(step, elbow), &inertia), silhouette): ((&(&Step, _), &f64), _)| {
            let k = step.k;
            let inertia = if k == fit.sizes.len() { fit.inertia } else { inertia };
            let calinski_harabasz = ((2..self.n_rows).contains(&k) && inertia > 0.0)
                .then(|| variance_ratio(inertias[0] - inertia, inertia, self.n_rows, k));
            Score { k, inertia, silhouette, calinski_harabasz, elbow, bic: None }
        };
        Ok(scored.iter().zip(&inertias[1..]).zip(silhouettes).map(score).collect())
    }

    fn stability(&self, fit: &Fit) -> Result<f64> {
        let labels: Vec<u32> =
            self.judge.rows.iter().map(|&row| fit.labels[row as usize]).collect();
        let scores = parallel::map(self.judge.run, usize::MAX, 0..REFITS, |_, number| {
            Ok(Agreement::new(&labels, &self.sweep.refit(fit.sizes.len(), number)?)?.ari())
        })?;
        Ok(scores.iter().sum::<f64>() / REFITS as f64)
    }
}

impl Verdict {
    fn step(&self, k: usize) -> &Step {
        &self.steps[self.steps.partition_point(|step| step.k < k)]
    }

    /// The best clear step or, without one, the most natural cut. Some step must be in range.
    fn first_choice(&self) -> &Step {
        if let Some(best) = self.best.first() {
            return self.step(best.k);
        }
        let by_promise = by_promise(&self.in_range().collect::<Vec<_>>());
        by_promise.iter().find(|step| divides(step)).unwrap_or(&by_promise[0])
    }

    fn in_range(&self) -> impl Iterator<Item = (&Step, Option<f64>)> {
        self.in_range_with(self.elbows.clone())
    }

    /// The steps that were asked for, each with its one of `elbows`.
    fn in_range_with(
        &self,
        elbows: Vec<Option<f64>>,
    ) -> impl Iterator<Item = (&Step, Option<f64>)> {
        self.steps.iter().zip(elbows).filter(|(step, _)| self.ks.binary_search(&step.k).is_ok())
    }

    /// The elbow of each step by these errors, and the best steps in range.
    fn rank<S: Sweep, V: Vectors>(
        &self,
        judge: &Judge<V>,
        errors: &[f64],
        n_cols: usize,
    ) -> Result<(Vec<Option<f64>>, Vec<Candidate>)> {
        let elbows = if S::IS_ROUGH {
            rough::elbows(&self.steps, errors)
        } else {
            rule::elbows(&self.steps, errors, n_cols)
        };
        let steps = self.in_range_with(elbows.clone());
        let steps = steps.filter_map(|(step, elbow)| Some((step, elbow?))).collect();
        let best = if S::IS_ROUGH { rough::rank(judge, steps) } else { judge.rank(steps) }?;
        Ok((elbows, best))
    }
}

/// The steps from the most natural cut to the least. An elbow at a large K is more likely to be noise.
fn by_promise<'a>(steps: &[(&'a Step, Option<f64>)]) -> Vec<&'a Step> {
    let appeal =
        |&(step, elbow): &(&Step, Option<f64>)| elbow.unwrap_or(-1.0) / (step.k as f64).powf(0.25);
    let mut steps = steps.to_vec();
    steps.sort_by(|a, b| appeal(b).total_cmp(&appeal(a)));
    steps.into_iter().map(|(step, _)| step).collect()
}

/// Whether a step does more than set a few outliers apart.
fn divides(step: &Step) -> bool {
    count_labels(&step.labels, step.k).iter().all(|size| size * 20 <= step.labels.len() * 19)
}
