//! `cargo xtask chart`: the rows of `bench --json` as a bar chart.

use std::fmt::Write;
use std::io;

use anyhow::{Context, Result, ensure};

/// The axis runs from 2 to this power, to 2 to the next one.
const POWERS: [i32; 2] = [-5, 2];
const LABELS: f64 = 250.0;
const STEP: f64 = 66.0;
const LINE: f64 = 20.0;
const TOP: f64 = 52.0;

#[derive(serde::Deserialize)]
struct Row {
    name: String,
    peer: String,
    ours_ns: f64,
    peer_ns: f64,
}

pub(crate) fn run() -> Result<()> {
    print!("{}", chart(&io::read_to_string(io::stdin())?)?);
    Ok(())
}

/// Where a ratio lies on the logarithmic axis.
fn x(ratio: f64) -> f64 {
    let [low, high] = POWERS.map(f64::from);
    LABELS + 40.0 + (ratio.log2().clamp(low, high) - low) * STEP
}

fn chart(lines: &str) -> Result<String> {
    let rows = serde_json::Deserializer::from_str(lines).into_iter();
    let rows: Vec<Row> =
        rows.collect::<Result<_, _>>().context("the input is not from `bench --json`")?;
    ensure!(!rows.is_empty(), "there are no rows on standard input");
    let even = x(1.0);
    let bottom = TOP + LINE * rows.len() as f64;
    let width = x(f64::INFINITY) + 45.0;
    let height = bottom + 12.0;

    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12" fill="#222">
<rect width="{width}" height="{height}" fill="#fff"/>
<text x="12" y="22" font-size="14" font-weight="bold">Kelson's time over its peer's: left of 1 is faster</text>
"##
    );
    for power in POWERS[0]..=POWERS[1] {
        let at = x(2f64.powi(power));
        let times = 1 << power.abs();
        let label = if power < 0 { format!("1/{times}") } else { times.to_string() };
        let color = if power == 0 { "#222" } else { "#ddd" };
        writeln!(svg, r#"<path d="M{at} {TOP}V{bottom}" stroke="{color}"/>"#)?;
        writeln!(svg, r#"<text x="{at}" y="{}" text-anchor="middle">{label}</text>"#, TOP - 6.0)?;
    }
    for (index, row) in rows.iter().enumerate() {
        let ratio = row.ours_ns / row.peer_ns;
        ensure!(ratio > 0.0 && ratio.is_finite(), "`{}` has no usable times", row.name);
        let end = x(ratio).round();
        let top = TOP + LINE * index as f64 + 3.0;
        let (color, anchor, beside) =
            if ratio <= 1.0 { ("#2a7ab0", "end", -4.0) } else { ("#d9822b", "start", 4.0) };
        let label = format!("{} / {}", row.name, row.peer);
        let label = label.replace('&', "&amp;").replace('<', "&lt;");
        let base = top + 11.0;
        let figure = end + beside;
        writeln!(
            svg,
            r#"<text x="12" y="{base}">{label}</text>
<path d="M{even} {top}H{end}v14H{even}z" fill="{color}"/>
<text x="{figure}" y="{base}" text-anchor="{anchor}">{ratio:.2}</text>"#
        )?;
    }
    Ok(svg + "</svg>\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_runs_from_one_to_its_ratio() {
        let svg = chart(r#"{"name":"a<b","peer":"c","ours_ns":1,"peer_ns":4}"#).unwrap();
        assert!(svg.contains(&format!("M{} 55H{}v", x(1.0), x(1.0) - 2.0 * STEP)), "{svg}");
        assert!(svg.contains(">a&lt;b / c<") && svg.contains(">0.25<"), "{svg}");
    }

    #[test]
    fn other_input_is_refused() {
        for input in ["", "draw ash 1 2", r#"{"name":"a","peer":"b","ours_ns":1,"peer_ns":0}"#] {
            assert!(chart(input).is_err(), "{input}");
        }
    }
}
