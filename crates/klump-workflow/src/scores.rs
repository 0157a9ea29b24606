//! How good a clustering is: against known classes, and on its own rows.

use std::borrow::Cow;
use std::collections::BTreeMap;

use klump::metrics::{self, Agreement, SampledSilhouette};
use klump::{Metric, Run};
use klump_table::spelling::{category_key, counted, quoted};
use klump_table::{Categories, Decision, Encoding, RoleOptions, Roles, Table};
use serde::Serialize;

use crate::error::on_pool;
use crate::features::Features;
use crate::text::{Text, TextOptions};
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

fn categories(table: &Table, column: &str, flag: &str, na: &[String]) -> Result<Categories> {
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

/// What [`score`] is asked.
#[derive(Clone, Debug)]
pub struct ScoreOptions<'a> {
    /// The table that holds the clusters, if not the one with the features.
    pub labels: Option<&'a Table>,
    /// The column of clusters, in which -1 and empty cells mean none.
    pub cluster: &'a str,
    /// The user's word on the other columns.
    pub roles: RoleOptions,
    /// How free text becomes terms.
    pub terms: TextOptions,
    /// How the silhouette compares rows.
    pub metric: Metric,
    /// The silhouette is exact up to this many rows, and sampled beyond.
    pub sample: usize,
}

/// What `klump score --json` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ScoreSummary {
    /// The table's name.
    pub source: String,
    /// Its rows.
    pub n_rows: usize,
    /// The distinct clusters.
    pub n_clusters: usize,
    /// All scores that could be computed.
    pub scores: AllScores,
    /// What became of each column.
    pub columns: Vec<Decision>,
    /// What the reader skipped or assumed.
    pub notes: Vec<String>,
    /// What the user should check.
    pub warnings: Vec<String>,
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

/// Scores any clustering of `table`, whose columns are prepared as for a fit.
pub fn score(table: &Table, options: &ScoreOptions, run: &Run) -> Result<ScoreSummary> {
    on_pool(run, || {
        let mut role_options = options.roles.clone();
        role_options.ignore.extend(options.labels.is_none().then(|| options.cluster.to_owned()));
        let table = &*if role_options.names_columns() {
            table.split_matrix()
        } else {
            Cow::Borrowed(table)
        };
        let (labels, n_clusters) = read_labels(options.labels.unwrap_or(table), options.cluster)?;
        if labels.len() != table.n_rows() {
            let (rows, labels) = (counted(table.n_rows(), "row"), counted(labels.len(), "label"));
            return Err(table
                .error(format!(
                    "it has {rows}, but there are {labels}; give one label for each row"
                ))
                .into());
        }
        // The columns that `klump predict` writes beside its clusters describe the clustering, not the rows.
        if let (None, Some(_), Some(_)) =
            (options.labels, table.position("distance"), table.position("outlier"))
        {
            role_options.ignore.extend(["distance", "outlier"].map(str::to_owned));
        }
        let mut roles = Roles::decide(table, &role_options)?;
        if let (Some(labels), Some(id)) = (options.labels, roles.id()) {
            check_same_order(table, labels, id)?;
        }
        let external =
            Scores::against(table, role_options.truth.as_deref(), &role_options.na, &labels)?;
        let mut internal = None;
        let text = Text::features(table, &mut roles, &role_options, &options.terms, run)?;
        if !roles.variables.is_empty() || text.is_some() {
            let encoding = Encoding::fit(table, &mut roles, &role_options)?;
            let mut features = Features::new(
                table,
                &encoding,
                &roles.variables,
                text.map(|text| text.matrix),
                None,
            )?
            .retain(|row| labels[row] != NO_CLUSTER);
            features.fill_from_neighbours();
            let labels: Vec<u32> =
                (0..features.n_rows()).map(|row| labels[features.table_row(row)] as u32).collect();
            let sizes = crate::pipeline::count_labels(&labels, n_clusters);
            internal =
                internal_scores(&features, &labels, &sizes, options.metric, options.sample, run)?;
        }
        if internal.is_none() && external.is_none() {
            let problem = "there is nothing to score: that takes --truth, or usable columns and from 2 clusters to one fewer than the rows";
            return Err(table.error(problem).into());
        }
        Ok(ScoreSummary {
            source: table.name().to_owned(),
            n_rows: table.n_rows(),
            n_clusters,
            scores: AllScores { internal, external },
            columns: roles.decisions,
            notes: table.notes().to_vec(),
            warnings: roles.warnings.into_iter().chain(roles.bad_rows.tally().warning()).collect(),
        })
    })
}

/// Labels pair with rows by position, so an id that both tables carry must agree.
fn check_same_order(table: &Table, labels: &Table, id: &str) -> Result<()> {
    let [Some(ours), Some(theirs)] =
        [table, labels].map(|table| table.columns()[table.position(id)?].cells())
    else {
        return Ok(());
    };
    // A CSV of labels has an apostrophe before text that looks like a formula.
    let differs = |&row: &usize| {
        let (a, b) = (ours.get(row).text(), theirs.get(row).text());
        a.trim_start_matches('\'') != b.trim_start_matches('\'')
    };
    let Some(row) = (0..table.n_rows()).find(differs).filter(|_| labels.columns().len() > 1) else {
        return Ok(());
    };
    let problem = format!(
        "it is {}, but the label in that place of {} is for {}; put both files in the same order",
        quoted(&ours.get(row).text()),
        labels.name(),
        quoted(&theirs.get(row).text())
    );
    Err(table.cell_error(row, id, problem).into())
}

fn read_labels(table: &Table, column: &str) -> Result<(Vec<i32>, usize)> {
    let table = table.split_matrix();
    let column = match table.columns() {
        [only] => &only.name,
        _ => column,
    };
    let Categories { codes, levels, .. } =
        categories(&table, column, "--cluster", &[NO_CLUSTER.to_string()])?;
    Ok((
        codes.into_iter().map(|code| code.try_into().unwrap_or(NO_CLUSTER)).collect(),
        levels.len(),
    ))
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
