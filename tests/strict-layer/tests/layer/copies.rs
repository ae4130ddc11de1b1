//! Ownership through transfer commands, in the first form, the second, and its KHR alias.

use ash::vk;

use crate::rig::*;

#[derive(Clone, Copy)]
enum Form {
    First,
    Second,
    Alias,
}

/// Records a copy in any form. The regions of both forms have the same fields.
macro_rules! copy {
    (
        $rig:ident, $form:ident, $cmd:ident, $first:ident($($argument:expr),*; $($last:expr)?),
        $second:ident($info:expr), $Region:ident / $Region2:ident $fields:tt
    ) => {{
        let (first_regions, regions) = ([copy!(@ $Region $fields)], [copy!(@ $Region2 $fields)]);
        let aliases = ash::khr::copy_commands2::Device::new(&$rig.instance, &$rig);
        unsafe {
            match $form {
                Form::First => $rig.$first($cmd, $($argument,)* &first_regions $(, $last)?),
                Form::Second => $rig.$second($cmd, &$info.regions(&regions)),
                Form::Alias => aliases.$second($cmd, &$info.regions(&regions)),
            }
        }
    }};
    (@ $Region:ident { $($field:ident: $value:expr),* }) => {
        vk::$Region::default()$(.$field($value))*
    };
}

/// The second form's description of a command between two images in the general layout.
macro_rules! between {
    ($Info:ident, $src:expr, $dst:expr) => {
        vk::$Info::default()
            .src_image($src)
            .src_image_layout(GENERAL)
            .dst_image($dst)
            .dst_image_layout(GENERAL)
    };
}

fn in_each_form(test: impl Fn(&Rig, Form)) {
    let rig = Rig::new(three_families());
    [Form::First, Form::Second, Form::Alias].into_iter().for_each(|form| test(&rig, form));
    rig.finish();
}

/// Layers 1 and 2 of mip 1, which is 8 texels wide.
fn part() -> vk::ImageSubresourceRange {
    at(1, 1).layer_count(2)
}

#[test]
fn ownership_follows_buffer_copies() {
    in_each_form(|rig, form| {
        let other = rig.buffer().raw;
        let copy = |cmd, src, dst| {
            copy!(rig, form, cmd, cmd_copy_buffer(src, dst;),
                cmd_copy_buffer2(vk::CopyBufferInfo2::default().src_buffer(src).dst_buffer(dst)),
                BufferCopy / BufferCopy2 { src_offset: 100, dst_offset: 300, size: 50 })
        };
        rig.needs_bytes(100..150, |cmd, buffer| copy(cmd, buffer, other));
        rig.takes_bytes(300..350, |cmd, buffer| copy(cmd, other, buffer));
    });
}

#[test]
fn ownership_follows_image_copies() {
    in_each_form(|rig, form| {
        let info = image_info(RGBA);
        let part = part();
        let other = rig.ready_image(&info);
        let copy = |cmd, src, dst, side| {
            copy!(rig, form, cmd, cmd_copy_image(src, GENERAL, dst, GENERAL;),
            cmd_copy_image2(between!(CopyImageInfo2, src, dst)),
            ImageCopy / ImageCopy2 {
                src_subresource: layers(part), dst_subresource: layers(part), extent: square(side)
            })
        };
        rig.needs_image(&info, part, |cmd, image| copy(cmd, image, other, 8));
        rig.needs_image(&info, part, |cmd, image| copy(cmd, other, image, 7));
        rig.takes_image(&info, part, |cmd, image| copy(cmd, other, image, 8));
    });
}

#[test]
fn ownership_follows_blits() {
    in_each_form(|rig, form| {
        let info = image_info(RGBA);
        let part = part();
        let other = rig.ready_image(&info);
        let flipped =
            |side| [vk::Offset3D { x: side, y: 0, z: 0 }, vk::Offset3D { x: 0, y: side, z: 1 }];
        let blit = |cmd, src, dst, side| {
            copy!(rig, form, cmd, cmd_blit_image(src, GENERAL, dst, GENERAL; vk::Filter::NEAREST),
            cmd_blit_image2(between!(BlitImageInfo2, src, dst)),
            ImageBlit / ImageBlit2 {
                src_subresource: layers(part), src_offsets: flipped(4),
                dst_subresource: layers(part), dst_offsets: flipped(side)
            })
        };
        rig.needs_image(&info, part, |cmd, image| blit(cmd, image, other, 8));
        rig.needs_image(&info, part, |cmd, image| blit(cmd, other, image, 7));
        rig.takes_image(&info, part, |cmd, image| blit(cmd, other, image, 8));
    });
}

#[test]
fn ownership_follows_resolves() {
    in_each_form(|rig, form| {
        let from = multisampled();
        let to = image_info(RGBA);
        let [source, target] = [from, to].map(|info| rig.ready_image(&info));
        let resolve = |cmd, src, dst, side| {
            copy!(rig, form, cmd, cmd_resolve_image(src, GENERAL, dst, GENERAL;),
            cmd_resolve_image2(between!(ResolveImageInfo2, src, dst)),
            ImageResolve / ImageResolve2 {
                src_subresource: layers(at(0, 2)), dst_subresource: layers(at(0, 1)),
                extent: square(side)
            })
        };
        rig.needs_image(&from, at(0, 2), |cmd, image| resolve(cmd, image, target, SIDE));
        rig.needs_image(&to, at(0, 1), |cmd, image| resolve(cmd, source, image, 8));
        rig.takes_image(&to, at(0, 1), |cmd, image| resolve(cmd, source, image, SIDE));
    });
}

#[test]
fn ownership_follows_uploads() {
    in_each_form(|rig, form| {
        let info = image_info(RGBA);
        let part = part();
        let source = rig.buffer().raw;
        let target = rig.ready_image(&info);
        let blocks = rig.ready_image(&image_info(vk::Format::BC1_RGB_UNORM_BLOCK));
        let upload = |cmd, src, dst, side| {
            let info = vk::CopyBufferToImageInfo2::default().src_buffer(src).dst_image(dst);
            copy!(rig, form, cmd, cmd_copy_buffer_to_image(src, dst, GENERAL;),
            cmd_copy_buffer_to_image2(info.dst_image_layout(GENERAL)),
            BufferImageCopy / BufferImageCopy2 {
                buffer_offset: 64, image_subresource: layers(part), image_extent: square(side)
            })
        };
        rig.needs_bytes(64..64 + 2 * 8 * 8 * 4, |cmd, buffer| upload(cmd, buffer, target, 8));
        rig.needs_bytes(64..64 + 2 * 2 * 2 * 8, |cmd, buffer| upload(cmd, buffer, blocks, 8));
        rig.needs_image(&info, part, |cmd, image| upload(cmd, source, image, 7));
        rig.takes_image(&info, part, |cmd, image| upload(cmd, source, image, 8));
    });
}

#[test]
fn ownership_follows_downloads_and_leaves_the_padding_between_rows() {
    in_each_form(|rig, form| {
        let info = image_info(RGBA);
        let part = part();
        let source = rig.ready_image(&info);
        let target = rig.buffer().raw;
        let download = |cmd, src, dst| {
            let info = vk::CopyImageToBufferInfo2::default().src_image(src).dst_buffer(dst);
            copy!(rig, form, cmd, cmd_copy_image_to_buffer(src, GENERAL, dst;),
            cmd_copy_image_to_buffer2(info.src_image_layout(GENERAL)),
            BufferImageCopy / BufferImageCopy2 {
                buffer_row_length: 10, buffer_image_height: 9,
                image_subresource: layers(part), image_extent: square(8)
            })
        };
        rig.needs_image(&info, part, |cmd, image| download(cmd, image, target));
        let last_row = (9 + 7) * 10 * 4;
        rig.takes_bytes(last_row..last_row + 8 * 4, |cmd, buffer| download(cmd, source, buffer));
    });
}

#[test]
fn ownership_is_taken_by_a_copy_that_fills_an_image_with_blocks() {
    let rig = Rig::new(three_families());
    let source = rig.ready_image(&image_info(vk::Format::R32G32_UINT));
    let region = vk::ImageCopy::default()
        .src_subresource(layers(at(0, 0)))
        .dst_subresource(layers(at(1, 1)));
    let info = image_info(vk::Format::BC1_RGB_UNORM_BLOCK);
    let copy = |cmd, image, side| unsafe {
        rig.cmd_copy_image(cmd, source, GENERAL, image, GENERAL, &[region.extent(square(side))]);
    };
    rig.takes_image(&info, at(1, 1), |cmd, image| copy(cmd, image, 2));
    rig.needs_image(&info, at(1, 1), |cmd, image| copy(cmd, image, 1));
    rig.finish();
}

#[test]
fn ownership_is_taken_by_clears_fills_updates_and_discards() {
    let rig = Rig::new(three_families());
    rig.takes_bytes(16..48, |cmd, buffer| unsafe { rig.cmd_fill_buffer(cmd, buffer, 16, 32, 1) });
    rig.takes_bytes(16..24, |cmd, buffer| unsafe {
        rig.cmd_update_buffer(cmd, buffer, 16, &[1; 8])
    });
    rig.takes_image(&image_info(RGBA), part(), |cmd, image| rig.discard(cmd, image, part()));
    rig.takes_image(&image_info(RGBA), part(), |cmd, image| unsafe {
        rig.cmd_clear_color_image(cmd, image, GENERAL, &Default::default(), &[part()]);
    });
    let stencil = part().aspect_mask(vk::ImageAspectFlags::STENCIL);
    rig.takes_image(&image_info(DEPTH_STENCIL), stencil, |cmd, image| unsafe {
        rig.cmd_clear_depth_stencil_image(cmd, image, GENERAL, &Default::default(), &[stencil]);
    });
    rig.finish();
}

#[test]
fn ownership_is_taken_by_query_results() {
    let rig = Rig::new(three_families());
    let info =
        vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1);
    let pool =
        rig.own(unsafe { rig.create_query_pool(&info, None) }, ash::Device::destroy_query_pool);
    rig.takes_bytes(16..24, |cmd, buffer| unsafe {
        rig.cmd_reset_query_pool(cmd, pool, 0, 1);
        rig.cmd_write_timestamp2(cmd, ALL, pool, 0);
        rig.cmd_copy_query_pool_results(
            cmd,
            pool,
            0,
            1,
            buffer,
            16,
            8,
            vk::QueryResultFlags::TYPE_64,
        );
    });
    rig.finish();
}

#[test]
fn query_results_take_their_own_bytes_and_not_the_rest_of_their_stride() {
    let rig = Rig::new(three_families());
    let info =
        vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(1);
    let pool =
        rig.own(unsafe { rig.create_query_pool(&info, None) }, ash::Device::destroy_query_pool);
    let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY;
    rig.takes_bytes(16..32, |cmd, buffer| unsafe {
        rig.cmd_reset_query_pool(cmd, pool, 0, 1);
        rig.cmd_begin_query(cmd, pool, 0, vk::QueryControlFlags::empty());
        rig.cmd_end_query(cmd, pool, 0);
        rig.cmd_copy_query_pool_results(cmd, pool, 0, 1, buffer, 16, 64, flags);
    });
    rig.finish();
}

#[test]
fn ownership_follows_secondary_command_buffers() {
    let rig = Rig::new(three_families());
    let sink = rig.buffer().raw;
    rig.needs_bytes(0..64, |cmd, buffer| unsafe {
        let secondary = rig.record_at(rig.graphics(), vk::CommandBufferLevel::SECONDARY, |cmd| {
            rig.cmd_copy_buffer(cmd, buffer, sink, &[vk::BufferCopy::default().size(64)]);
        });
        rig.cmd_execute_commands(cmd, &[secondary]);
    });
    rig.finish();
}
