//! One point on a path of solutions, from which the next is grown. The sweep over K shares it.

use crate::Result;
use crate::engine::{Clusters, Lloyd, Prepared, Rule};

pub(crate) struct Solution<'a> {
    /// At the means of `clusters`, with the labels and bounds that gave them.
    pub lloyd: Lloyd<'a>,
    pub clusters: Clusters,
    pub n_iter: usize,
    pub converged: bool,
}

impl<'a> Solution<'a> {
    /// The one cluster of all rows.
    pub fn mean(data: &'a Prepared<'a>, rule: Rule) -> Result<Self> {
        Self::from(data, data.points.rows.gather([0]), rule)
    }

    /// Where Lloyd's algorithm ends from `centers`. With momentum, its bounds are loose too.
    pub fn from(data: &'a Prepared<'a>, centers: Vec<f64>, rule: Rule) -> Result<Self> {
        let start = if rule.momentum { Lloyd::loose } else { Lloyd::new };
        let mut lloyd = start(data, centers);
        let outcome = lloyd.converge(rule)?;
        let (n_iter, converged) = (outcome.n_iter, outcome.converged);
        Ok(Self { lloyd, clusters: outcome.clusters, n_iter, converged })
    }
}
