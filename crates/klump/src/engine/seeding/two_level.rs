//! A start for large k: cluster into √k regions, then cluster each region by itself. A row meets
//! about 2√k centres instead of k.

use rand::{RngExt, SeedableRng};

use super::plus_plus;
use crate::Result;
use crate::base::{Random, parallel};
use crate::data::Points;
use crate::engine::thresholds::REGIONS;
use crate::engine::{Clusters, Lloyd, Prepared, Space};
use crate::sample::Sample;

/// The centres, and for each row one of its own region that is near it.
pub(crate) fn seed(
    points: Points,
    space: &Space,
    n_clusters: usize,
    random: &mut Random,
) -> Result<(Vec<f64>, Vec<u32>)> {
    let n_regions = n_clusters.isqrt().next_multiple_of(16);
    let size = 128 * n_regions;
    let sample = space.sampler(points, size, random)?.draw(size, random);
    let (coarse, _) =
        solve(sample.as_ref().map_or(points, |s| s.view(&points)), space, n_regions, random)?;

    let data = Prepared::unpacked(points, space);
    let mut lloyd = Lloyd::ungrouped(&data, coarse);
    let mut regions = Clusters::default();
    lloyd.assign()?;
    lloyd.average(&mut regions)?;
    let mut members = vec![Vec::new(); n_regions];
    for (row, region) in lloyd.labels().enumerate() {
        if points.weight(row) > 0.0 {
            members[region as usize].push(row);
        }
    }

    let shares = share_out(&regions, &members, n_clusters);
    let seeds: Vec<u64> = (0..n_regions).map(|_| random.random()).collect();
    let solve_region = |region: usize, (rows, share): (&Vec<usize>, usize)| {
        let random = &mut Random::seed_from_u64(seeds[region]);
        match share {
            0 => Ok(Default::default()),
            _ => solve(Sample::of(&points, rows).view(&points), space, share, random),
        }
    };
    let parts = parallel::map(space.run, usize::MAX, members.iter().zip(shares), solve_region)?;
    let (mut centers, mut guesses) = (Vec::new(), vec![0; points.len()]);
    for (rows, (own, labels)) in members.iter().zip(parts) {
        let first = (centers.len() / points.n_cols()) as u32;
        rows.iter().zip(labels).for_each(|(&row, label)| guesses[row] = first + label);
        centers.extend(own);
    }
    Ok((centers.into_iter().cycle().take(n_clusters * points.n_cols()).collect(), guesses))
}

fn solve(
    points: Points,
    space: &Space,
    n_clusters: usize,
    random: &mut Random,
) -> Result<(Vec<f64>, Vec<u32>)> {
    let (centers, data) =
        (plus_plus(points, space, n_clusters, random)?, Prepared::new(points, space)?);
    let mut lloyd = Lloyd::new(&data, centers);
    Ok((lloyd.converge(REGIONS)?.clusters.means, lloyd.labels().collect()))
}

/// Hands out centres one at a time to the region that would gain most. In `d` dimensions a
/// region's error falls as `k^(-2/d)`; real data seldom has more than a few effective dimensions.
fn share_out(regions: &Clusters, members: &[Vec<usize>], n_clusters: usize) -> Vec<usize> {
    let n_cols = regions.means.len() / members.len();
    let decay = 2.0 / (n_cols as f64).min(8.0);
    let gain = |region: usize, share: usize| match share {
        _ if share == members[region].len() => f64::NEG_INFINITY,
        0 => f64::INFINITY,
        _ => {
            regions.errors[region]
                * ((share as f64).powf(-decay) - (share as f64 + 1.0).powf(-decay))
        }
    };
    let mut shares = vec![0; members.len()];
    let mut gains: Vec<f64> = (0..members.len()).map(|region| gain(region, 0)).collect();
    for _ in 0..n_clusters.min(members.iter().map(Vec::len).sum()) {
        let best = (0..gains.len()).max_by(|&a, &b| gains[a].total_cmp(&gains[b])).unwrap_or(0);
        shares[best] += 1;
        gains[best] = gain(best, shares[best]);
    }
    shares
}
