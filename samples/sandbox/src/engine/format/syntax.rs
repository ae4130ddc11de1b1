//! From a file's bytes to JSON, with errors that name the place and the cause.

use std::{collections::HashSet, fmt};

use anyhow::{Result, anyhow, bail, ensure};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

pub(super) fn parse(bytes: &[u8]) -> Result<Value> {
    let (text, encoding, is_lossy) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!text.contains('\0'), "it is not text in UTF-8, or in UTF-16 with a byte order mark");
    if is_lossy && let Some((before, _)) = text.split_once(char::REPLACEMENT_CHARACTER) {
        let line = before.matches('\n').count() + 1;
        bail!("line {line} has bytes that are not {}; convert it to UTF-8", encoding.name());
    }
    ensure!(!text.trim().is_empty(), "it is empty");
    let value = serde_json::from_str(&text).map_err(|error| {
        // "Expected value" alone does not tell that a comment or a NaN is the cause.
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let rest = line.get(error.column().saturating_sub(1)..).filter(|_| error.is_syntax());
        let place = rest.map(|rest| format!(", which has `{rest:.20}`")).unwrap_or_default();
        anyhow!("it is not valid JSON: {error}{place}")
    })?;
    serde_json::from_str::<UniqueFields>(&text)?;
    Ok(value)
}

/// Any JSON in which no object has a field twice. A bad merge can join two entities in that way, and
/// a [`Value`] would keep only the second.
struct UniqueFields;

impl<'de> Deserialize<'de> for UniqueFields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($visit:ident($($type:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $type)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for UniqueFields {
    type Value = Self;

    accept!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self, A::Error> {
        let mut names = HashSet::new();
        while let Some(name) = fields.next_key::<String>()? {
            if let Some(name) = names.replace(name) {
                return Err(de::Error::custom(format!("an object has {name:?} a second time")));
            }
            fields.next_value::<Self>()?;
        }
        Ok(self)
    }
}
