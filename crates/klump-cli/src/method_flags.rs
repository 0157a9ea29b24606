//! A flag for each parameter of each method, made from the catalogue's schemas.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser, ValueParser};
use clap::{Arg, ArgMatches, Args, Command};
use klump::catalog::{self, Method};
use klump_workflow::{FitOptions, Result, method_parameters};
use serde_json::{Map, Value};

use crate::args;

const HEADING: &str = "Method";
/// Unless a method is named, it is the first of these that has the first flag that is given.
const IMPLIED: [&str; 2] = [FitOptions::DEFAULT_METHOD, "kmeans"];

/// The flags of `klump fit` that belong to no method.
static TAKEN: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let fit = args::Fit::augment_args(Command::new("fit"));
    fit.get_arguments().filter_map(Arg::get_long).map(str::to_owned).collect()
});

/// One parameter of one method.
pub struct Flag {
    parameter: String,
    /// The parameter with hyphens, after the method's name if `klump fit` has such a flag already.
    long: String,
    schema: Value,
}

/// A flag for every parameter but the number of clusters and the views, which are `-k` and `--view`.
pub fn flags(method: &Method) -> Vec<Flag> {
    let flag = |(parameter, schema): (String, Value)| {
        let long = parameter.replace('_', "-");
        let long = if TAKEN.contains(&long) { format!("{}-{long}", method.name) } else { long };
        Flag { parameter, long, schema }
    };
    method_parameters(method).into_iter().map(flag).collect()
}

pub fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

/// The words that a parameter can be.
fn choices(schema: &Value) -> Vec<PossibleValue> {
    match (schema["const"].as_str(), schema["oneOf"].as_array().or(schema["anyOf"].as_array())) {
        (Some(word), _) => vec![PossibleValue::new(word.to_owned()).help(description(schema))],
        (_, branches) => branches.into_iter().flatten().flat_map(choices).collect(),
    }
}

fn has_list_form(schema: &Value) -> bool {
    schema["items"].is_object()
        || schema["anyOf"].as_array().is_some_and(|forms| forms.iter().any(has_list_form))
}

impl Flag {
    /// Defaults are only shown, not set, so that each method applies its own.
    pub fn arg(&self) -> Arg {
        let mut help = description(&self.schema).trim_end_matches('.').to_owned();
        match &self.schema["default"] {
            Value::Null => {}
            Value::String(word) => help += &format!(" [default: {word}]"),
            other => help += &format!(" [default: {other}]"),
        }
        for choice in choices(&self.schema) {
            help +=
                &format!("\n- {}: {}", choice.get_name(), choice.get_help().unwrap_or_default());
        }
        // The method checks types and ranges, with the same messages as in Python.
        let is_list = self.schema["items"].is_object();
        let may_be_list = has_list_form(&self.schema);
        let parser = ValueParser::new(move |text: &str| {
            let is_list = is_list || may_be_list && text.contains(',');
            let json =
                if is_list { format!("[{}]", text.trim_matches(['[', ']'])) } else { text.into() };
            Ok::<_, String>(serde_json::from_str(&json).unwrap_or_else(|_| Value::from(text)))
        });
        // Its message would name a renamed flag by the parameter, which is another flag.
        let words = choices(&self.schema);
        let parser = match self.long != self.parameter.replace('_', "-") && !words.is_empty() {
            true => PossibleValuesParser::new(words).map(Value::from).into(),
            false => parser,
        };
        let arg = Arg::new(format!("--{}", self.long))
            .long(self.long.clone())
            .value_name(self.parameter.to_uppercase())
            .help(help)
            .hide_possible_values(true)
            .allow_negative_numbers(true)
            .value_parser(parser);
        match self.schema["type"] == "boolean" {
            true => arg.num_args(0..=1).require_equals(true).default_missing_value("true"),
            false => arg,
        }
    }

    fn value(&self, matches: &ArgMatches) -> Option<Value> {
        matches.get_one(&format!("--{}", self.long)).cloned()
    }
}

/// Adds every method's flags, of which the help shows those that need no `--method`.
pub fn add(command: Command) -> Command {
    let command = command.after_help(
        "These are the flags of auto and of kmeans. `klump methods` lists the methods, and `klump methods \
         NAME` the flags of one.",
    );
    let mut seen = BTreeSet::new();
    let all = catalog::methods().iter().flat_map(|method| {
        flags(method).into_iter().map(move |flag| (flag, !IMPLIED.contains(&method.name)))
    });
    let flags =
        all.filter(|(flag, _)| seen.insert(flag.long.clone())).map(|(f, hide)| f.arg().hide(hide));
    command.args(flags.map(|flag| flag.help_heading(HEADING)))
}

/// The parameters that were given. Refuses a flag of another method than the one that `options` ask for.
pub fn given(matches: &ArgMatches, options: &FitOptions) -> Result<Map<String, Value>> {
    let for_views = (!options.views.is_empty()).then_some(FitOptions::METHOD_FOR_VIEWS);
    let name = options.method.as_deref().or(for_views);
    let given = || matches.ids().filter_map(|id| id.as_str().strip_prefix("--"));
    let has_first = |name: &&str| {
        let own = catalog::find(name).map(flags).unwrap_or_default();
        own.iter().any(|flag| Some(&*flag.long) == given().next())
    };
    let implied = IMPLIED.into_iter().find(has_first).unwrap_or(IMPLIED[0]);
    let method = catalog::find(name.unwrap_or(implied))?;
    let own = flags(method);
    if let Some(foreign) = given().find(|&long| own.iter().all(|flag| flag.long != long)) {
        let name = method.name;
        return Err(klump::Error::Parameter(format!(
            "the method {name} has no --{foreign}; `klump methods {name}` lists its flags"
        ))
        .into());
    }
    let params = own.iter().filter_map(|flag| Some((flag.parameter.clone(), flag.value(matches)?)));
    Ok(params.collect())
}
