//! What a file says of an entity beyond what this program understands.
//!
//! Serde passes over a field that it does not know. So a component is written again as soon as it
//! is read, and what the file has besides that is what must be put back at a save.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Map, Value};

/// For a component's name: its value in the file, and what was understood of that.
pub(super) type Fields = BTreeMap<String, [Value; 2]>;

/// A component of the entities that have any such thing.
#[derive(Clone)]
pub(crate) struct Unknown {
    /// Those of no registered type, by name.
    pub(crate) components: Arc<Map<String, Value>>,
    /// Only for the components whose two values differ.
    pub(super) fields: Arc<Fields>,
}

impl Unknown {
    /// A component's present value, with all else that the file had in it.
    pub(super) fn restore(&self, name: &str, now: &Value) -> Option<Value> {
        let [in_file, understood] = self.fields.get(name)?;
        let mut whole = now.clone();
        merge(&mut whole, in_file, understood);
        Some(whole)
    }
}

fn merge(now: &mut Value, in_file: &Value, understood: &Value) {
    if now == understood {
        return now.clone_from(in_file);
    }
    match (now, in_file, understood) {
        (Value::Object(now), Value::Object(in_file), Value::Object(understood)) => {
            for (name, in_file) in in_file {
                match (now.get_mut(name), understood.get(name)) {
                    (Some(now), Some(understood)) => merge(now, in_file, understood),
                    (None, None) => _ = now.insert(name.clone(), in_file.clone()),
                    (Some(_), None) | (None, Some(_)) => {}
                }
            }
        }
        (Value::Array(now), Value::Array(in_file), Value::Array(understood))
            if in_file.len() == understood.len() =>
        {
            // Items are known by their place, so after an insertion or a removal only those before
            // it and those after it can be matched.
            let pairs = Vec::from_iter(in_file.iter().zip(understood));
            let same = |(now, (_, understood)): &(&Value, &(&Value, &Value))| now == understood;
            let head = match now.len() == pairs.len() {
                true => now.len(),
                false => now.iter().zip(&pairs).take_while(same).count(),
            };
            let (front, back) = now.split_at_mut(head);
            for (now, (in_file, understood)) in front.iter_mut().zip(&pairs) {
                merge(now, in_file, understood);
            }
            for (now, (in_file, understood)) in
                back.iter_mut().rev().zip(pairs[head..].iter().rev())
            {
                if now == *understood {
                    now.clone_from(in_file);
                }
            }
        }
        _ => {}
    }
}
