//! The search for good centres, on samples.
//!
//! Several starts are seeded and relocated on the smallest sample. A small sample cannot tell
//! close optima apart, so the better half goes on to a larger one, and so on. Where the first two
//! find the same plain groups, no others are tried.

use klump_kernels::Precision;
use rand::{RngExt, SeedableRng};

use super::relocate::{Relocated, relocate};
use super::thresholds::{SAME_OPTIMUM, SAMPLE_PASSES, SINGLE_GROUP, Schedule};
use crate::base::{Random, parallel};
use crate::data::Points;
use crate::engine::{Clusters, Goal, Lloyd, LloydOptions, Prepared, Space, Workload, seeding};
use crate::{KMeans, Result};

/// The best centres found, and the precision that suits them.
pub(super) fn explore(
    params: &KMeans,
    schedule: &Schedule,
    points: Points,
    space: &Space,
    random: &mut Random,
) -> Result<(Vec<f64>, Precision)> {
    let run = space.run;
    let mut samples = {
        let smallest = schedule.samples.first().map_or(points.len(), |&size| size);
        let sampler = space.sampler(points, smallest, random)?;
        let samples = schedule.samples.iter().filter_map(|&size| sampler.draw(size, random));
        samples.collect::<Vec<_>>().into_iter()
    };
    let first = samples.next();
    let first = first.as_ref().map_or(points, |sample| sample.view(&points));

    run.report("seeding", 0, 1, None);
    let mut streams: Vec<Random> =
        (0..schedule.starts).map(|_| Random::seed_from_u64(random.random())).collect();
    let cycles = first.pass_cycles(params.n_clusters) * 20;
    let seed = |mut random: Random| {
        Ok((seeding::seed(first, space, params.init, params.n_clusters, &mut random)?, random))
    };
    let others = streams.split_off(schedule.starts.min(2));
    let seeded = parallel::map(run, cycles, streams, |_, random| seed(random))?;
    let space = &space.suited_to(&points.rows, &seeded[0].0, Workload::ApproximatePasses);
    let precision = space.packer.precision();
    if schedule.breaths.most == 0 && schedule.samples.is_empty() && schedule.starts == 1 {
        return Ok((seeded.into_iter().flat_map(|(centers, _)| centers).collect(), precision));
    }

    let mut starts = {
        let data = Prepared::new(first, space)?;
        let improve =
            |(centers, mut random)| relocate(&data, centers, schedule.breaths, &mut random);
        let mut starts = parallel::map(run, cycles, seeded, |_, seeded| improve(seeded))?;
        if !is_settled(&starts) {
            starts.extend(parallel::map(run, cycles, others, |_, random| improve(seed(random)?))?);
        }
        starts.into_iter().map(|start| start.clusters).collect::<Vec<_>>()
    };
    let options = LloydOptions::accelerated(Goal::Gain(schedule.sample_gain), SAMPLE_PASSES);
    let options = LloydOptions { stage: Some("sample"), ..options };
    for sample in samples {
        let data = Prepared::new(sample.view(&points), space)?;
        let kept = starts.len().div_ceil(2);
        starts = parallel::map(run, cycles, best(starts, kept), |_, centers| {
            Ok(Lloyd::approximate(&data, centers).converge(options)?.clusters)
        })?;
    }
    Ok((best(starts, 1).concat(), precision))
}

/// Whether two starts agree, on clusters that look like single groups. Where each holds several,
/// there are many ways to combine them, and two starts can meet in a poor one by chance.
fn is_settled(starts: &[Relocated]) -> bool {
    let [first, second] = starts else { return false };
    let (error, other) = (first.clusters.error(), second.clusters.error());
    (error - other).abs() <= SAME_OPTIMUM * error
        && first.split_gain.max(second.split_gain) < SINGLE_GROUP
}

/// The means of the `count` starts with the lowest errors.
fn best(mut starts: Vec<Clusters>, count: usize) -> Vec<Vec<f64>> {
    starts.sort_by(|a, b| a.error().total_cmp(&b.error()));
    starts.dedup_by(|later, kept| later.error() <= (1.0 + SAME_OPTIMUM) * kept.error());
    starts.into_iter().take(count).map(|clusters| clusters.means).collect()
}
