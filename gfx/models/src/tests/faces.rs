//! The geometry of OBJ files.

use std::fmt::Write;

use glam::{DVec3, Vec2, Vec3, vec2};

use super::{assert_near, read};
use crate::Topology;

/// Checks that the triangles of the face cover its area, all the right way round and inside it.
#[track_caller]
fn assert_covered(outline: &[Vec2]) {
    let edges = || outline.iter().zip(outline.iter().cycle().skip(1));
    let area = edges().map(|(a, b)| a.as_dvec2().perp_dot(b.as_dvec2())).sum::<f64>();
    let is_inside = |at: Vec2| {
        let crosses = |(a, b): &(&Vec2, &Vec2)| {
            (a.y > at.y) != (b.y > at.y) && at.x < a.x + (at.y - a.y) / (b.y - a.y) * (b.x - a.x)
        };
        edges().filter(crosses).count() % 2 == 1
    };
    let mut text = String::new();
    outline.iter().for_each(|it| writeln!(text, "v {} 7 {}", it.x, it.y).unwrap());
    text.push('f');
    (1..=outline.len()).for_each(|it| write!(text, " {it}").unwrap());
    let model = read("a.obj", text).unwrap();
    let face = &model.meshes()[0].primitives[0];
    let mut covered = 0.0;
    for triangle in face.indices.as_chunks::<3>().0 {
        let [a, b, c] = triangle.map(|it| face.positions[it as usize]).map(|it| vec2(it.x, it.z));
        let own = f64::from((b - a).perp_dot(c - a)) * area.signum();
        assert!(own >= 0.0 && (own < 0.01 || is_inside((a + b + c) / 3.0)), "{a} {b} {c}");
        covered += own;
    }
    assert!((covered / area.abs() - 1.0).abs() < 1e-4, "{covered} of {area}");
}

#[test]
fn concave_faces_are_covered_exactly_whatever_their_size_and_turn() {
    let ell =
        [[2.0, 1.0], [1.0, 1.0], [1.0, 2.0], [0.0, 2.0], [0.0, 0.0], [2.0, 0.0]].map(Vec2::from);
    let mut repeated = ell.to_vec();
    repeated.insert(1, ell[1]);
    // Too large for cutting ears: a ragged ring, a skyline, and a wall with windows on bridges.
    let ragged = |at: u32| 50.0 + (at.wrapping_mul(2_654_435_761) >> 24) as f32;
    let ring = (0..1500).map(|at| Vec2::from_angle(at as f32 * 0.004_18) * ragged(at));
    let roofs =
        (0..1400).map(|at: u32| vec2(-(at.div_ceil(2) as f32), (ragged(at / 2) / 40.0).floor()));
    let skyline = roofs.chain([vec2(-700.0, 0.0), Vec2::ZERO]);
    let window = [[0, 0], [0, 1], [-1, 2], [0, 3], [1, 2], [0, 1], [0, 0]];
    let windows = (1..200).flat_map(|n| window.map(|[x, y]| vec2((x + 3 * n) as f32, y as f32)));
    let wall = windows.chain([vec2(600.0, 0.0), vec2(600.0, 4.0), vec2(0.0, 4.0), Vec2::ZERO]);
    for mut outline in [ell.to_vec(), repeated, ring.collect(), skyline.collect(), wall.collect()] {
        for _ in 0..2 {
            assert_covered(&outline);
            outline.iter_mut().for_each(|it| *it = it.perp());
            outline.reverse();
        }
    }
}

#[test]
fn a_large_face_that_crosses_itself_is_left_out_with_a_warning() {
    let mut text = String::new();
    for at in 0..2000_u32 {
        let scattered = at.wrapping_mul(2_654_435_761).rotate_left(at % 7);
        writeln!(text, "v {} {} 0", scattered % 1009, scattered % 1013).unwrap();
    }
    text.push_str("f 1 2 3\nf");
    (1..=2000).for_each(|it| write!(text, " {it}").unwrap());
    let model = read("a.obj", text).unwrap();
    assert_eq!(model.meshes()[0].primitives[0].indices.len(), 3);
    assert!(matches!(model.warnings(), [only] if only.contains("crosses itself")));
}

#[test]
fn no_outline_on_a_small_grid_makes_the_sweep_panic_or_run_on() {
    let mut state = 1_u32;
    let mut coordinate = |side: u32| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 16) % side
    };
    for round in 0..200 {
        let side = 3 + round % 20;
        let mut text = String::from("v 0 0 1\nv 1 0 1\nv 0 1 1\nf 1 2 3\n");
        (0..70)
            .for_each(|_| writeln!(text, "v {} {} 0", coordinate(side), coordinate(side)).unwrap());
        text.push('f');
        (4..74).for_each(|it| write!(text, " {it}").unwrap());
        assert!(read("a.obj", text).unwrap().meshes()[0].primitives[0].indices.len() <= 3 * 2 * 70);
    }
}

#[test]
fn faces_of_one_smoothing_group_share_their_normals() {
    // A floor in two triangles, and a wall that rises from its edge on the X axis.
    let corners = "v 0 0 0\nv 1 0 0\nv 1 0 1\nv 0 0 1\nv 1 1 0\nv 0 1 0\n";
    let round = Vec3::new(0.0, 1.0, 1.0).normalize();
    for (floor, wall, normal) in [
        ("s 1", "", round),
        ("S on", "usemtl default\ng wall", round),
        ("s 1", "s 2", Vec3::Y),
        ("s 1", "s off", Vec3::Y),
        ("s 0", "", Vec3::Y),
        ("", "", Vec3::Y),
    ] {
        let text = format!("{corners}{floor}\nf 1 3 2\nf 1 4 3\n{wall}\nf 1 2 5 6\n");
        let model = read("a.obj", text).unwrap();
        let found = &model.meshes()[0].primitives[0];
        assert_eq!(found.positions[0], Vec3::ZERO);
        assert_near(found.normals[0], normal, 1e-6);
    }
}

#[test]
fn what_is_not_finite_is_read_in_every_spelling_and_costs_only_what_uses_it() {
    for nan in ["nan", "-1.#IND00", "1.#QNAN0", "-1.#INF", "-nan(ind)", "NaNQ", "inf"] {
        let text = format!(
            "v 0 0 0\nv 1 0 0\nv 0 1 0\nv {nan} 0 0\nvt {nan} 0\nvn {nan} {nan} {nan}\nf 1/1/1 2/1/1 3/1/1\n"
        );
        let model = read("a.obj", &*text).unwrap();
        let face = &model.meshes()[0].primitives[0];
        assert_eq!((face.normals[0], face.uvs[0], model.warnings().len()), (Vec3::Z, Vec2::Y, 0));
        let model = read("a.obj", text + "f 1 2 4\n").unwrap();
        assert_eq!(model.meshes()[0].primitives[0].indices.len(), 3);
        assert!(matches!(model.warnings(), [only] if only.contains("not finite")), "{nan}");
    }
}

#[test]
fn a_model_far_from_the_origin_keeps_its_detail_and_a_near_one_its_place() {
    let corners = [DVec3::ZERO, DVec3::new(1.23, 0.01, 0.0), DVec3::new(0.02, 2.34, 0.003)];
    for (place, is_moved) in
        [(DVec3::new(512_345.6, -5_412_345.7, 310.0), true), (DVec3::X * 999.0, false)]
    {
        let lines =
            corners.map(|it| it + place).map(|it| format!("v {} {} {}\n", it.x, it.y, it.z));
        let model = read("a.obj", lines.concat() + "v 0 0 0\nf 1 2 3\n").unwrap();
        for (found, wanted) in model.meshes()[0].primitives[0].positions.iter().zip(corners) {
            assert!((found.as_dvec3() + model.origin()).abs_diff_eq(wanted + place, 1e-4));
        }
        assert_eq!(
            (model.origin() != DVec3::ZERO, model.warnings().len()),
            (is_moved, is_moved.into())
        );
    }
}

#[test]
fn lines_points_and_bare_vertices_are_shown() {
    for (elements, topology, indices) in
        [("l 1 2 3", Topology::Lines, 4), ("p 1 3", Topology::Points, 2), ("", Topology::Points, 3)]
    {
        let model =
            read("a.obj", format!("v 0 0 0\nv 1 0 0 255 0 1\nv 0 1 0\n{elements}")).unwrap();
        let found = &model.meshes()[0].points_and_lines[0];
        assert_eq!(
            (found.topology, found.indices.len(), found.normals.len()),
            (topology, indices, 0)
        );
    }
}
