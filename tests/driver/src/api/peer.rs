//! Access to other GPUs' memory and pools, and copies between contexts.

use std::ffi::{c_int, c_uint};
use std::slice;

use super::memory::check_range;
use super::{Out, put};
use crate::code::{Code, Result, require};
use crate::config::CONFIG;
use crate::context::{Context, Handle};
use crate::driver::{Driver, with_driver};
use crate::streams::Work;

/// The most peers of one context.
const MAX_PEERS: usize = 8;

const LOCATION_DEVICE: c_uint = 1;
const ACCESS_NONE: c_uint = 0;
const ACCESS_READ: c_uint = 1;
const ACCESS_READ_WRITE: c_uint = 3;

/// A `CUmemLocation`.
#[repr(C)]
struct Location {
    kind: c_uint,
    id: c_int,
}

/// A `CUmemAccessDesc`.
#[repr(C)]
struct Access {
    location: Location,
    flags: c_uint,
}

fn can_access(driver: &mut Driver, device: c_int, peer: c_int) -> Result<bool> {
    Ok(driver.primary(device)?.gpu.sm == driver.primary(peer)?.gpu.sm && device != peer)
}

fn live(driver: &mut Driver, context: Handle) -> Result<&mut Context> {
    driver.context(context)?.ok_or(Code::INVALID_CONTEXT)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceCanAccessPeer(answer: Out<c_int>, device: c_int, peer: c_int) -> Code {
    with_driver(|driver| put(answer, || can_access(driver, device, peer).map(Into::into)))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxEnablePeerAccess(peer: Handle, flags: c_uint) -> Code {
    with_driver(|driver| {
        let &mut Context { id: own_id, ordinal: device, .. } = driver.current()?;
        require(flags == 0, Code::INVALID_VALUE)?;
        let &mut Context { id, ordinal, .. } = live(driver, peer)?;
        require(id != own_id, Code::PEER_ACCESS_UNSUPPORTED)?;
        require(can_access(driver, device, ordinal)?, Code::PEER_ACCESS_UNSUPPORTED)?;
        let peers = &mut driver.current()?.peers;
        require(!peers.contains(&id), Code::PEER_ACCESS_ALREADY_ENABLED)?;
        require(peers.len() < MAX_PEERS, Code::TOO_MANY_PEERS)?;
        peers.insert(id);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxDisablePeerAccess(peer: Handle) -> Code {
    with_driver(|driver| {
        let id = live(driver, peer)?.id;
        require(driver.current()?.peers.remove(&id), Code::PEER_ACCESS_NOT_ENABLED)
    })
}

/// It needs no peer access, and is in order only with its own stream.
#[unsafe(no_mangle)]
extern "C" fn cuMemcpyPeerAsync(
    destination: u64,
    destination_context: Handle,
    source: u64,
    source_context: Handle,
    bytes: usize,
    stream: Handle,
) -> Code {
    with_driver(|driver| {
        let stream = driver.current()?.stream(stream)?;
        let mut side = |context, address| -> Result<_> {
            let device = live(driver, context)?.device.clone();
            check_range(&device, address, bytes).map(|()| (device, address))
        };
        let (destination, source) = (side(destination_context, destination)?, side(source_context, source)?);
        driver.current()?.enqueue(stream, Work::CopyPeer { destination, source, bytes })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetMemPool(pool: Out<Handle>, device: c_int) -> Code {
    with_driver(|driver| {
        require(CONFIG.has_pools(), Code::NOT_SUPPORTED)?;
        put(pool, || Ok(driver.primary(device).or(Err(Code::INVALID_VALUE))?.pool))
    })
}

fn device_at(driver: &mut Driver, location: &Location) -> Result<c_int> {
    require(location.kind == LOCATION_DEVICE && driver.primary(location.id).is_ok(), Code::INVALID_VALUE)?;
    Ok(location.id)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemPoolSetAccess(pool: Handle, list: *const Access, count: usize) -> Code {
    with_driver(|driver| {
        let owner = driver.owner_of(pool)?;
        require(!list.is_null(), Code::INVALID_VALUE)?;
        // SAFETY: the caller gives so many entries.
        let list = unsafe { slice::from_raw_parts(list, count) };
        for Access { location, flags } in list {
            let device = device_at(driver, location)?;
            let is_valid = match *flags {
                // A pool's own GPU always has all access.
                flags if device == owner => flags == ACCESS_READ_WRITE,
                ACCESS_NONE => true,
                ACCESS_READ | ACCESS_READ_WRITE => can_access(driver, device, owner)?,
                _ => false,
            };
            require(is_valid, Code::INVALID_VALUE)?;
        }
        driver.primary(owner)?.pool_access.extend(list.iter().map(|access| (access.location.id, access.flags)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemPoolGetAccess(flags: Out<c_uint>, pool: Handle, location: Option<&Location>) -> Code {
    with_driver(|driver| {
        let (owner, device) = (driver.owner_of(pool)?, device_at(driver, location.ok_or(Code::INVALID_VALUE)?)?);
        let at_first = if device == owner { ACCESS_READ_WRITE } else { ACCESS_NONE };
        put(flags, || Ok(driver.primary(owner)?.pool_access.get(&device).copied().unwrap_or(at_first)))
    })
}
