//! The report's sections on views, and on the choice of K for a mixture.

use klump_table::spelling::shown;
use maud::{Markup, html};

use super::{charts, omitted};
use crate::explain::profile::percent;
use crate::{ChosenK, Summary};

const MAX_VIEWS: usize = 48;
const MAX_NAMES: usize = 12;

pub(super) fn views(Summary { views, .. }: &Summary) -> Markup {
    let highest = views.iter().map(|view| view.weight).fold(0.0, f64::max);
    html! {
        @if !views.is_empty() {
            section.whole {
                h2 { "How much each view counts" }
                table.views {
                    thead { tr { th { "View" } th colspan="2" { "Weight" } th.number { "Prior" } th { "Columns" } } }
                    tbody {
                        @for view in views.iter().take(MAX_VIEWS) {
                            tr {
                                th scope="row" { (shown(&view.name, 60)) }
                                td.number { (percent(view.weight)) }
                                td.drawn { div.bar style={ "width:" ((100.0 * view.weight / highest).round()) "%" } {} }
                                td.number { (percent(view.prior)) }
                                td { small { (view.contents(MAX_NAMES)) } }
                            }
                        }
                    }
                }
                (omitted(views.len(), MAX_VIEWS, "view"))
                p.hint {
                    "A weight above its prior means that the clusters are tighter in that view than in "
                    "the others, not that the view matters more."
                }
            }
        }
    }
}

pub(super) fn choice_by_bic(choice: &ChosenK, n_clusters: usize) -> Markup {
    let scores = || choice.curve.iter().filter_map(|score| Some((score.k, score.bic?)));
    let lowest = scores().map(|(_, bic)| bic).fold(f64::INFINITY, f64::min);
    let points: Vec<_> = scores().map(|(k, bic)| (k, bic - lowest)).collect();
    html! {
        section.whole {
            h2 { "How many clusters" }
            p.hint {
                "The choice is the mixture with the lowest Bayesian information criterion, which weighs "
                "likelihood against parameters. The solid line marks K = " (n_clusters)
                @if let Some(k) = choice.runner_up { ", and the dashed one the runner-up, " (k) } "."
            }
            div.curves { (charts::curve("BIC", "above the lowest", &points, n_clusters, choice.runner_up)) }
        }
    }
}
