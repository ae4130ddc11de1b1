use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

use super::*;

/// A file of any layout. Where chroma is subsampled the picture has one hue, so that it does not
/// matter how a decoder spreads it.
fn any_file(rng: &mut fastrand::Rng, size: [u16; 2]) -> Vec<u8> {
    let (color, channels) = [
        (ColorType::Luma, 1),
        (ColorType::Ycbcr, 3),
        (ColorType::Ycbcr, 3),
        (ColorType::Cmyk, 4),
        (ColorType::CmykAsYcck, 4),
    ][rng.usize(..5)];
    use SamplingFactor::{F_1_1, F_1_2, F_2_1, F_2_2, F_4_1};
    let sampling =
        if channels == 3 { [F_1_1, F_2_1, F_1_2, F_2_2, F_4_1][rng.usize(..5)] } else { F_1_1 };
    let noise = 1 << rng.u32(..8);
    let phase = rng.usize(..99);
    let pixels: Vec<u8> = (0..usize::from(size[0]) * usize::from(size[1]) * channels)
        .map(|n| match (n / channels % usize::from(size[0]), n % channels) {
            (_, c @ 1..) if sampling != F_1_1 => 100 + 20 * c as u8,
            (x, c) => ((x + n / 900 + phase * c) % 127) as u8 + rng.u8(..noise),
        })
        .collect();
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, rng.u8(5..=100));
    encoder.set_sampling_factor(sampling);
    encoder.set_progressive(rng.bool());
    // With restarts, the encoder counts its statistics wrongly.
    match rng.u8(..3) {
        0 => encoder.set_optimized_huffman_tables(true),
        1 => encoder.set_restart_interval(rng.u16(1..40)),
        _ => {}
    }
    encoder.encode(&pixels, size[0], size[1], color).unwrap();
    file
}

fn means(file: &[u8], cell: u32) -> Result<(Frame, Vec<u8>)> {
    let mut input = Input::memory(file);
    let (frame, ..) = markers::read_header(&mut input)?;
    Limits { pixels: 1 << 22, ..Limits::default() }
        .check_extent([frame.size[0], frame.size[1], 1], 1)?;
    input.rewind()?;
    let mut pixels = Vec::new();
    let cell = if frame.progressive && cell > 1 { 8 } else { cell };
    means::decode(&mut input, &frame, cell, &mut |row| pixels.extend(&*row))?;
    Ok((frame, pixels))
}

/// By an unrelated decoder, with CMYK as `Rows` takes it.
fn reference(file: &[u8], frame: &Frame, cell: u32) -> Vec<u8> {
    let mut decoder = jpeg_decoder::Decoder::new(file);
    let [width, height] = frame.size.map(|side| side.div_ceil(cell) as u16);
    if cell > 1 {
        decoder.scale(width, height).unwrap();
    }
    let mut pixels = decoder.decode().unwrap();
    if frame.components.len() == 4 {
        let stored = pixels.iter_mut().enumerate().filter(|(n, _)| !frame.ycbcr || n % 4 == 3);
        stored.for_each(|(_, value)| *value = !*value);
    }
    pixels
}

#[test]
fn block_means_equal_another_decoders_eighth() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        // Some files outgrow the stream's buffer.
        let longest = if seed % 30 == 0 { 900 } else { 130 };
        let size = [rng.u16(9..longest), rng.u16(9..longest)];
        let file = any_file(&mut rng, size);
        let (frame, got) = means(&file, 8).unwrap_or_else(|cause| panic!("seed {seed}: {cause}"));
        let expected = reference(&file, &frame, 8);
        assert_eq!(got.len(), expected.len(), "seed {seed}");
        // The other decoder rounds each component down, and colour conversion adds those up.
        let worst = got.iter().zip(expected).map(|(a, b)| a.abs_diff(b)).max().unwrap();
        assert!(worst <= 3, "seed {seed}: off by {worst}");
    }
}

#[test]
fn finer_means_equal_those_of_a_full_decode_of_smooth_waves() {
    for seed in 0..100 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let [width, height] = [(); 2].map(|()| 4 * rng.usize(3..30));
        let [across, down] = [(); 2].map(|()| 0.05 + 0.2 * rng.f32());
        let wave =
            |x: usize, y: usize| 128.0 + 90.0 * (x as f32 * across).sin() * (y as f32 * down).cos();
        let pixels: Vec<u8> = (0..width * height)
            .flat_map(|n| [wave(n % width, n / width) as u8, 120, 140])
            .collect();
        let mut file = Vec::new();
        let mut encoder = Encoder::new(&mut file, rng.u8(85..=100));
        encoder.set_sampling_factor(if rng.bool() {
            SamplingFactor::F_2_2
        } else {
            SamplingFactor::F_1_1
        });
        encoder.encode(&pixels, width as u16, height as u16, ColorType::Ycbcr).unwrap();
        let full = jpeg_decoder::Decoder::new(&file[..]).decode().unwrap();
        for cell in [2, 4] {
            let got = means(&file, cell as u32).unwrap().1;
            assert_eq!(got.len() * cell * cell, full.len());
            for (n, &got) in got.iter().enumerate() {
                let corner = (n / 3 / (width / cell) * width + n / 3 % (width / cell)) * cell;
                let square = (0..cell * cell)
                    .map(|p| full[3 * (corner + p / cell * width + p % cell) + n % 3]);
                let mean = square.map(f32::from).sum::<f32>() / (cell * cell) as f32;
                assert!((f32::from(got) - mean).abs() < 4.0, "seed {seed}: {got} is not {mean}");
            }
        }
    }
}

#[test]
fn damage_gives_an_error_or_a_whole_picture() {
    let mut refused = 0;
    for seed in 0..3000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut file = any_file(&mut rng, [24, 17]);
        for _ in 0..3 {
            let at = rng.usize(..file.len());
            file[at] = rng.u8(..);
        }
        let cell = 1 << rng.u32(..4);
        match means(&file, cell) {
            Ok((frame, pixels)) => {
                let cell = if frame.progressive && cell > 1 { 8 } else { cell };
                let cells = area(frame.size.map(|side| side.div_ceil(cell))) as usize;
                assert_eq!(pixels.len(), cells * frame.components.len(), "seed {seed}");
            }
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 300);
}

/// Two grey blocks whose DC coefficients, 5 and 7, come in two scans, with junk for AC between.
fn successive(quantiser: u8) -> Vec<u8> {
    let segment = |marker, body: &[u8]| [&[0xff, marker, 0, body.len() as u8 + 2], body].concat();
    let scan = |first, bits| segment(0xda, &[1, 1, 0, first, first, bits]);
    [
        vec![0xff, 0xd8],
        segment(0xdb, &[&[0][..], &[quantiser; 64]].concat()),
        segment(0xc2, &[8, 0, 8, 0, 16, 1, 1, 0x11, 0]),
        // The codes 00 and 01, for differences of one bit and of two.
        segment(0xc4, &[&[0, 0, 2][..], &[0; 14], &[1, 2]].concat()),
        [scan(0, 0x01), vec![0b0110_0011]].concat(),
        [scan(1, 0x00), vec![0xff, 0, 0x12]].concat(),
        [scan(0, 0x10), vec![0b1111_1110]].concat(),
        vec![0xff, 0xd9],
    ]
    .concat()
}

#[test]
fn refining_scans_are_read_only_when_the_first_is_too_coarse() {
    assert_eq!(means(&successive(80), 8).unwrap().1, [128 + 50, 128 + 70]);
    // Half a step stands in for the bit that is not read: 4.5 and 6.5.
    assert_eq!(means(&successive(16), 8).unwrap().1, [128 + 9, 128 + 13]);
}

fn thumbnail(file: &[u8], size: u32) -> Vec<u8> {
    let file = crate::ImageFile::from_bytes(file.to_vec()).unwrap();
    file.thumbnail(size, crate::ColorSpace::Srgb).unwrap().into_pixels()
}

#[test]
fn the_general_decoder_equals_another_on_every_layout() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let size = [rng.u16(1..130), rng.u16(1..130)];
        let file = any_file(&mut rng, size);
        let (frame, ..) = markers::read_header(&mut Input::memory(&file)).unwrap();
        let channels = frame.components.len();
        let full = reference(&file, &frame, 1);
        // YCCK is averaged before its colours are clipped, and the reference after.
        let cell = if channels == 4 && frame.ycbcr { 1 } else { 1 << rng.u32(..4) };
        let raster = Raster { size: frame.size, cell, layout: frame.layout() };

        /// Takes four channels as they are.
        struct Collect(Vec<u8>);
        impl Sink for Collect {
            fn begin(&mut self, _: Raster) -> Result<()> {
                Ok(())
            }
            fn row(&mut self, row: &[u8]) {
                self.0.extend(row);
            }
            fn lend(&mut self) -> Option<&mut [u8]> {
                None
            }
        }
        let mut got = Collect(Vec::new());
        let mut rows = Rows { sink: &mut got, inks: None, ycck: false, rgb: Vec::new() };
        general::decode(&file, &frame, raster, &mut rows).unwrap();

        let [across, down] = raster.cells();
        assert_eq!(got.0.len(), across * down * channels, "seed {seed}");
        let [width, height] = size.map(usize::from);
        let span = |at: usize, end: usize| at * cell as usize..end.min((at + 1) * cell as usize);
        for (n, &got) in got.0.iter().enumerate() {
            let columns = span(n / channels % across, width);
            let lines = span(n / channels / across, height);
            let count = columns.len() * lines.len();
            let square = lines.flat_map(|y| columns.clone().map(move |x| y * width + x));
            let sum: f32 = square.map(|at| f32::from(full[at * channels + n % channels])).sum();
            let mean = sum / count as f32;
            assert!((f32::from(got) - mean).abs() < 5.0, "seed {seed}: {got} is not {mean}");
        }
    }
}

#[test]
fn each_decoder_forgives_what_real_files_get_wrong() {
    let pixels = Vec::from_iter((0..128 * 128).flat_map(|n| [n as u8 % 128, (n / 128) as u8, 90]));
    let mut clean = Vec::new();
    let mut encoder = Encoder::new(&mut clean, 90);
    encoder.set_sampling_factor(SamplingFactor::F_2_2);
    encoder.encode(&pixels, 128, 128, ColorType::Rgb).unwrap();
    let find = |marker: u8| clean.windows(2).position(|pair| pair == [0xff, marker]).unwrap();
    let edit = |range: std::ops::Range<usize>, bytes: &[u8]| {
        [&clean[..range.start], bytes, &clean[range.end..]].concat()
    };
    let tables = find(markers::HUFFMAN_TABLES);
    let scan = find(markers::START_OF_SCAN);
    let end = clean.len() - 2;
    let mut motion = edit(tables..scan, &[]);
    motion[6..10].copy_from_slice(b"AVI1");
    let files = [
        ("stray bytes in the header", edit(tables..tables, &[0, 1, 2])),
        ("stray bytes before the end", edit(end..end, &[7; 40])),
        ("an unknown version of JFIF", edit(11..12, &[3])),
        ("no Huffman tables", motion),
        ("a scan that ends early", edit(end - 30..end, &[])),
    ];
    for (quirk, file) in files {
        for size in [8, 16, 32, 128] {
            let [got, expected] = [&file, &clean].map(|file| thumbnail(file, size));
            let top = expected.len() * 3 / 4;
            let worst = got[..top].iter().zip(expected).map(|(a, b)| a.abs_diff(b)).max().unwrap();
            assert!(worst <= 8, "{quirk}, at {size}: off by {worst}");
        }
    }
}

#[test]
fn three_blocks_across_load_at_every_size() {
    // Written by libjpeg-turbo's cjpeg with `-sample 3x1 -restart 5B`, the second progressively.
    for file in [&include_bytes!("three.jpg")[..], include_bytes!("three-progressive.jpg")] {
        let expected = jpeg_decoder::Decoder::new(file).decode().unwrap();
        let got = means(file, 1).unwrap().1;
        assert_eq!(got.len(), expected.len());
        assert!(got.iter().zip(&expected).all(|(a, b)| a.abs_diff(*b) <= 3));
        for size in [2, 4, 8, 64] {
            assert_eq!(thumbnail(file, size).len() as u32, size * size / 2 * 4);
        }
    }
}
