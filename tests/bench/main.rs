//! `make bench`: the release builds against the lab. `docs/performance.md` has the method.
//!
//! It prints a table, and writes the same figures as JSON and as a plot. A missed target is a
//! figure like any other; only a program that does not do its job stops the run.

#![allow(clippy::unwrap_used, reason = "a panic is how a run fails")]

mod admission;
mod bounds;
mod check;
mod figures;
mod fleet;
mod floor;
mod load;
mod machine;
mod machine_floor;
mod pace;
mod plot;
mod programs;
mod reconciler;
mod seed;

use std::process::ExitCode;

use figures::Row;
use openstack_sync_tests::repository;

type Part = fn() -> Vec<Row>;

/// `memory` is last, because it leaves 10,000 runbooks in the lab.
const PARTS: [(&str, Part); 9] = [
    ("check", check::measure),
    ("bounds", bounds::measure),
    ("secrets", reconciler::measure_secrets),
    ("admission", admission::measure),
    ("first-sync", reconciler::measure_first_sync),
    ("sync", reconciler::measure_sync),
    ("pace", pace::measure),
    ("fleet", fleet::measure),
    ("memory", reconciler::measure_memory),
];

fn main() -> ExitCode {
    let chosen: Vec<_> = std::env::args().skip(1).collect();
    if let Some(odd) = chosen.iter().find(|name| PARTS.iter().all(|(part, _)| part != name)) {
        eprintln!("{odd:?} is no part; give any of {}", PARTS.map(|(part, _)| part).join(", "));
        return ExitCode::from(2);
    }
    let mut rows = Vec::new();
    for (name, measure) in PARTS {
        if chosen.is_empty() || chosen.iter().any(|it| it == name) {
            eprintln!("bench: measuring {name}");
            let before = machine::Ticks::now();
            let measured = measure();
            eprint!("{}", figures::table(&measured));
            rows.extend(measured);
            eprintln!("bench: a hypervisor withheld {:.1}% of that time", before.stolen_since());
        }
    }

    print!("{}", figures::table(&rows));
    let directory = repository("target/bench");
    std::fs::create_dir_all(&directory).unwrap();
    std::fs::write(directory.join("figures.json"), format!("{:#}\n", figures::json(&rows)))
        .unwrap();
    plot::draw(&rows, &directory.join("performance.svg")).unwrap();
    eprintln!("bench: the JSON and the plot are in target/bench");
    ExitCode::SUCCESS
}
