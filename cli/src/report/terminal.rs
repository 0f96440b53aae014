//! Notes and progress on standard error, and text that is fit for a terminal.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Prints a line. Unlike `eprintln!`, it does not panic if standard error is closed.
pub fn print_stderr(line: impl Display) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

/// Shows a spinner until the result is dropped, if standard error is a terminal.
pub fn spinner(what: String) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})");
    let bar =
        ProgressBar::new_spinner().with_style(style.unwrap_or(ProgressStyle::default_spinner()));
    let bar = bar.with_message(what).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}

/// A number with its noun, such as "1 fault" or "2 faults".
pub fn plural(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Users' text on one line, with no character that a terminal or a CI's log would act on.
pub fn one_line(text: impl Display) -> String {
    let escape = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    text.to_string().chars().map(escape).collect()
}
