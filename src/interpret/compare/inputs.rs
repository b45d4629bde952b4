//! The arguments with which a function is tried. Both modules get the same from one number.

use num_bigint::BigUint;

use crate::interpret::ir::{Attributes, Function};
use crate::interpret::machine::Machine;
use crate::interpret::memory::Origin;
use crate::interpret::samples::Sampler;
use crate::interpret::types::Type;
use crate::interpret::value::{Pointer, Step, Value, truncated};

/// A function whose arguments have no more bits than this gets all of their values.
const MOST_BITS_EXHAUSTED: u64 = 16;
const BUFFER_SIZE: u64 = 128;

pub struct Inputs<'m> {
    function: &'m Function,
    constants: Vec<BigUint>,
    /// The first so many inputs are every value of the arguments.
    pub exhaustive: u64,
}

impl<'m> Inputs<'m> {
    pub fn new(function: &'m Function, other: &Function) -> Self {
        let types = || function.parameters.iter().map(|(ty, _)| ty);
        let bits = types().map(Type::bits).sum::<u64>();
        let is_narrow = bits <= MOST_BITS_EXHAUSTED && types().all(|ty| ty.bits() > 0);
        let constants = [&function.constants[..], &other.constants].concat();
        Self { function, constants, exhaustive: if is_narrow { 1 << bits } else { 0 } }
    }

    pub fn arguments(&self, machine: &mut Machine, number: u64) -> Step<Vec<Value>> {
        let (mut sampler, mut rest, mut buffers) =
            (Sampler::new(number, &self.constants), number, Vec::new());
        let mut arguments = Vec::new();
        for (ty, attributes) in &self.function.parameters {
            let (is_splat, mut previous, mut failure) = (sampler.chance(1, 4), None, None);
            arguments.push(Value::filled(ty, &mut |scalar| {
                if number < self.exhaustive {
                    let bits = truncated(rest, scalar.width());
                    rest >>= scalar.width();
                    return Value::Int(bits);
                }
                let value = match previous.take().filter(|_| is_splat && ty.lanes().is_some()) {
                    Some(previous) => previous,
                    None if !attributes.noundef && sampler.chance(1, 24) => Value::Poison(0),
                    None if scalar.is_pointer() => {
                        let pointer = pointer(machine, &mut sampler, attributes, &mut buffers);
                        pointer.map_err(|stop| failure = Some(stop)).unwrap_or_default().into()
                    }
                    None if !attributes.ranges.is_empty() && sampler.chance(1, 4) => {
                        attributes.ranges[0].0.clone()
                    }
                    None => sampler.scalar(scalar),
                };
                previous.insert(value).clone()
            }));
            failure.map_or(Ok(()), Err)?;
        }
        Ok(arguments)
    }
}

/// It points into a buffer of its own, or near an earlier argument, or is null.
fn pointer(
    machine: &mut Machine,
    sampler: &mut Sampler,
    attributes: &Attributes,
    earlier: &mut Vec<Pointer>,
) -> Step<Pointer> {
    if sampler.chance(1, 16) {
        return Ok(Pointer::default());
    }
    if let Some(other) = sampler.pick(earlier).filter(|_| sampler.chance(1, 4)) {
        return Ok(other.plus(sampler.pick(&[0, 0, 0, 4, 8, 1]).unwrap_or(0)));
    }
    let copied = attributes.by_value.as_ref().map_or(0, |ty| ty.size);
    let needed = attributes.dereferenceable.max(attributes.dereferenceable_or_null).max(copied);
    let (size, align) = (needed.saturating_add(BUFFER_SIZE), attributes.align.max(64));
    let holds_pointers = sampler.chance(1, 6);
    let mut buffer = |machine: &mut Machine| {
        let buffer = machine.allocate(Origin::Input, size, align)?;
        machine.write_bytes(&buffer, &sampler.bytes(size as usize)).map(|()| buffer)
    };
    let own = buffer(machine)?;
    if holds_pointers {
        let (target, ty) = (Value::from(buffer(machine)?), &machine.module.pointer);
        for offset in (0..BUFFER_SIZE).step_by(ty.size as usize) {
            machine.store(&own.plus(offset).into(), ty, &target, &Attributes::default())?;
        }
    }
    earlier.push(own.plus(sampler.pick(&[0, 0, 0, 64, 64, 4, 1]).unwrap_or(0)));
    Ok(earlier[earlier.len() - 1].clone())
}
