//! Gets forces from an energy, and fits three parameters by gradient descent.

mod steps;

use example_gradients_kernels as kernels;
use warpsmith::{Bundle, Device};

static KERNELS: Bundle = warpsmith::include_kernels!(example_gradients_kernels);

fn main() -> steps::Result<()> {
    let device = Device::auto()?;
    let module = device.load(&KERNELS)?;
    println!("running the {} image on {device}", module.target());
    if let Some(ratio) = steps::forces(&module)? {
        println!("they take {ratio:.2} times the instructions of forces that are derived by hand");
    }
    steps::fit(&module).map(drop)
}
