//! `klump methods`: the catalogue as help text.

use clap::Command;
use klump::catalog::{self, ClusterCount, Method};
use klump_workflow::Result;

use crate::console;
use crate::method_flags::{Flag, description, flags};

/// The methods by what they are for. Any that no group names are listed last.
const GROUPS: [(&str, &[&str]); 7] = [
    ("Start here", &["auto", "kmeans", "spherical", "balanced", "hdbscan", "gmm", "agglomerative"]),
    ("Other shapes", &["dbscan", "optics", "meanshift", "mst", "spectral", "leiden"]),
    (
        "Variants of k-means",
        &[
            "minibatch",
            "bisecting",
            "subspace",
            "global",
            "global-minibatch",
            "rpkm",
            "trilevel",
            "bilayer",
        ],
    ),
    (
        "Exemplars and other distances",
        &["medoids", "medians", "kcenter", "affinity", "meap", "frsde", "frsmeap"],
    ),
    ("Degrees of membership", &["fuzzy", "mec"]),
    ("Several views", &["wcomec", "comec", "cofkm", "twkmeans", "combkm", "lssmtc", "drcc"]),
    ("Streams", &["streaming", "birch", "clustream", "lsearch"]),
];

pub fn show(name: Option<&str>) -> Result<()> {
    console::print(&name.map(catalog::find).transpose()?.map_or_else(list, describe))
}

fn render(page: Command) -> String {
    page.disable_help_flag(true).max_term_width(100).render_help().to_string()
}

fn list() -> String {
    let is_left = |name: &&str| GROUPS.iter().all(|(_, names)| !names.contains(name));
    let others =
        Vec::from_iter(catalog::methods().iter().map(|method| method.name).filter(is_left));
    let entry = |method: &Method| {
        let description = description(&method.schema());
        let first_sentence = description.split(". ").next().unwrap_or_default();
        Command::new(method.name).about(first_sentence.trim_end_matches('.').to_owned())
    };
    let section = |(title, names): (&str, &[&str])| {
        let group = Command::new("methods")
            .subcommands(names.iter().filter_map(|name| catalog::find(name).ok()).map(entry))
            .disable_help_subcommand(true)
            .help_template(format!("{title}:\n{{subcommands}}"));
        render(group) + "\n"
    };
    let groups = GROUPS.into_iter().chain((!others.is_empty()).then_some(("Others", &others[..])));
    String::from_iter(groups.map(section)) + "`klump methods NAME` describes one, with its flags.\n"
}

fn describe(method: &Method) -> String {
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
    let page = Command::new(method.name)
        .about(format!(
            "{}\n\nIt {}. In Rust and Python it is {class}.",
            description(&method.schema()),
            abilities.join(", ")
        ))
        .args(flags(method).iter().map(Flag::arg))
        .help_template(format!("{{about}}\n\nklump fit FILE --method {name}{k}\n{{options}}"));
    render(page)
}
