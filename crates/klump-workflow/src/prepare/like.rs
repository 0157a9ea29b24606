//! Keeps a refit on the columns of the model that it follows.

use std::collections::BTreeSet;

use klump::for_caller;
use klump_table::spelling::quoted;
use klump_table::{RoleOptions, Roles, Table, Transform};

use crate::Pipeline;

impl Pipeline {
    /// The columns that only one of this model and `roles` uses, if there are any.
    pub(crate) fn differing_columns(&self, table: &Table, roles: &Roles) -> Option<String> {
        self.file.preparation.as_ref()?;
        let earlier: BTreeSet<_> = self
            .file
            .columns
            .as_ref()?
            .iter()
            .map(|name| table.position(name))
            .collect::<Option<_>>()?;
        let used = (0..roles.decisions.len()).filter(|&at| roles.decisions[at].used);
        let now: BTreeSet<_> = used.chain(roles.texts.iter().copied()).collect();
        let names: Vec<_> = earlier
            .symmetric_difference(&now)
            .map(|&at| quoted(&table.columns()[at].name))
            .collect();
        (!names.is_empty()).then(|| names.join(", "))
    }

    /// Gives the columns their weights in this model, unless the user gave others.
    pub(crate) fn lend_weights(&self, table: &Table, roles: &mut Roles) {
        for feature in
            self.file.preparation.iter().flat_map(|_| &self.preparation.encoding.features)
        {
            let position = table.position(&feature.column);
            let usage = roles.usages.iter_mut().find(|usage| Some(usage.position) == position);
            if let Some(usage) =
                usage.filter(|usage| usage.weight.is_none_or(|weight| weight == 1.0))
            {
                usage.weight = Some(feature.weight);
                if !feature.counts() {
                    roles.decisions[usage.position].reason +=
                        &for_caller("; set aside, as in `like`");
                }
            }
        }
    }

    /// `options` with this model's columns, unless they choose columns themselves.
    pub(crate) fn with_own_columns(&self, options: &RoleOptions) -> Option<RoleOptions> {
        let RoleOptions { columns, ignore, category, text, truth, .. } = options;
        if [columns, ignore, category, text].iter().any(|names| !names.is_empty()) {
            return None;
        }
        let features = self.preparation.encoding.features.iter();
        let categories = features.filter(|feature| {
            matches!(feature.transform, Transform::Category { .. })
                && Some(&feature.column) != truth.as_ref()
        });
        Some(RoleOptions {
            columns: self.file.columns.clone()?,
            category: categories.map(|feature| feature.column.clone()).collect(),
            text: self.preparation.text.iter().flat_map(|text| text.columns.clone()).collect(),
            columns_from: Some("`like`"),
            category_from: Some("`like`"),
            ..options.clone()
        })
    }
}
