//! How large a drawing is once its references are unfolded.
//!
//! Entities, `use`, markers, patterns, masks and filters all repeat what they name, and what they
//! name may repeat more. So a kilobyte can unfold into terabytes, or nest until the stack ends.
//! Each element is weighed once here, with all that it names.

use std::collections::HashMap;

use resvg::usvg::roxmltree::{Document, Node, NodeId};
use simplecss::{AttributeOperator, DeclarationTokenizer, PseudoClass, StyleSheet};

use super::{LONGEST_TEXT, too_large};
use crate::Result;

const DEEPEST: usize = 96;
const MOST_MEMORY: f64 = (1 << 30) as f64;
const MOST_TAGS_AND_ATTRIBUTES: usize = 2 << 20;
/// Each rule of a style sheet is tried on each element.
const MOST_MATCHES: f64 = 1e8;
/// What the parsers hold for an element, and for a byte of its attributes or text.
const ELEMENT: f64 = 1024.0;
const ATTRIBUTE_BYTE: f64 = 16.0;
const LETTER: f64 = 4096.0;

/// Bounds what the XML parser will hold.
pub(super) fn check_text(text: &str) -> Result<()> {
    // An entity's value is the first quoted text after its keyword.
    let values = text.match_indices("<!ENTITY").take(1025).filter_map(|(at, _)| {
        let rest = &text[at..];
        let start = rest.find(['"', '\''])?;
        rest[start + 1..].split(&rest[start..=start]).next()
    });
    let values: Vec<&str> = values.collect();
    // The parser lets a reference stand for 255 others.
    let nested = if values.iter().any(|value| value.contains('&')) { 256 } else { 1 };
    let references = text.matches('&').count().saturating_mul(nested);
    let unfolded = |measure: fn(&str) -> usize| {
        let largest = values.iter().map(|value| measure(value)).max().unwrap_or(0);
        references.saturating_mul(largest).saturating_add(measure(text))
    };
    if values.len() > 1024 || unfolded(str::len) as u64 > 3 * LONGEST_TEXT {
        return Err(too_large("whose entities unfold to too much text"));
    }
    if unfolded(|text| text.matches(['<', '=']).count()) > MOST_TAGS_AND_ATTRIBUTES {
        return Err(too_large("with over two million tags and attributes"));
    }
    Ok(())
}

/// An element with all that it holds and names. These are floats so that they cannot overflow.
#[derive(Clone, Copy, Default)]
struct Weight {
    elements: f64,
    /// No fewer than its paths have.
    vertices: f64,
    memory: f64,
    depth: usize,
}

struct Weigher<'a, 'input> {
    /// Renderers differ on which of several elements with one id is meant, so all count.
    by_id: HashMap<&'a str, Vec<Node<'a, 'input>>>,
    sheet: StyleSheet<'a>,
    /// `None` while the element is being weighed.
    known: HashMap<NodeId, Option<Weight>>,
}

/// What the trees of the drawing will hold at most.
pub(super) fn tree_memory(document: &Document) -> Result<u64> {
    let mut weigher =
        Weigher { by_id: HashMap::new(), sheet: StyleSheet::new(), known: HashMap::new() };
    let mut elements = 0.0;
    for node in document.descendants().filter(Node::is_element) {
        elements += 1.0;
        if let Some(id) = node.attribute("id") {
            weigher.by_id.entry(id).or_default().push(node);
        }
        if node.has_tag_name("style") {
            // A rule with many selectors is copied for each.
            let text = node.text().unwrap_or_default();
            let copies =
                |rule: &str| (rule.matches(',').count() * rule.matches(':').count()) as f64;
            if text.split('}').map(copies).sum::<f64>() > 1e6 {
                return Err(too_large("with too many style rules"));
            }
            weigher.sheet.parse_more(text);
        }
    }
    let rules = weigher.sheet.rules.len() as f64;
    if rules * elements > MOST_MATCHES {
        return Err(too_large("with too many style rules"));
    }
    weigher.sheet.rules.retain(|rule| {
        rule.declarations.iter().any(|it| it.value.contains('#') && it.value.contains("url("))
    });
    let weight = weigher.weigh(document.root_element(), 0)?;
    if weight.memory > MOST_MEMORY || rules * weight.elements > MOST_MATCHES {
        return Err(too_large("that unfolds to over 1 GiB"));
    }
    Ok(weight.memory as u64)
}

impl<'a, 'input> Weigher<'a, 'input> {
    /// `above` is how many elements lead to this one.
    fn weigh(&mut self, node: Node<'a, 'input>, above: usize) -> Result<Weight> {
        let too_deep = || too_large("that is nested over 96 deep, or that contains itself");
        let weight = match self.known.get(&node.id()) {
            Some(known) => known.ok_or_else(too_deep)?,
            None if above > DEEPEST => return Err(too_deep()),
            None => {
                self.known.insert(node.id(), None);
                let weight = self.weigh_anew(node, above)?;
                self.known.insert(node.id(), Some(weight));
                weight
            }
        };
        if above + weight.depth > DEEPEST { Err(too_deep()) } else { Ok(weight) }
    }

    fn weigh_anew(&mut self, node: Node<'a, 'input>, above: usize) -> Result<Weight> {
        let mut weight = Weight { elements: 1.0, vertices: 8.0, memory: ELEMENT, depth: 1 };
        for attribute in node.attributes() {
            let len = attribute.value().len() as f64;
            // An embedded picture is only turned back into bytes.
            weight.memory +=
                128.0 + len * if attribute.name() == "href" { 2.0 } else { ATTRIBUTE_BYTE };
            if matches!(attribute.name(), "d" | "points") {
                weight.vertices += len / 2.0;
            }
        }
        let is_lettered = matches!(node.tag_name().name(), "text" | "tspan" | "textPath" | "a");
        for child in node.children() {
            if child.is_element() {
                weight.add(self.weigh(child, above + 1)?, 1.0);
            } else {
                let len = child.text().map_or(0, |text| text.trim().len()) as f64;
                weight.memory += len * if is_lettered { LETTER } else { ATTRIBUTE_BYTE };
            }
        }

        let link = node.attributes().filter(|it| it.name() == "href" && !node.has_tag_name("a"));
        for id in link.filter_map(|it| it.value().trim().strip_prefix('#')) {
            for target in self.by_id.get(id).cloned().unwrap_or_default() {
                weight.add(self.weigh(target, above + 1)?, 1.0);
                if node.has_tag_name("tref") {
                    let letters = target.descendants().filter_map(|it| it.text()).map(str::len);
                    weight.memory += LETTER * letters.sum::<usize>() as f64;
                }
            }
        }
        // These are inherited by all of the above.
        let content = weight;
        for (property, id) in self.urls(node) {
            for target in self.by_id.get(id).cloned().unwrap_or_default() {
                let named = self.weigh(target, above + 1)?;
                match property {
                    "marker" | "marker-mid" => weight.add(named, content.vertices),
                    "marker-start" | "marker-end" => weight.add(named, content.elements),
                    // Each shape gets its own elements of a pattern, which share their data.
                    "fill" | "stroke" => {
                        weight.add(named, 1.0);
                        weight.memory += ELEMENT * named.elements * (content.elements - 1.0);
                    }
                    _ => weight.add(named, 1.0),
                }
            }
        }
        Ok(weight)
    }

    /// Each property of the element that names another, with the id.
    fn urls(&self, node: Node<'a, 'input>) -> Vec<(&'a str, &'a str)> {
        let attributes =
            node.attributes().filter(|it| !matches!(it.name(), "style" | "href" | "d"));
        let style = DeclarationTokenizer::from(node.attribute("style").unwrap_or_default());
        let rules = self.sheet.rules.iter().filter(|rule| rule.selector.matches(&Element(node)));
        let declarations = style.chain(rules.flat_map(|rule| rule.declarations.iter().copied()));
        let properties = attributes.map(|it| (it.name(), it.value()));
        let properties = properties.chain(declarations.map(|it| (it.name, it.value)));
        let ids = |(name, value): (&'a str, &'a str)| {
            value.split("url(").skip(1).filter_map(move |url| {
                let id = url.split_once('#')?.1.split([')', '"', '\'']).next()?;
                Some((name, id.trim()))
            })
        };
        properties.flat_map(ids).collect()
    }
}

impl Weight {
    fn add(&mut self, part: Self, times: f64) {
        self.elements += times * part.elements;
        self.vertices += times * part.vertices;
        self.memory += times * part.memory;
        self.depth = self.depth.max(part.depth + 1);
    }
}

struct Element<'a, 'input>(Node<'a, 'input>);

impl simplecss::Element for Element<'_, '_> {
    fn parent_element(&self) -> Option<Self> {
        self.0.parent_element().map(Self)
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.0.prev_sibling_element().map(Self)
    }

    fn has_local_name(&self, name: &str) -> bool {
        self.0.tag_name().name() == name
    }

    fn attribute_matches(&self, name: &str, operator: AttributeOperator<'_>) -> bool {
        self.0.attribute(name).is_some_and(|value| operator.matches(value))
    }

    fn pseudo_class_matches(&self, class: PseudoClass<'_>) -> bool {
        class == PseudoClass::FirstChild && self.0.prev_sibling_element().is_none()
    }
}
