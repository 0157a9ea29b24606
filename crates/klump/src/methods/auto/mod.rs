//! The choice between centres, mixtures, density and the neighbour graph.
//!
//! k-means is fitted first, and is the incumbent. Rivals are fitted on a sample, and judged by the
//! links between its neighbours. One replaces k-means only if it is clear by a test of its own, and
//! clearly better. The cost beyond k-means does not grow with the rows, but for labelling them.

mod borders;
mod communities;
mod evidence;
mod finding;
mod levels;
mod mixture;
mod prototypes;
mod shapes;
mod subgroups;
mod thresholds;

use evidence::{Evidence, Grouping};
pub use finding::Finding;
use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use thresholds::*;

use super::points::PointInput;
use crate::base::params::check_params;
use crate::data::Matrix;
use crate::metrics::Agreement;
use crate::result::{Limits, Solver};
use crate::sample::with_copy_of;
use crate::select::{ChooseK, is_mostly_separate, probe};
use crate::{Data, Error, Fit, KMeans, Metric, Model, Result, Run, Stop, for_caller, option_name};

/// Finds the groups without being told their kind: it weighs centres, mixtures, density and the
/// neighbour graph, and keeps k-means unless another grouping is clearly better.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct AutoCluster {
    /// The number of clusters. Without it, the number is found too.
    #[garde(range(min = 1, max = 1_000_000))]
    pub n_clusters: Option<usize>,
    /// How rows are compared.
    pub metric: Metric,
    /// Where there are groups within groups, the level whose groups are the clusters. 1 is the
    /// coarsest, and by default it is the finest.
    #[garde(range(min = 1))]
    pub level: Option<usize>,
    /// The fewest rows of a cluster. A smaller one joins the nearest.
    #[garde(range(min = 1))]
    pub min_size: Option<usize>,
}

impl Default for AutoCluster {
    fn default() -> Self {
        Self { n_clusters: None, metric: Metric::Euclidean, level: None, min_size: None }
    }
}

/// The clusters of k-means.
struct Incumbent {
    grouping: Grouping,
    /// Whether the search for K found them clear, or K was given.
    is_clear: bool,
}

impl Incumbent {
    /// The same without clusters of a few rows, whose links must leave them however remote they are.
    fn bulk(&self, evidence: &Evidence) -> Result<Grouping> {
        let bulk = evidence.completed(self.grouping.labels.clone(), NEIGHBORS)?;
        Ok(bulk.unwrap_or_else(|| Grouping::new(vec![0; evidence.n_points()])))
    }

    /// Whether it is clear, and so like the `rival` that a change would gain nothing.
    fn agrees_with(&self, rival: &Grouping) -> Result<bool> {
        let count = |one: &Grouping| one.sizes().into_iter().filter(|&n| n >= NEIGHBORS).count();
        Ok(self.is_clear
            && count(&self.grouping) == count(rival)
            && Agreement::new(&self.grouping.labels, &rival.labels)?.ari() >= AGREEMENT)
    }
}

/// What beats them.
enum Rival {
    Dense(Grouping),
    Communities(Grouping),
    /// Where k-means should start.
    Centers(Model),
    Mixture(Model),
    /// No clusters at all.
    OneCloud,
}

/// What becomes of the clusters of k-means.
#[doc(hidden)]
#[allow(clippy::large_enum_variant, reason = "a fit has one")]
pub enum Outcome {
    Kept,
    /// They only cut up one shape, and nothing else is clear.
    Refuted,
    Beaten(Model),
}

/// The steps of a fit, for a caller that fits k-means itself.
#[doc(hidden)]
impl AutoCluster {
    pub fn check(&self) -> Result<()> {
        check_params(self)?;
        if self.n_clusters.is_some() && self.min_size.is_some() {
            let problem =
                "`min_size` merges clusters, so their number cannot be given too; drop one";
            return Err(Error::Parameter(for_caller(problem)));
        }
        Ok(())
    }

    /// The rows on which the choice is made, in rising order. Weighted rows are drawn by weight.
    pub fn sample(data: &Data, run: &Run) -> Vec<usize> {
        let size = SAMPLE_ROWS[usize::from(is_wide(data))];
        let mut rows = probe::draw(data.n_rows(), data.weights, size, run);
        rows.sort_unstable();
        rows.into_iter().map(|row| row as usize).collect()
    }

    /// Whether most rows of a `sample` are in clusters that hardly overlap.
    pub fn are_separate(sample: &Data, labels: &[u32]) -> bool {
        matches!(sample.matrix, Matrix::Dense(rows) if is_mostly_separate(&rows, labels))
    }

    /// Fits the rivals to the `sample`. `labels` are those of k-means.
    pub fn challenge(
        &self,
        sample: &Data,
        labels: &[u32],
        is_clear: bool,
        run: &Run,
    ) -> Result<Outcome> {
        let most = self.n_clusters.map_or(2, |n_clusters| n_clusters * FEWEST_JUDGED);
        // Sparse communities would end as centres, and for a given K those of k-means are the best.
        let is_settled = self.n_clusters.is_some() && matches!(sample.matrix, Matrix::Sparse(_));
        if is_settled
            || sample.n_cols() == 1
            || self.n_clusters == Some(1)
            || sample.n_rows() < most.max(FEWEST_POINTS)
        {
            return Ok(Outcome::Kept);
        }
        run.report("weighing other groupings", 0, 1, None);
        let sample = &Data { weights: None, ..*sample };
        if self.n_clusters.is_none()
            && is_clear
            && is_wide(sample)
            && let Some(model) = subgroups::find(sample, labels, self.metric, &run.unobserved())?
        {
            return Ok(Outcome::Beaten(model.with_finding(Finding::Subgroups)));
        }
        PointInput::fit(sample, self.metric.into(), run, |input| {
            if input.points.len() < most.max(FEWEST_POINTS) {
                return Ok(Outcome::Kept);
            }
            let evidence = &Evidence::new(input, self.metric)?;
            let incumbent = Incumbent { grouping: evidence.grouping(labels), is_clear };
            let Some(rival) = self.contest(evidence, &incumbent)? else { return Ok(Outcome::Kept) };
            Ok(Outcome::Beaten(match rival {
                Rival::OneCloud => return Ok(Outcome::Refuted),
                Rival::Dense(own) => {
                    prototypes::model(evidence, &own)?.with_finding(Finding::Density)
                }
                Rival::Communities(own) => {
                    prototypes::model(evidence, &own)?.with_finding(Finding::Graph)
                }
                Rival::Centers(model) => model.with_finding(Finding::GraphCenters),
                Rival::Mixture(model) => model.with_finding(Finding::Mixture),
            }))
        })
    }

    fn contest(&self, evidence: &Evidence, incumbent: &Incumbent) -> Result<Option<Rival>> {
        let is_short = self.n_clusters.is_some_and(|wanted| incumbent.grouping.n_clusters < wanted);
        let is_dense = matches!(evidence.data().matrix, Matrix::Dense(_));
        if is_short || evidence.follows_a_column() {
            return Ok(None);
        }
        let (is_given, is_wide) = (self.n_clusters.is_some(), is_wide(evidence.data()));
        let is_flat = evidence.is_flat();
        let mut rival = None;
        if is_wide || !is_flat && (is_given || !incumbent.is_clear) {
            let find =
                if is_given { communities::of_given_number } else { communities::of_any_number };
            rival = find(evidence, incumbent)?;
        }
        if rival.is_none() && is_dense && (is_flat || !is_wide) {
            let find = if is_given { shapes::of_given_number } else { shapes::of_any_number };
            rival = find(evidence, incumbent)?;
        }
        Ok(rival)
    }

    /// The fit that a `rival` gives all rows.
    pub fn fit_rival(&self, rival: Model, data: &Data, run: &Run) -> Result<Fit> {
        if !rival.is_nearest_center() {
            return Fit::of(rival, data, 1, Stop::Converged, run);
        }
        let finding = rival.finding().unwrap_or(Finding::Centers);
        let initial_centers = Some(rival.centers().to_vec());
        let kmeans = KMeans { initial_centers, ..KMeans::new(rival.n_clusters()) };
        let fit = kmeans.fit_by(self.metric, data, run)?;
        Ok(Fit { model: fit.model.with_finding(finding), ..fit })
    }

    /// The adjusted Rand index between a `rival` and the choice that three in four of the rows give.
    pub fn stability(
        &self,
        rival: &Model,
        sample: &Data,
        labels: &[u32],
        is_clear: bool,
        run: &Run,
    ) -> Result<f64> {
        let rows = Vec::from_iter((0..sample.n_rows()).filter(|row| row % 4 > 0));
        let own = Vec::from_iter(rows.iter().map(|&row| labels[row]));
        let again =
            with_copy_of(&rows, sample, |fewer| self.challenge(fewer, &own, is_clear, run))?;
        let again = match again {
            Outcome::Beaten(model) => model.predict_with(sample, run)?,
            _ => labels.to_vec(),
        };
        Ok(Agreement::new(&rival.predict_with(sample, run)?, &again)?.ari())
    }

    /// The model at the level that was asked for, with its other levels and without small clusters.
    /// `sizes` are the rows in its clusters.
    pub fn arrange(
        &self,
        mut model: Model,
        mut sizes: Vec<f64>,
        finding: Finding,
        run: &Run,
    ) -> Result<Model> {
        if let Some(least) =
            self.min_size.filter(|&least| sizes.iter().any(|&size| size < least as f64))
        {
            let groups = levels::without_small(&model, &sizes, least as f64, run)?;
            (model, sizes) = (model.merged(&groups, &sizes)?, levels::totals(&groups, &sizes));
        }
        // The centres of rings or of crossing bars say nothing of what lies near what.
        let has_themes =
            !matches!(finding, Finding::NoClusters | Finding::Mixture | Finding::Density);
        let mut all = if has_themes { levels::coarser(&model, &sizes, run)? } else { Vec::new() };
        all.push((0..sizes.len() as u32).collect());
        let level = self.level.unwrap_or(all.len());
        if level > all.len() {
            let counts = all.iter().map(|groups| levels::totals(groups, &sizes).len().to_string());
            return Err(Error::Parameter(format!(
                "{}: there is no level {level}; the last is {}, and the numbers of clusters are {}",
                option_name("level"),
                all.len(),
                Vec::from_iter(counts).join(", ")
            )));
        }
        let model = model.at_level(&all, level - 1, &sizes)?;
        Ok(if model.is_nearest_center() { model } else { model.with_finding(finding) })
    }
}

fn is_wide(data: &Data) -> bool {
    data.n_cols() >= WIDE
}

impl Solver for AutoCluster {
    const NAME: &'static str = "auto";

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters.filter(|_| self.level.is_none()), None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        self.check()?;
        let (mut fit, mut is_clear) = match self.n_clusters {
            Some(n_clusters) => (KMeans::new(n_clusters).fit_by(self.metric, data, run)?, true),
            None => {
                let choice = ChooseK { ks: None, metric: self.metric }.choose(data, run)?;
                (choice.fit, choice.best_k.is_some())
            }
        };
        let rows = Self::sample(data, run);
        let labels = Vec::from_iter(rows.iter().map(|&row| fit.labels[row]));
        match with_copy_of(&rows, data, |sample| self.challenge(sample, &labels, is_clear, run))? {
            Outcome::Kept => {}
            Outcome::Refuted => is_clear = false,
            Outcome::Beaten(rival) => {
                fit = self.fit_rival(rival, data, run)?.numbered_by_size(data, run)?;
            }
        }
        let finding = fit.model.finding().unwrap_or(Finding::of_kmeans(is_clear));
        let sizes = fit.sizes.iter().map(|&size| size as f64).collect();
        let model = self.arrange(fit.model.clone(), sizes, finding, run)?.with_finding(finding);
        if model.n_clusters() == fit.sizes.len() {
            // Limits that were not met are warned of again, as this method's.
            fit.warnings.retain(|warning| !warning.explains_missing_clusters());
            return Ok(Fit { model, ..fit });
        }
        Fit::of(model, data, fit.n_iter, fit.stop, run)
    }
}
