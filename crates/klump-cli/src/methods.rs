//! `klump methods`: the catalogue as help text.

use clap::Command;
use klump::catalog::{self, ClusterCount, Method};
use klump_workflow::Result;

use crate::console;
use crate::method_flags::{Flag, description, flags};

pub fn show(name: Option<&str>) -> Result<()> {
    let page = name.map(catalog::find).transpose()?.map_or_else(list, describe);
    console::print(&page.disable_help_flag(true).max_term_width(100).render_help().to_string())
}

fn list() -> Command {
    let entry = |method: &Method| {
        let description = description(&method.schema());
        let first_sentence = description.split(". ").next().unwrap_or_default();
        Command::new(method.name).about(first_sentence.trim_end_matches('.').to_owned())
    };
    Command::new("methods")
        .subcommands(catalog::methods().iter().map(entry))
        .disable_help_subcommand(true)
        .help_template("{subcommands}\n\n`klump methods NAME` describes one, with its flags.")
}

fn describe(method: &Method) -> Command {
    let (Method { name, class, .. }, can) = (method, method.capabilities);
    let abilities = [
        (can.sparse, "takes text and sparse rows"),
        (can.weights, "takes row weights"),
        (can.k != ClusterCount::Given, "finds the number of clusters itself"),
        (can.noise, "leaves stray rows out as noise"),
        (can.views, "takes groups of columns by --view"),
        (can.soft, "gives degrees of membership"),
        (can.pairwise, "compares all pairs of rows"),
        (can.predict, "labels new rows"),
    ];
    let abilities: Vec<_> = abilities.iter().filter_map(|&(has, it)| has.then_some(it)).collect();
    let k = if can.k == ClusterCount::Found { "" } else { " [-k K]" };
    Command::new(method.name)
        .about(format!(
            "{}\n\nIt {}. In Rust and Python it is {class}.",
            description(&method.schema()),
            abilities.join(", ")
        ))
        .args(flags(method).iter().map(Flag::arg))
        .help_template(format!("{{about}}\n\nklump fit FILE --method {name}{k}\n{{options}}"))
}
