//! Further arguments, as x86-64 passes them once its registers are used up.
//!
//! clang spells `va_arg` out for the target, so the list must have that target's form.

use crate::interpret::bytes::Byte;
use crate::interpret::ir::{Attributes, Typed};
use crate::interpret::machine::Machine;
use crate::interpret::memory::{Access, Location, Origin};
use crate::interpret::types::Type;
use crate::interpret::value::{Pointer, Step, Value, unsupported};

const LIST_SIZE: u64 = 24;
/// The list's pointer to the arguments in memory is here.
const NEXT_ARGUMENT: usize = 8;
/// These offsets say that no integer and no float is left in a register.
const REGISTERS_USED: [u8; 8] = [48, 0, 0, 0, 176, 0, 0, 0];

impl Machine<'_> {
    pub fn lay_out_arguments(
        &mut self,
        further: &[(&(Typed, Attributes), &Value)],
    ) -> Step<Pointer> {
        let (mut offsets, mut size) = (Vec::new(), 0u64);
        for ((argument, attributes), _) in further {
            let ty = attributes.by_value.as_ref().unwrap_or(&argument.ty);
            offsets.push(size.next_multiple_of(ty.align.clamp(8, 16)));
            size = offsets[offsets.len() - 1] + ty.size.next_multiple_of(8);
        }
        let area = self.allocate(Origin::Stack, size, 16)?;
        for (((argument, attributes), value), offset) in further.iter().zip(offsets) {
            let to = self.memory.locate(&area.plus(offset), 0, 1, Access::Write)?;
            match (&attributes.by_value, value) {
                (Some(ty), Value::Pointer(copy)) => {
                    let from = self.memory.locate(copy, ty.size, 1, Access::Read)?;
                    self.memory.copy(to, from, ty.size as usize);
                }
                _ => self.memory.at(to).store(to.1, &argument.ty, value),
            }
        }
        Ok(area)
    }

    fn locate_list(&self, list: &Pointer, access: Access) -> Step<Location> {
        let triple = &self.module.triple;
        let has_room =
            self.memory.object(list).is_none_or(|object| object.holds(list.address, LIST_SIZE));
        if !(triple.is_empty() && has_room
            || triple.starts_with("x86_64") && !triple.contains("windows"))
            || self.module.pointer_bits != 64
        {
            return unsupported("variadic arguments on any target but x86-64");
        }
        self.memory.locate(list, LIST_SIZE, 1, access)
    }

    pub(super) fn start_arguments(&mut self, list: &Pointer) -> Step<()> {
        let (location, first) =
            (self.locate_list(list, Access::Write)?, self.frame.further_arguments.clone());
        let object = self.memory.at(location);
        object.fill(location.1, LIST_SIZE as usize, Byte::Known(0));
        object.write(location.1, &REGISTERS_USED.map(Byte::Known));
        object.store(location.1 + NEXT_ARGUMENT, &self.module.pointer, &first.into());
        Ok(())
    }

    pub(super) fn copy_arguments(&mut self, target: &Pointer, source: &Pointer) -> Step<()> {
        let (to, from) =
            (self.locate_list(target, Access::Write)?, self.locate_list(source, Access::Read)?);
        self.memory.copy(to, from, LIST_SIZE as usize);
        Ok(())
    }

    pub fn next_argument(&mut self, list: &Value, ty: &Type) -> Step {
        let location = self.locate_list(list.pointer("the list of arguments")?, Access::Write)?;
        let (object, field) = (self.memory.at(location), location.1 + NEXT_ARGUMENT);
        let next = object.load(field, &self.module.pointer);
        let next = next.pointer("the next argument's address")?;
        let start = next.plus(next.address.wrapping_neg() % ty.align.clamp(8, 16));
        object.store(field, &self.module.pointer, &start.plus(ty.size.wrapping_add(7) & !7).into());
        self.load(&start.into(), ty, &Attributes::default())
    }
}
