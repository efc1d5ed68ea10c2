//! Setting and reading a module's statics.

use std::mem::MaybeUninit;

use warpsmith_device::VariableInfo;

use crate::backend::{Backend, RawStream};
use crate::{Error, Module, Resident, Result, Variable};

impl Module {
    /// Sets this module's copy of a `#[constant]` or `#[global]` static, once its kernels are done on all streams.
    ///
    /// The borrow is exclusive, so that no thread launches one meanwhile:
    ///
    /// ```compile_fail,E0596
    /// # fn f(module: &warpsmith::Module, limit: &warpsmith::Variable<u32>) {
    /// module.set(limit, &3);
    /// # }
    /// ```
    pub fn set<T: Resident>(&mut self, variable: &Variable<T>, value: &T::Value) -> Result<()> {
        // SAFETY: the static has this type, and no kernel of the module is running.
        self.transfer(variable, |backend, stream, address| unsafe {
            backend.write(stream, address, std::ptr::from_ref(value).cast(), size_of::<T>())
        })
    }

    /// Reads this module's copy of a `#[constant]` or `#[global]` static, once its kernels are done on all streams.
    pub fn get<T: Resident>(&mut self, variable: &Variable<T>) -> Result<T::Value> {
        let mut value = MaybeUninit::<T::Value>::uninit();
        // SAFETY: the static has this type, and no kernel of the module is running.
        self.transfer(variable, |backend, stream, address| unsafe {
            backend.read(stream, address, value.as_mut_ptr().cast(), size_of::<T>())
        })?;
        // SAFETY: the copy is done, and kernels keep the static valid.
        Ok(unsafe { value.assume_init() })
    }

    /// Runs a copy with the static's address, and waits for it.
    fn transfer<T: Resident>(
        &mut self,
        variable: &Variable<T>,
        copy: impl FnOnce(&dyn Backend, RawStream, u64) -> Result<()>,
    ) -> Result<()> {
        let lane = self.device().default_lane();
        self.device().run(|backend| {
            let address = self.locate(variable.info(), size_of::<T>())?;
            self.raw.synchronize()?;
            lane.refuse_capture("copy a static")?;
            copy(backend, lane.raw, address)?;
            backend.synchronize(lane.raw)
        })
    }

    fn locate(&self, info: &VariableInfo, bytes: usize) -> Result<u64> {
        let &VariableInfo { name: variable, crate_name, fingerprint: host, .. } = info;
        let compiled = self.image.variables().iter().find(|entry| entry.name == variable);
        match (compiled, self.raw.code().variable(variable)?) {
            // The helper pads a variable to a word where kernels update bytes atomically.
            (Some(entry), Some((address, size))) if entry.fingerprint == host && size >= bytes => Ok(address),
            (Some(entry), Some(_)) => {
                Err(Error::VariableMismatch { variable, crate_name, host, device: entry.fingerprint })
            }
            _ => Err(Error::MissingVariable {
                variable,
                variable_crate: crate_name,
                module_crate: self.crate_name,
                variables: self.image.variables().iter().map(|entry| entry.name).collect(),
            }),
        }
    }
}
