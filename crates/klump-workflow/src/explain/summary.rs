//! Everything there is to say about a fit. The terminal, `--json`, Python and the report all show this one struct.

use klump::metrics::SampledSilhouette;
use klump::option_name;
use klump_table::spelling::{counted, quoted};
use klump_table::{Decision, Role};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{ChosenK, Disclosed, Scores};

/// A fit, explained.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The table's name.
    pub source: String,
    /// Its rows.
    pub n_rows: usize,
    /// The number of clusters.
    pub n_clusters: usize,
    /// The rows in each.
    pub sizes: Vec<usize>,
    /// The weighted sum of squared distances to the centres, in prepared units, if there are centres.
    pub inertia: Option<f64>,
    /// The usable rows that the method left out as noise.
    pub n_noise: usize,
    /// The rows that could not be used, and so have no cluster.
    pub n_unlabelled: usize,
    /// Of those, the rows that were skipped as bad.
    pub n_bad_rows: usize,
    /// For a file that does not fit in memory, the rows of the sample; a note says what comes from it.
    pub n_sampled: Option<usize>,
    /// The rows far from their cluster.
    pub n_outliers: usize,
    /// The method's name in the catalogue.
    pub method: String,
    /// Its parameters.
    pub params: Value,
    /// The values that the method took from the data, as they would be given.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub chosen: Map<String, Value>,
    /// The seed.
    pub seed: u64,
    /// The passes over all rows.
    pub n_iter: usize,
    /// Why the fit ended.
    pub stop: klump::Stop,
    /// What the default method chose, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto: Option<crate::Verdict>,
    /// How the number of clusters was chosen, unless it was given.
    pub choice: Option<ChosenK>,
    /// The level of the clusters. 1 is the coarsest.
    pub level: usize,
    /// Every level, if there are groups within groups.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<crate::Level>,
    /// For a soft method, how softly it shared the rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub softness: Option<crate::Softness>,
    /// For a multi-view method, what it made of each view.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub views: Vec<crate::ViewSummary>,
    /// The silhouette of a sample of rows; `None` for one cluster, or one row a cluster.
    pub silhouette: Option<SampledSilhouette>,
    /// Agreement with the column of known classes, if one was named.
    pub scores: Option<Scores>,
    /// What became of each column.
    pub columns: Vec<Decision>,
    /// Each profiled column over all rows, in the order of [`Cluster::profile`].
    pub overall: Vec<Measure>,
    /// Each column that was kept out of the clustering to be described, over all rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profiled: Vec<Figures>,
    /// The clusters, by number.
    pub clusters: Vec<Cluster>,
    /// What sets the noise apart, if there is any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub noise: Option<Noise>,
    /// The leaves of a small tree that describes the clusters. Empty if no column can be used in one.
    pub rules: Vec<crate::Rule>,
    /// The share of all rows to which the rules give the right cluster.
    pub rules_accuracy: Option<f64>,
    /// What is shown of single rows and of people.
    pub disclosed: Disclosed,
    /// What the reader skipped or assumed, and whether the model holds rows.
    pub notes: Vec<String>,
    /// What the user should check.
    pub warnings: Vec<String>,
}

/// One cluster, in the table's own units.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Cluster {
    /// Its label.
    pub number: usize,
    /// A few words from what sets it apart, or the user's own. No other cluster has the same.
    pub name: String,
    /// Whether the user gave the name.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_renamed: bool,
    /// For a cluster that another tool made, its label there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Its group at the next coarser level, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<usize>,
    /// Its rows.
    pub size: usize,
    /// Their share of the usable rows, or of the weight if the rows have weights.
    pub share: f64,
    /// How well it comes back in fresh fits, from 0 to 1, if that was measured.
    pub stability: Option<f64>,
    /// Its figures for each of [`Summary::profiled`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profiled: Vec<Figures>,
    /// The few measures that most set it apart, strongest first.
    pub distinguishing: Vec<Measure>,
    /// A measure for each profiled column.
    pub profile: Vec<Measure>,
    /// The terms that set its text apart, most telling first. Empty without text.
    pub terms: Vec<String>,
    /// The start of a typical document.
    pub typical_text: Option<String>,
    /// Its first exemplar, or else the complete row nearest to the centre; `None` for an empty cluster,
    /// or if no rows are shown.
    pub typical: Option<TypicalRow>,
    /// The rows that the method chose to stand for it, the one at its centre first. Empty unless the
    /// method's centres are rows.
    pub exemplars: Vec<TypicalRow>,
}

/// The usable rows that are in no cluster.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Noise {
    /// Their share of the usable rows, or of the weight if the rows have weights.
    pub share: f64,
    /// The few measures that most set them apart, strongest first.
    pub distinguishing: Vec<Measure>,
    /// Their figures for each of [`Summary::profiled`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profiled: Vec<Figures>,
}

/// A column that was kept out of the clustering, within one group of rows. A figure is `None` if the
/// kind has none, if no row has a value, or if it would tell of a single row that may not be shown.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// The column's name.
    pub column: String,
    /// `flag`, `amount`, `date` or `category`.
    pub kind: &'static str,
    /// The rows that have a value, on which all figures rest.
    pub n_rows: usize,
    /// For a flag, the value that is counted, such as `Yes`.
    pub level: Option<String>,
    /// For a flag, the share of that value.
    pub rate: Option<f64>,
    /// For an amount. A date's is in days since 1970.
    pub mean: Option<f64>,
    /// Likewise.
    pub median: Option<f64>,
    /// For an amount, its weighted sum.
    pub total: Option<f64>,
    /// For a category, the share of each level. Every group lists the same levels.
    pub shares: Vec<(String, Option<f64>)>,
    /// The figures for reading, such as `Yes 27%` or `mean $65, median $70, total $456,117`.
    pub shown: String,
}

/// One column within one cluster, against all rows.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Measure {
    /// The column's name.
    pub column: String,
    /// What `value` is: `mean`, `median` (for amounts that are logged or have outliers), `circular mean`, `share` (of all rows that have `level`) or
    /// `blank` (the share of rows without a value).
    pub statistic: &'static str,
    /// For a category, the level that is most over-represented.
    pub level: Option<String>,
    /// The statistic in the cluster; NaN if it has no value to take it from.
    pub value: f64,
    /// The same statistic over all rows.
    pub overall: f64,
    /// How far `value` is above `overall`, in standard deviations of the column.
    pub effect: f64,
    /// `value` for reading, such as `$1,235` or `Pro 82%`.
    pub shown: String,
    /// `overall` for reading, such as `$310` or `25%`.
    pub overall_shown: String,
    /// The cluster's rows that have a value in this column, on which a mean or a median rests.
    pub n_rows: usize,
    /// The share of its rows that have none.
    pub blank: f64,
    /// In a profile, the shares of the levels that differ most, which are the same for every cluster.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<(String, f64)>,
    /// Whether the column holds only 0 and 1, so that its mean is a share.
    #[serde(skip)]
    pub(crate) is_flag: bool,
    /// Whether `value` is in days since 1970.
    #[serde(skip)]
    pub(crate) is_date: bool,
}

/// A row that stands for its cluster.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TypicalRow {
    /// Its index among the table's rows, from 0.
    pub row: usize,
    /// Where it stands in the source, such as `line 12`.
    pub place: String,
    /// Its id, if the table has one and the user asked to see that.
    pub id: Option<String>,
    /// The name and cell of each column that the user asked to see.
    pub shown: Vec<(String, String)>,
    /// The name and value of each profiled column.
    pub values: Vec<(String, String)>,
}

impl Summary {
    /// What stands for the method where the clusters were only explained.
    pub const GIVEN: &str = "given labels";

    /// Says so if a column gives the rows their weights.
    pub(crate) fn weighting(&self) -> Option<String> {
        let weights = self.columns.iter().find(|decision| decision.role == Role::Weight)?;
        Some(format!("Shares, means and medians are weighted by {}.", quoted(&weights.column)))
    }

    /// Whether the clusters are not those that the search for K found, so that its scores do not
    /// speak of them.
    pub(crate) fn overrules_search(&self) -> bool {
        self.auto.is_some() && self.method == crate::FitOptions::DEFAULT_METHOD
    }

    /// The chosen values as the caller writes them: as flags, or as keywords.
    pub(crate) fn chosen_options(&self) -> Option<String> {
        let (mut options, mut joint) = (Vec::new(), ", ");
        for (name, value) in &self.chosen {
            options.push(match option_name(name) {
                flag if flag.starts_with('-') => {
                    joint = " ";
                    format!("{flag} {}", value.to_string().trim_matches('"'))
                }
                keyword => format!("{keyword}={value}"),
            });
        }
        (!options.is_empty()).then(|| options.join(joint))
    }

    /// The clusters that are described one by one, up to `most`. If there are more, only the first
    /// few and the large ones are.
    pub(crate) fn described(&self, most: usize) -> impl Iterator<Item = &Cluster> {
        const FIRST_FEW: usize = 12;
        const LARGE_SHARE: f64 = 0.01;
        let is_described = move |cluster: &&Cluster| {
            self.clusters.len() <= most
                || cluster.number < FIRST_FEW
                || cluster.share >= LARGE_SHARE
        };
        self.clusters.iter().filter(is_described).take(most)
    }

    /// What to say of a cluster that no column sets apart, if anything is known of it.
    pub(crate) fn plainness(&self, cluster: &Cluster) -> Option<&'static str> {
        Some(match cluster.size {
            _ if !cluster.distinguishing.is_empty() || cluster.profile.is_empty() => return None,
            0 => return None,
            size if size < self.disclosed.rows.fewest() => {
                "not described, since it is a single row"
            }
            _ if self.disclosed.hidden.is_empty() => "near the average in every column",
            _ => "near the average in every column that is described",
        })
    }
}

impl Measure {
    pub(crate) const CIRCULAR_MEAN: &str = "circular mean";

    /// Whether its value can be above or below that of all rows.
    pub(crate) fn has_order(&self) -> bool {
        self.statistic != Self::CIRCULAR_MEAN
    }

    /// Whether at least half of the rows have no value, so that a mean does not speak for them.
    pub(crate) fn is_mostly_blank(&self) -> bool {
        self.blank >= 0.5
    }

    /// Whether it is a share of the rows, and not a mean or a median.
    pub(crate) fn is_share(&self) -> bool {
        matches!(self.statistic, "share" | "blank")
    }

    /// The rows that a mean or a median rests on, such as `40 rows`, if they are notably few.
    pub(crate) fn basis(&self) -> Option<String> {
        const NOTABLE_BLANKS: f64 = 0.1;
        (!self.is_share() && self.blank >= NOTABLE_BLANKS && !self.value.is_nan())
            .then(|| counted(self.n_rows, "row"))
    }
}

impl TypicalRow {
    /// The cells that the user asked to see, and its place.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let cells = self.shown.iter().map(|(_, cell)| cell.as_str());
        cells.filter(|cell| !cell.is_empty()).chain([self.place.as_str()])
    }
}

impl Cluster {
    /// The values of its typical row that are worth showing: all of a few, or those that set it apart.
    pub(crate) fn telling_values(&self) -> impl Iterator<Item = &(String, String)> {
        const FEW: usize = 5;
        let values = self.typical.as_ref().map_or(&[][..], |typical| &typical.values);
        values.iter().filter(|(column, value)| {
            let sets_apart = self.distinguishing.iter().any(|measure| measure.column == *column);
            !value.is_empty() && (values.len() <= FEW || sets_apart)
        })
    }

    /// The names of the first few exemplars after the one at the centre, and how many are left out.
    pub(crate) fn other_exemplars(&self) -> (Vec<&str>, usize) {
        const MAX_NAMED: usize = 5;
        let others = self.exemplars.iter().skip(1);
        let left_out = others.len().saturating_sub(MAX_NAMED);
        let names = others.take(MAX_NAMED).filter_map(|row| row.names().next());
        (names.collect(), left_out)
    }
}
