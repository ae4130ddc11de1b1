//! The cache's shards. Loom reports a read of the value that is not ordered with a write.

use std::sync::Arc;

use loom::thread;

use crate::shards::Shards;

#[test]
fn readers_in_any_slots_are_kept_apart_from_a_writer() {
    for slots in [[0, 1], [1, 1]] {
        crate::model(3, move || {
            let shards = Arc::new(Shards::<u32>::new(2, 2));
            let readers = slots.map(|slot| {
                let shards = shards.clone();
                thread::spawn(move || shards.read_briefly(1, slot, |value| *value))
            });
            shards.write(1, |value| *value += 1);
            assert!(readers.into_iter().all(|reader| reader.join().unwrap() <= 1));
            assert_eq!(shards.read(1, |value| *value), 1);
        });
    }
}

#[test]
fn a_reader_that_comes_back_is_kept_apart_from_each_write() {
    crate::model(3, || {
        let shards = Arc::new(Shards::<u32>::new(2, 1));
        let for_reader = shards.clone();
        let reader = thread::spawn(move || {
            [0, 1, 0].map(|shard| for_reader.read_briefly(shard, 0, |value| *value))
        });
        (0..2).for_each(|_| shards.write(0, |value| *value += 1));
        let [first, other, last] = reader.join().unwrap();
        assert!(first <= last && other == 0);
    });
}
