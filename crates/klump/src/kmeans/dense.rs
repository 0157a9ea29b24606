//! k-means on dense rows.
//!
//! From given centres this is plain Lloyd. Otherwise it seeds and relocates centres on a small
//! sample, follows them through growing samples, and ends on all rows. Most passes are
//! thus spent where they are cheap.

use klump_kernels::Rows;

use super::explore::explore;
use super::finish::{Numbering, finish};
use super::line;
use super::rescue::rescue;
use super::schedule::{Schedule, scrutiny};
use crate::base::Random;
use crate::data::{Points, check_cells, sphere};
use crate::engine::plan::Use;
use crate::engine::{Goal, Lloyd, Prepared, Rule, Space};
use crate::{Effort, Fit, KMeans, Metric, Result, Run, Stop, Strategy, Warning};

/// Moving the centres to the means of a converged fit gains less than this share of the inertia.
const SETTLED: f64 = 1e-4;

pub(super) fn fit(
    params: &KMeans,
    metric: Metric,
    rows: Rows,
    weights: Option<&[f64]>,
    run: &Run,
) -> Result<Fit> {
    let points = Points { rows, weights };
    run.install_for(points.pass_cycles(params.n_clusters), || match metric {
        Metric::Euclidean => fit_points(params, metric, points, run),
        Metric::Cosine => {
            let factors = sphere::inverse_norms(&rows, run)?;
            let rows = rows.scaled(&factors);
            let count = factors.iter().filter(|&&factor| factor == 0.0).count();
            if count == 0 {
                return fit_points(params, metric, Points { rows, weights }, run);
            }
            let weight = |row| if factors[row] == 0.0 { 0.0 } else { points.weight(row) };
            let weights: Vec<f64> = (0..points.len()).map(weight).collect();
            let mut fit =
                fit_points(params, metric, Points { rows, weights: Some(&weights) }, run)?;
            fit.warnings.push(Warning::ZeroRows { count });
            Ok(fit)
        }
    })
}

fn fit_points(params: &KMeans, metric: Metric, points: Points, run: &Run) -> Result<Fit> {
    let n_clusters = params.n_clusters;
    let space = Space::new(&points.rows, metric, params.algorithm, run)?;
    let distinct = points.distinct_rows(n_clusters + 1);
    Ok(match &params.initial_centers {
        _ if distinct.is_empty() => return Err(crate::Error::no_direction()),
        Some(centers) => from_centers(params, points, &space, centers.clone())?,
        None if distinct.len() <= n_clusters => {
            check_cells(&points.rows)?;
            let centers = points.rows.gather(distinct.iter().copied().cycle().take(n_clusters));
            finish(
                &mut Lloyd::brief(&Prepared::unpacked(points, &space), centers),
                Numbering::BySize,
                1,
                Stop::Converged,
            )?
        }
        None if points.n_cols() == 1 && metric == Metric::Euclidean => {
            line::fit(points, &space, n_clusters)?
        }
        None => {
            params.best_start(|start| from_seeds(params, points, &space, &mut run.random(start)))?
        }
    })
}

fn from_centers(
    params: &KMeans,
    points: Points,
    space: &Space,
    mut centers: Vec<f64>,
) -> Result<Fit> {
    sphere::project(space.metric, &mut centers, points.n_cols());
    let usage = if space.strategy == Strategy::Lloyd { Use::OnePass } else { Use::ExactPasses };
    let space = space.suited_to(&points.rows, &centers, usage);
    let data = Prepared::new(points, &space)?;
    let mut lloyd = Lloyd::new(&data, centers);
    let outcome = lloyd.converge(Rule {
        goal: params.plain_goal(),
        max_iter: params.max_iter,
        momentum: false,
        stage: Some("all rows"),
    })?;
    finish(
        &mut lloyd,
        Numbering::AsGiven,
        outcome.n_iter,
        if outcome.converged { Stop::Converged } else { Stop::MaxIter },
    )
}

fn from_seeds(params: &KMeans, points: Points, space: &Space, random: &mut Random) -> Result<Fit> {
    let schedule = Schedule::new(params.effort, &points, params.n_clusters);
    let (centers, precision) = explore(params, &schedule, points, space, random)?;
    match params.tol.map(Goal::Shift).or(schedule.final_gain.map(Goal::Gain)) {
        Some(goal) => {
            let space = space.with_precision(precision);
            on_all_rows(
                params,
                Lloyd::loose(&Prepared::new(points, &space)?, centers),
                goal,
                random,
            )
        }
        None => {
            let space = space.suited_to(&points.rows, &centers, Use::OnePass);
            label_only(&Prepared::unpacked(points, &space), centers, random)
        }
    }
}

/// Labels all rows, and again after any rescue that they call for.
pub(crate) fn label_only(
    data: &Prepared,
    mut centers: Vec<f64>,
    random: &mut Random,
) -> Result<Fit> {
    let mut n_iter = 1;
    loop {
        let mut lloyd = Lloyd::brief(data, centers);
        let fit = finish(&mut lloyd, Numbering::BySize, n_iter, Stop::Early)?;
        match rescue(&lloyd, scrutiny(Effort::Fast, lloyd.n_clusters()), n_iter - 1, random)? {
            Some(better) => centers = better,
            None => return Ok(fit),
        }
        n_iter += 1;
    }
}

pub(crate) fn on_all_rows(
    params: &KMeans,
    mut lloyd: Lloyd,
    goal: Goal,
    random: &mut Random,
) -> Result<Fit> {
    lloyd.assign()?;
    let scrutiny = scrutiny(params.effort, lloyd.n_clusters());
    for look in 0.. {
        let Some(mut better) = rescue(&lloyd, scrutiny, look, random)? else { break };
        lloyd.move_to(&mut better);
        lloyd.forget_bounds();
        lloyd.assign()?;
    }
    let rule = Rule { goal, max_iter: params.max_iter, momentum: true, stage: Some("all rows") };
    let mut n_iter = 0;
    loop {
        let outcome = lloyd.converge(Rule { max_iter: params.max_iter - n_iter, ..rule })?;
        n_iter += outcome.n_iter;
        let stop = match outcome.converged {
            false => Stop::MaxIter,
            true if params.effort == Effort::Fast && params.tol.is_none() => Stop::Early,
            true => Stop::Converged,
        };
        let was_loose = lloyd.tighten();
        let mut fit = finish(&mut lloyd, Numbering::BySize, n_iter, stop)?;
        if !was_loose || stop != Stop::Converged {
            return Ok(fit);
        }
        // Loose passes can stall short of the goal. The exact labels show whether they did.
        let mut clusters = outcome.clusters;
        lloyd.average(&mut clusters)?;
        let settled = match goal {
            Goal::Shift(_) => lloyd.meets(goal, &clusters, &[]),
            Goal::Gain(_) => clusters.error() >= (1.0 - SETTLED) * fit.inertia,
        };
        if settled || n_iter == params.max_iter {
            fit.stop = if settled { stop } else { Stop::MaxIter };
            return Ok(fit);
        }
        lloyd.move_to(&mut clusters.means);
    }
}
