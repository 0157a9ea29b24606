//! Every method that suits a table, on the same prepared rows and number of clusters, ranked.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use klump::catalog::{self, Method};
use klump::{Metric, Run, for_caller};
use klump_table::Table;

use crate::error::on_pool;
use crate::explain::scores::internal_scores;
use crate::fit::Solution;
use crate::prepare::features::Features;
use crate::prepare::{PreparedTable, check_is_soft};
use crate::{
    AllScores, CompareOptions, Comparison, ComparisonSummary, Contender, Error, FitOptions, K,
    Result, Scores, Skipped,
};

/// Methods that compare all pairs of rows take seconds from here on, and run only when named.
const MAX_PAIRWISE_ROWS: usize = 3000;
const SILHOUETTE_SAMPLE: usize = 3000;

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
    on_pool(run, || {
        let table = fit.view_of(table);
        let mut prepared = PreparedTable::new(&table, &fit, None, run)?;
        // Only now, since the table's usual method need not be soft.
        prepared.options.to_mut().memberships = options.fit.memberships;
        let mut features = prepared.features()?;
        let mut rank = || {
            let (mut summary, solution) =
                Trials::new(&mut prepared, &features, time_limit)?.run(&named)?;
            prepared.options.to_mut().method = Some(summary.ranking[0].method.to_owned());
            let best = prepared.explain(solution, &mut features)?;
            summary.notes.clone_from(&best.summary.notes);
            best.summary.disclosed.screen(
                &table,
                &mut summary.columns,
                &mut [],
                &mut summary.warnings,
            );
            Ok(Comparison { summary, best })
        };
        rank().map_err(|error| features.locate_error(error, &table, &prepared.encoding))
    })
}

struct Trials<'a, 'j> {
    prepared: &'a mut PreparedTable<'j>,
    features: &'a Features,
    /// How the scores compare rows: as the table's usual method does.
    metric: Metric,
    n_clusters: usize,
    time_limit: Duration,
    warnings: Vec<String>,
}

impl<'a, 'j> Trials<'a, 'j> {
    /// Chooses the number of clusters, by the table's usual method, unless it is given.
    fn new(
        prepared: &'a mut PreparedTable<'j>,
        features: &'a Features,
        time_limit: Duration,
    ) -> Result<Self> {
        let (fit, choice) = prepared.first_fit(features.data()?)?;
        let (n_clusters, mut warnings) = (fit.sizes.len(), prepared.roles.warnings.clone());
        warnings.extend(prepared.roles.bad_rows.tally().warning());
        warnings.extend(prepared.range_warning(choice.as_ref()));
        if choice.is_some_and(|choice| choice.best_k.is_none()) {
            warnings.push(format!(
                "k-means finds no clear clusters, so {n_clusters} is only a guess; {}",
                for_caller("set it with `k`")
            ));
        }
        prepared.options = Cow::Owned(FitOptions {
            k: Some(K::Exactly(n_clusters)),
            ..(*prepared.options).clone()
        });
        let metric = prepared.method()?.metric;
        Ok(Self { prepared, features, metric, n_clusters, time_limit, warnings })
    }

    /// Returns the ranking, and the clusters of its first method.
    fn run(mut self, named: &[&Method]) -> Result<(ComparisonSummary, Solution)> {
        let is_named = |method: &Method| named.iter().any(|named| named.name == method.name);
        let methods = catalog::methods().iter().filter(|m| named.is_empty() || is_named(m));
        let methods: Vec<&Method> = methods.collect();
        let (mut ranking, mut skipped, mut solutions) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (done, method) in methods.iter().enumerate() {
            self.prepared.run.report("comparing", done, methods.len(), None);
            let objection = self.objection(method).filter(|_| !is_named(method));
            let refused = objection.map(|why| Err(Unfinished::Because(why)));
            let reason = match refused.unwrap_or_else(|| self.time(method)) {
                Ok((solution, seconds)) => {
                    ranking.push(self.score(method, &solution, seconds)?);
                    solutions.insert(method.name, solution);
                    continue;
                }
                Err(Unfinished::Cancelled) => return Err(klump::Error::Cancelled.into()),
                Err(Unfinished::Because(reason)) => reason,
            };
            skipped.push(Skipped { method: method.name, reason });
        }
        let table = self.prepared.table;
        if ranking.is_empty() {
            let Skipped { method, reason } = &skipped[0];
            return Err(table.error(format!("no method gave a result; {method}: {reason}")).into());
        }
        rank(&mut ranking);
        let best = solutions.remove(ranking[0].method).expect("each contender has a solution");
        let summary = ComparisonSummary {
            source: table.name().to_owned(),
            n_rows: table.n_rows(),
            n_clusters: self.n_clusters,
            ranking,
            skipped,
            columns: self.prepared.roles.decisions.clone(),
            notes: table.notes().to_vec(),
            warnings: self.warnings,
        };
        Ok((summary, best))
    }

    /// Why a method does not suit these rows.
    fn objection(&self, method: &Method) -> Option<String> {
        let (can, features) = (method.capabilities, self.features);
        Some(for_caller(if features.text.is_some() && !can.sparse {
            "text is not supported"
        } else if features.weights.is_some() && !can.weights {
            "row weights are not supported"
        } else if can.views && self.prepared.options.views.is_empty() {
            "no views were given with `views`"
        } else if can.pairwise && features.n_rows() > MAX_PAIRWISE_ROWS {
            "comparing all pairs is slow above 3,000 rows; `methods` runs it anyway"
        } else {
            return None;
        }))
    }

    fn time(&mut self, method: &Method) -> Result<(Solution, f64), Unfinished> {
        self.prepared.options.to_mut().method = Some(method.name.to_owned());
        let (prepared, limit) = (&*self.prepared, self.time_limit);
        let attempt = || {
            if prepared.options.memberships {
                check_is_soft(method.name)?;
            }
            let (algorithm, data) =
                (prepared.algorithm(Some(self.n_clusters))?, self.features.data()?);
            let start = Instant::now();
            let fit = algorithm
                .fit_with(&data, &prepared.run.unobserved().with_deadline(start + limit))?;
            let solution = prepared.settle(fit, None, &mut self.features.clone())?;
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
        &self,
        method: &'static Method,
        solution: &Solution,
        seconds: f64,
    ) -> Result<Contender> {
        let Self { prepared, features, metric, .. } = self;
        let (fit, roles) = (&solution.fit, &prepared.options.roles);
        let placement = solution.place(&mut (*features).clone(), prepared.run)?;
        let n_clusters = placement.sizes.iter().filter(|&&size| size > 0).count();
        let internal = internal_scores(
            features,
            &placement.labels,
            placement.sizes.len(),
            *metric,
            SILHOUETTE_SAMPLE,
            prepared.run,
        )?;
        let rows = placement.into_labelled(features, &[], method.capabilities.noise);
        let external = Scores::against(prepared.table, roles.truth.as_deref(), &roles.na, &rows)?;
        Ok(Contender {
            method: method.name,
            n_clusters,
            n_noise: rows.n_noise(),
            seconds,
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

/// Sorts the best first.
fn rank(contenders: &mut [Contender]) {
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
