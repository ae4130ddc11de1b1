//! A buffer's contents as a table.

use egui::{Key, pos2};
use kelson_gfx::rhi::{BufferDesc, Memory, Queue, vk};

use crate::{
    driver::{Driver, SIZE, drive},
    inspector::open_inspector,
};

fn select(driver: &mut Driver) {
    open_inspector(driver);
    driver.click("Buffers");
    driver.click("Filter objects");
    driver.type_text("ledg");
    driver.click("ledger");
    driver.settle();
}

fn enter(driver: &mut Driver, field: &str, number: &str) {
    let (_, place) = driver.text_with(field).unwrap();
    driver.click_at(place.center(), 1);
    driver.control(Key::A);
    driver.type_text(&format!("{number}\n"));
    driver.settle();
}

#[test]
fn any_row_of_a_large_buffer_is_shown_as_any_type() {
    const BYTES: u64 = (96 << 20) + 2;
    drive(|driver| {
        let device = driver.engine().gpu.device().clone();
        let desc = BufferDesc::new(BYTES, vk::BufferUsageFlags::STORAGE_BUFFER);
        let buffer = device.create_buffer("ledger", &desc).unwrap();
        let mut cmd = device.encoder(Queue::Compute).unwrap();
        cmd.write_buffer(buffer.slice(..20), &[1.5_f32, -2.25, f32::NAN, 7e20, 0.125]).unwrap();
        cmd.write_buffer(buffer.slice(80_000_004..80_000_008), &[-77_i32]).unwrap();
        cmd.write_buffer(buffer.slice(BYTES - 2..), &[0xab_u8, 0xcd]).unwrap();
        cmd.submit().unwrap();
        select(driver);
        assert_eq!(driver.find("1.5").top(), driver.find("7e20").top());
        assert_eq!(driver.find("1.5").right(), driver.find("0.125").right());
        enter(driver, "Columns ", "1");
        assert_eq!(driver.find("1.5").right(), driver.find("-2.25").right());
        enter(driver, "From byte ", "4");
        assert!(!driver.texts().contains(&"1.5".into()));

        driver.click("f32");
        driver.click("i32");
        enter(driver, "Row ", "20000000");
        assert_eq!(driver.find("-77").top(), driver.find("80000004").top());
        driver.scroll(pos2(900.0, 500.0), 18.5);
        driver.settle();
        driver.find("80000000");

        let bar = SIZE[0] as f32 - 20.0;
        driver.drag(pos2(bar, 500.0), pos2(bar, 799.0));
        driver.settle();
        driver.find("[ab, cd]");
        assert!(device.objects().iter().all(|object| match object {
            kelson_gfx::rhi::inspect::Object::Buffer(other) =>
                other.size() <= 16 << 20 || other.id() == buffer.id(),
            _ => true,
        }));
    });
}

#[test]
fn looking_never_keeps_the_owner_from_writing_a_mapped_buffer() {
    drive(|driver| {
        let desc = BufferDesc::new(4, vk::BufferUsageFlags::UNIFORM_BUFFER).memory(Memory::Upload);
        let buffer = driver.engine().gpu.device().create_buffer("ledger", &desc).unwrap();
        select(driver);
        for value in [1.5_f32, 2.5, 3.5] {
            buffer.slice(..).write().unwrap()[0] = value;
            driver.wait(0.3);
            driver.find(&value.to_string());
        }
        assert!(buffer.states().iter().all(|state| state.queue.is_none()));
    });
}
