//! Properties of the plan, on random textures, and a model that carries its changes out.

use fastrand::Rng;

use super::*;

const SEEDS: u64 = 2000;

/// The image sizes of a square texture whose tail has a side of 4.
fn square(side: u64) -> Vec<u64> {
    let chain = |first: u32| (first..=side.ilog2()).map(|mip| (side >> mip).pow(2)).sum();
    (0..=side.ilog2() - 2).map(chain).collect()
}

fn shapes() -> Vec<Vec<u64>> {
    let strip = vec![512, 256, 128, 64];
    let padded = vec![4096, 1024, 1024, 1024];
    [4, 8, 32, 64, 128].map(square).into_iter().chain([strip, padded]).collect()
}

fn item(bytes: &[u64], lod: f32) -> Item<'_> {
    Item { bytes, resident: bytes.len(), is_busy: false, finest: 0, lod, weight: 0.0, idle: 0 }
}

fn random_lod(rng: &mut Rng) -> f32 {
    if rng.u8(..3) == 0 { f32::INFINITY } else { rng.i32(-32..160) as f32 / 32.0 }
}

fn random<'a>(rng: &mut Rng, shapes: &'a [Vec<u64>]) -> (Vec<Item<'a>>, u64) {
    let one = |rng: &mut Rng| {
        let bytes = &shapes[rng.usize(..shapes.len())];
        Item {
            resident: rng.usize(..=bytes.len()),
            weight: rng.i32(-8..8) as f32 / 4.0,
            idle: rng.u64(..2 * RECENT),
            ..item(bytes, random_lod(rng))
        }
    };
    let items = (0..rng.usize(1..24)).map(|_| one(rng)).collect();
    let most = 1 << rng.u32(6..19);
    (items, rng.u64(..most))
}

/// What these first mips take, with room for any one texture to change.
fn needs(items: &[Item<'_>], firsts: &[usize]) -> u64 {
    let pairs = items.iter().zip(firsts);
    let spare = pairs.clone().map(|(item, &first)| item.spare(first)).max().unwrap();
    pairs.map(|(item, &first)| item.cost(first)).sum::<u64>() + spare
}

fn for_random_plans(check: impl Fn(&mut Rng, &mut [Item<'_>], u64, &[usize])) {
    let shapes = shapes();
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let (mut items, budget) = random(&mut rng, &shapes);
        let plan = targets(&items, budget);
        check(&mut rng, &mut items, budget, &plan);
    }
}

#[test]
fn a_plan_fits_and_loads_only_what_is_needed() {
    for_random_plans(|_, items, budget, plan| {
        assert!(needs(items, plan) <= budget);
        for (item, &first) in items.iter().zip(plan) {
            assert!(first >= item.wanted().min(item.resident), "{item:?} gets {first}");
        }
        if items.iter().map(|item| item.cost(item.tail())).sum::<u64>() <= budget {
            assert!(items.iter().zip(plan).all(|(item, &first)| first <= item.tail()));
        }
    });
}

#[test]
fn a_needed_mip_is_refused_only_if_those_that_matter_more_leave_no_room() {
    for_random_plans(|_, items, budget, plan| {
        let score = |item: &Item<'_>, mip| item.blur_without(mip) + item.weight;
        for (index, refused) in items.iter().enumerate() {
            if plan[index] > refused.tail() || plan[index] <= refused.wanted() {
                continue;
            }
            let mip = plan[index] - 1;
            // Take away every mip that matters less, and it must still not fit.
            let strip = |(item, &first): (&Item<'_>, &usize)| {
                let matters = |&it: &usize| {
                    item.blur_without(it) > 0.0 && score(item, it) >= score(refused, mip)
                };
                (first..item.tail()).find(matters).unwrap_or(first.max(item.tail()))
            };
            let mut firsts: Vec<_> = items.iter().zip(plan).map(strip).collect();
            firsts[index] = mip;
            assert!(needs(items, &firsts) > budget, "{refused:?} could have had mip {mip}");
        }
    });
}

#[test]
fn carrying_out_any_part_of_a_plan_gives_the_same_plan() {
    for_random_plans(|rng, items, budget, plan| {
        for _ in 0..2 * items.len() {
            let index = rng.usize(..items.len());
            items[index].resident = plan[index];
            assert_eq!(targets(items, budget), plan);
        }
    });
}

#[test]
fn needs_that_waver_soon_stop_changing_anything() {
    for_random_plans(|rng, items, budget, _| {
        let lods: Vec<_> = items.iter().map(|item| item.lod).collect();
        for frame in 0..60 {
            for (item, lod) in items.iter_mut().zip(&lods) {
                // Both ends of the range come up in the first frames.
                let up = if frame < 10 { frame % 2 == 0 } else { rng.bool() };
                item.lod = lod + if up { 1.0 / 16.0 } else { 0.0 };
            }
            let plan = targets(items, budget);
            for (item, first) in items.iter_mut().zip(plan) {
                assert!(frame < 40 || item.resident == first, "{item:?} goes to {first}");
                item.resident = first;
            }
        }
    });
}

#[test]
fn equal_textures_lose_sharpness_evenly_and_the_least_seen_first() {
    let bytes = square(128);
    for budget in (400..300_000).step_by(997) {
        let seen = |n: u8| Item { weight: f32::from(n) / 16.0, ..item(&bytes, 0.0) };
        let plan = targets(&Vec::from_iter((0..10).map(seen)), budget);
        assert!(plan[0] - plan[9] <= 1 && plan.is_sorted_by(|a, b| a >= b), "{budget}: {plan:?}");
    }
}

#[test]
fn mips_that_are_no_longer_needed_stay_while_there_is_room_and_the_oldest_go_first() {
    let bytes = square(64);
    let unseen = |idle| Item { resident: 0, idle, ..item(&bytes, f32::INFINITY) };
    let whole = unseen(0).cost(0);
    let items = [unseen(500), unseen(100), unseen(300)];
    assert_eq!(targets(&items, 5 * whole), [0, 0, 0]);
    assert_eq!(targets(&items, 4 * whole), [4, 0, 0]);
    assert_eq!(targets(&[unseen(2), unseen(1), unseen(3)], 4 * whole), [0, 0, 0]);
    assert_eq!(targets(&[unseen(2), unseen(1), item(&bytes, 0.0)], 3 * whole), [4, 0, 0]);
}

#[test]
fn a_texture_that_cannot_be_read_takes_no_share_that_it_cannot_use() {
    let bytes = square(64);
    let stuck = |resident| Item { resident, finest: resident, ..item(&bytes, 0.0) };
    assert_eq!(targets(&[stuck(2), stuck(5), item(&bytes, 0.0)], 8000), [2, 5, 0]);
}

/// Images that are made at once, swapped in after a while, and freed after another.
struct Model<'a> {
    items: Vec<Item<'a>>,
    room: Room,
    /// The item, and the bytes that it lets go of.
    loading: Vec<(usize, u64)>,
    freeing: Vec<u64>,
    /// Changes that went further down than the plan said.
    overshoots: usize,
}

impl Model<'_> {
    /// Says whether anything is still under way.
    fn step(&mut self, rng: &mut Rng) -> bool {
        let room = &mut self.room;
        if room.used <= room.budget {
            room.for_shrinking = room.budget;
        }
        let plan = targets(&self.items, room.budget);
        for (index, to) in changes(&self.items, &plan, *room) {
            let item = &mut self.items[index];
            assert!(!item.is_busy && to != item.resident);
            let shares_tail = to.max(item.resident) <= item.tail();
            let shared = if shares_tail { item.cost(item.tail()) } else { 0 };
            let made = item.cost(to) - shared;
            room.used += made;
            let bound = if to < item.resident { room.budget } else { room.for_shrinking };
            assert!(made == 0 || room.used <= bound);
            self.loading.push((index, item.cost(item.resident) - shared));
            self.overshoots += usize::from(to != plan[index]);
            item.resident = to;
            item.is_busy = true;
        }
        let is_under_way = self.loading.len() + self.freeing.len() > 0;
        room.used -= self.freeing.extract_if(.., |_| rng.bool()).sum::<u64>();
        for (index, bytes) in self.loading.extract_if(.., |_| rng.bool()) {
            self.items[index].is_busy = false;
            self.freeing.push(bytes);
        }
        is_under_way
    }
}

#[test]
fn changes_stay_within_the_budget_and_reach_every_plan() {
    let shapes = shapes();
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let (mut items, budget) = random(&mut rng, &shapes);
        items.iter_mut().for_each(|item| item.resident = item.tail() + 1);
        let room = Room { used: 0, budget, for_shrinking: budget };
        let mut model = Model { items, room, loading: vec![], freeing: vec![], overshoots: 0 };
        let budget_changes = seed % 2 == 0;
        for _ in 0..8 {
            model.items.iter_mut().for_each(|item| item.lod = random_lod(&mut rng));
            if budget_changes {
                model.room.budget = rng.u64(..=2 * budget);
                model.room.for_shrinking = model.room.for_shrinking.max(model.room.budget);
            }
            (0..rng.u8(..12)).for_each(|_| _ = model.step(&mut rng));
        }
        assert!((0..2000).any(|_| !model.step(&mut rng)), "seed {seed} never comes to rest");
        let reached: Vec<_> = model.items.iter().map(|item| item.resident).collect();
        assert_eq!(reached, targets(&model.items, model.room.budget), "seed {seed}");
        assert!(model.room.used <= model.room.budget, "seed {seed}");
        assert!(budget_changes || model.overshoots == 0, "seed {seed} lost resident mips");
    }
}
