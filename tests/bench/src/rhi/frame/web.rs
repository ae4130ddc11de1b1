//! The frame in wgpu, with targets and bind groups that are kept.

use wgpu::{TextureFormat as Format, TextureUsages as Usages};

use super::{
    Frame, groups,
    shape::{Kind, MATERIALS, Pass, ROUND, Shape},
};
use crate::rhi::{
    web::{Web, place},
    work::timed,
};

fn render_pipeline(
    web: &Web,
    module: &wgpu::ShaderModule,
    name: &str,
    has_depth: bool,
) -> wgpu::RenderPipeline {
    web.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: Some(&format!("{name}_vertex")),
            compilation_options: <_>::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: Some(&format!("{name}_fragment")),
            compilation_options: <_>::default(),
            targets: &[Some(Format::R32Uint.into())],
        }),
        primitive: <_>::default(),
        depth_stencil: has_depth.then(|| wgpu::DepthStencilState {
            format: Format::Depth32Float,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: <_>::default(),
            bias: <_>::default(),
        }),
        multisample: <_>::default(),
        multiview_mask: None,
        cache: None,
    })
}

pub(super) fn frames<'a>(web: &'a Web, shape: &'a Shape) -> Frame<'a> {
    let module =
        &web.device.create_shader_module(wgpu::include_wgsl!("../../../shaders/frame.wgsl"));
    let draw = render_pipeline(web, module, "draw", true);
    let screen = render_pipeline(web, module, "screen", false);
    let filter = web.compute_pipeline_of(module, "filter_compute");
    let textures = Vec::from_iter(shape.targets.iter().map(|target| {
        let (format, usage) = match target.kind {
            Kind::Color => (
                Format::R32Uint,
                Usages::RENDER_ATTACHMENT | Usages::TEXTURE_BINDING | Usages::COPY_SRC,
            ),
            Kind::Depth => (Format::Depth32Float, Usages::RENDER_ATTACHMENT),
            Kind::Storage => (Format::R32Uint, Usages::STORAGE_BINDING | Usages::TEXTURE_BINDING),
        };
        web.texture_of(format, target.size, 1, usage)
    }));
    let views = Vec::from_iter(textures.iter().map(|texture| texture.create_view(&<_>::default())));
    let layout = draw.get_bind_group_layout(0);
    let materials = Vec::from_iter((1..=MATERIALS).map(|word| {
        let texture =
            web.texture_of(Format::R32Uint, [1, 1], 1, Usages::TEXTURE_BINDING | Usages::COPY_DST);
        web.write(&texture, 0, 1, &word.to_ne_bytes());
        web.texture_group(&layout, &texture)
    }));
    let view = |target: usize| wgpu::BindingResource::TextureView(&views[target]);
    let sets = Vec::from_iter(shape.passes.iter().map(|pass| match *pass {
        Pass::Draws { .. } => None,
        Pass::Screen { inputs, .. } => {
            Some(web.group(&screen.get_bind_group_layout(0), &inputs.map(view)))
        }
        Pass::Compute { inputs: [a, b], output } => {
            Some(web.group(&filter.get_bind_group_layout(0), &[a, b, output].map(view)))
        }
    }));
    Box::new(move |round, _| {
        let color = |target: usize, load| {
            let ops = wgpu::Operations { load, store: wgpu::StoreOp::Store };
            [Some(wgpu::RenderPassColorAttachment {
                view: &views[target],
                depth_slice: None,
                resolve_target: None,
                ops,
            })]
        };
        let cleared = wgpu::LoadOp::Clear(wgpu::Color::TRANSPARENT);
        let record = |encoder: &mut wgpu::CommandEncoder| {
            for (pass, set) in shape.passes.iter().zip(&sets) {
                match *pass {
                    Pass::Draws { color: target, depth, ref draws, adds } => {
                        let depth_ops = wgpu::Operations {
                            load: wgpu::LoadOp::Clear(1.0),
                            store: wgpu::StoreOp::Discard,
                        };
                        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                            color_attachments: &color(
                                target,
                                if adds { wgpu::LoadOp::Load } else { cleared },
                            ),
                            depth_stencil_attachment: Some(
                                wgpu::RenderPassDepthStencilAttachment {
                                    view: &views[depth],
                                    depth_ops: Some(depth_ops),
                                    stencil_ops: None,
                                },
                            ),
                            ..<_>::default()
                        });
                        pass.set_pipeline(&draw);
                        for index in draws.clone() {
                            pass.set_bind_group(0, &materials[(index % MATERIALS) as usize], &[]);
                            let instance = index + round * ROUND;
                            pass.draw(0..3, instance..instance + 1);
                        }
                    }
                    Pass::Screen { output, .. } => {
                        let color_attachments = &color(output, cleared);
                        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                            color_attachments,
                            ..<_>::default()
                        });
                        pass.set_pipeline(&screen);
                        pass.set_bind_group(0, set.as_ref(), &[]);
                        pass.draw(0..3, 0..1);
                    }
                    Pass::Compute { output, .. } => {
                        let [x, y, z] = groups(shape.targets[output]);
                        let mut pass = encoder.begin_compute_pass(&<_>::default());
                        pass.set_pipeline(&filter);
                        pass.set_bind_group(0, set.as_ref(), &[]);
                        pass.dispatch_workgroups(x, y, z);
                    }
                }
            }
        };
        let (time, _) = timed(|| Ok(web.submit(record)))?;
        let found = web.read_rows(vec![place(&textures[shape.last()], 0, [0, 0])], 1)?;
        shape.check(found[0], round).map(|()| time)
    })
}
