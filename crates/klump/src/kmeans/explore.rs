//! The search for good centres, on samples.
//!
//! Several contenders are seeded and relocated on the smallest sample. A small sample cannot tell
//! close optima apart, so the better half goes on to a larger one, and so on. Where the first two
//! find the same plain groups, no others are tried.

use klump_kernels::Precision;
use rand::{RngExt, SeedableRng};

use super::relocate::{Relocated, relocate};
use super::schedule::Schedule;
use crate::base::{Random, parallel};
use crate::data::Points;
use crate::engine::plan::Use;
use crate::engine::{Clusters, Goal, Lloyd, Prepared, Rule, Sampler, Space, seeding};
use crate::{KMeans, Result};

/// Errors that differ by less than this share are those of one optimum, found twice.
const SAME_OPTIMUM: f64 = 1e-4;
/// Cutting a round group in two gains 0.64 / d of its error, which is below this from three columns.
const SINGLE_GROUP: f64 = 0.25;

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
        let sampler = Sampler::new(points, smallest, space, random)?;
        let samples = schedule.samples.iter().filter_map(|&size| sampler.draw(size, random));
        samples.collect::<Vec<_>>().into_iter()
    };
    let first = samples.next();
    let first = first.as_ref().map_or(points, |sample| sample.view(&points));

    run.report("seeding", 0, 1, None);
    let mut streams: Vec<Random> =
        (0..schedule.contenders).map(|_| Random::seed_from_u64(random.random())).collect();
    let cycles = first.pass_cycles(params.n_clusters) * 20;
    let seed = |mut random: Random| {
        Ok((seeding::seed(first, space, params.init, params.n_clusters, &mut random)?, random))
    };
    let others = streams.split_off(schedule.contenders.min(2));
    let seeded = parallel::map(run, cycles, streams, |_, random| seed(random))?;
    let space = &space.suited_to(&points.rows, &seeded[0].0, Use::LoosePasses);
    let precision = space.packer.precision();
    if schedule.breaths.most == 0 && schedule.samples.is_empty() && schedule.contenders == 1 {
        return Ok((seeded.into_iter().flat_map(|(centers, _)| centers).collect(), precision));
    }

    let mut contenders = {
        let data = Prepared::new(first, space)?;
        let improve =
            |(centers, mut random)| relocate(&data, centers, schedule.breaths, &mut random);
        let mut contenders = parallel::map(run, cycles, seeded, |_, seeded| improve(seeded))?;
        if !is_settled(&contenders) {
            contenders
                .extend(parallel::map(run, cycles, others, |_, random| improve(seed(random)?))?);
        }
        contenders.into_iter().map(|contender| contender.clusters).collect::<Vec<_>>()
    };
    let rule = Rule {
        goal: Goal::Gain(schedule.sample_gain),
        max_iter: 100,
        momentum: true,
        stage: Some("sample"),
    };
    for sample in samples {
        let data = Prepared::new(sample.view(&points), space)?;
        let kept = contenders.len().div_ceil(2);
        contenders = parallel::map(run, cycles, best(contenders, kept), |_, centers| {
            Ok(Lloyd::loose(&data, centers).converge(rule)?.clusters)
        })?;
    }
    Ok((best(contenders, 1).concat(), precision))
}

/// Whether two contenders agree, on clusters that look like single groups. Where each holds several,
/// there are many ways to combine them, and two contenders can meet in a poor one by chance.
fn is_settled(contenders: &[Relocated]) -> bool {
    let [first, second] = contenders else { return false };
    let (error, other) = (first.clusters.error(), second.clusters.error());
    (error - other).abs() <= SAME_OPTIMUM * error
        && first.split_gain.max(second.split_gain) < SINGLE_GROUP
}

/// The means of the `count` contenders with the lowest errors.
fn best(mut contenders: Vec<Clusters>, count: usize) -> Vec<Vec<f64>> {
    contenders.sort_by(|a, b| a.error().total_cmp(&b.error()));
    contenders.dedup_by(|later, kept| later.error() <= (1.0 + SAME_OPTIMUM) * kept.error());
    contenders.into_iter().take(count).map(|clusters| clusters.means).collect()
}
