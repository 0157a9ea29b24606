//! k-means on dense rows.
//!
//! From given centres this is plain Lloyd. Otherwise it seeds and relocates centres on a small
//! sample, follows them through growing samples, and ends on all rows. Most passes are
//! thus spent where they are cheap.

use klump_kernels::Rows;

use super::exchange::label_and_exchange;
use super::explore::explore;
use super::finish::{Numbering, finish};
use super::line;
use super::rescue::{rescue, rescue_all};
use super::thresholds::{MANY_CLUSTERS, SETTLED, Schedule, rescue_limits};
use crate::base::Random;
use crate::data::{Points, check_cells, sphere};
use crate::engine::seeding::two_level;
use crate::engine::{Goal, Lloyd, LloydOptions, Outcome, Prepared, Space, Workload};
use crate::{Effort, Fit, Init, KMeans, Metric, Result, Run, Stop, Strategy, Warning};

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
            let count = factors.iter().filter(|&&factor| factor == 0.0).count();
            // Rows of zeros have no direction, and so get no weight.
            let weight = |row| if factors[row] == 0.0 { 0.0 } else { points.weight(row) };
            let zeroed: Option<Vec<f64>> =
                (count > 0).then(|| (0..points.len()).map(weight).collect());
            let unit =
                Points { rows: rows.scaled(&factors), weights: zeroed.as_deref().or(weights) };
            let mut fit = fit_points(params, metric, unit, run)?;
            fit.warnings.extend((count > 0).then_some(Warning::ZeroRows { count }));
            Ok(fit)
        }
    })
}

fn fit_points(params: &KMeans, metric: Metric, points: Points, run: &Run) -> Result<Fit> {
    let n_clusters = params.n_clusters;
    // A search takes approximate steps, whose path would follow the strategy. Exact ones cannot.
    let strategy = if params.initial_centers.is_some() { params.algorithm } else { Strategy::Auto };
    let space = Space::new(&points.rows, metric, strategy, run)?;
    let distinct = points.distinct_rows(n_clusters + 1);
    Ok(match &params.initial_centers {
        _ if distinct.is_empty() => return Err(crate::Error::no_direction()),
        Some(centers) => from_centers(params, points, &space, centers.clone())?,
        None if distinct.len() <= n_clusters => {
            check_cells(&points.rows)?;
            let centers = points.rows.gather(distinct.iter().copied().cycle().take(n_clusters));
            let data = Prepared::unpacked(points, &space);
            finish(&mut Lloyd::ungrouped(&data, centers), Numbering::BySize, 1, Stop::Converged)?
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
    let workload =
        if space.strategy == Strategy::Lloyd { Workload::OnePass } else { Workload::ExactPasses };
    let space = space.suited_to(&points.rows, &centers, workload);
    let data = Prepared::new(points, &space)?;
    let (goal, max_iter) = (params.plain_goal(), params.max_iter);
    let options = LloydOptions { goal, max_iter, momentum: false, stage: Some("all rows") };
    let (mut lloyd, outcome) = Lloyd::solve(&data, centers, options)?;
    let stop = if outcome.converged { Stop::Converged } else { Stop::MaxIter };
    finish(&mut lloyd, Numbering::AsGiven, outcome.n_iter, stop)
}

fn from_seeds(params: &KMeans, points: Points, space: &Space, random: &mut Random) -> Result<Fit> {
    let schedule = Schedule::new(params.effort, &points, params.n_clusters);
    let only_labels = params.tol.is_none() && schedule.final_gain.is_none();
    if only_labels && schedule.samples.is_empty() && params.init == Init::PlusPlus {
        let (centers, guesses) = two_level::seed(points, space, params.n_clusters, random)?;
        return label_and_exchange(points, space, centers, Some(guesses));
    }
    let (centers, precision) = explore(params, &schedule, points, space, random)?;
    match params.tol.map(Goal::Shift).or(schedule.final_gain.map(Goal::Gain)) {
        Some(goal) => {
            let space = space.with_precision(precision);
            on_all_rows(params, &Prepared::new(points, &space)?, centers, goal, random)
        }
        None => label_and_rescue(points, space, centers, random),
    }
}

/// Labels all rows, and again after any rescue that they call for.
pub(crate) fn label_and_rescue(
    points: Points,
    space: &Space,
    mut centers: Vec<f64>,
    random: &mut Random,
) -> Result<Fit> {
    if centers.len() >= MANY_CLUSTERS * points.n_cols() {
        return label_and_exchange(points, space, centers, None);
    }
    let space = space.suited_to(&points.rows, &centers, Workload::OnePass);
    let (data, mut round) = (Prepared::unpacked(points, &space), 0);
    loop {
        let mut lloyd = Lloyd::ungrouped(&data, centers);
        let fit = finish(&mut lloyd, Numbering::BySize, round + 1, Stop::Early)?;
        let limits = rescue_limits(Effort::Fast);
        match rescue(&lloyd, lloyd.sizes_and_weights()?.1, limits, round, random)? {
            Some(rescued) => (centers, round) = (rescued.centers, round + 1),
            None => return Ok(fit),
        }
    }
}

/// Takes the `centers` of a sample to those of all rows: rescues groups that the sample missed,
/// converges with approximate bounds, and goes on with exact ones if those stalled.
pub(crate) fn on_all_rows(
    params: &KMeans,
    data: &Prepared,
    centers: Vec<f64>,
    goal: Goal,
    random: &mut Random,
) -> Result<Fit> {
    let mut lloyd = Lloyd::approximate(data, centers);
    let (k, max_iter) = (lloyd.n_clusters(), params.max_iter);
    lloyd.assign()?;
    rescue_all(&mut lloyd, &mut vec![0.0; k], rescue_limits(params.effort), random)?;

    let stop = |converged| match converged {
        false => Stop::MaxIter,
        true if params.effort == Effort::Fast && params.tol.is_none() => Stop::Early,
        true => Stop::Converged,
    };
    let options = LloydOptions { goal, max_iter, momentum: true, stage: Some("all rows") };
    let Outcome { mut clusters, n_iter, converged } = lloyd.converge(options)?;
    let was_approximate = lloyd.make_exact();
    let fit = finish(&mut lloyd, Numbering::BySize, n_iter, stop(converged))?;
    if !was_approximate || fit.stop != Stop::Converged {
        return Ok(fit);
    }

    // The means of the exact labels show whether the goal was met.
    lloyd.average(&mut clusters)?;
    let settled = match goal {
        Goal::Shift(tol) => lloyd.shift_to(&clusters).is_within(tol),
        Goal::Gain(_) => clusters.error() >= (1.0 - SETTLED) * fit.inertia,
    };
    if settled || n_iter == max_iter {
        return Ok(Fit { stop: stop(settled), ..fit });
    }
    drop(fit);
    lloyd.move_to(&mut clusters.means);
    let exact = lloyd.converge(LloydOptions { max_iter: max_iter - n_iter, ..options })?;
    finish(&mut lloyd, Numbering::BySize, n_iter + exact.n_iter, stop(exact.converged))
}
