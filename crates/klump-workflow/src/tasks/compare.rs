//! Every method that suits a table, ranked by scores on the same rows.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use klump::catalog::{self, ClusterCount, Method};
use klump::{Metric, Run, for_caller};
use klump_table::Table;

use crate::error::on_pool;
use crate::explain::scores::internal_scores;
use crate::explain::separation::NeighborGraph;
use crate::fit::Solution;
use crate::prepare::features::Features;
use crate::prepare::{PreparedTable, TextRows, check_is_soft, is_a_drawing, takes_any_shape};
use crate::{
    AllScores, CompareOptions, Comparison, ComparisonSummary, Contender, Error, FitOptions, K,
    Result, Scores, Skipped,
};

/// Methods that compare all pairs of rows take seconds from here on, and run only when named.
const MAX_PAIRWISE_ROWS: usize = 3000;
const SILHOUETTE_SAMPLE: usize = 3000;
/// A tier reaches this share below its best separation, and at least these bits, which one row in
/// fifty gives by lying apart. Where round clusters touch, the score cannot tell finer differences.
const TIER_SHARE: f64 = 0.2;
const TIER_BITS: f64 = 0.15;

/// Runs the methods on `table`, each with its defaults.
pub fn compare(table: &Table, options: &CompareOptions, run: &Run) -> Result<Comparison> {
    let named = options.methods.iter().flat_map(|names| names.split(','));
    let named: Vec<&Method> =
        named.map(|name| catalog::find(name.trim())).collect::<klump::Result<_>>()?;
    let time_limit = Duration::try_from_secs_f64(options.time_limit.min(1e9))
        .ok()
        .filter(|limit| !limit.is_zero() && !options.time_limit.is_nan())
        .ok_or_else(|| {
            klump::Error::Parameter(for_caller("`time_limit` must be more than 0 seconds"))
        })?;
    let (method, params, memberships) = Default::default();
    let fit = FitOptions { method, params, memberships, ..options.fit.clone() };
    let shape_fit = FitOptions { method: Some("hdbscan".to_owned()), ..fit.clone() };
    on_pool(run, || {
        let table = fit.view_of(table);
        let usual = Preparation::new(&table, &fit, options, run)?;
        let for_shapes = (is_a_drawing(&usual.prepared.roles) && fit.views.is_empty())
            .then(|| Preparation::new(&table, &shape_fit, options, run))
            .transpose()?;
        let mut trials = Trials { usual, for_shapes, time_limit };
        trials.run(&named).map_err(|error| {
            trials.usual.features.locate_error(error, &table, &trials.usual.prepared.encoding)
        })
    })
}

/// The table as `fit` prepares it for some of the methods.
struct Preparation<'a> {
    prepared: PreparedTable<'a>,
    features: Features,
}

impl<'a> Preparation<'a> {
    fn new(
        table: &'a Table,
        fit: &'a FitOptions,
        options: &CompareOptions,
        run: &'a Run,
    ) -> Result<Self> {
        let mut prepared = PreparedTable::new(table, fit, None, run)?;
        // Only now, since the table's usual method need not be soft.
        prepared.options.to_mut().memberships = options.fit.memberships;
        Ok(Self { features: prepared.features()?, prepared })
    }
}

struct Trials<'a> {
    usual: Preparation<'a>,
    /// For the methods that take any shape, if theirs is another.
    for_shapes: Option<Preparation<'a>>,
    time_limit: Duration,
}

/// What all methods are asked, and are scored by.
struct Terms {
    /// By the table's usual method, unless it is given.
    n_clusters: usize,
    is_k_given: bool,
    /// How the scores compare rows: as the table's usual method does.
    metric: Metric,
    graph: NeighborGraph,
}

impl Terms {
    /// The number of clusters that a method is asked for. That of k-means says little of other shapes.
    fn n_clusters_for(&self, method: &Method) -> Option<usize> {
        let finds_own = method.capabilities.k == ClusterCount::Found
            || takes_any_shape(method) && !self.is_k_given;
        (!finds_own).then_some(self.n_clusters)
    }
}

impl<'a> Trials<'a> {
    /// The preparation for a method, set to run it.
    fn set_up(&mut self, method: &Method, terms: &Terms) -> &mut Preparation<'a> {
        let own = self.for_shapes.as_mut().filter(|_| takes_any_shape(method));
        let own = own.unwrap_or(&mut self.usual);
        let options = own.prepared.options.to_mut();
        options.method = Some(method.name.to_owned());
        options.k = Some(terms.n_clusters_for(method).map_or(K::Auto, K::Exactly));
        own
    }

    fn run(&mut self, named: &[&Method]) -> Result<Comparison> {
        let Preparation { prepared, features } = &self.usual;
        let (table, run, metric) = (prepared.table, prepared.run, prepared.method()?.metric);
        let (fit, choice) = prepared.first_fit(features.data()?)?;
        let mut warnings = prepared.roles.warnings.clone();
        warnings.extend(prepared.roles.bad_rows.tally().warning());
        warnings.extend(prepared.range_warning(choice.as_ref()));
        let undistorted = &self.for_shapes.as_ref().unwrap_or(&self.usual).features;
        let terms = Terms {
            n_clusters: fit.sizes.len(),
            is_k_given: prepared.options.sets_k(),
            metric,
            graph: NeighborGraph::new(undistorted, metric, &run.unobserved())?,
        };
        let (ranking, skipped, solution) = self.try_all(named, &terms)?;
        let (winner, n_clusters) = (catalog::find(ranking[0].method)?, terms.n_clusters);
        if choice.is_some_and(|choice| choice.best_k.is_none())
            && terms.n_clusters_for(winner).is_some()
        {
            warnings.push(format!(
                "k-means finds no clear clusters, so {n_clusters} is only a guess; {}",
                for_caller("set it with `k`")
            ));
        }
        let Preparation { prepared, features } = self.set_up(winner, &terms);
        let best = prepared.explain(solution, features)?;
        let mut columns = prepared.roles.decisions.clone();
        best.summary.disclosed.screen(table, &mut columns, &mut [], &mut warnings);
        let summary = ComparisonSummary {
            source: table.name().to_owned(),
            n_rows: table.n_rows(),
            n_clusters,
            ranking,
            skipped,
            columns,
            notes: best.summary.notes.clone(),
            warnings,
        };
        Ok(Comparison { summary, best })
    }

    /// Returns the ranking, the other methods, and the clusters of the first.
    fn try_all(
        &mut self,
        named: &[&Method],
        terms: &Terms,
    ) -> Result<(Vec<Contender>, Vec<Skipped>, Solution)> {
        let is_named = |method: &Method| named.iter().any(|named| named.name == method.name);
        let methods = catalog::methods().iter().filter(|m| named.is_empty() || is_named(m));
        let methods: Vec<&Method> = methods.collect();
        let (mut ranking, mut skipped, mut solutions) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (done, method) in methods.iter().enumerate() {
            self.usual.prepared.run.report("comparing", done, methods.len(), None);
            let objection = self.objection(method).filter(|_| !is_named(method));
            let refused = objection.map(|why| Err(Unfinished::Because(why)));
            let reason = match refused.unwrap_or_else(|| self.time(method, terms)) {
                Ok((solution, seconds)) => {
                    ranking.push(self.score(method, &solution, seconds, terms)?);
                    solutions.insert(method.name, solution);
                    continue;
                }
                Err(Unfinished::Cancelled) => return Err(klump::Error::Cancelled.into()),
                Err(Unfinished::Because(reason)) => reason,
            };
            skipped.push(Skipped { method: method.name, reason });
        }
        let table = self.usual.prepared.table;
        if ranking.is_empty() {
            let Skipped { method, reason } = &skipped[0];
            return Err(table.error(format!("no method gave a result; {method}: {reason}")).into());
        }
        rank(&mut ranking, terms.is_k_given.then_some(terms.n_clusters));
        let best = solutions.remove(ranking[0].method).expect("each contender has a solution");
        Ok((ranking, skipped, best))
    }

    /// Why a method does not suit these rows.
    fn objection(&self, method: &Method) -> Option<String> {
        let (can, features) = (method.capabilities, &self.usual.features);
        Some(for_caller(if matches!(features.text, Some(TextRows::Sparse(_))) && !can.sparse {
            "text is not supported"
        } else if features.weights.is_some() && !can.weights {
            "row weights are not supported"
        } else if method.name == FitOptions::DEFAULT_METHOD {
            "it only chooses among the others; `methods` runs it anyway"
        } else if can.views && self.usual.prepared.options.views.is_empty() {
            "no views were given with `views`"
        } else if can.pairwise && features.n_rows() > MAX_PAIRWISE_ROWS {
            "comparing all pairs is slow above 3,000 rows; `methods` runs it anyway"
        } else {
            return None;
        }))
    }

    fn time(&mut self, method: &Method, terms: &Terms) -> Result<(Solution, f64), Unfinished> {
        let limit = self.time_limit;
        let Preparation { prepared, features } = &*self.set_up(method, terms);
        let attempt = || {
            if prepared.options.memberships {
                check_is_soft(method.name)?;
            }
            let (algorithm, data) =
                (prepared.algorithm(terms.n_clusters_for(method))?, features.data()?);
            let start = Instant::now();
            let run = prepared.run.unobserved().with_deadline(start + limit);
            let fit = prepared.run_method(&*algorithm, &data, &run)?;
            let solution = prepared.settle(fit, None, &mut features.clone())?;
            Ok((solution, start.elapsed().as_secs_f64()))
        };
        attempt().map_err(|error| match error {
            Error::Core(klump::Error::Cancelled) => Unfinished::Cancelled,
            Error::Core(klump::Error::OutOfTime) => Unfinished::Because(format!(
                "stopped after {limit:?}; {}",
                for_caller("raise `time_limit`")
            )),
            error => Unfinished::Because(error.to_string()),
        })
    }

    fn score(
        &mut self,
        method: &'static Method,
        solution: &Solution,
        seconds: f64,
        terms: &Terms,
    ) -> Result<Contender> {
        let Preparation { prepared, features } = &*self.set_up(method, terms);
        let (fit, run) = (&solution.fit, &prepared.run.unobserved());
        let placement = solution.place(&mut features.clone(), run)?;
        let n_labels = placement.sizes.len();
        let n_clusters = placement.sizes.iter().filter(|&&size| size > 0).count();
        let rows = placement.into_labelled(features, &[], method.capabilities.noise);
        let Preparation { prepared, features } = &self.usual;
        let (labels, roles) = (rows.clusters_of(features), &prepared.options.roles);
        let internal =
            internal_scores(features, &labels, n_labels, terms.metric, SILHOUETTE_SAMPLE, run)?;
        let external = Scores::against(prepared.table, roles.truth.as_deref(), &roles.na, &rows)?;
        Ok(Contender {
            method: method.name,
            n_clusters,
            n_noise: rows.n_noise(),
            seconds,
            separation: terms.graph.separation(&rows, n_labels, run)?,
            tier: 0,
            mean_rank: 0.0,
            scores: AllScores { internal, external },
            warnings: fit.warnings.iter().map(ToString::to_string).collect(),
        })
    }
}

enum Unfinished {
    Cancelled,
    Because(String),
}

/// Scores within a thousandth of each other share a rank.
fn beats(merit: f64, other: f64) -> bool {
    merit > other && (other.is_infinite() || merit - other > 1e-3 * other.abs())
}

/// Each tier begins at the best separation that is left.
fn set_tiers(contenders: &mut [Contender], given_k: Option<usize>) {
    let misses_k = |contender: &Contender| given_k.is_some_and(|k| contender.n_clusters != k);
    contenders
        .sort_by(|a, b| misses_k(a).cmp(&misses_k(b)).then(b.separation.total_cmp(&a.separation)));
    let mut tier = 0;
    for group in contenders.chunk_by_mut(|a, b| misses_k(a) == misses_k(b)) {
        let mut floor = f64::INFINITY;
        for contender in group {
            if contender.separation < floor {
                floor = contender.separation - TIER_BITS.max(TIER_SHARE * contender.separation);
                tier += 1;
            }
            contender.tier = tier;
        }
    }
}

/// Sorts the best first.
fn rank(contenders: &mut [Contender], given_k: Option<usize>) {
    set_tiers(contenders, given_k);
    let merits = |contender: &Contender| match &contender.scores.internal {
        Some(scores) => [scores.silhouette, scores.calinski_harabasz, -scores.davies_bouldin],
        None => [f64::NEG_INFINITY; 3],
    };
    let all: Vec<[f64; 3]> = contenders.iter().map(merits).collect();
    for (contender, own) in contenders.iter_mut().zip(&all) {
        let beaten =
            |other: &[f64; 3]| other.iter().zip(own).filter(|&(&a, &b)| beats(a, b)).count();
        contender.mean_rank = 1.0 + all.iter().map(beaten).sum::<usize>() as f64 / 3.0;
    }
    contenders.sort_by(|a, b| {
        (b.agreement().total_cmp(&a.agreement()))
            .then(a.tier.cmp(&b.tier))
            .then(a.mean_rank.total_cmp(&b.mean_rank))
            .then(a.seconds.total_cmp(&b.seconds))
    });
}

#[cfg(test)]
mod tests {
    use super::beats;

    #[test]
    fn infinite_scores_rank_at_the_ends() {
        assert!(beats(f64::INFINITY, 1e300) && beats(-1e300, f64::NEG_INFINITY));
        assert!(!beats(f64::INFINITY, f64::INFINITY) && !beats(1.0005, 1.0));
    }
}
