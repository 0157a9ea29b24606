//! Starting centres.

mod greedy;
pub(crate) mod two_level;

pub(crate) use greedy::{CANDIDATES, Greedy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Prepared, Space};
use crate::Result;
use crate::base::Random;
use crate::data::Points;
use crate::engine::thresholds::TWO_LEVEL_CLUSTERS;
use crate::sample::without_replacement;

/// How the first centres are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Init {
    /// Greedy k-means++, in two levels for many clusters.
    #[serde(rename = "k-means++")]
    PlusPlus,
    /// Five rounds of oversampling on all rows, then plain Lloyd, as on Spark.
    #[serde(rename = "k-means||")]
    Parallel,
    /// Rows drawn by weight.
    #[serde(rename = "random")]
    Random,
}

/// `n_clusters` row-major centres. Some may coincide if the rows offer too few.
pub(crate) fn seed(
    points: Points,
    space: &Space,
    init: Init,
    n_clusters: usize,
    random: &mut Random,
) -> Result<Vec<f64>> {
    match init {
        Init::Random => Ok(points.rows.gather(without_replacement(&points, n_clusters, random))),
        _ if n_clusters >= TWO_LEVEL_CLUSTERS => {
            Ok(two_level::seed(points, space, n_clusters, random)?.0)
        }
        _ => plus_plus(points, space, n_clusters, random),
    }
}

/// Greedy k-means++ on a sample just large enough to show where the rows are.
fn plus_plus(
    points: Points,
    space: &Space,
    n_clusters: usize,
    random: &mut Random,
) -> Result<Vec<f64>> {
    let size = (16 * n_clusters).max(512);
    let sample = space.sampler(points, size, random)?.draw(size, random);
    let data =
        Prepared::packed(sample.as_ref().map_or(points, |sample| sample.view(&points)), space)?;
    let mut greedy = Greedy::new(&data, &vec![f32::MAX; data.points.len()]);
    let mut chosen = without_replacement(&data.points, 1, random);
    greedy.propose(chosen.clone())?;
    greedy.admit(0);
    while chosen.len() < n_clusters {
        if !greedy.draw(|distance| distance, random)? {
            chosen.resize(n_clusters, chosen[0]);
            break;
        }
        // Once centres are many, each changes little for the others, and a round can take several.
        let picks = (1 + chosen.len() / 8).min(4).min(n_clusters - chosen.len());
        for _ in 0..picks {
            let (candidate, gain) = greedy.best()?;
            chosen.push(greedy.admit(candidate));
            if gain == 0.0 {
                break;
            }
        }
    }
    Ok(data.points.rows.gather(chosen))
}
