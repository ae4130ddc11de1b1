//! Photoshop files.

use super::*;

#[derive(Clone, Copy)]
pub(super) struct Psd<'a> {
    pub(super) size: [u32; 2],
    pub(super) mode: u16,
    pub(super) bits: u16,
    /// Negative if the merged picture has transparency.
    pub(super) layers: i16,
    pub(super) packed: bool,
    pub(super) large: bool,
    pub(super) palette: &'a [u8],
    pub(super) resource: (u16, &'a [u8]),
}

impl Psd<'_> {
    pub(super) const RGB: Self = Self {
        size: [1, 1],
        mode: 3,
        bits: 8,
        layers: 0,
        packed: false,
        large: false,
        palette: &[],
        resource: (1000, &[7]),
    };

    pub(super) fn write(self, channels: &[&[u8]]) -> Vec<u8> {
        let number = |value: usize, len: usize| (value as u64).to_be_bytes()[8 - len..].to_vec();
        let section = |body: &[u8], len| [&number(body.len(), len), body].concat();
        let wide = if self.large { 8 } else { 4 };
        let [width, height] = self.size.map(|side| side as usize);
        let (id, data) = self.resource;
        let resource = [
            b"8BIM",
            &id.to_be_bytes()[..],
            b"\x02ab\0",
            &section(data, 4),
            &vec![0; data.len() % 2],
        ]
        .concat();
        let count = section(&[&self.layers.to_be_bytes()[..], &[0; 2]].concat(), wide);
        let layers = match (self.layers, self.bits) {
            (0, _) => Vec::new(),
            (_, 8) => count,
            _ => [&vec![0; wide + 4][..], b"8BIMPatt\0\0\0\x01x\0\0\08BIMLr16", &count].concat(),
        };
        let rows = channels.iter().flat_map(|channel| channel.chunks(channel.len() / height));
        let pack = |row: &[u8]| -> Vec<u8> {
            let run = |run: &[u8]| [(1 - run.len() as i8).cast_unsigned(), run[0]];
            row.chunk_by(|a, b| a == b).flat_map(|it| it.chunks(100)).flat_map(run).collect()
        };
        let rows: Vec<_> =
            rows.map(|row| if self.packed { pack(row) } else { row.to_vec() }).collect();
        let lengths =
            rows.iter().filter(|_| self.packed).flat_map(|row| number(row.len(), wide / 2));
        [
            b"8BPS".to_vec(),
            number(wide / 4, 2),
            number(channels.len(), 8),
            number(height, 4),
            number(width, 4),
            number(self.bits.into(), 2),
            number(self.mode.into(), 2),
            section(self.palette, 4),
            section(&resource, 4),
            section(&layers, wide),
            number(self.packed.into(), 2),
            lengths.collect(),
            rows.concat(),
        ]
        .concat()
    }
}

#[test]
fn every_mode_shows_packed_or_not_and_in_the_large_format() {
    let palette: Vec<u8> = (0..768).map(|n| (n / 256 * 50 + n % 256) as u8).collect();
    let half = 0.5f32.to_be_bytes();
    let p3 = moxcms::ColorProfile::new_display_p3().encode().unwrap();
    let rgb = Psd::RGB;
    let cases: [(_, &[&[u8]], _); _] = [
        (rgb, &[&[1], &[2], &[3]], [1, 2, 3, 255]),
        // Saved selections are no transparency.
        (Psd { layers: 2, ..rgb }, &[&[1], &[2], &[3], &[0], &[9]], [1, 2, 3, 255]),
        // Transparency was laid over white.
        (Psd { layers: -2, ..rgb }, &[&[255], &[224], &[204], &[51]], [255, 100, 0, 51]),
        (
            Psd { layers: -1, bits: 16, mode: 1, ..rgb },
            &[&[224, 224], &[51, 51]],
            [100, 100, 100, 51],
        ),
        (Psd { bits: 16, ..rgb }, &[&[10, 0], &[20, 0], &[30, 0]], [10, 20, 30, 255]),
        (Psd { bits: 32, mode: 1, ..rgb }, &[&half], [188, 188, 188, 255]),
        (Psd { bits: 1, mode: 0, ..rgb }, &[&[0x80]], [0, 0, 0, 255]),
        (Psd { mode: 2, palette: &palette, ..rgb }, &[&[7]], [7, 57, 107, 255]),
        (Psd { mode: 2, palette: &palette, resource: (1047, &[0, 7]), ..rgb }, &[&[7]], [0; 4]),
        (Psd { mode: 4, ..rgb }, &[&[0], &[255], &[255], &[255]], [0, 255, 255, 255]),
        (Psd { resource: (1039, &p3), ..rgb }, &[&[200], &[100], &[50]], [215, 93, 31, 255]),
    ];
    for (index, (psd, channels, expected)) in cases.into_iter().enumerate() {
        for (packed, large) in [(false, false), (true, false), (true, true)] {
            let got = thumbnail(&Psd { packed, large, ..psd }.write(channels), 1).into_pixels();
            assert!(got.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 1), "{index}: {got:?}");
        }
    }
}

#[test]
fn rows_come_in_order_across_bands() {
    let ramp: Vec<u8> = (0..100).collect();
    let file = Psd { size: [1, 100], mode: 1, packed: true, ..Psd::RGB }.write(&[&ramp]);
    assert!(thumbnail(&file, 100).pixels().iter().step_by(4).eq(&ramp));
}

#[test]
fn a_file_without_its_merged_picture_says_how_to_get_one() {
    let psd = Psd { mode: 1, layers: 3, resource: (1057, &[0, 0, 0, 1, 0]), ..Psd::RGB };
    let error = ImageFile::from_bytes(psd.write(&[&[255]])).unwrap_err();
    assert!(error.to_string().contains("Maximize Compatibility"), "{error}");
}
