//! Launches the kernels of `example-kernel`, checks them against the CPU, and saves a picture.

use std::error::Error;
use std::fs::File;
use std::process::ExitCode;

use example_kernel::View;
use warpsmith::{Bundle, Device, Grid, Module};

static KERNELS: Bundle = warpsmith::include_kernels!(example_kernel);

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<()> {
    let device = Device::auto()?;
    let module = device.load(&KERNELS)?;
    let embedded: Vec<_> = KERNELS.images().iter().map(|image| image.target().to_string()).collect();
    println!("embedded:   {}", embedded.join(", "));
    println!("running:    the {} image on {device}", module.target());

    saxpy(&device, &module)?;
    block_sum(&device, &module)?;
    mandelbrot(&device, &module, &std::env::args().nth(1).unwrap_or_else(|| "mandelbrot.png".into()))
}

fn saxpy(device: &Device, module: &Module) -> Result<()> {
    let xs: Vec<f32> = (0..100_000).map(|i| i as f32 * 0.5).collect();
    let ys: Vec<f32> = (0..100_000).map(|i| (i % 7) as f32).collect();

    let x = device.upload(&xs)?;
    let mut y = device.upload(&ys)?;
    module.launch(example_kernel::saxpy, Grid::cover(ys.len()), (2.0, &x, &mut y))?;

    if !y.download()?.into_iter().eq(xs.iter().zip(&ys).map(|(x, y)| y + 2.0 * x)) {
        return Err("saxpy differs from the CPU".into());
    }
    println!("saxpy:      {} elements match the CPU", ys.len());
    Ok(())
}

fn block_sum(device: &Device, module: &Module) -> Result<()> {
    let values: Vec<u32> = (0..100_001).map(|i| i % 1000).collect();

    let mut total = device.zeros::<u32>(1)?;
    module.launch(example_kernel::block_sum, Grid::cover(values.len()), (&device.upload(&values)?, &mut total))?;

    let (total, expected) = (total.download()?[0], values.iter().sum::<u32>());
    if total != expected {
        return Err(format!("block_sum gives {total}, and the CPU {expected}").into());
    }
    let image = KERNELS.images().iter().find(|image| image.target() == module.target());
    let method = if image.is_some_and(|image| image.ptx().contains("redux.sync")) { "redux.sync" } else { "shuffles" };
    println!("block_sum:  {total} matches the CPU, by {method}");
    Ok(())
}

fn mandelbrot(device: &Device, module: &Module, path: &str) -> Result<()> {
    let (width, height) = (768, 576);
    let view = View { corner: [-2.2, 1.2], step: 3.2 / width as f32, width, limit: 128 };

    let mut times = device.zeros::<u32>((width * height) as usize)?;
    module.launch(example_kernel::mandelbrot, Grid::cover(times.len()), (view, &mut times))?;
    let times = times.download()?;

    // The GPU fuses multiplications and additions and the CPU does not, which shows at the set's edge. With
    // `.fma(false)` in build.rs every pixel is equal.
    let equal = times.iter().zip(0..).filter(|&(&time, pixel)| time == view.escape_time(pixel)).count();
    if equal * 100 < times.len() * 99 {
        return Err(format!("mandelbrot matches the CPU in only {equal} of {} pixels", times.len()).into());
    }

    let colour = |&time: &u32| {
        let heat = if time == view.limit { 0.0 } else { (time as f32 / view.limit as f32).sqrt() };
        [heat * 2.0 - 0.3, heat * heat * 1.6, heat * (1.0 - heat) * 2.6].map(|channel| (channel * 255.0) as u8)
    };
    let file = File::create(path).map_err(|error| format!("cannot create {path}: {error}"))?;
    let mut picture = png::Encoder::new(file, width, height);
    picture.set_color(png::ColorType::Rgb);
    let mut picture = picture.write_header()?;
    picture.write_image_data(&times.iter().flat_map(colour).collect::<Vec<_>>())?;
    picture.finish()?;
    println!("mandelbrot: {equal} of {} pixels match the CPU; saved {path}", times.len());
    Ok(())
}
