//! Columns of free text as a block of features: TF-IDF, or vectors of their meaning.

use std::borrow::Cow;
use std::sync::Arc;

use klump::{Run, for_caller};
use klump_table::spelling::{counted, rounded};
use klump_table::{Column, RoleOptions, Roles, Table};
use klump_text::{Matrix, Vectorizer};

use super::TextRows;
use crate::embedding::Embedding;
use crate::pipeline::TextEncoding;
use crate::{Error, Pipeline, Result, TextOptions};

/// The text of a table, with a row for each of its rows.
#[derive(Clone)]
pub(crate) struct Text {
    pub encoding: TextEncoding,
    pub matrix: TextRows,
    /// Whether the user asked for stems, which the topics then show.
    pub shows_stems: bool,
}

impl TextEncoding {
    /// The features of another table's text.
    pub fn encode(&self, table: &Table, na: &[String], run: &Run) -> Result<TextRows> {
        let documents = documents(&self.find(table)?, table.n_rows(), na);
        let rows = match (&self.vectorizer, &self.embedding) {
            (Some(vectorizer), _) => {
                let matrix = vectorizer.transform(&documents, run);
                let matrix = matrix.map_err(|error| locate_error(error, table, &self.columns))?;
                TextRows::Sparse(Arc::new(matrix))
            }
            (None, Some(model)) => TextRows::dense(model.directions(&documents, run)?, model.width),
            (None, None) => unreachable!("a model file without either is refused"),
        };
        Ok(rows.scaled(self.scale))
    }

    /// Plain documents stand for the model's columns, whatever those were called.
    pub fn find<'t>(&self, table: &'t Table) -> Result<Vec<&'t Column>> {
        if let Some(only) = table.documents() {
            return Ok(vec![only]);
        }
        let purpose = for_caller("the model needs as its text, unless `text` names another");
        Ok(table
            .require_all(&self.columns, &purpose)?
            .into_iter()
            .map(|at| &table.columns()[at])
            .collect())
    }
}

impl Pipeline {
    /// The same pipeline, which takes its text from these columns, if any are named.
    pub fn with_text(mut self, columns: Vec<String>) -> Result<Self> {
        if !columns.is_empty() {
            let problem = for_caller("the model was not fitted on text; drop `text`");
            let text = self.preparation.text.as_mut();
            text.ok_or_else(|| klump_table::Error::new(problem))?.columns = columns;
        }
        Ok(self)
    }

    /// The same pipeline, which finds its embedding model in this folder or by this name, if one is given.
    pub fn with_embedding_model(mut self, model: Option<String>) -> Result<Self> {
        if let Some(model) = model {
            let problem = for_caller("the model was not fitted with `embed`; drop it");
            let embedding = self.preparation.text.as_mut().and_then(|text| text.embedding.as_mut());
            let embedding = embedding.ok_or_else(|| klump_table::Error::new(problem))?;
            *embedding = embedding.moved_to(model);
        }
        Ok(self)
    }
}

impl Text {
    /// The text that rows are clustered on, if any. Its columns' decisions say how it is prepared.
    pub fn features(
        table: &Table,
        roles: &mut Roles,
        role_options: &RoleOptions,
        options: &TextOptions,
        run: &Run,
    ) -> Result<Option<Self>> {
        if roles.texts.is_empty() {
            let problem =
                "`embed` is given, but no column of free text is clustered; name one with `text`";
            return options
                .embed
                .as_ref()
                .map_or(Ok(None), |_| Err(table.error(for_caller(problem)).into()));
        }
        let is_alone = roles.variables.is_empty();
        let is_named = !role_options.text.is_empty() || !role_options.columns.is_empty();
        let (Self { encoding, matrix, .. }, made) = if let Some(model) = &options.embed {
            let text = Self::embedded(table, &roles.texts, &role_options.na, model, run)?;
            let made = format!(
                "its meaning by {model}, in {}",
                counted(text.encoding.width(), "dimension")
            );
            (text, made)
        } else {
            match vectorize(table, &roles.texts, &role_options.na, options, run)? {
                (Ok(fitted), columns) => {
                    let made = format!("TF-IDF of {}", counted(fitted.1.n_cols, "term"));
                    (Self::of_terms(fitted, columns, options), made)
                }
                (Err(klump_text::Error::EmptyVocabulary(cause)), _) if !is_alone && !is_named => {
                    roles
                        .texts
                        .iter()
                        .for_each(|&at| roles.decisions[at].reason += &format!(", but {cause}"));
                    return Ok(None);
                }
                (Err(error), columns) => return Err(locate_error(error, table, &columns)),
            }
        };
        // A block's variance is spread over thousands of terms, and only a little of it lies between
        // topics. Text that the user asks for is therefore weighed by its strongest direction, as in
        // multiple factor analysis (Escofier and Pagès, 1994); text that is merely there, by its total.
        let (variance, weighed) = match (is_alone, is_named) {
            (true, _) => (roles.text_factor, ""),
            (false, true) => (
                matrix.to_sparse().largest_variance(),
                ", its strongest contrast weighing as one column",
            ),
            (false, false) => {
                (matrix.to_sparse().total_variance(), ", together weighing as one column")
            }
        };
        let scale = if variance > 1e-9 { (roles.text_factor / variance).sqrt() } else { 1.0 };
        let weight = match roles.text_factor {
            factor if factor == 1.0 || is_alone => String::new(),
            factor => format!(", weight {}", rounded(factor)),
        };
        let mut empty = (0..table.n_rows()).filter(|&row| matrix.row(row).len() == 0);
        let (n_empty, first_empty) = (empty.clone().count(), empty.next());
        for &at in &roles.texts {
            let decision = &mut roles.decisions[at];
            decision.weight = Some(roles.text_factor);
            decision.reason += &format!("; {made}{weighed}{weight}");
            (decision.used, decision.missing) = (true, n_empty);
            decision.first_missing = first_empty.map(|row| table.place(row).to_string());
        }
        Ok(Some(Self {
            encoding: TextEncoding { scale, ..encoding },
            matrix: matrix.scaled(scale),
            shows_stems: options.stem.is_some(),
        }))
    }

    fn of_terms((vectorizer, matrix): (Vectorizer, Matrix), columns: Vec<String>, options: &TextOptions) -> Self {
        let vectorizer = Some(Arc::new(vectorizer));
        let encoding = TextEncoding { columns, scale: 1.0, vectorizer, embedding: None };
        Self { encoding, matrix: TextRows::Sparse(Arc::new(matrix)), shows_stems: options.stem.is_some() }
    }

    fn embedded(
        table: &Table,
        positions: &[usize],
        na: &[String],
        model: &str,
        run: &Run,
    ) -> Result<Self> {
        let columns = positions.iter().map(|&at| table.columns()[at].name.clone()).collect();
        let embedding = Some(Embedding::open(model, run)?);
        let encoding = TextEncoding { columns, scale: 1.0, vectorizer: None, embedding };
        Ok(Self { matrix: encoding.encode(table, na, run)?, encoding, shows_stems: false })
    }

    /// The terms that name the clusters of an embedded text, if it has any.
    pub fn terms_of_embedded(
        table: &Table,
        roles: &Roles,
        role_options: &RoleOptions,
        options: &TextOptions,
        run: &Run,
    ) -> Result<Option<Self>> {
        if options.embed.is_none() {
            return Ok(None);
        }
        match vectorize(table, &roles.texts, &role_options.na, options, run)? {
            (Ok(fitted), columns) => Ok(Some(Self::of_terms(fitted, columns, options))),
            (Err(klump_text::Error::EmptyVocabulary(_)), _) => Ok(None),
            (Err(error), columns) => Err(locate_error(error, table, &columns)),
        }
    }

    /// The text that only names the clusters, if the user chose one.
    pub fn description(
        table: &Table,
        role_options: &RoleOptions,
        options: &TextOptions,
        run: &Run,
    ) -> Result<Option<Self>> {
        let Some(name) = &role_options.describe else { return Ok(None) };
        let position = table.require(name, &for_caller("`describe` names"))?;
        let (fitted, columns) = vectorize(table, &[position], &role_options.na, options, run)?;
        let fitted = fitted.map_err(|error| locate_error(error, table, &columns))?;
        Ok(Some(Self::of_terms(fitted, columns, options)))
    }
}

type Fitted = klump_text::Result<(Vectorizer, Matrix)>;

/// Fits the columns at `positions`, and returns their names too.
fn vectorize(
    table: &Table,
    positions: &[usize],
    na: &[String],
    options: &TextOptions,
    run: &Run,
) -> Result<(Fitted, Vec<String>)> {
    run.report("reading the text", 0, 1, None);
    let columns: Vec<&Column> = positions.iter().map(|&at| &table.columns()[at]).collect();
    let documents = documents(&columns, table.n_rows(), na);
    // Blank rows are no documents: they would change every term's weight and share.
    let mut filled: Vec<&str> = documents.iter().map(|text| &**text).collect();
    let has_text = filled.iter().any(|text| !text.is_empty());
    filled.retain(|text| !text.is_empty() || !has_text);
    let mut fitted = Vectorizer::fit(options.settings(&filled)?, &filled, run);
    if let Err(klump_text::Error::OnlyStopWords(n)) = fitted {
        let remedy = for_caller("say `keep_stop_words` to use them");
        let cause = format!("the {n} documents hold only stop words; {remedy}");
        fitted = Err(klump_text::Error::EmptyVocabulary(cause));
    }
    if let Ok((_, matrix)) = &mut fitted {
        let mut n_filled = 0;
        let ends = documents.iter().map(|text| {
            n_filled += usize::from(!text.is_empty() || !has_text);
            matrix.indptr[n_filled]
        });
        matrix.indptr = [0].into_iter().chain(ends).collect();
    }
    Ok((fitted, columns.iter().map(|column| column.name.clone()).collect()))
}

fn documents<'t>(columns: &[&'t Column], n_rows: usize, na: &[String]) -> Vec<Cow<'t, str>> {
    (0..n_rows).map(|row| document(columns, row, na)).collect()
}

pub(crate) fn document<'t>(columns: &[&'t Column], row: usize, na: &[String]) -> Cow<'t, str> {
    let parts = columns.iter().filter_map(|column| column.document(row, na));
    parts.reduce(|before, part| format!("{before}\n{part}").into()).unwrap_or_default()
}

/// Says where the text is.
fn locate_error(error: klump_text::Error, table: &Table, columns: &[String]) -> Error {
    match error {
        klump_text::Error::Run(error) => error.into(),
        error => table.error(error).in_column(&columns.join(", ")).into(),
    }
}
