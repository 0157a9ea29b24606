//! The number of components, by the Bayesian information criterion.

use std::f64::consts::TAU;

use super::{GaussianMixture, MOST_COMPONENTS, PATIENCE};
use crate::result::predictors::mixture::counted_rows;
use crate::result::{Choice, Score};
use crate::select::sorted;
use crate::{Algorithm, Data, Fit, Result, Run, Warning};

impl GaussianMixture {
    pub(super) fn choose_by_bic(
        &self,
        ks: Option<&[usize]>,
        data: &Data,
        run: &Run,
    ) -> Result<Choice> {
        let candidates = sorted(ks.map_or_else(|| (1..=MOST_COMPONENTS).collect(), <[_]>::to_vec))?;
        let n_rows = counted_rows(data);
        let mut curve = Vec::new();
        let mut try_with = |k: usize| -> Result<(f64, Fit)> {
            run.report("choosing K", curve.len(), candidates.len(), None);
            let fit = Self { n_components: k, ..self.clone() }.fit_with(data, &run.unobserved())?;
            let mixture = fit.model.mixture()?;
            let bic = Some(mixture.likelihood(data, run)?.bic);
            let (inertia, silhouette, calinski_harabasz, elbow) = (fit.inertia, None, None, None);
            curve.push(Score { k, inertia, silhouette, calinski_harabasz, elbow, bic });
            let corrected =
                bic.zip(mixture.spurious_deviance(&fit.sizes)).map(|(bic, by)| bic + n_rows * by);
            Ok((corrected.unwrap_or(f64::INFINITY), fit))
        };
        let (mut lowest, mut fit) = try_with(candidates[0])?;
        for &k in candidates[1..].iter().take_while(|&&k| k <= data.n_rows()) {
            let best = fit.sizes.len();
            if ks.is_none() && k > best + PATIENCE.max(best / 4) {
                break;
            }
            let (bic, other) = try_with(k)?;
            if bic < lowest {
                (lowest, fit) = (bic, other);
            }
        }
        let best = fit.sizes.len();
        // A lower BIC than the chosen one came only from undersized components, so it is not shown.
        let chosen = curve.iter().find(|score| score.k == best).and_then(|score| score.bic);
        curve.iter_mut().filter(|score| score.bic < chosen).for_each(|score| score.bic = None);
        if has_flat_columns(&fit)? {
            fit.warnings.push(Warning::FlatComponents);
        }
        // Several Gaussians fit an even spread better than one does, though it has no clusters.
        let is_clear = best > 1 && chosen < Some(uniform_bic(data, &fit)?);
        let others =
            curve.iter().filter(|score| score.k != best).filter_map(|s| Some((s.k, s.bic?)));
        let runner_up =
            others.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(k, _)| k).filter(|_| is_clear);
        Ok(Choice { best_k: is_clear.then_some(best), runner_up, stability: None, curve, fit })
    }
}

/// The BIC of the uniform density on the rows' bounding box. No side is so short that the density
/// exceeds what the variance floors of `fit` allow a component.
fn uniform_bic(data: &Data, fit: &Fit) -> Result<f64> {
    let (rows, mut values) = (data.dense("GaussianMixture")?, Vec::new());
    let mut ranges = vec![(f64::INFINITY, f64::NEG_INFINITY); data.n_cols()];
    for row in (0..data.n_rows()).filter(|&row| data.weights.is_none_or(|all| all[row] > 0.0)) {
        values.clear();
        rows.append_row(row, &mut values);
        for ((low, high), &value) in ranges.iter_mut().zip(&values) {
            (*low, *high) = (low.min(value), high.max(value));
        }
    }
    let sides = ranges.iter().zip(fit.model.details().reals("variance_floors")?);
    let log_volume: f64 =
        sides.map(|((low, high), floor)| (high - low).max((TAU * floor).sqrt()).ln()).sum();
    let n_rows = counted_rows(data);
    Ok(2.0 * (n_rows * log_volume + data.n_cols() as f64 * n_rows.ln()))
}

/// Whether only the floor gives a component any width in a column that is not constant.
fn has_flat_columns(fit: &Fit) -> Result<bool> {
    let (details, width) = (fit.model.details(), fit.model.n_cols());
    let (floors, means) = (details.reals("variance_floors")?, fit.model.centers());
    let mixture = fit.model.mixture()?;
    let undersized = mixture.undersized(&fit.sizes);
    let varies = |column: usize| {
        means[column..]
            .iter()
            .step_by(width)
            .any(|mean| (mean - means[column]).powi(2) > floors[column])
    };
    let is_flat = |column: usize| {
        (0..undersized.len())
            .any(|at| !undersized[at] && mixture.variance(at, column) < 2.0 * floors[column])
    };
    Ok((0..width).any(|column| varies(column) && is_flat(column)))
}
