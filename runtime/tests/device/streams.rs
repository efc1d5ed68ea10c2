//! The order of work on several streams. The stand-in runs a stream only as far as something waits for it, so each test
//! waits for the later work first: without the runtime's own waits, that would overtake the earlier.

use std::time::Duration;
use std::{mem, thread};

use warpsmith::{Buffer, Device, DeviceCopy, Error, Grid, Module, Stream};
use warpsmith_stand_in_driver::on_real_gpu;

use crate::fixture::{self, KERNELS};
use crate::support::refused;
use crate::{on_each_device, on_stand_in};

fn streams<const N: usize>(device: &Device) -> [Stream; N] {
    [(); N].map(|()| device.new_stream().unwrap())
}

/// `y += x`.
fn add(module: &Module, stream: &Stream, x: &Buffer<f32>, y: &mut Buffer<f32>) {
    module.launch_on(stream, fixture::saxpy, Grid::cover(y.len()), (1.0, x, y)).unwrap();
}

#[test]
fn a_write_waits_for_every_reader_and_a_read_for_the_writer() {
    on_each_device(|device| {
        let (module, [first, second, writer]) = (device.load(&KERNELS).unwrap(), streams(&device));
        let (ones, mut x) = (device.upload(&[1.0; 500]).unwrap(), device.zeros(500).unwrap());
        let (mut a, mut b) = (first.zeros(500).unwrap(), second.zeros(500).unwrap());
        for _ in 0..3 {
            add(&module, &writer, &ones, &mut x);
            add(&module, &first, &x, &mut a);
            add(&module, &second, &x, &mut b);
        }
        x.copy_from_slice(&[100.0; 500]).unwrap();
        assert_eq!([a, b].map(|sum| sum.download().unwrap()), [[6.0; 500]; 2]);
    });
}

#[test]
fn memory_and_code_outlast_the_work_of_all_streams() {
    let test = |device: Device| {
        let (module, [first, second]) = (device.load(&KERNELS).unwrap(), streams(&device));
        let (x, mut a, mut b) = (device.upload(&[1.0]).unwrap(), first.zeros(1).unwrap(), second.zeros(1).unwrap());
        add(&module, &first, &x, &mut a);
        add(&module, &second, &x, &mut b);
        drop((first, x));
        device.default_stream().synchronize().unwrap();
        second.synchronize().unwrap();
        add(&module, &second, &a, &mut b);
        drop((second, module));
        assert_eq!([b, a].map(|sum| sum.download().unwrap()), [[2.0], [1.0]]);
    };
    on_each_device(test);
    on_stand_in("a driver without pools", |machine| machine.cuda("11.0"), test);
}

#[test]
fn nothing_waits_that_need_not() {
    on_stand_in(
        "",
        |machine| machine,
        |device| {
            let (module, [busy, other]) = (device.load(&KERNELS).unwrap(), streams(&device));
            let (x, mut y) = (device.upload(&[1.0]).unwrap(), device.zeros(2).unwrap());
            let (mut low, mut high) = y.split_at_mut(1).unwrap();
            module.launch_on(&busy, fixture::saxpy, Grid::cover(1), (2.0, &x, &mut low)).unwrap();
            module.launch_on(&other, fixture::saxpy, Grid::cover(1), (3.0, &x, &mut high)).unwrap();
            assert_eq!(high.download().unwrap(), [3.0]);
            drop(x);
            assert_eq!(busy.is_idle(), Ok(false));
            assert_eq!(y.download().unwrap(), [2.0, 3.0]);
        },
    );
}

/// Copies, kernels and drops on random ranges and streams must give what they give one after the other.
#[test]
fn any_mix_of_streams_and_ranges_is_as_if_in_order() {
    const LEN: usize = 8;
    on_each_device(|device| {
        let (module, mut state) = (device.load(&KERNELS).unwrap(), 1_u64);
        let mut below = |limit: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % limit
        };
        let mut streams: [_; 4] = streams(&device);
        streams[0] = device.default_stream();
        let mut models = [1.0_f32, 2.0, 3.0].map(|value| [value; LEN]);
        let mut buffers = models.map(|model| device.upload(&model).unwrap());
        for step in 0..4000 {
            let (on, from, len) = (below(4), below(3), [1, 2, 4, LEN][below(4)]);
            let (stream, to) = (&streams[on], (from + 1 + below(2)) % 3);
            let [read, written] = [(); 2].map(|()| below(LEN - len + 1)).map(|start| start..start + len);
            let ([source, target], [source_model, target_model]) =
                (buffers.get_disjoint_mut([from, to]).unwrap(), models.get_disjoint_mut([from, to]).unwrap());
            let (x, mut y) = (source.slice(read.clone()).unwrap(), target.slice_mut(written.clone()).unwrap());
            let (x_model, y_model) = (&source_model[read], &mut target_model[written]);
            match below(16) {
                0..6 => {
                    module.launch_on(stream, fixture::saxpy, Grid::new(1, 8), (0.25, &x, &mut y)).unwrap();
                    y_model.iter_mut().zip(x_model).for_each(|(y, x)| *y = x.mul_add(0.25, *y));
                }
                6..10 => {
                    stream.copy(&x, &mut y).unwrap();
                    y_model.copy_from_slice(x_model);
                }
                10 => {
                    y_model.fill(step as f32);
                    y.copy_from_slice(y_model).unwrap();
                }
                11 => assert_eq!(x.download().unwrap(), x_model, "step {step}"),
                12 => {
                    let mut new = stream.zeros(LEN).unwrap();
                    stream.copy(source, &mut new).unwrap();
                    *source = new;
                }
                13 => streams[on] = device.new_stream().unwrap(),
                _ => stream.synchronize().unwrap(),
            }
        }
        assert_eq!(buffers.map(|buffer| buffer.download().unwrap()), models);
    });
}

#[test]
fn threads_share_inputs_and_split_outputs_on_their_own_streams() {
    on_each_device(|device| {
        let (module, x) = (device.load(&KERNELS).unwrap(), device.upload(&[1.0; 64]).unwrap());
        let mut y = device.zeros(128).unwrap();
        let (module, x, device) = (&module, &x, &device);
        thread::scope(|scope| {
            for (a, mut half) in [1.0, 2.0].into_iter().zip(<[_; 2]>::from(y.split_at_mut(64).unwrap())) {
                scope.spawn(move || {
                    for _ in 0..50 {
                        let stream = device.new_stream().unwrap();
                        module.launch_on(&stream, fixture::saxpy, Grid::cover(64), (a, x, &mut half)).unwrap();
                    }
                });
            }
        });
        assert_eq!(y.download().unwrap(), [[50.0; 64], [100.0; 64]].concat());
    });
}

#[test]
fn a_transfer_holds_its_memory_whatever_becomes_of_it() {
    on_each_device(|device| {
        let (module, [inbound, compute, outbound]) = (device.load(&KERNELS).unwrap(), streams(&device));
        let (mut x, mut y) = (device.zeros(4).unwrap(), device.zeros(4).unwrap());
        let (mut low, high) = x.split_at_mut(2).unwrap();
        drop(inbound.copy_to_device(device.pinned(&[1.0, 2.0]).unwrap(), &mut low).unwrap());
        mem::forget(inbound.copy_to_device(device.pinned(&[3.0, 4.0]).unwrap(), high).unwrap());
        add(&module, &compute, &x, &mut y);

        let transfer = outbound.copy_to_host(&y, device.pinned_zeros(4).unwrap()).unwrap();
        compute.zero(&mut y).unwrap();
        compute.synchronize().unwrap();
        assert_eq!(transfer.is_done(), Ok(true));
        let mut host = transfer.wait().unwrap();
        assert_eq!(*host, [1.0, 2.0, 3.0, 4.0]);

        host[0] = 9.0;
        let transfer = inbound.copy_to_device(host, &mut y).unwrap();
        let transfer = outbound.copy_to_host(&y, transfer.wait().unwrap()).unwrap();
        drop(y);
        assert_eq!(*transfer.wait().unwrap(), [9.0, 2.0, 3.0, 4.0]);
    });
}

#[test]
fn pinned_memory_takes_any_type_and_refuses_bad_sizes() {
    #[derive(Clone, Copy, DeviceCopy)]
    #[repr(C, align(8192))]
    struct Wide(u8);

    on_each_device(|device| {
        let (wide, stream) = (device.pinned(&[Wide(7)]).unwrap(), device.default_stream());
        assert!(wide.as_ptr().is_aligned() && wide[0].0 == 7);
        let empty = stream.copy_to_host(&device.zeros::<u32>(0).unwrap(), device.pinned(&[]).unwrap());
        assert!(empty.unwrap().wait().unwrap().is_empty());
        assert!(matches!(device.pinned_zeros::<u64>(usize::MAX), Err(Error::SizeOverflow { .. })));
        // How a real system refuses to lock so much is its own affair.
        assert!(on_real_gpu() || matches!(device.pinned_zeros::<u8>(1 << 60), Err(Error::OutOfHostMemory { .. })));

        let (mut two, three) = (device.zeros::<u8>(2).unwrap(), device.zeros::<u8>(3).unwrap());
        for copy in [
            stream.copy_to_device(device.pinned_zeros(3).unwrap(), &mut two).map(drop),
            stream.copy_to_host(&two, device.pinned_zeros(3).unwrap()).map(drop),
            stream.copy(&three, &mut two),
            two.copy_from(&three),
        ] {
            assert!(matches!(copy, Err(Error::LengthMismatch { buffer: 2, slice: 3, .. })));
        }
    });
}

#[test]
fn events_order_and_time_what_the_runtime_cannot_see() {
    on_each_device(|device| {
        let (module, [first, second]) = (device.load(&KERNELS).unwrap(), streams(&device));
        let (word, one) = (device.upload(&[0_u32]).unwrap(), Grid::new(1, 1));
        let start = first.record().unwrap();
        // SAFETY: each kernel writes the one word, and the event puts them in order.
        let end = unsafe {
            module.launch_unsafe_on(&first, fixture::store, one, (word.address(), 1)).unwrap();
            second.wait(&first.record().unwrap()).unwrap();
            module.launch_raw_on(&second, "store", one, &[&word.address(), &2_u32]).unwrap();
            second.record().unwrap()
        };
        while !end.is_done().unwrap() {}
        assert!(end.duration_since(&start).unwrap() > Duration::ZERO);
        assert_eq!(start.duration_since(&end), Ok(Duration::ZERO));
        assert_eq!((first.is_idle(), word.download()), (Ok(true), Ok(vec![2])));
    });
}

#[test]
fn an_address_that_is_taken_for_a_stream_keeps_its_order() {
    on_each_device(|device| {
        let (module, [first, second]) = (device.load(&KERNELS).unwrap(), streams(&device));
        let mut word = first.zeros::<u32>(1).unwrap();
        let address = word.write_on(&second).unwrap();
        // SAFETY: one thread writes the word, on the stream that the address is for.
        unsafe { module.launch_raw_on(&second, "store", Grid::new(1, 1), &[&address, &5_u32]) }.unwrap();
        assert_eq!(*first.copy_to_host(&word, device.pinned(&[0]).unwrap()).unwrap().wait().unwrap(), [5]);
    });
}

#[test]
fn the_device_waits_for_all_streams_and_reports_their_panics() {
    on_each_device(|device| {
        let (module, [stream]) = (device.load(&KERNELS).unwrap(), streams(&device));
        module.launch_on(&stream, fixture::panic, Grid::new((5, 6, 7), (4, 3, 2)), (1,)).unwrap();
        drop(stream);
        assert!(matches!(device.synchronize(), Err(Error::Panic(_))));
    });
}

#[test]
fn devices_exchange_data_and_events_but_not_their_handles() {
    on_stand_in(
        "",
        |machine| machine.gpus("sm_90,sm_75"),
        |near| {
            assert_eq!(Device::cuda_count(), Ok(2));
            let far = Device::cuda(1).unwrap();
            let (module, here, there) =
                (near.load(&KERNELS).unwrap(), near.new_stream().unwrap(), far.new_stream().unwrap());
            let (mut x, mut y) = (here.zeros(1).unwrap(), there.zeros(1).unwrap());
            add(&module, &here, &near.upload(&[4.0]).unwrap(), &mut x);
            there.wait(&here.record().unwrap()).unwrap();
            assert_eq!(here.is_idle(), Ok(true));
            y.copy_from(&x).unwrap();
            assert_eq!(y.download().unwrap(), [4.0]);

            for (what, result) in [
                ("stream", module.launch_on(&there, fixture::nothing, Grid::cover(1), ())),
                ("buffer", here.copy(&y, &mut x)),
                ("buffer", here.zero(&mut y)),
                ("pinned memory", here.copy_to_host(&x, far.pinned(&[0.0]).unwrap()).map(drop)),
                ("event", here.record().unwrap().duration_since(&there.record().unwrap()).map(drop)),
            ] {
                assert!(matches!(refused(result, &[what, "cuda:0", "cuda:1"]), Error::WrongDevice { .. }));
            }
        },
    );
}
