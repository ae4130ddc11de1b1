//! Which `VkQueue` serves each role.

use ash::vk::{self, QueueFlags as Can};

use crate::QueueInfo;

/// A family with any of these is there for that job, even if it can also transfer.
const SPECIAL: Can = Can::from_raw(
    Can::VIDEO_DECODE_KHR.as_raw() | Can::VIDEO_ENCODE_KHR.as_raw() | Can::OPTICAL_FLOW_NV.as_raw(),
);

/// Gives each role the most specialised family, and a queue of its own while that family has
/// any left. `None` if no family that `presents` can do both graphics and compute.
pub(super) fn choose(
    families: &[vk::QueueFamilyProperties],
    presents: impl Fn(u32) -> bool,
) -> Option<[QueueInfo; 4]> {
    let matching = |with: Can, without: Can| {
        let fits = move |can: Can| can.contains(with) && !can.intersects(without);
        (0..).zip(families).filter(move |(_, f)| fits(f.queue_flags)).map(|(index, _)| index)
    };
    let graphics = matching(Can::GRAPHICS | Can::COMPUTE, Can::empty()).find(|f| presents(*f))?;
    let compute = matching(Can::COMPUTE, Can::GRAPHICS | SPECIAL).next().unwrap_or(graphics);
    let transfer = matching(Can::TRANSFER, Can::GRAPHICS | Can::COMPUTE | SPECIAL).next();
    let transfer = transfer.unwrap_or(compute);

    let mut taken = vec![0; families.len()];
    Some([graphics, compute, transfer, transfer].map(|family| {
        let properties = &families[family as usize];
        let taken = &mut taken[family as usize];
        *taken = properties.queue_count.min(*taken + 1);
        QueueInfo::new(family, *taken - 1, properties)
    }))
}

/// The families as the roles should see them when there is a window: the last queue of a family
/// with several that does graphics is kept for presenting.
pub(super) fn without_present_queue(
    families: &[vk::QueueFamilyProperties],
) -> Vec<vk::QueueFamilyProperties> {
    let mut families = families.to_vec();
    for family in &mut families {
        if family.queue_flags.contains(Can::GRAPHICS) && family.queue_count > 1 {
            family.queue_count -= 1;
        }
    }
    families
}

/// A queue for presents alone: one that no role has, of the graphics role's family if possible.
pub(super) fn choose_present_queue(
    families: &[vk::QueueFamilyProperties],
    roles: &[QueueInfo; 4],
    presents: impl Fn(u32) -> bool,
) -> Option<QueueInfo> {
    let unused = |family: u32| {
        let properties = &families[family as usize];
        let taken = roles.iter().filter(|queue| queue.family == family);
        let index = taken.map(|queue| queue.index + 1).max().unwrap_or(0);
        let usable = properties.queue_flags.contains(Can::COMPUTE)
            && index < properties.queue_count
            && presents(family);
        usable.then(|| QueueInfo::new(family, index, properties))
    };
    unused(roles[0].family).or_else(|| (0..families.len() as u32).find_map(unused))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roles(families: &[(Can, u32)]) -> Option<[(u32, u32); 4]> {
        let family = |&(queue_flags, queue_count)| vk::QueueFamilyProperties {
            queue_flags,
            queue_count,
            ..Default::default()
        };
        let families: Vec<_> = families.iter().map(family).collect();
        choose(&families, |_| true).map(|roles| roles.map(|queue| (queue.family, queue.index)))
    }

    #[test]
    fn each_role_gets_the_most_specialised_family_and_falls_back_to_sharing() {
        let all = Can::GRAPHICS | Can::COMPUTE;
        let compute = Can::COMPUTE | Can::TRANSFER;
        let video = Can::VIDEO_DECODE_KHR | Can::TRANSFER;
        assert_eq!(roles(&[(all, 1)]), Some([(0, 0); 4]));
        assert_eq!(roles(&[(all, 2), (video, 1)]), Some([(0, 0), (0, 1), (0, 1), (0, 1)]));
        assert_eq!(roles(&[(all, 1), (compute, 2)]), Some([(0, 0), (1, 0), (1, 1), (1, 1)]));
        assert_eq!(
            roles(&[(all, 16), (video, 7), (Can::TRANSFER, 2), (compute, 8)]),
            Some([(0, 0), (3, 0), (2, 0), (2, 1)]),
        );
        assert_eq!(roles(&[(compute, 8)]), None);
    }
}
