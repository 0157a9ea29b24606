//! The sweep on dense rows: the path runs on a coreset, and all rows are packed once to score it.

use klump_kernels::Precision;

use super::columns::Views;
use super::granularity::Granularity;
use super::search::{Search, Step, Sweep, probe_size};
use super::separation::Separation;
use super::thresholds::{CORESET_ROWS, EVERY_K, FINAL_GAIN, MOST_COLUMNS, PILOT_CENTERS, SETTLE};
use super::{ChooseK, Clarity, FitFrom, path, probe, sensitivity};
use crate::base::{Random, parallel};
use crate::data::Points;
use crate::engine::{Goal, Lloyd, LloydOptions, Prepared, Space, Workload, seeding};
use crate::kmeans::dense::on_all_rows;
use crate::kmeans::relocate::{Breaths, relocate};
use crate::metrics::{Dense, Vectors};
use crate::result::Choice;
use crate::sample::bootstrap;
use crate::{Data, Fit, Init, KMeans, Metric, Result, Run, Strategy, Warning};

/// Random streams.
const PILOT: u64 = 0;
const PATH: u64 = 1;
const FINISH: u64 = 2;

struct DenseSweep<'a> {
    all: &'a Prepared<'a>,
    /// All rows again, if they are few.
    coreset: &'a Prepared<'a>,
    probe: Prepared<'a>,
    /// In the space that seeding needs.
    fine: &'a Space<'a>,
    fit_from: Option<&'a FitFrom<'a>>,
}

pub(super) fn choose(
    params: &ChooseK,
    data: &Data,
    fit_from: Option<&FitFrom>,
    run: &Run,
) -> Result<Choice> {
    with_search(params, data, fit_from, run, |search| {
        let mut choice = search.choose()?;
        let count =
            (0..data.n_rows() as u32).filter(|&row| search.vectors.lacks_direction(row)).count();
        choice.fit.warnings.extend((count > 0).then_some(Warning::ZeroRows { count }));
        Ok(choice)
    })
}

/// The centres that a search among `ks` would choose, and how clear their clusters are. It skips
/// the scores and the refits, which take most of a search's time.
pub(crate) fn clear_centers(
    data: &Data,
    ks: Option<Vec<usize>>,
    run: &Run,
) -> Result<(Vec<f64>, Clarity)> {
    with_search(&ChooseK { ks, ..ChooseK::default() }, data, None, run, |search| {
        search.first_choice()
    })
}

fn with_search<T>(
    params: &ChooseK,
    data: &Data,
    fit_from: Option<&FitFrom>,
    run: &Run,
    job: impl FnOnce(Search<DenseSweep, Dense>) -> Result<T>,
) -> Result<T> {
    let (metric, ks) = (params.metric, params.ks.as_deref());
    let vectors = &Dense::new(data.dense("the search")?, metric, run)?;
    let weights = probe::without_zero_rows(vectors, data)?;
    let points = Points { rows: vectors.view(), weights: weights.as_deref() };
    let fine = &Space::new(&points.rows, metric, Strategy::Auto, run)?;
    let random = &mut run.random(PILOT);
    let n_pilots = points.distinct_rows(PILOT_CENTERS).len();
    let pilots = seeding::seed(points, fine, Init::PlusPlus, n_pilots, random)?;
    let suited = fine.suited_to(&points.rows, &pilots, Workload::ApproximatePasses);
    // The sweep soon has too many centres for the `f32` search.
    let space = if suited.packer.precision() == Precision::F32 { fine } else { &suited };
    let all = &Prepared::new(points, space)?;

    let largest = ks.map_or(0, |ks| ks[ks.len() - 1]);
    let size = (32 * largest).max(CORESET_ROWS);
    let sample = (points.len() > 2 * size).then(|| sensitivity::draw(all, pilots, size, random));
    let sample = sample.transpose()?;
    let coreset = sample.as_ref().map(|s| Prepared::new(s.view(&points), space)).transpose()?;
    let probe = probe::draw(points.len(), points.weights, probe_size(ks), run);
    let probed = Points::unweighted(points.rows.select(&probe));
    let coreset = coreset.as_ref().unwrap_or(all);
    let sweep = DenseSweep { all, coreset, probe: Prepared::new(probed, space)?, fine, fit_from };

    let granularity = (metric == Metric::Euclidean && points.n_cols() <= MOST_COLUMNS)
        .then(|| Granularity::of(&probed.rows).trusting_a_lone_category(&probed.rows));
    let granularity = granularity.as_ref();
    let separation = granularity.map(|granularity| Separation::new(&probed.rows, granularity));
    let views = granularity.map(|granularity| Views::new(&probed.rows, granularity, random));
    let (separation, views) = (separation.as_ref(), views.unwrap_or_default());
    let data = points.data();
    job(Search { sweep: &sweep, params, data, vectors, probe: &probe, separation, views, run })
}

impl DenseSweep<'_> {
    /// The probe's labels after a fit that owes nothing to the path.
    fn fresh_fit(&self, data: &Prepared, k: usize, random: &mut Random) -> Result<Vec<u32>> {
        let k = data.points.distinct_rows(k).len();
        let seeds = seeding::seed(data.points, self.fine, Init::PlusPlus, k, random)?;
        let breaths = Breaths { most: 8, patience: 1 };
        self.probe_labels(relocate(data, seeds, breaths, random)?.clusters.means)
    }

    fn probe_labels(&self, centers: Vec<f64>) -> Result<Vec<u32>> {
        let mut lloyd = Lloyd::ungrouped(&self.probe, centers);
        lloyd.assign()?;
        Ok(lloyd.labels().collect())
    }
}

impl Sweep for DenseSweep<'_> {
    const IS_NESTED: bool = true;

    fn steps(&self, ks: &[usize]) -> Result<Vec<Step>> {
        let (run, largest) = (self.fine.run, ks[ks.len() - 1]);
        // One step more, since each may improve the one before.
        let mut ks: Vec<usize> = ks.iter().map(|k| k + 1).chain(ks.iter().copied()).collect();
        ks.extend(1..=largest.min(EVERY_K));
        ks.sort_unstable();
        ks.dedup();
        let distinct = self.coreset.points.distinct_rows(largest + 2).len();
        let ks = &ks[..ks.partition_point(|&k| k <= distinct)];
        let path = path::grow(self.coreset, ks, &mut run.random(PATH))?;
        parallel::map(run, usize::MAX, ks.iter().zip(path), |_, (&k, clusters)| {
            let error = if k == distinct { 0.0 } else { clusters.error() };
            let labels = self.probe_labels(clusters.means.clone())?;
            Ok(Step { k, error, labels, centers: clusters.means })
        })
    }

    /// A pass of Lloyd's on all rows removes most of the coreset's error. Where the coreset had few
    /// rows to a centre, it takes several.
    fn inertias(&self, steps: &[&Step]) -> Result<Vec<f64>> {
        // Side by side, unless that would multiply a large state.
        let cycles = if self.all.points.len() <= 1 << 17 { usize::MAX } else { 0 };
        parallel::map(self.fine.run, cycles, steps, |_, step| {
            if let Some(fit_from) = self.fit_from {
                return Ok(fit_from(&step.centers)?.inertia);
            }
            let max_iter = (128 * step.k).div_ceil(self.coreset.points.len()).min(4);
            let options = LloydOptions { max_iter, ..SETTLE };
            Ok(Lloyd::ungrouped(self.all, step.centers.clone()).converge(options)?.clusters.error())
        })
    }

    fn finish(&self, step: &Step) -> Result<Fit> {
        if let Some(fit_from) = self.fit_from {
            return fit_from(&step.centers);
        }
        let random = &mut self.fine.run.random(FINISH);
        on_all_rows(
            &KMeans::new(step.k),
            self.all,
            step.centers.clone(),
            Goal::Gain(FINAL_GAIN),
            random,
        )
    }

    fn refit(&self, k: usize, number: u64) -> Result<Vec<u32>> {
        let (points, random) =
            (self.coreset.points, &mut self.fine.run.random(probe::REFIT + number));
        let weights = bootstrap(points.len(), points.weights, random);
        let points = Points { weights: Some(&weights), ..points };
        self.fresh_fit(&Prepared::new(points, self.coreset.space)?, k, random)
    }

    fn lone_fit(&self, k: usize) -> Result<Vec<u32>> {
        self.fresh_fit(self.coreset, k, &mut self.fine.run.random(PATH))
    }
}
