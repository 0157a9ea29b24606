//! FRSMEAP (Liu, Chen and Hang, 2016): condense, cluster the condensed rows, label the rest.

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::clumps::are_clumped;
use super::distinct::{DistinctRows, mean_weight, weighted_rows};
use super::facility::FacilityLocation;
use super::hierarchy::{HierarchyFit, Prototypes};
use super::links::Links;
use super::meap::{self, Levels};
use super::median::{Pairs, median};
use super::remote::remote_rows;
use super::staged::Evidence;
use super::thresholds::{BANDWIDTHS, MAX_CLUSTERS, REMOTE_RATIO, USUAL_REDUCED};
use super::{costs, staged};
use crate::base::memory::PairMemory;
use crate::base::params::within;
use crate::result::predictors::{PredictorKind, squares_to_own};
use crate::result::{Limits, Solver};
use crate::{
    Assignment, Cells, Data, DensityTarget, Detail, FRSDE, Fit, MEAP, Result, Run, Warning,
};

const MEMORY: PairMemory = PairMemory {
    method: "FRSMEAP's reduced set",
    remedy: "lower max_reduced, or use k-means for so many clusters",
    ..meap::MEMORY
};

/// Exemplar clustering for any number of rows: condense them with FRSDE, find exemplars and
/// super-exemplars among the condensed rows, and give the others their neighbours' labels.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Validate)]
#[serde(default, deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct FRSMEAP {
    /// The number of clusters. By default it is found, up to 64.
    #[garde(range(min = 1))]
    pub n_clusters: Option<usize>,
    /// Which pipeline to run.
    pub preset: Preset,
    /// The bandwidth of the density estimate, in the units of the data. By default it follows the
    /// spacing of the rows.
    #[garde(custom(within(BANDWIDTHS)))]
    pub bandwidth: Option<f64>,
    /// The most rows in the reduced set. By default 500, or 1,000 for the paper's pipeline, and at
    /// least ten for each cluster.
    #[garde(range(min = 1))]
    pub max_reduced: Option<usize>,
    /// The preference of exemplars, as a multiple of the median similarity. Lower gives more.
    #[garde(custom(within(1e-9..=1e9)))]
    pub preference_scale: f64,
    /// The preference of super-exemplars, as a multiple of the median linkage. Lower gives more
    /// clusters. If it is given, it alone decides their number. By default 0.5, or 1 for the
    /// paper's pipeline.
    #[garde(custom(within(1e-9..=1e9)))]
    pub super_preference_scale: Option<f64>,
    /// The nearest reduced rows that vote on a row's cluster. More than one smooths the borders.
    /// Those over three times as far as the nearest have no vote.
    #[garde(range(min = 1, max = 100))]
    pub n_neighbors: usize,
}

/// Which pipeline to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// Condense a sample, weight the reduced rows, and solve the two levels in stages.
    Default,
    /// As published: condense all rows and run MEAP's messages. It needs tuning.
    Paper,
}

impl Default for FRSMEAP {
    fn default() -> Self {
        Self {
            n_clusters: None,
            preset: Preset::Default,
            bandwidth: None,
            max_reduced: None,
            preference_scale: 1.0,
            super_preference_scale: None,
            n_neighbors: 1,
        }
    }
}

/// A reduced set, before the remote rows join it.
struct Reduction {
    points: DistinctRows,
    /// Present if the rows had to be chosen.
    bandwidth: Option<f64>,
    /// The places that are left for remote rows.
    n_spare: usize,
}

impl FRSMEAP {
    fn reduce(&self, data: &Data, run: &Run) -> Result<Reduction> {
        let (count, is_paper) = (self.n_clusters.unwrap_or(1), self.preset == Preset::Paper);
        let usual = (if is_paper { 2 * USUAL_REDUCED } else { USUAL_REDUCED }).max(10 * count);
        let cap = self.max_reduced.unwrap_or(usual).max(count).min(data.n_rows());
        let all = DistinctRows::merged(
            data,
            weighted_rows(data),
            cap.min(MEMORY.max_rows(run)) + 1,
            run,
        )?;
        if all.len() > MEMORY.max_rows(run) {
            MEMORY.check(cap, run)?;
        }
        if all.len() <= cap && !is_paper {
            return Ok(Reduction { points: all, bandwidth: None, n_spare: 0 });
        }
        let n_spare =
            if is_paper { 0 } else { (cap / REMOTE_RATIO).min(cap.saturating_sub(count)) };
        let mut frsde = FRSDE {
            n_clusters: Some(cap - n_spare),
            bandwidth: self.bandwidth,
            ..FRSDE::default()
        };
        if is_paper {
            (frsde.target, frsde.sample_size) = (DensityTarget::Published, Some(data.n_rows()));
        }
        let reduced = frsde.reduce(data, is_paper, run)?;
        let points = reduced.points.at_least(count, (data, weighted_rows(data)), run)?;
        Ok(Reduction { points, bandwidth: Some(reduced.bandwidth), n_spare })
    }

    fn cluster(
        &self,
        links: &Links,
        masses: &[f64],
        evidence: Evidence,
        run: &Run,
    ) -> Result<HierarchyFit> {
        let (n, usual) = (links.len(), median(links, Pairs::Distinct, run)?.unwrap_or(0.0));
        let penalties = vec![usual * self.preference_scale; n];
        if self.preset == Preset::Paper {
            let (weights, linkage) = (vec![1.0; n], 1.0 / n as f64);
            let super_penalty = self.super_preference_scale.unwrap_or(1.0) * usual * linkage;
            let lower = FacilityLocation::checked(links, &weights, penalties, run)?;
            let meap = MEAP { n_clusters: self.n_clusters, ..MEAP::default() };
            return meap.solve(&Levels { lower, linkage, super_penalty });
        }
        let weights = staged::relative(masses.to_vec());
        let problem = FacilityLocation::checked(links, &weights, penalties, run)?;
        match self.n_clusters {
            Some(count) => staged::with_count(problem, count),
            None => staged::choosing(
                problem,
                masses,
                self.super_preference_scale.unwrap_or(0.5) * usual,
                evidence,
            ),
        }
    }

    fn evidence(&self, data: &Data, reduction: &Reduction, run: &Run) -> Result<Evidence> {
        let Reduction { points, bandwidth, .. } = reduction;
        let is_open = self.n_clusters.is_none() && self.super_preference_scale.is_none();
        if !is_open || self.preset == Preset::Paper {
            return Ok(Evidence::Absent);
        }
        let evidence = if bandwidth.is_some() {
            Evidence::of(data, data.n_rows(), run)?
        } else {
            // Merged, so that copies of a row and its weight give the same answer.
            let values = super::gather(data, &points.rows)?;
            let merged = Data::new(&values, data.n_cols())?.with_weights(&points.weights)?;
            Evidence::of(&merged, points.len(), run)?
        };
        Ok(match evidence {
            Evidence::NoGaps if are_clumped(data, &points.rows, run)? => Evidence::Absent,
            evidence => evidence,
        })
    }

    fn fit_rows(&self, data: &Data, run: &Run) -> Result<Fit> {
        let reduction = self.reduce(data, run)?;
        let evidence = self.evidence(data, &reduction, run)?;
        let Reduction { points: DistinctRows { mut rows, .. }, bandwidth, n_spare } = reduction;
        run.report("labelling", 0, 1, None);
        let mut prototypes = Prototypes::new(data, &rows, run)?;
        if n_spare > 0 {
            let remote = remote_rows(data, &prototypes, n_spare, run)?;
            prototypes.extend(data, &remote, run)?;
            rows.extend(remote);
        }
        let links = Links::dense(costs::squared(data, &rows, run)?);
        let mut masses = vec![0.0; rows.len()];
        let nearest = &prototypes.nearest.labels;
        weighted_rows(data).for_each(|(row, weight)| masses[nearest[row] as usize] += weight);
        let unit = mean_weight(data);
        masses.iter_mut().for_each(|mass| *mass /= unit);

        let found = self.cluster(&links, &masses, evidence, run)?;
        let places = found.hierarchy.lower.labels();
        let mut extras = vec![("reduced_indices", Detail::list(Cells::Rows(rows.clone())))];
        extras.extend(bandwidth.map(|bandwidth| ("bandwidth", Detail::number(bandwidth))));
        let fit = found.into_fit((data, &rows), (prototypes, &places), extras)?;
        let Fit { model, labels, n_iter, stop, mut warnings, .. } = fit;
        // Where there are more clusters than are tried, the best number falls a little short too.
        let (found, limit) = (model.n_clusters(), MAX_CLUSTERS);
        if self.n_clusters.is_none() && (limit * 7 / 8..=limit).contains(&found) {
            warnings.push(Warning::NearLimit { found, limit });
        }
        let (n_neighbors, details) = (self.n_neighbors, model.details().clone());
        let model = model.with_predictor(PredictorKind::Votes { n_neighbors }, details)?;
        let fit = if n_neighbors == 1 {
            let squared_distances =
                squares_to_own(data.dense("FRSMEAP")?, model.centers(), &labels, run)?;
            Fit::assigned(model, data, Assignment { labels, squared_distances }, n_iter, stop)
        } else {
            Fit::of(model, data, n_iter, stop, run)?.numbered_by_size(data, run)?
        };
        Ok(Fit { warnings, ..fit })
    }
}

impl Solver for FRSMEAP {
    const NAME: &'static str = "frsmeap";
    const FILLS_CLUSTERS: bool = false;

    fn limits(&self) -> Limits {
        Limits::new(self.n_clusters, None)
    }

    fn solve(&self, data: &Data, run: &Run) -> Result<Fit> {
        data.dense("FRSMEAP")?;
        data.check_cells()?;
        run.install_for(data.n_rows().saturating_pow(2), || self.fit_rows(data, run))
    }
}
