//! The third stage: the clusters are scored, and described in the table's own units.

pub(crate) mod comparison;
pub(crate) mod disclosure;
mod excerpts;
pub(crate) mod levels;
mod names;
pub(crate) mod prediction;
pub(crate) mod profile;
pub(crate) mod projection;
mod rules;
pub(crate) mod sample;
pub(crate) mod scores;
pub(crate) mod separation;
pub(crate) mod shares;
pub(crate) mod softness;
pub(crate) mod summary;
pub(crate) mod topics;
pub(crate) mod totals;
pub(crate) mod views;

use std::sync::Arc;

use klump::{ModelFile, Training};
use klump_table::RoleOptions;

use disclosure::rows_in_model;
use profile::{Groups, Profiler, Tallies, typical_rows};
use sample::RowSample;
use totals::Unlabelled;

use crate::fit::{Numbered, Reference, SampleMap, Solution, loads_note};
use crate::pipeline::{Preparation, has_noise};
use crate::prepare::PreparedTable;
use crate::prepare::features::Features;
use crate::rules::Rules;
use crate::{Disclosed, Labelled, Level, Pipeline, Result, Scores, Softness, Summary};

/// The rows on which a fit's silhouette is measured.
const SILHOUETTE_SAMPLE: usize = 2000;

/// A clustered table.
#[derive(Clone, Debug)]
pub struct Clustering {
    /// The model with its preparation.
    pub pipeline: Pipeline,
    /// The outcome for each row.
    pub rows: Labelled,
    /// The explanation.
    pub summary: Summary,
    pub(crate) sample: RowSample,
    /// For the sample of a file, the rows against which all are yet to be scored.
    pub(crate) reference: Option<Arc<Reference>>,
    /// Likewise, the map on which all are yet to be placed.
    pub(crate) map: Option<Arc<SampleMap>>,
}

impl PreparedTable<'_> {
    /// What the explanation may show.
    pub fn disclosed(&self) -> Result<Disclosed> {
        self.options.disclosure.decide(self.table, &self.roles.variables)
    }

    pub fn explain(&self, solution: Solution, features: &mut Features) -> Result<Clustering> {
        self.run.report("explaining", 0, 1, None);
        let mut numbered = self.number(&solution, features)?;
        numbered.stability =
            self.stability(&solution.hot_deck, &numbered.placement, &mut numbered.warnings)?;
        self.describe(solution, numbered, features)
    }

    /// Scores and describes clusters that have their final numbers.
    pub fn describe(
        &self,
        solution: Solution,
        Numbered { model, placement, given_names, stability, warnings: later }: Numbered,
        features: &mut Features,
    ) -> Result<Clustering> {
        let Self { table, ref roles, ref encoding, run, .. } = *self;
        let mut warnings = roles.warnings.clone();
        let scope = if table.is_sample() { "in the sample, " } else { "" };
        warnings.extend(solution.fit.warnings.iter().map(|warning| format!("{scope}{warning}")));
        warnings.extend(self.range_warning(solution.choice.as_ref()));
        warnings.extend(later);
        let Solution { fit, choice, verdict, params, hot_deck, .. } = solution;
        let (n_clusters, sizes) = (model.n_clusters(), placement.sizes.clone());
        let mut inertia = fit.objective();
        if !features.gaps.is_empty()
            && let Some(squares) = placement.squared_distances()
        {
            inertia = Some(model.total(&features.data()?, squares));
        }
        let silhouette = scores::silhouette(
            &hot_deck,
            &placement.labels,
            n_clusters,
            model.metric(),
            SILHOUETTE_SAMPLE,
            run,
        )?;
        let typical_rows =
            typical_rows(&*placement.about_centers(&model, features, run)?, features);
        let mut exemplars = model.exemplars();
        exemplars.iter_mut().flatten().for_each(|row| *row = features.table_row(*row));
        let notes = table
            .notes()
            .iter()
            .cloned()
            .chain(rows_in_model(&model, placement.distances.as_deref()))
            .chain(loads_note(&model))
            .collect();
        let mut outlier_distances = placement.outlier_distances();
        let reference = Reference::draw(&placement, features, &self.options.outliers, run)?;
        reference.iter().for_each(|reference| reference.adjust(&mut outlier_distances, &placement));
        let has_noise = has_noise(self.method()?.name, &model)
            || sizes.iter().sum::<usize>() < features.n_rows();
        let mut rows = placement.into_labelled(features, &outlier_distances, has_noise);
        rows.add_levels(&model, features, run)?;
        let spread = |(&name, values): (&&'static str, &Vec<f64>)| {
            (name, features.spread_out(values.clone(), f64::NAN))
        };
        rows.values = fit.row_values.iter().map(spread).collect();
        let reference = reference.filter(|_| self.options.outliers.wants_scores());
        if let Some(reference) = reference.as_ref().filter(|_| !table.is_sample()) {
            reference.score_own(&mut rows, features, run)?;
        }
        let unlabelled = Unlabelled::of(table, &rows, &roles.bad_rows);
        // For a sample, these and the scores are counted later, on all rows.
        warnings.extend(unlabelled.warnings(table).filter(|_| !table.is_sample()));
        let disclosed = self.disclosed()?;
        let sample = self.row_sample(&hot_deck, &rows, &sizes, model.metric(), &disclosed)?;
        let profiler = Profiler {
            table,
            id: roles.id(),
            groups: Groups::new(&rows, roles.row_weights.as_deref(), n_clusters),
            disclosed: &disclosed,
            sizes: &sizes,
        };
        let (overall, mut clusters, noise) =
            profiler.describe(encoding, &roles.variables, &typical_rows, &exemplars);
        let names = self.name(&mut clusters, &rows.labels, given_names, &disclosed)?;
        clusters.iter_mut().zip(stability).for_each(|(cluster, own)| cluster.stability = own);
        let has_text = self.description.is_some() || self.text.is_some();
        let topics =
            clusters.iter().filter(|_| has_text).map(|cluster| cluster.terms.clone()).collect();
        let (level, levels) =
            (model.level(), self.levels(&model, &rows, &mut clusters, &disclosed)?);

        let RoleOptions { truth, na, .. } = &self.options.roles;
        let scores =
            Scores::against(table, truth.as_deref().filter(|_| !table.is_sample()), na, &rows)?;

        let method = self.method()?.name;
        let (views, softness) =
            (self.summarise_views(&model), Softness::of(&model, &hot_deck, run)?);
        let chosen = self.chosen(&model, &params)?;
        let training = Some(Training { inertia, n_iter: fit.n_iter, sizes: sizes.clone() });
        let file = ModelFile { model, training, ..ModelFile::new(method, params.clone(), &fit) };
        let rules = Rules::learn(encoding, &roles.variables, &rows.labels, n_clusters, &disclosed);
        let preparation = Preparation {
            encoding: encoding.clone(),
            text: self.text.as_ref().map(|text| text.encoding.clone()),
            id: roles.id().map(str::to_owned),
            outlier_distances,
            topics,
            rules: rules.clone(),
            names: Some(names),
            level_names: levels.iter().map(Level::names).collect(),
            row_weight: roles.row_weight_column().map(str::to_owned),
            hidden: disclosed.hidden.clone(),
        };
        let mut summary = Summary {
            source: table.name().to_owned(),
            n_rows: table.n_rows(),
            n_clusters,
            sizes,
            inertia,
            n_noise: rows.n_noise(),
            n_unlabelled: unlabelled.count(),
            n_bad_rows: unlabelled.bad.count,
            n_sampled: None,
            n_outliers: rows.n_outliers().unwrap_or(0),
            method: method.to_owned(),
            params: self.as_given(params)?,
            chosen,
            seed: run.seed(),
            n_iter: fit.n_iter,
            stop: fit.stop,
            auto: verdict,
            choice,
            level,
            levels,
            softness,
            views,
            silhouette,
            scores,
            columns: roles.decisions.clone(),
            overall,
            profiled: Vec::new(),
            clusters,
            noise,
            rules_accuracy: rules.as_ref().map(|rules| rules.accuracy),
            rules: rules.map(|rules| rules.leaves).unwrap_or_default(),
            disclosed,
            notes,
            warnings,
        };
        summary.screen(table);
        let weights = roles.row_weights.as_deref();
        let tallies = Tallies::of(&self.profiled, (table, na), (&rows, n_clusters), weights, true)?;
        summary.set_figures(&self.profiled, &tallies);
        let (gives_memberships, gives_margins) = (self.options.memberships, self.options.margins);
        let pipeline =
            Pipeline { gives_memberships, gives_margins, ..Pipeline::new(file, preparation) };
        pipeline.add_memberships(&mut rows, features, run)?;
        pipeline.add_margins(&mut rows, features, run)?;
        rows.names = pipeline.names_for_labels();
        let reference = reference.filter(|_| table.is_sample()).map(Arc::new);
        let map = self.map(&mut rows, features, pipeline.file.model.metric())?;
        Ok(Clustering { pipeline, rows, summary, sample, reference, map })
    }
}
