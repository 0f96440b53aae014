//! The faults that the storm's calls to OpenStack meet.

use std::time::Duration;

use fastrand::Rng;

use crate::lab::proxy::{Call, Fault};

/// The share of calls that meet a fault.
const FAULT_RATE: f32 = 0.15;

pub fn random_faults(mut random: Rng) -> impl FnMut(&Call) -> Fault {
    move |call| match random.u8(..17) {
        _ if random.f32() >= FAULT_RATE => Fault::None,
        0 | 1 => Fault::LoseReply,
        2 | 3 => Fault::Delay(Duration::from_millis(random.u64(..1500))),
        4 => Fault::edit(|reply| {
            (reply.status, reply.body) = (502.try_into().unwrap(), "Bad Gateway".into())
        }),
        5 | 6 => Fault::edit(|reply| {
            let whole = reply.body.to_string();
            reply.body = whole[..whole.floor_char_boundary(whole.len() / 2)].into();
        }),
        7 => Fault::status(503),
        8 => Fault::html(random.u16(200..600)),
        9 | 10 => Fault::html(random.choice([200, 202, 204, 400, 401, 403, 404, 409]).unwrap()),
        11 => Fault::retry_after(1),
        _ if call.is_listing() => Fault::empty_listing(),
        _ if call.is_write() => Fault::Late(Duration::from_millis(random.u64(..4000))),
        _ => Fault::None,
    }
}
