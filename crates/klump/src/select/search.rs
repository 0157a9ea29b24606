//! The search itself: sweep, rank, widen the range if need be, and score.

use super::columns::Views;
use super::nested::{self, Candidate};
use super::separation::Separation;
use super::thresholds::*;
use super::valley::{self, ValleyTest};
use super::{ChooseK, Clarity, independent, silhouettes};
use crate::base::parallel;
use crate::metrics::{Agreement, Dense, Groups, Scatter, Vectors, variance_ratio};
use crate::result::{Choice, Score, count_labels};
use crate::{Data, Error, Fit, Metric, Result, Run};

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
    /// Whether each K grows from the one before, so that the error curve is smooth and large Ks
    /// cost little. Otherwise each starts afresh.
    const IS_NESTED: bool;

    /// The steps for ascending `ks`, which start at 1, as far as there are distinct rows.
    fn steps(&self, ks: &[usize]) -> Result<Vec<Step>>;
    /// The inertia of all rows at each step.
    fn inertias(&self, steps: &[&Step]) -> Result<Vec<f64>>;
    /// The step, converged on all rows.
    fn finish(&self, step: &Step) -> Result<Fit>;
    /// The probe's labels after a fresh fit to randomly reweighted rows.
    fn refit(&self, k: usize, number: u64) -> Result<Vec<u32>>;
    /// The probe's labels after a lone fit, beyond the steps.
    fn lone_fit(&self, k: usize) -> Result<Vec<u32>> {
        self.refit(k, 0)
    }
}

pub(super) struct Search<'a, S, V> {
    pub sweep: &'a S,
    /// Its `ks` ascend.
    pub params: &'a ChooseK,
    /// With no weight on rows that have no direction.
    pub data: Data<'a>,
    pub vectors: &'a V,
    pub probe: &'a [u32],
    /// For dense rows under the Euclidean metric, unless they are very wide.
    pub separation: Option<&'a Separation<'a>>,
    pub views: Views,
    pub run: &'a Run,
}

/// A sweep, with its best steps.
struct Ranking {
    ks: Vec<usize>,
    steps: Vec<Step>,
    elbows: Vec<Option<f64>>,
    best: Vec<Candidate>,
    /// Whether it rests on the continuous columns alone.
    is_continuous: bool,
}

/// The rows that the probe needs for this range.
pub(super) fn probe_size(ks: Option<&[usize]>) -> usize {
    ks.and_then(<[usize]>::last).map_or(0, |largest| 16 * largest).clamp(PROBE_ROWS.0, PROBE_ROWS.1)
}

impl<S: Sweep, V: Vectors> Search<'_, S, V> {
    pub fn choose(&self) -> Result<Choice> {
        let ranking = self.ranked()?;
        let finished = |step: &Step| -> Result<(Fit, Option<f64>)> {
            let fit = self.sweep.finish(step)?;
            let stability = (step.k > 1).then(|| self.stability(&fit)).transpose()?;
            Ok((fit, stability))
        };
        let is_stable = |stability: Option<f64>| stability >= Some(LEAST_STABILITY);
        let mut clear = ranking.best.iter().map(|candidate| candidate.k);
        let (mut fit, mut stability) = finished(ranking.first_choice())?;
        let mut best_k = clear.next().filter(|_| is_stable(stability));
        if best_k.is_none()
            && let Some(k) = clear.next()
        {
            let (other, its_stability) = finished(ranking.step(k))?;
            if is_stable(its_stability) {
                (best_k, fit, stability) = (Some(k), other, its_stability);
            }
        }

        let steps: Vec<(&Step, Option<f64>)> = ranking.in_range().collect();
        let curve = self.curve(&ranking.steps[0], &steps, &fit)?;
        let runner_up = best_k.and_then(|best| {
            let others = curve.iter().filter(|score| score.k != best);
            let rated = others.filter_map(|score| Some((score.k, score.silhouette?)));
            let by_silhouette = rated.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(k, _)| k);
            clear.next().or(by_silhouette)
        });
        Ok(Choice { best_k, runner_up, stability, curve, fit })
    }

    /// The centres that [`choose`](Self::choose) tries first, and how clear their clusters are.
    pub fn first_choice(&self) -> Result<(Vec<f64>, Clarity)> {
        let ranking = self.ranked()?;
        let Step { centers, labels, .. } = ranking.first_choice();
        let clarity = match self.separation {
            _ if ranking.best.is_empty() => Clarity::Unclear,
            Some(separation) if separation.count_if_separate(labels, true).is_some() => {
                Clarity::AllSeparate
            }
            Some(separation) if separation.is_mostly_separate(labels) => Clarity::Separate,
            _ => Clarity::Valleys,
        };
        Ok((centers.clone(), clarity))
    }

    /// The ranking by valleys, led by any finer partition in which every two clusters are separate.
    fn ranked(&self) -> Result<Ranking> {
        let mut ranking = match self.params.ks.clone() {
            Some(ks) => self.ranking(ks)?,
            None => self.widening_ranking()?,
        };
        if ranking.in_range().next().is_none() {
            let least = ranking.ks[0];
            return Err(Error::Data(format!(
                "there are too few distinct rows for {least} clusters; search smaller numbers"
            )));
        }
        let finer = self.separation.and_then(|separation| self.finest(separation, &ranking));
        if let Some(finer) = finer {
            ranking.best.retain(|other| other.k != finer.k);
            ranking.best.insert(0, finer);
        }
        Ok(ranking)
    }

    /// The partition with the most clusters that are all separate, if it has more than the best so far.
    /// The sharpest elbow is often at a few groups of groups.
    fn finest(&self, separation: &Separation, ranking: &Ranking) -> Option<Candidate> {
        let elbows =
            nested::elbows(&ranking.steps, &self.errors(&ranking.steps), self.data.n_cols());
        let mut most = ranking.best.first().map_or(1, |best| best.k);
        let mut finest = None;
        for (step, elbow) in ranking.in_range_with(elbows) {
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
        let mass = self.data.weights.map_or(self.data.n_rows() as f64, |all| all.iter().sum());
        steps.iter().map(|step| step.error + mass * self.views.rounding).collect()
    }

    /// The rows that have weight.
    fn n_rows(&self) -> usize {
        self.data.weights.map_or(self.data.n_rows(), |all| all.iter().filter(|&&w| w > 0.0).count())
    }

    fn widening_ranking(&self) -> Result<Ranking> {
        let most = (self.n_rows() / LEAST_MEAN_ROWS).max(2);
        let ranking = self.ranking((1..=FIRST_RANGE.min(most)).collect())?;
        let best = ranking.best.first();
        let at_edge = best.is_some_and(|best| best.k + LOOKAHEAD >= FIRST_RANGE);
        let in_doubt = S::IS_NESTED && best.is_none_or(|best| best.elbow < DECISIVE_ELBOW);
        if !(at_edge || in_doubt) || ranking.steps.len() <= FIRST_RANGE {
            return Ok(ranking);
        }
        let wanted = best.map_or(0.0, |best| RIVAL_DEPTH * best.depth);
        let ranges = RANGES.windows(2).filter(|pair| pair[0] <= most);
        let ends = parallel::map(self.run, usize::MAX, ranges, |_, pair| {
            let labels = match ranking.steps.get(pair[0] - 1) {
                Some(step) => step.labels.clone(),
                None => self.sweep.lone_fit(pair[0])?,
            };
            let valleys =
                self.with_test(ranking.is_continuous, |test| test.clear_valleys(&labels))?;
            Ok(valleys.filter(|valleys| valleys.depth >= wanted).map(|_| pair[1]))
        })?;
        let Some(end) = ends.into_iter().flatten().max() else { return Ok(ranking) };
        let mut wider = self.ranking((1..=end.min(most)).collect())?;
        // Each K that is reported costs a pass over all rows.
        let needed = wider.best.iter().map(|candidate| candidate.k + candidate.k / 4).max();
        wider.ks.truncate(needed.unwrap_or(0).max(FIRST_RANGE));
        Ok(wider)
    }

    fn ranking(&self, ks: Vec<usize>) -> Result<Ranking> {
        let window = if S::IS_NESTED { nested::window } else { independent::window };
        let mut fitted: Vec<usize> = ks.iter().copied().flat_map(window).chain([1]).collect();
        fitted.sort_unstable();
        fitted.dedup();
        let steps = self.sweep.steps(&fitted)?;
        let mut ranking =
            Ranking { ks, steps, elbows: Vec::new(), best: Vec::new(), is_continuous: false };
        let (errors, n_cols) = (self.errors(&ranking.steps), self.data.n_cols());
        (ranking.elbows, ranking.best) =
            self.with_test(false, |test| ranking.rank::<S>(test, &errors, n_cols))?;
        // Categories blunt the elbow of groups that lie in the other columns, so those are tested alone too.
        if let Some(view) = &self.views.continuous {
            let vectors = Dense::new(view.rows(), Metric::Euclidean, self.run)?;
            let errors = parallel::map(self.run, usize::MAX, &ranking.steps, |_, step| {
                let groups = Groups::of(0.., &step.labels);
                Ok(Scatter::new(&vectors, &groups, self.run)?.within(&groups))
            })?;
            let (elbows, best) = self
                .with_test(true, |test| ranking.rank::<S>(test, &errors, view.rows().n_cols()))?;
            if best.first().map(Candidate::score) > ranking.best.first().map(Candidate::score) {
                ranking = Ranking { elbows, best, is_continuous: true, ..ranking };
            }
        }
        Ok(ranking)
    }

    /// Calls `job` with the test on the `continuous` columns or on all, with any scales unrounded.
    fn with_test<T>(
        &self,
        continuous: bool,
        job: impl FnOnce(&ValleyTest) -> Result<T>,
    ) -> Result<T> {
        let separation = self.separation.filter(|_| self.views.has_categories && !continuous);
        let Some(view) = (if continuous { &self.views.continuous } else { &self.views.unrounded })
        else {
            let measure = &|groups: &Groups| valley::measure(self.vectors, groups, self.run);
            return job(&ValleyTest { measure, rows: self.probe, separation });
        };
        let vectors = Dense::new(view.rows(), Metric::Euclidean, self.run)?;
        let measure = &|groups: &Groups| valley::measure(&vectors, groups, self.run);
        job(&ValleyTest { measure, rows: &Vec::from_iter(0..self.probe.len() as u32), separation })
    }

    fn curve(
        &self,
        whole: &Step,
        scored: &[(&Step, Option<f64>)],
        fit: &Fit,
    ) -> Result<Vec<Score>> {
        let (Self { vectors, probe: rows, run, .. }, n_rows) = (self, self.n_rows());
        let steps: Vec<&Step> = std::iter::once(whole).chain(scored.iter().map(|s| s.0)).collect();
        let inertias = self.sweep.inertias(&steps)?;
        let rows = &rows[..rows.len().min(SILHOUETTE_ROWS)];
        let silhouettes =
            silhouettes::of_steps(*vectors, rows, &steps[1..], self.params.metric, run)?;
        let score = |((&(step, elbow), &inertia), silhouette): ((&(&Step, _), &f64), _)| {
            let k = step.k;
            let inertia = if k == fit.sizes.len() { fit.inertia } else { inertia };
            let calinski_harabasz = ((2..n_rows).contains(&k) && inertia > 0.0)
                .then(|| variance_ratio(inertias[0] - inertia, inertia, n_rows, k));
            Score { k, inertia, silhouette, calinski_harabasz, elbow, bic: None }
        };
        Ok(scored.iter().zip(&inertias[1..]).zip(silhouettes).map(score).collect())
    }

    fn stability(&self, fit: &Fit) -> Result<f64> {
        let labels: Vec<u32> = self.probe.iter().map(|&row| fit.labels[row as usize]).collect();
        let scores = parallel::map(self.run, usize::MAX, 0..REFITS, |_, number| {
            Ok(Agreement::new(&labels, &self.sweep.refit(fit.sizes.len(), number)?)?.ari())
        })?;
        Ok(scores.iter().sum::<f64>() / REFITS as f64)
    }
}

impl Ranking {
    fn step(&self, k: usize) -> &Step {
        &self.steps[self.steps.partition_point(|step| step.k < k)]
    }

    /// The best clear step or, without one, the most natural cut. Some step must be in range.
    fn first_choice(&self) -> &Step {
        if let Some(best) = self.best.first() {
            return self.step(best.k);
        }
        // An elbow at a large K is more likely to be noise.
        let penalized = |&(step, elbow): &(&Step, Option<f64>)| {
            elbow.unwrap_or(-1.0) / (step.k as f64).powf(0.25)
        };
        let mut steps: Vec<_> = self.in_range().collect();
        steps.sort_by(|a, b| penalized(b).total_cmp(&penalized(a)));
        steps.iter().find(|(step, _)| divides(step)).unwrap_or(&steps[0]).0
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
    fn rank<S: Sweep>(
        &self,
        test: &ValleyTest,
        errors: &[f64],
        n_cols: usize,
    ) -> Result<(Vec<Option<f64>>, Vec<Candidate>)> {
        let elbows = match S::IS_NESTED {
            true => nested::elbows(&self.steps, errors, n_cols),
            false => independent::elbows(&self.steps, errors),
        };
        let steps = self.in_range_with(elbows.clone());
        let steps = steps.filter_map(|(step, elbow)| Some((step, elbow?))).collect();
        let rank = if S::IS_NESTED { nested::rank } else { independent::rank };
        Ok((elbows, rank(test, steps)?))
    }
}

/// Whether a step does more than set a few outliers apart.
fn divides(step: &Step) -> bool {
    count_labels(&step.labels, step.k).iter().all(|size| size * 20 <= step.labels.len() * 19)
}
