//! A buffer's contents as a table of numbers, of which only the rows in view are read.
//!
//! It scrolls by whole rows and by itself, since egui's offsets are floats, which cannot tell the
//! rows of a large buffer apart.

use std::{ops::Range, time::Duration};

use egui::{Align2, ComboBox, DragValue, Rect, ScrollArea, Sense, TextStyle, Ui, Vec2, pos2, vec2};
use kelson_gfx::rhi::{Buffer, Error, Queue, inspect::Extent, vk::BufferUsageFlags as Usage};

use crate::{
    Engine,
    readback::{Contents, Reader},
    widgets::{empty, unbroken, well},
};

/// For mapped bytes that the GPU is writing.
const RETRY: Duration = Duration::from_millis(30);
const ROW: f32 = 18.0;
const BAR: f32 = 12.0;
const MOST_ROWS: u64 = 256;
const MOST_COLUMNS: u64 = 64;

#[derive(Clone, Copy, PartialEq)]
struct Element {
    name: &'static str,
    kind: Kind,
    bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Float,
    Unsigned,
    Signed,
    Hex,
}

const fn element(name: &'static str, kind: Kind, bytes: u64) -> Element {
    Element { name, kind, bytes }
}

const ELEMENTS: [Element; 14] = [
    element("f32", Kind::Float, 4),
    element("u32", Kind::Unsigned, 4),
    element("i32", Kind::Signed, 4),
    element("hex32", Kind::Hex, 4),
    element("f16", Kind::Float, 2),
    element("u16", Kind::Unsigned, 2),
    element("i16", Kind::Signed, 2),
    element("u8", Kind::Unsigned, 1),
    element("i8", Kind::Signed, 1),
    element("hex8", Kind::Hex, 1),
    element("f64", Kind::Float, 8),
    element("u64", Kind::Unsigned, 8),
    element("i64", Kind::Signed, 8),
    element("hex64", Kind::Hex, 8),
];

impl Element {
    /// What is left at the end of a buffer, and makes no whole element, is shown as bytes.
    fn text(self, bytes: &[u8]) -> String {
        if bytes.len() as u64 != self.bytes {
            return format!("{bytes:02x?}");
        }
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * self.bytes;
        match (self.kind, self.bytes) {
            (Kind::Float, 2) => format!("{:?}", half::f16::from_bits(bits as u16)),
            (Kind::Float, 4) => format!("{:?}", f32::from_bits(bits as u32)),
            (Kind::Float, _) => format!("{:?}", f64::from_bits(bits)),
            (Kind::Unsigned, _) => bits.to_string(),
            (Kind::Signed, _) => ((bits << unused).cast_signed() >> unused).to_string(),
            (Kind::Hex, _) => format!("{bits:00$x}", 2 * bytes.len()),
        }
    }
}

pub(super) struct BufferTable {
    element: Element,
    columns: u64,
    /// The byte at which row 0 starts.
    start: u64,
    /// The row at the top.
    first: u64,
    /// What the wheel has turned and is less than a row, in points.
    wheel: f32,
    /// The id of the buffer that the fields above are for.
    buffer: u64,
    /// The widest cell so far, in characters, so that columns do not shift while it scrolls.
    widest: usize,
    /// The rows that were read last, and the byte at which they start.
    known: Result<(u64, Vec<u8>), String>,
    reader: Reader<(u64, Range<u64>)>,
}

impl Default for BufferTable {
    fn default() -> Self {
        Self {
            element: ELEMENTS[0],
            columns: 4,
            start: 0,
            first: 0,
            wheel: 0.0,
            buffer: u64::MAX,
            widest: 0,
            known: Ok((0, Vec::new())),
            reader: Reader::new("rows in view", MOST_ROWS * MOST_COLUMNS * 8),
        }
    }
}

impl BufferTable {
    /// Fills the rest of `ui`.
    pub(super) fn show(&mut self, ui: &mut Ui, buffer: &Buffer, engine: &mut Engine) {
        if std::mem::replace(&mut self.buffer, buffer.id()) != buffer.id() {
            let of_words = Usage::INDEX_BUFFER | Usage::INDIRECT_BUFFER;
            let name = if buffer.usage().intersects(of_words) { "u32" } else { "f32" };
            self.element = ELEMENTS.into_iter().find(|it| it.name == name).unwrap_or(self.element);
            self.start = 0;
            self.first = 0;
            self.widest = 0;
            self.known = Ok((0, Vec::new()));
        }
        ui.horizontal_wrapped(|ui| self.controls(ui, buffer.size()));
        well(ui, |ui| {
            let area = ui.available_rect_before_wrap();
            let visible = ((area.height() / ROW) as u64).saturating_sub(1).clamp(1, MOST_ROWS);
            self.scroll(ui, area, self.rows(buffer.size()), visible);
            let from = self.start + self.first * self.stride();
            let bytes = from..buffer.size().min(from + visible * self.stride());
            self.read(buffer, bytes.clone(), engine);
            if let Err(error) = &self.known {
                return empty(ui, "No contents", error);
            }
            ui.set_max_width(area.width() - BAR);
            ScrollArea::horizontal().auto_shrink(false).show(ui, |ui| self.cells(ui, bytes));
        });
    }

    fn stride(&self) -> u64 {
        self.columns * self.element.bytes
    }

    fn rows(&self, size: u64) -> u64 {
        (size - self.start).div_ceil(self.stride())
    }

    fn controls(&mut self, ui: &mut Ui, size: u64) {
        let before = (self.element, self.stride());
        let types = ComboBox::from_id_salt("element").selected_text(self.element.name);
        types.width(60.0).height(400.0).show_ui(ui, |ui| {
            for element in ELEMENTS {
                ui.selectable_value(&mut self.element, element, element.name);
            }
        });
        let mut number = |name, value: &mut u64, range, help| {
            unbroken(ui, 110.0, |ui| {
                let value = DragValue::new(value).range(range).speed(0.1).prefix(name);
                ui.add(value.update_while_editing(false)).on_hover_text(help);
            });
        };
        number("Columns ", &mut self.columns, 1..=MOST_COLUMNS, "Elements in each row");
        number("From byte ", &mut self.start, 0..=size - 1, "Where row 0 starts");
        if before != (self.element, self.stride()) {
            // The same bytes stay on top.
            self.first = self.first * before.1 / self.stride();
            self.widest = 0;
        }
        let last = self.rows(size) - 1;
        number("Row ", &mut self.first, 0..=last, "The row at the top");
    }

    /// Follows the wheel and the scroll bar.
    fn scroll(&mut self, ui: &Ui, area: Rect, rows: u64, visible: u64) {
        let last = rows.saturating_sub(visible);
        if ui.rect_contains_pointer(area) {
            self.wheel -= ui.input(|input| input.smooth_scroll_delta.y);
            self.first = self.first.saturating_add_signed((self.wheel / ROW) as i64);
            self.wheel %= ROW;
        }
        self.first = self.first.min(last);
        if last == 0 {
            return;
        }
        let track = area.with_min_x(area.right() - BAR);
        let bar = ui.interact(track, ui.make_persistent_id("rows"), Sense::DRAG);
        let length = (track.height() * visible as f32 / rows as f32).max(28.0);
        let travel = (track.height() - length).max(1.0);
        if let Some(pointer) = bar.interact_pointer_pos() {
            let share = ((pointer.y - track.top() - length / 2.0) / travel).clamp(0.0, 1.0);
            self.first = (f64::from(share) * last as f64).round() as u64;
        }
        let top = track.top() + travel * (self.first as f64 / last as f64) as f32;
        let handle = Rect::from_min_size(pos2(track.left() + 4.0, top), vec2(BAR - 6.0, length));
        let strength = if bar.hovered() || bar.dragged() { 0.5 } else { 0.25 };
        ui.painter().rect_filled(handle, 3, ui.visuals().text_color().gamma_multiply(strength));
    }

    fn read(&mut self, buffer: &Buffer, bytes: Range<u64>, engine: &mut Engine) {
        // A copy on the GPU would keep the owner of a mapped buffer from writing it.
        match buffer.slice(bytes.clone()).read::<u8>() {
            Ok(mapped) => return self.known = Ok((bytes.start, mapped.to_vec())),
            Err(Error::InUse(_)) => return engine.ctx.request_repaint_after(RETRY),
            Err(_) => {}
        }
        // On the queue that has them, so that looking changes no owner.
        let owner = buffer.states().into_iter().find_map(|state| match state.extent {
            Extent::Bytes(part) if part.end > bytes.start => state.released_to.or(state.queue),
            _ => None,
        });
        let how = (Contents::Live, owner.unwrap_or(Queue::Graphics));
        self.reader.ask(&(buffer.id(), bytes.clone()), how, engine, |encoder, copy| {
            encoder.write_buffer(copy.slice(..bytes.end - bytes.start), buffer.slice(bytes.clone()))
        });
        if let Some(((id, read), answer)) = self.reader.answer()
            && *id == buffer.id()
        {
            let length = (read.end - read.start) as usize;
            self.known = answer.map(|all| (read.start, all[..length].into())).map_err(Into::into);
        }
    }

    /// A cell whose bytes are still on their way is empty.
    fn cell(&self, bytes: Range<u64>) -> Option<String> {
        let (start, known) = self.known.as_ref().ok()?;
        let within = bytes.start.checked_sub(*start)? as usize..(bytes.end - start) as usize;
        Some(self.element.text(known.get(within)?))
    }

    fn cells(&mut self, ui: &mut Ui, bytes: Range<u64>) {
        let size = self.element.bytes;
        let cells = bytes.clone().step_by(size as usize);
        let cells = Vec::from_iter(cells.map(|at| self.cell(at..bytes.end.min(at + size))));
        self.widest = cells.iter().flatten().map(String::len).fold(self.widest.max(3), usize::max);

        let font = TextStyle::Monospace.resolve(ui.style());
        let letter = ui.fonts_mut(|fonts| fonts.glyph_width(&font, '0'));
        let label = (bytes.end.to_string().len().max(4) + 2) as f32 * letter;
        let pitch = (self.widest + 2) as f32 * letter;
        let right_edge = |column: usize| match column {
            0 | 1 => (column + 1) as f32 * label,
            _ => 2.0 * label + (column - 1) as f32 * pitch,
        };
        let columns = self.columns as usize;
        let (_, rect) = ui.allocate_space(vec2(right_edge(columns + 1), ui.available_height()));
        let weak = ui.visuals().weak_text_color();
        let put = |row: usize, column: usize, text: &str| {
            let at = rect.min + Vec2::new(right_edge(column) - letter, (row as f32 + 0.5) * ROW);
            let color = if row == 0 || column < 2 { weak } else { ui.visuals().text_color() };
            if ui.clip_rect().expand(pitch).contains(at) {
                ui.painter().text(at, Align2::RIGHT_CENTER, text, font.clone(), color);
            }
        };
        put(0, 0, "Row");
        put(0, 1, "Byte");
        (0..columns).for_each(|column| put(0, column + 2, &format!("[{column}]")));
        ui.painter().hline(ui.clip_rect().x_range(), rect.top() + ROW, ui.visuals().window_stroke);
        for (row, cells) in cells.chunks(columns).enumerate() {
            put(row + 1, 0, &(self.first + row as u64).to_string());
            put(row + 1, 1, &(bytes.start + row as u64 * self.stride()).to_string());
            for (column, cell) in cells.iter().enumerate() {
                put(row + 1, column + 2, cell.as_deref().unwrap_or_default());
            }
        }
    }
}
