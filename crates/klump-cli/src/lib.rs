//! The `klump` command, as a library so that the Python package can offer it too.

#[cfg(target_os = "linux")]
mod allocator;
mod args;
mod commands;
mod console;
mod keywords;
mod method_flags;
mod methods;
mod outputs;
mod stream;

use std::ffi::OsString;
use std::io::ErrorKind;

use clap::{Arg, CommandFactory, FromArgMatches};
use klump_workflow::Error;

use args::{Cli, Command};
#[doc(hidden)]
pub use keywords::keywords;

/// Runs the command line in `args`, whose first item is the program's name, and returns the exit status:
/// 0 for success, 1 for bad input and 2 for bad usage.
///
/// It takes over the process's handling of Ctrl-C and SIGTERM, and ends the process on either. From
/// then on, klump's messages in this process name options as flags.
pub fn main(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    klump::use_flags();
    let parsed = command()
        .try_get_matches_from(args)
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(usage) => {
            let _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    let outcome = match cli.command {
        Command::Fit(args) => {
            commands::fit(args, matches.subcommand_matches("fit").unwrap_or(&matches))
        }
        Command::Predict(args) => commands::predict(args),
        Command::Stream(args) => stream::run(args),
        Command::Score(args) => commands::score(args),
        Command::Explain(args) => commands::explain(args),
        Command::Rename(args) => commands::rename(args),
        Command::Compare(args) => commands::compare(args),
        Command::Duplicates(args) => commands::duplicates(args),
        Command::Export(args) => commands::export(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command(), "klump", &mut script);
            console::print(&String::from_utf8_lossy(&script))
        }
        Command::Methods { name } => methods::show(name.as_deref()),
    };
    match outcome {
        Ok(()) => 0,
        // Whoever read the output has seen enough, as `head` does.
        Err(Error::Core(klump::Error::Io { source, .. }))
            if source.kind() == ErrorKind::BrokenPipe =>
        {
            0
        }
        Err(Error::Core(klump::Error::Cancelled)) => console::interrupt(),
        Err(error) => {
            console::tell("error", &error.to_string());
            1
        }
    }
}

fn command() -> clap::Command {
    let command = Cli::command().mut_subcommands(|command| command.mut_args(note_repeats));
    command.mut_subcommand("fit", method_flags::add)
}

/// Python shares the descriptions and takes a list for these, so only the help says how to give several.
fn note_repeats(flag: Arg) -> Arg {
    match flag.get_help().filter(|_| ["na", "views"].contains(&flag.get_id().as_str())) {
        Some(help) => flag.clone().help(format!("{help}; can be repeated")),
        None => flag,
    }
}
