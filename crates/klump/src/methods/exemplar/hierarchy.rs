//! Two levels of exemplars, and the model that they make.

use klump_kernels::Rows;

use super::centered_on;
use super::facility::Solution;
use super::links::Links;
use super::swap::{CostMatrix, Swaps};
use crate::result::count_labels;
use crate::result::numbering::order_by_size;
use crate::result::predictors::PredictorKind;
use crate::{Assignment, Cells, Data, Detail, Fit, Metric, Model, Result, Run, Stop, Warning};

/// Points under exemplars, and exemplars under super-exemplars, one to a cluster.
#[derive(Clone)]
pub(super) struct Hierarchy {
    pub lower: Solution,
    pub upper: Upper,
}

/// The upper level. A place is a position in the list of exemplars.
#[derive(Clone)]
pub(super) struct Upper {
    /// The place of each cluster's super-exemplar.
    pub supers: Vec<usize>,
    /// The cluster of each exemplar.
    pub labels: Vec<u32>,
    /// The weighted cost from the exemplars to their super-exemplars.
    pub cost: f64,
}

/// The k-medoids problem among exemplars.
pub(super) struct ExemplarCosts {
    costs: Vec<f64>,
    weights: Vec<f64>,
}

impl ExemplarCosts {
    pub fn new(links: &Links, exemplars: &[usize], weights: Vec<f64>) -> Self {
        let row = |&from: &usize| exemplars.iter().map(move |&to| links.cost(from, to));
        Self { costs: exemplars.iter().flat_map(row).collect(), weights }
    }

    fn swaps<'a>(&'a self, run: &'a Run) -> Result<Swaps<'a>> {
        let cells = Rows::new(&self.costs, self.weights.len());
        Swaps::new(CostMatrix { cells, is_measured: true }, &self.weights, run)
    }

    fn upper(swaps: &Swaps) -> Upper {
        let (supers, mut labels) = (swaps.medoids().to_vec(), swaps.labels());
        supers.iter().zip(0..).for_each(|(&leader, label)| labels[leader] = label);
        Upper { supers, labels, cost: swaps.cost() }
    }

    /// Under these super-exemplars.
    pub fn under(&self, supers: &[usize], run: &Run) -> Result<Upper> {
        let mut swaps = self.swaps(run)?;
        supers.iter().try_for_each(|&leader| swaps.add(leader))?;
        Ok(Self::upper(&swaps))
    }

    /// PAM for each number of clusters up to `most`, each grown from the last.
    pub fn path(&self, most: usize, run: &Run) -> Result<Vec<Upper>> {
        let (mut swaps, mut path) = (self.swaps(run)?, Vec::new());
        while path.len() < most && swaps.add_best()? {
            swaps.settle(usize::MAX)?;
            path.push(Self::upper(&swaps));
        }
        Ok(path)
    }

    /// PAM from a few starts, for `count` clusters or as many as there are exemplars.
    pub fn cut(&self, count: usize, run: &Run) -> Result<Upper> {
        let start = |number: u64| {
            let mut swaps = self.swaps(run)?;
            swaps.seed(count, true, &mut run.random(number))?;
            swaps.settle(usize::MAX).map(|_| Self::upper(&swaps))
        };
        (2..=5).try_fold(start(1)?, |best, number| {
            start(number).map(|upper| if upper.cost < best.cost { upper } else { best })
        })
    }
}

/// The rows by which a model labels, and the nearest of them for each row of the data.
pub(super) struct Prototypes {
    points: Model,
    pub nearest: Assignment,
}

impl Prototypes {
    pub fn new(data: &Data, rows: &[u32], run: &Run) -> Result<Self> {
        let points = Model::fitted(super::gather(data, rows)?, data.n_cols(), Metric::Euclidean);
        Ok(Self { nearest: points.assign(data, run)?, points })
    }

    /// Adds more rows, at the cost of comparing the data with those alone.
    pub fn extend(&mut self, data: &Data, rows: &[u32], run: &Run) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let (more, first) = (Self::new(data, rows, run)?, self.points.n_clusters() as u32);
        let Assignment { labels, squared_distances } = &mut self.nearest;
        for (row, &square) in more.nearest.squared_distances.iter().enumerate() {
            if square < squared_distances[row] {
                (labels[row], squared_distances[row]) = (first + more.nearest.labels[row], square);
            }
        }
        let all = [self.points.centers(), more.points.centers()].concat();
        self.points = Model::fitted(all, data.n_cols(), Metric::Euclidean);
        Ok(())
    }
}

/// How a search for a hierarchy ended.
pub(super) struct HierarchyFit {
    pub hierarchy: Hierarchy,
    pub n_iter: usize,
    pub converged: bool,
}

impl HierarchyFit {
    /// The fit in which each row joins the cluster of its nearest prototype. `rows` holds the row
    /// of each point, and `places` the place of each prototype's exemplar.
    pub fn into_fit(
        self,
        (data, rows): (&Data, &[u32]),
        (prototypes, places): (Prototypes, &[usize]),
        extras: Vec<(&str, Detail)>,
    ) -> Result<Fit> {
        let Self { hierarchy: Hierarchy { lower, upper }, n_iter, converged } = self;
        let Prototypes { points, mut nearest } = prototypes;
        let exemplars: Vec<u32> = lower.exemplars.iter().map(|&point| rows[point]).collect();
        let supers: Vec<u32> = upper.supers.iter().map(|&place| exemplars[place]).collect();
        let labels: Vec<u32> = places.iter().map(|&place| upper.labels[place]).collect();
        let mut sizes = vec![0; supers.len()];
        for (&label, count) in labels.iter().zip(count_labels(&nearest.labels, labels.len())) {
            sizes[label as usize] += count;
        }
        let (model, details) = centered_on(data, &supers)?;
        let details = (extras.into_iter().fold(details, |all, (name, one)| all.with(name, one)))
            .with("exemplar_indices", Detail::list(Cells::Rows(exemplars)))
            .with("exemplar_labels", Detail::list(Cells::Clusters(upper.labels)))
            .with("prototypes", Detail::matrix(points.centers().to_vec(), data.n_cols()))
            .with("prototype_labels", Detail::list(Cells::Clusters(labels)));
        let order = order_by_size(&sizes, |at| model.center(at));
        let model = model.with_predictor(PredictorKind::Prototypes, details)?.reordered(&order)?;
        let labels = model.details().indices("prototype_labels")?;
        nearest.labels.iter_mut().for_each(|label| *label = labels[*label as usize]);
        let stop = if converged { Stop::Converged } else { Stop::MaxIter };
        let mut fit = Fit::assigned(model, data, nearest, n_iter, stop);
        fit.warnings.extend((!converged).then_some(Warning::Unsettled { n_iter }));
        Ok(fit)
    }
}
