//! Recording the scheduler, and finding one's way in the timeline and the graph.

use std::{fs, thread, time::Duration};

use egui::{Pos2, Rect, pos2, vec2};

use kelson_gfx::glam::Vec3;
use serde_json::Value;

use crate::{
    driver::{Driver, RED, SIZE, drive, png},
    scene::cube,
};

const CHAIN: [u8; 4] = [0xf4, 0x5b, 0x1e, 255];

fn open(driver: &mut Driver) {
    driver.menu("View", "Trace");
    driver.double_click("Trace");
}

fn figure(driver: &Driver, name: &str) -> String {
    driver.texts().into_iter().skip_while(|text| text != name).nth(1).unwrap_or_default()
}

/// The labels of the timeline's ruler.
fn ruler(driver: &Driver) -> Vec<String> {
    let is_time =
        |text: &String| text.ends_with(" ms") || text.ends_with(" µs") || text.ends_with(" s");
    let after_names = driver.texts().into_iter().skip_while(|text| text != "queued");
    after_names.take_while(|text| !text.starts_with("at most")).filter(is_time).collect()
}

/// The pixels of the graph that have the longest chain's colour.
fn chain_pixels(driver: &mut Driver) -> Vec<Pos2> {
    // The first painting asks for the pipelines.
    driver.screenshot();
    driver.settle();
    let top = driver.text_with("kelson-").unwrap().1.bottom() + 90.0;
    let area =
        Rect::from_x_y_ranges(0.0..=SIZE[0] as f32, top..=driver.find("waiting").top() - 8.0);
    let place = |index: u32| pos2((index % SIZE[0]) as f32, (index / SIZE[0]) as f32);
    let pixels = (0..).map(place).zip(driver.screenshot());
    pixels.filter(|&(at, color)| area.contains(at) && color == CHAIN).map(|(at, _)| at).collect()
}

#[test]
fn the_sample_gives_its_figures_its_lanes_and_its_chain() {
    drive(|driver| {
        open(driver);
        driver.expect("No trace yet");
        let held = driver.hold_workers();
        driver.click("Run Cholesky");
        driver.expect("No trace yet");
        drop(held);
        driver.settle();
        for text in ["gemm × 816", "trsm × 153", "syrk × 153", "potrf × 18", "kelson-"] {
            driver.expect(text);
        }
        // The sandbox's own tasks may be among them.
        assert!(figure(driver, "Tasks").parse::<u32>().unwrap() >= 1140);
        assert!(figure(driver, "Edges").parse::<u32>().unwrap() >= 2907);

        let chain = Rect::from_points(&chain_pixels(driver));
        assert!(chain.width() > 300.0, "{chain}");
        driver.click("⏵");
        driver.expect("on the longest chain");
        assert!(driver.sees("potrf #"));
        driver.click("⏵");
        driver.expect("trsm #");
    });
}

#[test]
fn the_timeline_and_the_graph_zoom_pan_pick_and_fit() {
    drive(|driver| {
        open(driver);
        driver.click("Run Cholesky");
        driver.settle();
        let whole = ruler(driver);
        let track = driver.find("queued").center() + vec2(500.0, 24.0);
        assert!(whole.len() > 3, "{whole:?}");
        driver.scroll(track, 600.0);
        let near = ruler(driver);
        assert!(near[0] != whole[0], "{near:?}");
        driver.drag(track, track - vec2(400.0, 0.0));
        assert!(ruler(driver)[0] != near[0]);
        driver.click("Fit");
        assert_eq!(ruler(driver), whole);

        let before = chain_pixels(driver);
        let first = *before.iter().min_by(|a, b| a.x.total_cmp(&b.x)).unwrap();
        driver.drag(first, first + vec2(30.0, 0.0));
        let moved = Rect::from_points(&chain_pixels(driver));
        assert!((moved.left() - first.x - 30.0).abs() <= 1.0, "{moved} from {first}");
        driver.click_at(first + vec2(33.0, 0.0), 2);
        driver.expect("potrf #");
        assert!(ruler(driver) != whole && Rect::from_points(&chain_pixels(driver)) != moved);
        driver.click("Fit");
        driver.click_at(pos2(20.0, driver.find("waiting").top() - 30.0), 1);
        driver.expect("The wheel zooms");
        assert!(chain_pixels(driver) == before);
    });
}

#[test]
fn a_recording_tells_waiting_from_running() {
    drive(|driver| {
        open(driver);
        driver.click("Record");
        let scheduler = driver.engine().gpu.scheduler().clone();
        let (promise, gate) = scheduler.promise::<()>();
        let patient = scheduler.task().name("patient").spawn(move || {
            thread::sleep(Duration::from_millis(200));
            (gate.wait().is_ok(), thread::current().name().unwrap().to_owned())
        });
        driver.until(|_| promise.is_awaited());
        thread::sleep(Duration::from_millis(200));
        promise.resolve(());
        let worker = patient.wait().unwrap().1.clone();
        driver.expect("so far");
        driver.click("Stop");
        driver.settle();
        driver.expect("patient × 1");

        // From the left, its track is plain while it runs, and then striped while it waits.
        let name = driver.find("patient");
        let y = driver.find(&worker).center().y;
        let row = driver.screenshot()[y as usize * SIZE[0] as usize..][..SIZE[0] as usize].to_vec();
        let start = name.left() as usize - 2;
        let end = (name.right() as usize + 2..).find(|&x| row[x] != row[start]).unwrap();
        assert!(row[end + 2..][..18].chunk_by(|a, b| a == b).count() >= 6);
        for x in [start, end + 10] {
            driver.click_at(pos2(x as f32, y), 1);
            let line = driver.text_with("patient #").unwrap().0;
            assert!(line.text().contains(" · waited "), "{}", line.text());
            driver.click_at(driver.find("queued").center(), 1);
            driver.expect("The wheel zooms");
        }
    });
}

#[test]
fn a_full_recording_stops_by_itself() {
    drive(|driver| {
        open(driver);
        driver.click("Record");
        let scheduler = driver.engine().gpu.scheduler();
        (0..100_000).for_each(|_| drop(scheduler.lazy(|| ())));
        driver.settle();
        driver.expect("The trace is full");
        driver.expect_no("Stop");
    });
}

#[test]
fn one_timeline_has_the_render_thread_the_loads_and_the_queues_and_exports_them() {
    drive(|driver| {
        cube(driver, "cube", Vec3::ZERO);
        let picture = driver.folder.with_file_name("r\u{f6}ck 'n' <roll>.png");
        fs::write(&picture, png(RED)).unwrap();
        open(driver);
        driver.click("Record");
        let texture = driver.engine().textures.thumbnail(&picture, 16);
        driver.until(|_| texture.is_finished());
        driver.engine().gpu.device().drain().unwrap();
        driver.click("Stop");
        driver.settle();
        driver.expect("GPU upload");
        driver.expect("GPU placed to within");

        // Along the graphics queue's track lie submissions, and under some of those a pass.
        let track = driver.text_with("GPU graphics").unwrap().1.center().y;
        let row =
            driver.screenshot()[track as usize * SIZE[0] as usize..][..SIZE[0] as usize].to_vec();
        let bars =
            (170..SIZE[0] as usize - 20).filter(|&x| row[x..x + 2].iter().all(|it| it[1] > 130));
        for x in bars.step_by(8) {
            driver.click("Fit");
            driver.click_at(pos2(x as f32 + 0.5, track), 2);
            if driver.text_with("scene opaque").is_some() {
                break;
            }
        }
        driver.expect(" on GPU graphics");
        driver.expect("scene opaque");

        driver.click("Export…");
        driver.type_text("\n");
        driver.settle();
        let bytes = fs::read(driver.folder.join("timeline.json")).unwrap();
        let json: Value = serde_json::from_slice(&bytes).unwrap();
        let events = json["traceEvents"].as_array().unwrap();
        let named = |name: &str| events.iter().filter(|it| it["name"] == name).collect::<Vec<_>>();
        let start = |event: &Value| event["ts"].as_f64().unwrap();
        let holds = |outer: &Value, inner: &Value| {
            let end = |event: &Value| start(event) + event["dur"].as_f64().unwrap();
            outer["tid"] == inner["tid"]
                && start(outer) <= start(inner)
                && end(inner) <= end(outer) + 0.002
        };
        assert_eq!(named(&format!("load texture: {}", picture.display())).len(), 1);
        let pass = named("scene opaque")[1];
        let run =
            events.iter().find(|it| it["ph"] == "X" && *it != pass && holds(it, pass)).unwrap();
        let submit = named(&format!("submit {}", run["name"].as_str().unwrap()))[0];
        assert!(start(submit) <= start(run));
        assert!(named("frame").iter().any(|frame| holds(frame, submit)));
    });
}
