//! Indenting and outdenting whole lines.

use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    In,
    Out,
}

/// One level of indentation, as the text has it.
pub(super) fn step(text: &str) -> &'static str {
    let spaces = |line: &str| line.bytes().take_while(|&byte| byte == b' ').count();
    if text.starts_with('\t') || text.contains("\n\t") {
        "\t"
    } else if text.lines().map(spaces).find(|&spaces| spaces > 1) == Some(2) {
        "  "
    } else {
        "    "
    }
}

/// Moves the lines that a selection touches by one level, and returns the same selection in the new
/// text. Both are in characters. A line of which only the very start is touched stays.
pub(super) fn shift(text: &mut String, selection: Range<usize>, to: Direction) -> Range<usize> {
    let step = step(text);
    let mut shifted = String::with_capacity(text.len());
    let mut moved = selection.clone();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let length = line.trim_end_matches('\n').chars().count();
        let is_touched = selection.start <= start + length
            && (start < selection.end || selection.is_empty() && start == selection.end);
        let (added, removed) = match to {
            _ if !is_touched || length == 0 => ("", 0),
            Direction::In => (step, 0),
            Direction::Out if line.starts_with('\t') => ("", 1),
            Direction::Out => {
                let most = if step == "\t" { 4 } else { step.len() };
                ("", line.bytes().take(most).take_while(|&byte| byte == b' ').count())
            }
        };
        shifted.extend([added, &line[removed..]]);
        for (old, new) in [(selection.start, &mut moved.start), (selection.end, &mut moved.end)] {
            if old > start {
                *new = *new + added.len() - removed.min(old - start);
            }
        }
        start += length + 1;
    }
    *text = shifted;
    moved
}
