//! `tungsten timing`

mod figures;

use tungsten::Result;

use self::figures::Figure;
use crate::terminal::{self, Status};

/// Run programs whose cycle counts are published, and print those beside the simulator's
#[derive(clap::Args)]
pub struct Args {}

pub fn main(Args {}: Args) -> Result<Status> {
    let table = table(&figures::measure()?);
    terminal::answer(|out| out.write_all(table.as_bytes()))
}

/// The figures as a Markdown table.
fn table(figures: &[Figure]) -> String {
    let width = figures.iter().map(|figure| figure.what.chars().count()).max().unwrap_or(0);
    let row = |[what, arch, published, ours, error]: [&str; 5]| {
        format!("| {what:width$} | {arch:7} | {published:>9} | {ours:>5} | {error:>6} |\n")
    };
    let mut text = row(["Cycles of", "Machine", "Published", "Ours", "Error"]);
    text += &row([&"-".repeat(width), "-------", "--------:", "----:", "-----:"]);
    for Figure { what, arch, published, ours } in figures {
        let error = match *published {
            None => String::new(),
            Some(published) if published == *ours => "0".into(),
            Some(published) => format!("{:+.1}%", 100.0 * (*ours as f64 / published as f64 - 1.0)),
        };
        let published = published.map_or(String::new(), |cycles| cycles.to_string());
        text += &row([what, &arch.to_string(), &published, &ours.to_string(), &error]);
    }
    text
}
