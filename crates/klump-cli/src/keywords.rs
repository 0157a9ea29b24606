//! The flags of `fit`, `compare` and `duplicates` as data, from which Python's keywords are made.

use std::any::TypeId;

use clap::{Arg, ArgAction, Args, Command};
use klump_table::ReadOptions;
use serde_json::{Value, json};

use crate::args;

/// What Python does in other ways: by an argument, or by a method of the result.
const COMMAND_ONLY: [&str; 7] =
    ["file", "json", "model", "report", "rules", "summary", "no_header"];

/// The keywords of `fit`, of `compare`, of `duplicates` and for `reading`, each a map from a name to its description.
pub fn keywords() -> Value {
    let of = |add_flags: fn(Command) -> Command| -> Value {
        let command = add_flags(Command::new("klump"));
        let flags =
            command.get_arguments().filter(|flag| !COMMAND_ONLY.contains(&flag.get_id().as_str()));
        flags.map(|flag| (flag.get_id().as_str(), describe(flag))).collect()
    };
    json!({
        "fit": of(args::Fit::augment_args),
        "compare": of(args::Compare::augment_args),
        "duplicates": of(args::Duplicates::augment_args),
        "explain": of(args::Explain::augment_args),
        "reading": of(ReadOptions::augment_args),
    })
}

fn describe(flag: &Arg) -> Value {
    let is = |kind: TypeId| flag.get_value_parser().type_id() == kind;
    let kind = match () {
        () if is(TypeId::of::<bool>()) => "bool",
        () if is(TypeId::of::<f64>()) => "float",
        () if [TypeId::of::<u16>(), TypeId::of::<u64>(), TypeId::of::<usize>()]
            .into_iter()
            .any(is) =>
        {
            "int"
        }
        () => "str",
    };
    let choices = flag.get_possible_values();
    json!({
        "help": flag.get_help().map(ToString::to_string),
        "type": kind,
        "is_switch": matches!(flag.get_action(), ArgAction::SetTrue),
        "placeholder": flag.get_value_names().map(|names| names[0].as_str()),
        "choices": choices.iter().map(|choice| choice.get_name()).collect::<Vec<_>>(),
        "default": flag.get_default_values().first().and_then(|default| default.to_str()),
    })
}
