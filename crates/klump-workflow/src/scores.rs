//! How good a clustering is: against known classes, and on its own rows.

use std::collections::BTreeMap;

use klump::metrics::{self, Agreement, SampledSilhouette};
use klump::{Metric, Run};
use klump_table::spelling::{category_key, counted};
use klump_table::{Categories, Table};
use serde::Serialize;

use crate::features::Features;
use crate::{NO_CLUSTER, Result};

/// Agreement with known classes, over the rows that have both a class and a cluster.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Scores {
    pub n_rows: usize,
    pub nmi: f64,
    pub ami: f64,
    pub ari: f64,
    pub rand: f64,
    pub pair_precision: f64,
    pub pair_recall: f64,
    pub purity: f64,
    /// `None` if there are too many classes and clusters to match.
    pub accuracy: Option<f64>,
}

pub(crate) fn categories(
    table: &Table,
    column: &str,
    flag: &str,
    na: &[String],
) -> Result<Categories> {
    let column = table.column(column, &format!("{flag} names"))?;
    let cells = column.cells().ok_or_else(|| {
        table.error(format!("it holds lists, and {flag} needs labels")).in_column(&column.name)
    })?;
    Ok(Categories::read(cells, na))
}

/// How many rows each known class has in each cluster. The counts add up over the blocks of a file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pairs(BTreeMap<(String, i32), usize>);

impl Pairs {
    /// Counts `labels` against the column `truth`, if one is named.
    pub fn count(
        table: &Table,
        truth: Option<&str>,
        na: &[String],
        labels: &[i32],
    ) -> Result<Self> {
        let Some(truth) = truth else { return Ok(Self::default()) };
        let Categories { codes, levels, .. } =
            categories(&table.split_matrix(), truth, "--truth", na)?;
        let pairs = codes.into_iter().zip(labels.iter().copied());
        let mut pairs: Vec<_> = pairs
            .filter(|&(class, label)| class != Categories::MISSING && label != NO_CLUSTER)
            .collect();
        pairs.sort_unstable();
        let count =
            |run: &[(u32, i32)]| ((category_key(&levels[run[0].0 as usize]), run[0].1), run.len());
        Ok(Self(pairs.chunk_by(|a, b| a == b).map(count).collect()))
    }

    /// Adds the counts of more rows of `table`'s source.
    pub fn merge(&mut self, other: Self, table: &Table) -> Result<()> {
        const MAX_PAIRS: usize = 500_000;
        other.0.into_iter().for_each(|(pair, rows)| *self.0.entry(pair).or_default() += rows);
        if self.0.len() > MAX_PAIRS {
            let pairs = counted(MAX_PAIRS, "pair");
            return Err(table.error(format!(
                "there are over {pairs} of a class and a cluster, which is the limit; check that --truth names classes, not ids"
            )).into());
        }
        Ok(())
    }

    pub fn scores(&self, table: &Table, truth: Option<&str>) -> Result<Option<Scores>> {
        let Some(truth) = truth else { return Ok(None) };
        if self.0.is_empty() {
            let problem = "no row has both a class and a cluster; drop --truth";
            return Err(table.error(problem).in_column(truth).into());
        }
        let pairs: Vec<_> = self.0.iter().collect();
        let classes = (0..).zip(pairs.chunk_by(|a, b| a.0.0 == b.0.0));
        let counts = classes.flat_map(|(class, pairs)| {
            pairs.iter().map(move |&(&(_, label), &rows)| (class, label as u32, rows))
        });
        let agreement = Agreement::from_counts(&counts.collect::<Vec<_>>());
        Ok(Some(Scores {
            n_rows: self.0.values().sum(),
            nmi: agreement.nmi(),
            ami: agreement.ami(),
            ari: agreement.ari(),
            rand: agreement.rand(),
            pair_precision: agreement.pair_precision(),
            pair_recall: agreement.pair_recall(),
            purity: agreement.purity(),
            accuracy: agreement.accuracy().ok(),
        }))
    }
}

impl Scores {
    /// Scores `labels` against the column `truth`, if one is named.
    pub(crate) fn against(
        table: &Table,
        truth: Option<&str>,
        na: &[String],
        labels: &[i32],
    ) -> Result<Option<Self>> {
        Pairs::count(table, truth, na, labels)?.scores(table, truth)
    }
}

/// The silhouette, which exists only for two or more clusters and more rows than clusters.
pub(crate) fn silhouette(
    features: &Features,
    labels: &[u32],
    sizes: &[usize],
    metric: Metric,
    sample: usize,
    run: &Run,
) -> Result<Option<SampledSilhouette>> {
    let is_defined = (2..labels.len()).contains(&sizes.iter().filter(|&&size| size > 0).count());
    let data = features.data()?;
    Ok(is_defined
        .then(|| metrics::sampled_silhouette(&data, labels, metric, sample, run))
        .transpose()?)
}

/// Scores of both kinds, under one set of keys.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AllScores {
    /// On the prepared rows.
    #[serde(flatten)]
    pub internal: Option<InternalScores>,
    /// Against `--truth`.
    #[serde(flatten)]
    pub external: Option<Scores>,
}

/// Scores that need no known classes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct InternalScores {
    pub silhouette: f64,
    /// The 95% interval of a sampled silhouette; both ends equal an exact one.
    pub silhouette_interval: [f64; 2],
    pub calinski_harabasz: f64,
    pub davies_bouldin: f64,
}

/// `None` where the silhouette is not defined.
pub(crate) fn internal_scores(
    features: &Features,
    labels: &[u32],
    sizes: &[usize],
    metric: Metric,
    sample: usize,
    run: &Run,
) -> Result<Option<InternalScores>> {
    let Some(sampled) = silhouette(features, labels, sizes, metric, sample, run)? else {
        return Ok(None);
    };
    Ok(Some(InternalScores {
        silhouette: sampled.mean,
        silhouette_interval: [sampled.low, sampled.high],
        calinski_harabasz: metrics::calinski_harabasz(&features.data()?, labels, run)?,
        davies_bouldin: metrics::davies_bouldin(&features.data()?, labels, run)?,
    }))
}
