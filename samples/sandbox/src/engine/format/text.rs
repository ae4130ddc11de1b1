//! JSON laid out for people and for diffs: a line for each field, and a vector on one line.
//!
//! serde_json's own pretty form gives each number a line, and cannot put an entity's id first.

use serde_json::Value;

/// These fields come before the others, which are in the order of their names.
const FIRST: [&str; 4] = ["version", "id", "Name", "parent"];

pub(super) fn print(value: &Value) -> String {
    let mut text = String::new();
    add(value, 0, &mut text);
    text + "\n"
}

fn add(value: &Value, depth: usize, text: &mut String) {
    let (brackets, items) = match value {
        Value::Array(items) => (['[', ']'], Vec::from_iter(items.iter().map(|item| (None, item)))),
        Value::Object(fields) => {
            let mut fields = Vec::from_iter(fields.iter().map(|(name, it)| (Some(&**name), it)));
            fields.sort_by_key(|&(name, _)| {
                let rank = FIRST.iter().position(|&first| Some(first) == name);
                (rank.unwrap_or(FIRST.len()), name == Some("entities"), name)
            });
            (['{', '}'], fields)
        }
        _ => return text.push_str(&value.to_string()),
    };
    let is_flat = items.iter().all(|(_, item)| !item.is_array() && !item.is_object());
    let is_one_line = is_flat && (value.is_array() || items.len() <= 1);
    let new_line = |depth: usize, text: &mut String| {
        text.push('\n');
        text.extend(std::iter::repeat_n("  ", depth));
    };
    text.push(brackets[0]);
    for (place, (name, item)) in items.into_iter().enumerate() {
        if place > 0 {
            text.push_str(if is_one_line { ", " } else { "," });
        }
        if !is_one_line {
            new_line(depth + 1, text);
        }
        if let Some(name) = name {
            text.push_str(&format!("{}: ", Value::from(name)));
        }
        add(item, depth + 1, text);
    }
    if !is_one_line {
        new_line(depth, text);
    }
    text.push(brackets[1]);
}
