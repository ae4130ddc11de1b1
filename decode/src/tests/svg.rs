//! SVG, and what it must not do.

use super::memory::peak;
use super::*;
use crate::Cause;

fn svg(body: &str) -> String {
    format!("<svg xmlns='http://www.w3.org/2000/svg' width='64' height='64'>{body}</svg>")
}

fn shown(body: &str) -> Vec<u8> {
    thumbnail(svg(body).as_bytes(), 1).into_pixels()
}

fn data_url(bytes: &[u8]) -> String {
    bytes.iter().fold("data:image/png,".to_owned(), |url, byte| url + &format!("%{byte:02x}"))
}

#[test]
fn it_is_drawn_with_straight_alpha_and_the_pictures_that_it_embeds() {
    assert_eq!(shown("<rect width='64' height='64' fill='#f00' opacity='.2'/>"), [255, 0, 0, 51]);
    let url = data_url(&files::png([4, 4], |_, _| [0, 255, 0, 255]));
    assert_eq!(shown(&format!("<image width='64' height='64' href='{url}'/>")), [0, 255, 0, 255]);
}

#[test]
fn it_may_be_gzipped_and_may_claim_any_size() {
    use std::io::Write;
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a.svgz");
    let mut file = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    file.write_all(b"<svg viewBox='0 0 2e6 1e6' xmlns='http://www.w3.org/2000/svg'/>").unwrap();
    std::fs::write(&path, file.finish().unwrap()).unwrap();
    let got = ImageFile::open(path).unwrap().thumbnail(8, ColorSpace::Srgb).unwrap();
    assert_eq!((got.size(), got.source_size()), ([8, 4], [4096, 2048]));
}

#[test]
fn it_reads_no_other_file() {
    let dir = tempfile::tempdir().unwrap();
    let other = dir.path().join("other.png");
    std::fs::write(&other, files::png([4, 4], |_, _| [255; 4])).unwrap();
    let image = format!("<image width='64' height='64' href='{}'/>", other.display());
    assert_eq!(shown(&image), [0; 4]);
    assert_eq!(
        shown(&image.replace(&other.display().to_string(), &data_url(svg(&image).as_bytes()))),
        [0; 4]
    );
    let filter = format!("<filter id='f'><feImage href='{}'/></filter>", other.display());
    assert_eq!(shown(&(filter + "<rect width='64' height='64' filter='url(#f)'/>")), [0; 4]);
}

/// Elements that each name the one before, and a shape that names the last.
fn chain(count: u32, link: impl Fn(u32, u32) -> String, last: &str) -> String {
    let links: String = (1..=count).map(|n| link(n, n - 1)).collect();
    svg(&format!("<defs>{links}</defs>{}", last.replace("LAST", &format!("#n{count}"))))
}

#[test]
fn what_would_take_too_much_is_refused_in_little_memory() {
    let square = "width='64' height='64'";
    let long_path = format!("M0 0{}", " 1 1".repeat(20_000));
    let mut huge_png = Vec::new();
    ::png::Encoder::new(&mut huge_png, 60_000, 60_000).write_header().unwrap();
    let drawings = [
        format!(
            "<!DOCTYPE svg [<!ENTITY a '{}'>]>{}",
            "a".repeat(50_000),
            svg(&"&a;".repeat(50_000))
        ),
        svg(&("<g>".repeat(20_000) + &"</g>".repeat(20_000))),
        chain(
            30,
            |n, m| format!("<g id='n{n}'><use href='#n{m}'/><use href='#n{m}'/></g>"),
            "<use href='LAST'/>",
        ),
        chain(
            3000,
            |n, m| format!("<mask id='n{n}' mask='url(#n{m})'><rect {square}/></mask>"),
            "<rect mask='url(LAST)'/>",
        ),
        chain(
            9,
            |n, m| {
                format!(
                    "<style>.c{n}{{marker-mid:url(#n{m})}}</style><marker id='n{n}'><path class='c{n}' d='M0 0{}'/></marker>",
                    " 1 1".repeat(20)
                )
            },
            "<path d='M0 0 1 1 2 2' marker-mid='url(LAST)'/>",
        ),
        svg(&format!("<path id='p' d='{long_path}'/>{}", "<use href='#p'/>".repeat(5000))),
        svg(&format!(
            "<pattern id='p' width='1e6' height='1e6' patternUnits='userSpaceOnUse'><rect {square}/></pattern><rect {square} fill='url(#p)'/>"
        )),
        svg(&format!(
            "<filter id='f' width='99' height='99'>{}</filter><rect {square} filter='url(#f)'/>",
            "<feFlood/>".repeat(500)
        )),
        svg(&format!(
            "<filter id='f'><feTurbulence numOctaves='999999999'/></filter><rect {square} filter='url(#f)'/>"
        )),
        svg("<path d='M0 0H64' stroke='red' stroke-dasharray='.00005'/>"),
        svg(&format!("<image {square} href='{}'/>", data_url(&huge_png))),
    ];
    for drawing in drawings {
        let start = &drawing[..drawing.len().min(150)];
        let (result, held) =
            peak(|| ImageFile::from_bytes(drawing.clone())?.thumbnail(64, ColorSpace::Srgb));
        let error = result.expect_err(start);
        assert!(
            matches!(error.cause(), Cause::Unsupported(_) | Cause::TooLarge { .. }),
            "{start}: {error}"
        );
        assert!(held < 16 << 20, "{start}: {held} bytes");
    }
}

#[test]
fn what_is_allowed_stays_within_its_estimate_and_the_stack() {
    let nested =
        "<g opacity='.99'>".repeat(90) + "<rect width='64' height='64'/>" + &"</g>".repeat(90);
    let mask = |n, m| {
        format!(
            "<mask id='n{n}'><rect width='64' height='64' fill='#fff' mask='url(#n{m})'/></mask>"
        )
    };
    let shadow = "<filter id='f'><feGaussianBlur stdDeviation='1'/><feOffset dx='1'/><feBlend in2='SourceGraphic'/></filter>";
    for drawing in [
        svg(&nested),
        chain(45, mask, "<rect width='64' height='64' mask='url(LAST)'/>"),
        svg(&format!(
            "{shadow}<circle id='c' r='30' filter='url(#f)'/>{}",
            "<use href='#c'/>".repeat(9)
        )),
        svg(&"<path d='M0 0 9 9 0 9z' style='fill:red;stroke:blue'/>".repeat(3000)),
    ] {
        let file = open(drawing.as_bytes());
        let (got, held) = peak(|| file.thumbnail(64, ColorSpace::Srgb).unwrap());
        assert!(got.pixels()[4 * 65 + 3] > 0);
        assert!(held <= file.thumbnail_cost(64).total());
    }
}
